package dev.weft.autodiff;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeSet;
import java.util.function.Function;

/**
 * Proves that an output does not depend on a tensor that it reads, as a softmax does not on the maximum that it
 * subtracts. Add any {@code d} to that tensor: each later value stays, moves by a multiple of {@code d}, or is scaled by a
 * power of {@code exp(d)}. If the moves and scales all cancel, the gradient is zero, and need not be computed.
 */
final class Invariance {
    private enum Kind {
        NONE,
        MOVED,
        SCALED,
        UNKNOWN
    }

    /** @param place which element of {@code d}, as a formula of the indices */
    private record Change(Kind kind, long times, Formula place) {
        static final Change NONE = new Change(Kind.NONE, 0, Formula.ZERO);
        static final Change UNKNOWN = new Change(Kind.UNKNOWN, 0, Formula.ZERO);

        Change as(Kind from, Kind to) {
            return kind == Kind.NONE ? this : kind == from ? new Change(to, times, place) : UNKNOWN;
        }

        /** Of a sum of moved values, or a product of scaled ones. */
        Change with(Change other, Kind wanted, int sign) {
            Change left = as(wanted, wanted);
            Change right = other.as(wanted, wanted);
            if (right.kind == Kind.NONE) {
                return left;
            }
            if (right.kind == Kind.UNKNOWN
                    || left.kind == Kind.UNKNOWN
                    || (left.kind != Kind.NONE && !left.place.equals(right.place))) {
                return UNKNOWN;
            }
            long total = left.times + sign * right.times;
            return total == 0 ? NONE : total != (int) total ? UNKNOWN : new Change(wanted, total, right.place);
        }
    }

    private final Node output;
    private final Map<Node, Integer> numbers = new HashMap<>();
    private final Map<Node, List<Node>> readers = new HashMap<>();

    /** @param nodes those that vary, in order, with the output last */
    Invariance(List<Node> nodes) {
        this.output = nodes.getLast();
        for (Node node : nodes) {
            numbers.put(node, numbers.size());
            for (Node operand : node.operands()) {
                readers.computeIfAbsent(operand, _ -> new ArrayList<>()).add(node);
            }
        }
    }

    boolean cancels(Node source) {
        Map<Node, Change> changes = new HashMap<>();
        TreeSet<Node> pending = new TreeSet<>(Comparator.comparing(node -> Objects.requireNonNull(numbers.get(node))));
        pending.add(source);
        while (!pending.isEmpty()) {
            Node node = pending.removeFirst();
            Change change = node.equals(source)
                    ? at(new Change(Kind.MOVED, 1, source.type().flatIndex()), source.shape(), source.shape())
                    : of(node, operand -> changes.getOrDefault(operand, Change.NONE));
            if (change.kind() != Kind.NONE) {
                if (change.kind() == Kind.UNKNOWN || node.equals(output)) {
                    return false;
                }
                changes.put(node, change);
                pending.addAll(readers.getOrDefault(node, List.of()));
            }
        }
        return true;
    }

    /** The same change under a shape that differs only in axes of extent 1. */
    private static Change at(Change change, List<Formula> from, List<Formula> to) {
        List<Formula> indices = new ArrayList<>(Collections.nCopies(from.size(), Formula.ZERO));
        int next = 0;
        for (int axis = 0; axis < from.size(); axis++) {
            if (!from.get(axis).is(1)) {
                while (next < to.size() && to.get(next).is(1)) {
                    next++;
                }
                if (next == to.size() || !to.get(next).equals(from.get(axis))) {
                    return Change.UNKNOWN;
                }
                indices.set(axis, Formula.index(next++));
            }
        }
        return new Change(change.kind(), change.times(), change.place().withIndices(indices));
    }

    private static Change of(Node node, Function<Node, Change> operands) {
        if (node.op() instanceof Op.Reshape) {
            return at(operands.apply(node.base()), node.base().shape(), node.shape());
        }
        if (!(node.op() instanceof Op.Comprehension op)) {
            return Change.UNKNOWN;
        }
        Map<Expr, Change> changes = new HashMap<>();
        for (Expr part : Expressions.parts(op.body())) {
            List<Change> children = Expressions.children(part).stream()
                    .map(child -> changes.getOrDefault(child, Change.NONE))
                    .toList();
            Change change = children.stream().allMatch(Change.NONE::equals) ? Change.NONE : of(part, children);
            if (part instanceof Expr.Read read && change.kind() == Kind.NONE) {
                change = of(read, operands.apply(node.operands().get(read.operand())));
            }
            changes.put(part, change);
        }
        Change change = changes.getOrDefault(op.body(), Change.NONE);
        for (int index = node.type().rank(); index < node.domain().size(); index++) {
            boolean keeps = change.kind() == Kind.NONE
                    || op.reducer() == Reducer.MAX
                    || op.reducer() == Reducer.MIN
                    || (op.reducer() == Reducer.SUM && change.kind() == Kind.SCALED);
            if (!keeps || change.place().uses(index)) {
                return Change.UNKNOWN;
            }
        }
        return change;
    }

    private static Change of(Expr.Read read, Change change) {
        List<Formula> subscripts = read.formulas();
        if (change.kind() == Kind.NONE || subscripts == null) {
            return change.kind() == Kind.NONE ? change : Change.UNKNOWN;
        }
        return new Change(change.kind(), change.times(), change.place().withIndices(subscripts));
    }

    private static Change of(Expr part, List<Change> arguments) {
        if (!(part instanceof Expr.Apply apply) || !part.type().isFloat()) {
            return Change.UNKNOWN;
        }
        Change first = arguments.getFirst();
        Change last = arguments.getLast();
        return switch (apply.operation()) {
            case Operator.ADD, Operator.SUBTRACT ->
                first.kind() == Kind.SCALED && first.equals(last)
                        ? first
                        : first.with(last, Kind.MOVED, apply.operation() == Operator.ADD ? 1 : -1);
            case Operator.MULTIPLY -> first.with(last, Kind.SCALED, 1);
            case Operator.DIVIDE -> first.with(last, Kind.SCALED, -1);
            case Operator.NEGATE -> first.kind() == Kind.SCALED ? first : Change.NONE.with(first, Kind.MOVED, -1);
            case Operator.CAST -> first;
            case MathFunction.EXP -> first.as(Kind.MOVED, Kind.SCALED);
            case MathFunction.LOG -> first.as(Kind.SCALED, Kind.MOVED);
            case Operator.SELECT -> first.kind() == Kind.NONE ? either(apply, arguments.get(1), last) : Change.UNKNOWN;
            default -> Change.UNKNOWN;
        };
    }

    /** Zero is the same under any scale, so a mask may follow the exponential. */
    private static Change either(Expr.Apply select, Change whenTrue, Change whenFalse) {
        Expr zero = Expr.number(select.type(), 0);
        if (whenTrue.equals(whenFalse)
                || (whenTrue.kind() == Kind.SCALED && select.argument(2).equals(zero))) {
            return whenTrue;
        }
        return whenFalse.kind() == Kind.SCALED && select.argument(1).equals(zero) ? whenFalse : Change.UNKNOWN;
    }
}
