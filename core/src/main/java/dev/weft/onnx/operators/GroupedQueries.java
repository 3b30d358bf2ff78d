package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * ONNX Runtime's GroupQueryAttention: causal attention over a cache in which each batch has filled a length of its own,
 * {@code seqlens_k + 1} with the new keys. A first call may be padded on the right, and then that is less than the
 * queries. The cache grows to {@code total_sequence_length} if it is shorter.
 */
final class GroupedQueries {
    private GroupedQueries() {}

    static List<Value> attend(Call call) throws Underdetermined {
        NodeProto node = call.node();
        Heads.requireBothOrNeither(call, "past_key", "past_value");
        List<Value> parts = givenHeads(call);
        Formula count = parts.getFirst().extent(2);
        List<Formula> totals = call.extents("total_sequence_length");
        if (totals.size() != 1 || !call.sizes().assumeAtMost(count, totals.getFirst())) {
            throw call.fail("total_sequence_length must be one number, and at least the number of queries");
        }
        Formula total = totals.getFirst();
        Value lengths = lengths(call, parts.getFirst().extent(0), total);
        Step step = call.step(lengths.shape());
        Value seen =
                step.map(Expr.apply(Operator.MAX, step.read(lengths).minus(Expr.of(count)), Expr.of(Formula.ZERO)));

        if (node.integer("do_rotary", 0) != 0) {
            Value positions =
                    call.has("position_ids") ? givenPositions(call, total) : Rotation.positionsFrom(call, seen, count);
            Rotation rotation = Rotation.at(call, positions, node.integer("rotary_interleaved", 0) != 0);
            parts.set(0, rotation.turn(call, parts.get(0)));
            parts.set(1, rotation.turn(call, parts.get(1)));
        }
        Value keys = updated(call, "past_key", parts.get(1), seen, total);
        Value values = updated(call, "past_value", parts.get(2), seen, total);
        DotProductAttention attention = new DotProductAttention(
                call,
                parts.getFirst(),
                first(call, keys, total),
                first(call, values, total),
                DotProductAttention.scaleUnlessZero(call));
        attention.cap();
        if (call.has("attention_bias")) {
            attention.add(Heads.argument(call, "attention_bias", 4));
        }
        // The window counts the query's own key.
        long window = node.integer("local_window_size", -1);
        if (window == 0) {
            throw call.fail("local_window_size must not be 0");
        }
        Masks.padding(call, attention, lengths);
        Masks.window(call, attention, seen, window < 0 ? -1 : window - 1, 0);
        Value scores = withHiddenAsZero(call, attention.scores());
        attention.normalize(sink(call, attention));
        return List.of(
                attention.asSequence(), keys, values, node.integer("qk_output", 0) == 2 ? attention.scores() : scores);
    }

    /** Without keys and values, they follow the queries in the first input. */
    private static List<Value> givenHeads(Call call) {
        Heads.requireBothOrNeither(call, "key", "value");
        Formula heads = Heads.count(call, "num_heads");
        Formula groups = Heads.count(call, "kv_num_heads");
        Value query = Heads.argument(call, "query", 3);
        if (call.has("key")) {
            List<Value> parts = new ArrayList<>(List.of(Heads.split(call, query, heads)));
            for (String name : List.of("key", "value")) {
                Value sequence = Heads.argument(call, name, 3);
                call.equate(sequence.extent(0), query.extent(0), "pair the batches");
                call.equate(sequence.extent(1), query.extent(1), "give each query a " + name);
                parts.add(Heads.split(call, sequence, groups));
            }
            return parts;
        }
        Formula size = Heads.share(call, query.extent(2), heads.plus(groups.times(2)));
        return new ArrayList<>(List.of(
                Heads.split(call, query, Formula.ZERO, heads, size),
                Heads.split(call, query, heads.times(size), groups, size),
                Heads.split(call, query, heads.plus(groups).times(size), groups, size)));
    }

    /** A first call counts on from the first entry and ignores the others. */
    private static Value givenPositions(Call call, Formula total) {
        Value given = Heads.ranked(call, "position_ids", 2);
        Step step =
                call.step(call.require(given, given.element() == DataType.INT64).shape());
        Expr counted = step.read(given, Formula.listOf(0, 0)).plus(Expr.of(Formula.index(1)));
        Expr isLater = Expr.of(call.input(0).extent(1)).lessThan(Expr.of(total));
        return step.map(Expr.select(isLater, step.read(given), counted));
    }

    private static Value lengths(Call call, Formula batch, Formula total) {
        Value last = Masks.lengths(call, "seqlens_k", batch);
        Step step = call.step(last.shape());
        Expr.Site site = new Expr.Site(call.node().origin(), "the keys that seqlens_k counts", 2);
        return step.map(new Expr.Checked(step.read(last), total, false, site).plus(Expr.of(Formula.ONE)));
    }

    /** What each batch has seen, then the new heads, then zeros. */
    private static Value updated(Call call, String name, Value heads, Value seen, Formula total) {
        List<Formula> shape = new ArrayList<>(heads.shape());
        // With no cache, a length that claims one reads beyond this and is reported.
        shape.set(2, Formula.ZERO);
        Value past = call.has(name)
                ? Heads.argument(call, name, 4)
                : call.step(shape).map(Expr.number(heads.element(), 0));
        call.requireSameType(heads, past);
        for (int axis : List.of(0, 1, 3)) {
            call.equate(past.extent(axis), heads.extent(axis), "append to " + name);
        }
        shape.set(2, total.max(past.extent(2)));
        Step step = call.step(shape);
        List<Expr> subscripts = new ArrayList<>();
        for (Formula index : step.indices()) {
            subscripts.add(Expr.of(index));
        }
        Expr old = step.gather(past, subscripts);
        Expr start = step.read(seen, Formula.indices(1));
        Expr place = subscripts.get(2);
        subscripts.set(2, place.minus(start));
        Expr isNew = subscripts.get(2).lessThan(Expr.of(heads.extent(2)));
        Expr later = Expr.select(isNew, step.gather(heads, subscripts), Expr.number(heads.element(), 0));
        return step.map(Expr.select(place.lessThan(start), old, later));
    }

    private static Value first(Call call, Value value, Formula count) {
        List<Formula> shape = new ArrayList<>(value.shape());
        shape.set(2, count);
        Step step = call.step(shape);
        return step.map(step.read(value, step.indices()));
    }

    private static Value withHiddenAsZero(Call call, Value scores) {
        Step step = call.step(scores.shape());
        Expr score = step.read(scores);
        Expr hidden = Expr.apply(Operator.EQUAL, score, Expr.number(score.type(), Double.NEGATIVE_INFINITY));
        return step.map(Expr.select(hidden, Expr.number(score.type(), 0), score));
    }

    private static @Nullable Value sink(Call call, DotProductAttention attention) {
        if (call.has("head_sink")) {
            Value sink = Heads.argument(call, "head_sink", 1);
            return call.reshape(sink, List.of(sink.extent(0), Formula.ONE, Formula.ONE));
        }
        return call.node().integer("smooth_softmax", 0) == 1
                ? call.step(List.of()).map(Expr.number(attention.scoreType(), 0))
                : null;
    }
}
