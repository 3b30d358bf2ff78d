package dev.weft.optimize;

import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.optimize.Factors.Padded;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Stores the padding of the image that a filter's gradient reads. Each tap meets the border elsewhere, so without the
 * zeros the taps could not be summed together. No value changes.
 */
final class FilterGradients implements Rule {
    @Override
    public String name() {
        return "PAD_FOR_FILTER_GRADIENTS";
    }

    /** Whether the node slides a few taps of its own over the pixels that it sums, and neither factor is a weight. */
    static boolean isOne(Node node) {
        Factors factors = Factors.of(node, DataType.FLOAT32);
        return factors != null
                && Formula.allConstant(node.domain())
                && (isImage(node, factors.first) || isImage(node, factors.second))
                && node.operands().stream().noneMatch(Factors::isWeight);
    }

    private static boolean isImage(Node node, Expr factor) {
        if (!(Padded.of(factor).element() instanceof Expr.Read read) || read.formulas() == null) {
            return false;
        }
        List<Formula> domain = node.domain();
        boolean slides = false;
        for (Expr subscript : read.subscripts()) {
            long taps = 1;
            long pixels = 1;
            for (int index = 0; index < domain.size(); index++) {
                long extent =
                        Expressions.uses(subscript, index) ? domain.get(index).constant() : 1;
                taps *= index < node.type().rank() ? extent : 1;
                pixels *= index < node.type().rank() ? 1 : extent;
            }
            if (taps > 1 && pixels > 1 && pixels <= taps) {
                return false;
            }
            slides |= taps > 1 && pixels > 1;
        }
        return slides;
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        if (!isOne(node)) {
            return node;
        }
        Factors factors = Objects.requireNonNull(Factors.of(node, DataType.FLOAT32));
        boolean first = isImage(node, factors.first);
        Expr stored = storePadding(builder, factors, Padded.of(first ? factors.first : factors.second));
        return stored == null
                ? node
                : factors.sum(
                        builder, node.shape(), factors.reduced(), stored.times(first ? factors.second : factors.first));
    }

    /** A read of the image with its zeros. Null unless the factor is zero exactly where it would leave its tensor. */
    private static @Nullable Expr storePadding(GraphBuilder builder, Factors factors, Padded factor) {
        Expr.Read read = (Expr.Read) factor.element();
        Node image = factors.operand(read);
        Bounds bounds = new Bounds(factors.sum.domain(), List.of());
        List<Formula> borders = new ArrayList<>();
        List<Formula> shape = new ArrayList<>();
        List<Formula> places = new ArrayList<>();
        List<Formula> shifted = new ArrayList<>();
        Expr inside = null;
        for (Formula subscript : Objects.requireNonNull(read.formulas())) {
            Formula extent = image.type().extent(shape.size());
            Formula lowest = bounds.extreme(subscript, false);
            Formula highest = bounds.extreme(subscript, true);
            if (lowest == null || highest == null || !Formula.allConstant(List.of(lowest, highest, extent))) {
                return null;
            }
            Formula place = (highest.equals(lowest) ? Formula.ZERO : Formula.index(shape.size())).plus(lowest);
            if (lowest.constant() < 0) {
                inside = both(inside, Expr.apply(Operator.LESS_EQUAL, Expr.of(Formula.ZERO), Expr.of(place)));
            }
            if (highest.constant() >= extent.constant()) {
                inside = both(inside, Expr.of(place).lessThan(Expr.of(extent)));
            }
            borders.addAll(List.of(subscript, extent.plus(-1).minus(subscript)));
            shape.add(highest.minus(lowest).plus(1));
            places.add(place);
            shifted.add(subscript.minus(lowest));
        }
        if (inside == null
                || factor.inside() == null
                || !testsOnly(factor.inside(), borders)
                || !Bounds.isAtMost(
                        Formula.product(shape), image.type().elementCount().times(4))) {
            return null;
        }
        Expr element = Expr.select(inside, factors.read(image, places), Expr.number(read.type(), 0));
        return factors.read(factors.map(builder, shape, element), shifted);
    }

    private static Expr both(@Nullable Expr first, Expr second) {
        return first == null ? second : Expr.apply(Operator.AND, first, second);
    }

    /** Whether the condition says no more than that some of these formulas are at least 0. */
    private static boolean testsOnly(Expr condition, List<Formula> margins) {
        if (!(condition instanceof Expr.Apply test)) {
            return false;
        }
        if (test.operation() == Operator.AND
                || (test.operation() == Operator.SELECT && test.argument(2).equals(Expr.bool(false)))) {
            return testsOnly(test.argument(0), margins) && testsOnly(test.argument(1), margins);
        }
        Formula low = test.argument(0).asFormula();
        Formula high = test.arguments().getLast().asFormula();
        return (test.operation() == Operator.LESS || test.operation() == Operator.LESS_EQUAL)
                && low != null
                && high != null
                && margins.contains(high.minus(low).plus(test.operation() == Operator.LESS ? -1 : 0));
    }
}
