package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.optimize.Factors.Padded;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Gives each phase of a transposed convolution a convolution of its own, if the filters are an input. The gradient of a
 * strided convolution is such a one. Taken together, the phases would pack their filters again for every line, and
 * multiply the taps that only some of them have. No finite value changes.
 */
final class SplitPhases implements Rule {
    private static final long MOST_PHASES = 9;
    private static final long MOST_TAPS = 64;

    @Override
    public String name() {
        return "SPLIT_PHASES";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        Factors factors = Factors.of(node, DataType.FLOAT32);
        if (factors == null || !Formula.allConstant(factors.reduced()) || FilterGradients.isOne(node)) {
            return node;
        }
        for (boolean first : List.of(true, false)) {
            Expr data = first ? factors.first : factors.second;
            Expr filters = first ? factors.second : factors.first;
            List<Integer> phases = phases(factors, data, filters);
            if (!phases.isEmpty()) {
                List<Formula> shape = new ArrayList<>(node.shape());
                phases.forEach(axis -> shape.set(axis, Formula.ONE));
                return factors.map(builder, node.shape(), chosen(builder, factors, shape, phases, data, filters));
            }
        }
        return node;
    }

    /** The axes of the result that choose among the taps, and that the data do not depend on. */
    private static List<Integer> phases(Factors factors, Expr data, Expr filters) {
        int rank = factors.sum.type().rank();
        if (!(Padded.of(filters).element() instanceof Expr.Read read)
                || !(factors.operand(read).op() instanceof Op.Input)
                || read.formulas() == null
                || !Expressions.slides(data, rank)) {
            return List.of();
        }
        List<Integer> phases = new ArrayList<>();
        for (int axis : AxisGroup.looped(factors.sum.shape())) {
            if (!Expressions.uses(data, axis)
                    && read.subscripts().stream()
                            .anyMatch(
                                    subscript -> Expressions.uses(subscript, axis) && factors.variesInSum(subscript))) {
                phases.add(axis);
            }
        }
        Formula count =
                Formula.product(phases.stream().map(factors.sum.shape()::get).toList());
        return count.isConstant() && count.constant() > 0 && count.constant() <= MOST_PHASES ? phases : List.of();
    }

    /** Selects among the convolutions of all values of these phases. */
    private static Expr chosen(
            GraphBuilder builder, Factors factors, List<Formula> shape, List<Integer> phases, Expr data, Expr filters) {
        if (phases.isEmpty()) {
            return convolution(builder, factors, shape, data, filters);
        }
        int axis = phases.getFirst();
        List<Expr> arms = new ArrayList<>();
        while (arms.size() < factors.sum.type().extent(axis).constant()) {
            Expr own = Expressions.withIndex(filters, axis, Formula.of(arms.size()));
            arms.add(chosen(builder, factors, shape, phases.subList(1, phases.size()), data, own));
        }
        Expr result = arms.removeLast();
        while (!arms.isEmpty()) {
            Expr earlier = Expr.of(Formula.index(axis)).lessThan(Expr.of(Formula.of(arms.size())));
            result = Expr.select(earlier, arms.removeLast(), result);
        }
        return result;
    }

    /** Over just the taps that exist, if they fill a box. */
    private static Expr convolution(
            GraphBuilder builder, Factors factors, List<Formula> shape, Expr data, Expr filters) {
        Padded padded = Padded.of(filters);
        List<Formula> reduced = new ArrayList<>(factors.reduced());
        List<List<Formula>> taps = padded.inside() == null ? List.of() : existingTaps(factors, padded.inside());
        List<Formula> indices = new ArrayList<>(Formula.indices(shape.size() + reduced.size()));
        long volume = 1;
        for (int index = shape.size(); !taps.isEmpty() && index < indices.size(); index++) {
            int at = index;
            List<Formula> values = taps.stream().map(tap -> tap.get(at)).toList();
            if (values.getFirst().isConstant()) {
                Formula lowest = Collections.min(values);
                Formula extent = Collections.max(values).minus(lowest).plus(1);
                indices.set(index, extent.is(1) ? lowest : indices.get(index).plus(lowest));
                reduced.set(index - shape.size(), extent);
                volume *= extent.constant();
            }
        }
        return factors.read(
                volume == taps.size()
                        ? factors.sum(
                                builder, shape, reduced, Expressions.withIndices(data.times(padded.element()), indices))
                        : factors.sum(builder, shape, factors.reduced(), data.times(filters)));
    }

    /** The indices at each tap where the condition holds, with those that it uses as numbers. None if it cannot tell. */
    private static List<List<Formula>> existingTaps(Factors factors, Expr condition) {
        List<Formula> domain = factors.sum.domain();
        List<List<Formula>> taps = List.of(Formula.indices(domain.size()));
        for (int index = factors.sum.type().rank(); index < domain.size(); index++) {
            if (Expressions.uses(condition, index)) {
                if (domain.get(index).constant() > MOST_TAPS / Math.max(1, taps.size())) {
                    return List.of();
                }
                List<List<Formula>> more = new ArrayList<>();
                for (List<Formula> tap : taps) {
                    for (long value = 0; value < domain.get(index).constant(); value++) {
                        more.add(new ArrayList<>(tap));
                        more.getLast().set(index, Formula.of(value));
                    }
                }
                taps = more;
            }
        }
        return taps.stream().allMatch(tap -> Expressions.withIndices(condition, tap) instanceof Expr.Literal)
                ? taps.stream()
                        .filter(tap -> Expressions.withIndices(condition, tap).equals(Expr.bool(true)))
                        .toList()
                : List.of();
    }
}
