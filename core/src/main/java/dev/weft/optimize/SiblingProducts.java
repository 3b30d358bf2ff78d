package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import dev.weft.graph.ScaledCodes;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Makes one product of those that multiply the same left side by different weights, as for queries, keys and values. The
 * weights lie side by side only once they are packed, and readers find their part by an offset. Threads then meet once
 * instead of three times, and no sum changes. It follows inlining, which has turned reshapes into such reads.
 */
final class SiblingProducts {
    /** Each adds a loop to the packing and to the epilogue. */
    private static final int MOST_SIBLINGS = 4;

    /** @param last the map that finishes the product with constants alone, or else the product */
    private record Sibling(Node product, Node last, Expr.Read left, Expr right) {
        long width() {
            return product.shape().getLast().constant();
        }
    }

    /** Where a sibling's columns start in the merged tensor. */
    private record Part(Node merged, long start) {}

    private final Set<Node> constants = new HashSet<>();
    private final Set<Node> outputs = new HashSet<>();
    private final Map<Node, List<Node>> readers = new HashMap<>();
    private final Map<Node, Part> parts = new HashMap<>();

    private SiblingProducts(Graph graph) {
        for (Node node : graph.nodes()) {
            if (node.op() instanceof Op.Constant
                    || (!node.operands().isEmpty()
                            && Formula.allConstant(node.domain())
                            && constants.containsAll(node.operands())
                            && (node.op() instanceof Op.Reshape
                                    || (node.op() instanceof Op.Comprehension op && isPlain(op.body()))))) {
                constants.add(node);
            }
            for (Node operand : node.operands()) {
                readers.computeIfAbsent(operand, _ -> new ArrayList<>()).add(node);
            }
        }
        graph.outputs().forEach(output -> outputs.add(output.node()));
    }

    static Graph merge(Graph graph) {
        SiblingProducts pass = new SiblingProducts(graph);
        Map<Node, List<Sibling>> families = pass.families(graph);
        return families.isEmpty() ? graph : pass.rebuild(graph, families);
    }

    /** By the first product of each. */
    private Map<Node, List<Sibling>> families(Graph graph) {
        Map<List<?>, List<Sibling>> open = new HashMap<>();
        Map<Node, List<Sibling>> families = new LinkedHashMap<>();
        for (Node node : graph.nodes()) {
            Sibling sibling = sibling(node);
            if (sibling == null) {
                continue;
            }
            List<Formula> domain = new ArrayList<>(node.domain());
            domain.remove(node.type().rank() - 1);
            ScaledCodes codes = ScaledCodes.of(sibling.right);
            List<?> key = List.of(
                    node.operands().get(sibling.left.operand()),
                    sibling.left.subscripts(),
                    domain,
                    codes == null ? List.of() : List.of(codes.bits(), codes.lowest()));
            List<Sibling> family =
                    open.compute(key, (_, old) -> old == null || old.size() == MOST_SIBLINGS ? new ArrayList<>() : old);
            family.add(sibling);
            if (family.size() > 1) {
                families.put(family.getFirst().product, family);
            }
        }
        return families;
    }

    private @Nullable Sibling sibling(Node node) {
        int column = node.type().rank() - 1;
        if (!(node.op() instanceof Op.Comprehension op
                && op.reducer() == Reducer.SUM
                && op.reduced().size() == 1
                && column >= 0
                && node.type().element() == DataType.FLOAT32
                && node.type().extent(column).isConstant()
                && node.type().extent(column).constant() > 1
                && op.body() instanceof Expr.Apply term
                && term.operation() == Operator.MULTIPLY
                && term.argument(0) instanceof Expr.Read left
                && left.formulas() != null
                && !Expressions.uses(left, column)
                && !constants.contains(node.operands().get(left.operand()))
                && isWeight(node, term.argument(1)))) {
            return null;
        }
        Node finish = soleMap(node);
        Node last = finish != null && finishes(finish, node) ? finish : node;
        // Any other such map would lose its place in the product's kernel.
        boolean free = soleMap(last) == null
                && !outputs.contains(last)
                && readersOf(last).stream().allMatch(this::canShift);
        return free ? new Sibling(node, last, left, term.argument(1)) : null;
    }

    private boolean isWeight(Node product, Expr right) {
        int column = product.type().rank() - 1;
        for (int row = 0; row < column; row++) {
            if (Expressions.uses(right, row)) {
                return false;
            }
        }
        return (right instanceof Expr.Read || ScaledCodes.of(right) != null)
                && Expressions.uses(right, column)
                && isPlain(right)
                && Expressions.reads(right).stream()
                        .allMatch(read -> constants.contains(product.operands().get(read.operand())));
    }

    /** Without sizes, and unable to fail. */
    private static boolean isPlain(Expr expr) {
        return Expressions.symbols(expr).isEmpty()
                && !Expressions.mayDivideByZero(expr)
                && Expressions.parts(expr).stream().noneMatch(Expr.Checked.class::isInstance);
    }

    private List<Node> readersOf(Node node) {
        return readers.getOrDefault(node, List.of());
    }

    /** The node's only reader, if that is a map of as many elements. */
    private @Nullable Node soleMap(Node node) {
        List<Node> all = readersOf(node);
        boolean sole = all.size() == 1
                && !outputs.contains(node)
                && all.getFirst().op() instanceof Op.Comprehension op
                && op.reducer() == null
                && all.getFirst().type().elementCount().equals(node.type().elementCount());
        return sole ? all.getFirst() : null;
    }

    private boolean finishes(Node map, Node product) {
        Expr body = body(map);
        List<Formula> inPlace = Formula.indices(map.type().rank());
        return map.type().equals(product.type())
                && isPlain(body)
                && Expressions.reads(body).stream().allMatch(read -> {
                    Node operand = map.operands().get(read.operand());
                    return operand.equals(product) ? inPlace.equals(read.formulas()) : constants.contains(operand);
                });
    }

    /** A window is left alone, since it may share a kernel with the product before it. */
    private boolean canShift(Node reader) {
        return reader.op() instanceof Op.Comprehension op
                && !Expressions.overlaps(op.body(), reader.type().rank(), reader.domain())
                && Expressions.reads(op.body()).stream().allMatch(read -> read.formulas() != null);
    }

    private static Expr body(Node node) {
        return ((Op.Comprehension) node.op()).body();
    }

    private Graph rebuild(Graph graph, Map<Node, List<Sibling>> families) {
        GraphCopy copy = new GraphCopy(graph);
        Set<Node> done = new HashSet<>();
        // A family is made at its first product, where the weights of all must exist.
        for (Node node : graph.nodes()) {
            if (constants.contains(node) || node.op() instanceof Op.Input) {
                copy.replace(node, copy.unchanged(node));
                done.add(node);
            }
        }
        for (Node node : graph.nodes()) {
            List<Sibling> family = families.get(node);
            if (family != null) {
                emit(copy, family);
                family.forEach(sibling -> done.addAll(List.of(sibling.product, sibling.last)));
            } else if (!done.contains(node)) {
                boolean shifts = node.operands().stream().anyMatch(parts::containsKey);
                copy.replace(node, shifts ? shifted(copy, node) : copy.unchanged(node));
            }
        }
        return copy.finish();
    }

    private Node shifted(GraphCopy copy, Node node) {
        Op.Comprehension op = (Op.Comprehension) node.op();
        List<Node> operands = new ArrayList<>();
        Expr body = moved(copy, node, op.body(), operands);
        copy.builder().at(node.origins());
        return copy.builder().trusted(operands, node.shape(), new Op.Comprehension(op.reduced(), op.reducer(), body));
    }

    /** A part of a node's body in terms of the new graph's nodes, which are added to the list. */
    private Expr moved(GraphCopy copy, Node node, Expr expr, List<Node> operands) {
        return Expressions.rewrite(expr, piece -> {
            if (!(piece instanceof Expr.Read read)) {
                return piece;
            }
            Node operand = node.operands().get(read.operand());
            Part part = parts.get(operand);
            List<Expr> subscripts = new ArrayList<>(read.subscripts());
            if (part != null && part.start > 0) {
                subscripts.add(
                        Expr.of(Objects.requireNonNull(subscripts.removeLast().asFormula())
                                .plus(part.start)));
            }
            operands.add(
                    part != null
                            ? part.merged
                            : copy.replacementsOf(List.of(operand)).getFirst());
            return new Expr.Read(read.type(), operands.size() - 1, subscripts);
        });
    }

    private void emit(GraphCopy copy, List<Sibling> family) {
        Sibling first = family.getFirst();
        List<Formula> shape = new ArrayList<>(first.product.shape());
        shape.set(
                shape.size() - 1,
                Formula.of(family.stream().mapToLong(Sibling::width).sum()));
        List<Node> operands = new ArrayList<>();
        Function<Function<Sibling, Expr>, Expr> joined =
                piece -> byColumn(family, sibling -> moved(copy, sibling.product, piece.apply(sibling), operands));
        Expr right = ScaledCodes.of(first.right) == null
                ? joined.apply(Sibling::right)
                : joined.apply(sibling -> codes(sibling).code())
                        .cast(DataType.FLOAT32)
                        .minus(joined.apply(sibling -> codes(sibling).zero()))
                        .times(joined.apply(sibling -> codes(sibling).scale()));
        Expr term = moved(copy, first.product, first.left, operands).times(right);
        copy.builder().at(origins(family, Sibling::product));
        List<Formula> depth = ((Op.Comprehension) first.product.op()).reduced();
        Node product = copy.builder().trusted(operands, shape, new Op.Comprehension(depth, Reducer.SUM, term));
        place(family, Sibling::product, product);

        if (family.stream().anyMatch(sibling -> !sibling.last.equals(sibling.product))) {
            List<Node> finishing = new ArrayList<>(List.of(product));
            Expr total = Expr.read(DataType.FLOAT32, 0, Formula.indices(shape.size()));
            Expr chosen = byColumn(
                    family,
                    sibling -> sibling.last.equals(sibling.product)
                            ? total
                            : moved(copy, sibling.last, body(sibling.last), finishing));
            Expr result = Expressions.rewrite(
                    chosen,
                    piece -> piece instanceof Expr.Read read
                                    && finishing.get(read.operand()).equals(product)
                            ? total
                            : piece);
            copy.builder().at(origins(family, Sibling::last));
            Op.Comprehension map = new Op.Comprehension(List.of(), null, result);
            place(family, Sibling::last, copy.builder().trusted(finishing, shape, map));
        }
    }

    private static ScaledCodes codes(Sibling sibling) {
        return Objects.requireNonNull(ScaledCodes.of(sibling.right));
    }

    /** Chooses by the merged column among the siblings' expressions, each of which sees its own. */
    private static Expr byColumn(List<Sibling> family, Function<Sibling, Expr> piece) {
        int column = family.getFirst().product.type().rank() - 1;
        long start = family.stream().mapToLong(Sibling::width).sum();
        Expr chosen = null;
        for (Sibling sibling : family.reversed()) {
            Expr isBeforeEnd = Expr.of(Formula.index(column)).lessThan(Expr.of(Formula.of(start)));
            start -= sibling.width();
            Expr own = Expressions.withIndex(
                    piece.apply(sibling), column, Formula.index(column).plus(-start));
            chosen = chosen == null || chosen.equals(own) ? own : Expr.select(isBeforeEnd, own, chosen);
        }
        return Objects.requireNonNull(chosen);
    }

    private void place(List<Sibling> family, Function<Sibling, Node> member, Node merged) {
        long start = 0;
        for (Sibling sibling : family) {
            parts.put(member.apply(sibling), new Part(merged, start));
            start += sibling.width();
        }
    }

    private static List<Origin> origins(List<Sibling> family, Function<Sibling, Node> member) {
        Set<Origin> origins = new LinkedHashSet<>();
        family.forEach(sibling -> origins.addAll(member.apply(sibling).origins()));
        return List.copyOf(origins);
    }
}
