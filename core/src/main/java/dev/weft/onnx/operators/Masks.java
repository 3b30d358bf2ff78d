package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/**
 * Turns the ways of hiding keys from queries into biases for {@link DotProductAttention#add}. Equal nodes are made once,
 * so the layers of a model share each bias.
 */
final class Masks {
    /** What ONNX Runtime's operators add to a hidden key's score by default. */
    private static final float FILTER_VALUE = -10000;

    private static final Expr QUERY = Expr.of(Formula.index(2));
    private static final Expr KEY = Expr.of(Formula.index(3));

    private Masks() {}

    /**
     * Lets each query see the keys from {@code before} places before its own to {@code after} places after it. A
     * negative reach has no limit.
     *
     * @param offsets the place of the first query among the keys: an int64 for all, or a vector with one for each batch
     */
    static void window(Call call, DotProductAttention attention, Value offsets, long before, long after) {
        if (before < 0 && after < 0) {
            return;
        }
        Formula batch = offsets.rank() == 0 ? Formula.ONE : attention.batch();
        Step step = call.step(List.of(batch, Formula.ONE, attention.queryCount(), attention.keyCount()));
        Expr place = QUERY.plus(step.read(offsets, Formula.indices(offsets.rank())));
        Expr seen = both(
                before < 0 ? Expr.bool(true) : atMost(place.minus(KEY), number(before)),
                after < 0 ? Expr.bool(true) : atMost(KEY.minus(place), number(after)));
        attention.add(step.map(bias(attention, seen, Double.NEGATIVE_INFINITY)));
    }

    /** Hides each batch's keys from its entry of the int64 vector on. */
    static void padding(Call call, DotProductAttention attention, Value lengths) {
        Step step = call.step(List.of(attention.batch(), Formula.ONE, Formula.ONE, attention.keyCount()));
        Expr seen = KEY.lessThan(step.read(lengths, Formula.indices(1)));
        attention.add(step.map(bias(attention, seen, Double.NEGATIVE_INFINITY)));
    }

    /** The named integer vector with an entry for each batch, as int64. */
    static Value lengths(Call call, String name, Formula batch) {
        Value lengths = call.get(name);
        call.require(lengths, lengths.element().isInteger());
        call.equate(lengths.type().elementCount(), batch, "give each batch an entry of " + name);
        return call.cast(call.reshape(lengths, List.of(batch)), DataType.INT64);
    }

    /**
     * ONNX's mask: numbers to add, or true for the keys that are seen.
     *
     * @param mayBeShort whether a symbolic last axis is expected to end before the keys do, which hides the rest
     */
    static void explicit(Call call, DotProductAttention attention, Value mask, boolean mayBeShort) {
        Step step = call.step(mask.shape());
        Value bias = mask.element() == DataType.BOOL
                ? step.map(bias(attention, step.read(mask), Double.NEGATIVE_INFINITY))
                : call.cast(mask, attention.scoreType());
        int last = mask.rank() - 1;
        Formula keys = attention.keyCount();
        Formula length = last < 0 ? keys : mask.extent(last);
        boolean isShort = call.opset() >= 24
                && !length.equals(keys)
                && (mayBeShort || length.isConstant())
                && call.sizes().assumeAtMost(length, keys);
        if (isShort) {
            List<Formula> shape = new ArrayList<>(mask.shape());
            shape.set(last, keys);
            step = call.step(shape);
            Expr given = Expr.of(Formula.index(last)).lessThan(Expr.of(length));
            Expr hidden = Expr.number(bias.element(), Double.NEGATIVE_INFINITY);
            bias = step.map(Expr.select(given, step.read(bias, step.indices()), hidden));
        }
        attention.add(bias);
    }

    /**
     * ONNX Runtime's integer mask. A vector holds each batch's end, and then perhaps each one's start. Otherwise it is
     * positive for the keys that are seen: {@code [batch, key]}, {@code [batch, query, key]}, or a square for all places
     * of a sequence, {@code [batch, 1, place, key]}.
     */
    static void indexed(Call call, DotProductAttention attention, Value mask, Formula past) {
        call.require(mask, mask.element().isInteger());
        if (mask.rank() < 1 || mask.rank() > 4) {
            throw call.fail("the mask must have 1 to 4 axes, not " + mask.rank());
        }
        Formula queries = mask.rank() > 2 ? attention.queryCount() : Formula.ONE;
        Step step = call.step(List.of(attention.batch(), Formula.ONE, queries, attention.keyCount()));
        Expr seen = mask.rank() == 1
                ? isInRange(call, step, mask, attention.batch())
                : number(0).lessThan(entry(call, step, attention, mask, past).cast(DataType.INT64));
        attention.add(step.map(bias(attention, seen, call.node().number("mask_filter_value", FILTER_VALUE))));
    }

    private static Expr isInRange(Call call, Step step, Value mask, Formula batch) {
        Expr seen = KEY.lessThan(step.read(mask, Formula.indices(1)).cast(DataType.INT64));
        if (mask.extent(0).equals(batch.times(2))) {
            Expr start = step.read(mask, List.of(Formula.index(0).plus(batch)));
            return both(seen, atMost(start.cast(DataType.INT64), KEY));
        }
        // The longest form adds offsets that only locate packed sequences.
        if (!mask.extent(0).equals(batch.times(3).plus(2))) {
            call.equate(mask.extent(0), batch, "give each batch an entry of the mask");
        }
        return seen;
    }

    private static Expr entry(Call call, Step step, DotProductAttention attention, Value mask, Formula past) {
        Formula keys = attention.keyCount();
        if (mask.rank() == 4) {
            call.equate(mask.extent(0), attention.batch(), "give each batch a mask");
            call.equate(mask.extent(1), Formula.ONE, "share the mask among the heads");
            return step.read(
                    mask,
                    List.of(Formula.index(0), Formula.ZERO, Formula.index(2).plus(past), Formula.index(3)));
        }
        boolean perQuery = mask.rank() == 3;
        List<Formula> shape =
                perQuery ? List.of(attention.batch(), attention.queryCount(), keys) : List.of(attention.batch(), keys);
        List<Formula> indices = List.of(Formula.index(0), Formula.index(perQuery ? 2 : 3), Formula.index(3));
        List<Formula> subscripts = new ArrayList<>();
        for (Formula subscript : step.broadcast(mask.shape(), shape)) {
            subscripts.add(subscript.withIndices(indices));
        }
        return step.read(mask, subscripts);
    }

    private static Expr bias(DotProductAttention attention, Expr seen, double hidden) {
        return Expr.select(seen, Expr.number(attention.scoreType(), 0), Expr.number(attention.scoreType(), hidden));
    }

    private static Expr number(long value) {
        return Expr.integer(DataType.INT64, value);
    }

    private static Expr atMost(Expr low, Expr high) {
        return Expr.apply(Operator.LESS_EQUAL, low, high);
    }

    private static Expr both(Expr first, Expr second) {
        return first.equals(Expr.bool(true)) ? second : Expr.apply(Operator.AND, first, second);
    }
}
