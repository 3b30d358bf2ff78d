package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.List;

/**
 * A dense part of a node that is a loop, or a node joined with its subgraphs. It is in no table, and no file can name it.
 *
 * @param signatures only gives the inputs their names
 */
public record Fragment(String signatures, Lowering lowering) implements OnnxOperator {
    public static final long OPSET = Operators.NEWEST_OPSET;

    public static final Fragment TRUE =
            new Fragment("1:", call -> List.of(call.step(List.of()).map(Expr.bool(true))));

    /** As {@link OnnxOperator#lower}. */
    @FunctionalInterface
    public interface Lowering {
        List<Value> lower(Call call) throws Underdetermined;
    }

    /** Joins tensors of one shape along a new first axis. */
    public static final Fragment STACK = new Fragment("1: parts*", call -> join(call, 0, true));

    /** ConcatFromSequence, given the sequence's members. */
    public static final Fragment JOIN = new Fragment(
            "1: parts?*",
            call -> join(call, call.node().integer("axis", 0), call.node().integer("new_axis", 0) != 0));

    private static List<Value> join(Call call, long axis, boolean isNew) throws Underdetermined {
        Value[] parts = call.inputs().toArray(Value[]::new);
        if (parts.length == 0) {
            throw call.fail("it needs a sequence of one tensor or more");
        }
        for (int position = 0; isNew && position < parts.length; position++) {
            List<Formula> shape = new ArrayList<>(parts[position].shape());
            shape.add(call.axis(axis, shape.size() + 1), Formula.ONE);
            parts[position] = call.reshape(parts[position], shape);
        }
        return List.of(Expansion.of(call, "Concat").with("axis", axis).on(parts));
    }

    public static Fragment integer(long value) {
        return new Fragment("1:", call -> List.of(call.step(List.of()).map(Expr.of(Formula.of(value)))));
    }

    /** Either axis may count from the end. */
    public static Fragment moveAxis(long from, long to) {
        return new Fragment("1: data", call -> {
            Value data = call.input(0);
            List<Integer> order = Axes.from(0, data);
            int target = call.axis(to, data.rank());
            order.add(target, order.remove(/* index */ call.axis(from, data.rank())));
            return List.of(Expansion.of(call, "Transpose").with("perm", order).on(data));
        });
    }

    @Override
    public String name() {
        return "part of a loop";
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        return lowering.lower(call);
    }
}
