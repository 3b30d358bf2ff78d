package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Reducer;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.List;

/**
 * The dense parts of LinearAttention: what comes before its loop over the tokens, one step, and what comes after. The
 * state is {@code [batch, key head, key element, value element]}. Nothing is rounded to a narrow type on the way.
 */
public final class LinearRecurrence {
    static final List<String> RULES = List.of("linear", "gated", "delta", "gated_delta");

    /** From the node's inputs: the first state, then its queries, keys, values, decays and rates, with time first. */
    public static final Fragment START =
            new Fragment("1: query key value past_state? decay? beta?", LinearRecurrence::start);

    /** From the state and one token's part of the others: the next state and that token's output. */
    public static final Fragment STEP = new Fragment("1: state query key value decay? beta?", LinearRecurrence::step);

    /** From the node's query and past_state, the last state and the steps' outputs: the node's outputs. */
    public static final Fragment END = new Fragment("1: query past_state? state outputs", LinearRecurrence::end);

    private static final Formula BATCH = Formula.index(0);
    private static final Formula HEAD = Formula.index(1);

    private LinearRecurrence() {}

    static String rule(NodeProto node) {
        return node.text("update_rule", "gated_delta");
    }

    private static List<Value> start(Call call) throws Underdetermined {
        String rule = rule(call.node());
        for (String name : List.of("decay", "beta")) {
            if (call.has(name) != rule.contains(name.equals("decay") ? "gated" : "delta")) {
                throw call.fail("update_rule " + rule + (call.has(name) ? " takes no " : " needs ") + name);
            }
        }
        Formula heads = Heads.count(call, "kv_num_heads");
        Formula queryHeads =
                Heads.share(call, Heads.count(call, "q_num_heads"), heads).times(heads);
        Value queries = byTime(call, "query", queryHeads);
        Value keys = byTime(call, "key", heads);
        Value values = byTime(call, "value", heads);
        Formula size = call.equate(queries.extent(3), keys.extent(3), "multiply queries by keys");
        List<Formula> shape = List.of(queries.extent(1), heads, size, values.extent(3));
        Step step = call.step(shape);
        Expr first = Expr.number(queries.element(), 0);
        if (call.has("past_state")) {
            Value past = Heads.argument(call, "past_state", 4);
            for (int axis = 0; axis < shape.size(); axis++) {
                call.equate(past.extent(axis), shape.get(axis), "take past_state as " + shape);
            }
            first = step.read(past).cast(queries.element());
        }
        Value state = step.map(first).as(queries.element());
        // What the node lacks is not read, so anything can stand in for it.
        Value decays = call.has("decay") ? decays(call, keys) : state;
        Value rates = call.has("beta") ? rates(call, keys) : state;
        return List.of(state, queries, keys, values, decays, rates);
    }

    /** As {@code [time, batch, head, element]}. */
    private static Value byTime(Call call, String name, Formula heads) throws Underdetermined {
        Value sequence = Heads.argument(call, name, 3);
        call.requireSameType(call.input(0), sequence);
        call.equate(sequence.extent(0), call.input(0).extent(0), "pair the batches");
        call.equate(sequence.extent(1), call.input(0).extent(1), "pair the tokens");
        return Expansion.of(call, "Transpose")
                .with("perm", List.of(2, 0, 1, 3))
                .on(Heads.split(call, sequence, heads))
                .as(sequence.element());
    }

    /** A factor for each element of a key, from a logarithm for each element or each head. */
    private static Value decays(Call call, Value keys) throws Underdetermined {
        Step step = call.step(keys.shape());
        Expr logarithm = step.read(byTime(call, "decay", keys.extent(2)));
        return step.map(Expr.apply(MathFunction.EXP, logarithm)).as(keys.element());
    }

    /** One for each head, though the node may give one for all. */
    private static Value rates(Call call, Value keys) throws Underdetermined {
        Step step = call.step(List.of(keys.extent(0), keys.extent(1), Formula.ONE, keys.extent(2)));
        Value rates = step.map(step.read(byTime(call, "beta", Formula.ONE)));
        return call.reshape(rates, keys.shape().subList(0, 3)).as(keys.element());
    }

    private static List<Value> step(Call call) {
        Value state = call.get("state");
        Value key = call.get("key");
        Value value = call.get("value");
        Value query = call.get("query");
        // The loop hands over each tensor with sizes of its own.
        List<Formula> shape = state.shape();
        requireShape(call, key, shape.subList(0, 3));
        requireShape(call, value, List.of(shape.get(0), shape.get(1), shape.get(3)));
        List<Formula> keyElement = Formula.indices(3);
        if (call.has("decay")) {
            requireShape(call, call.get("decay"), key.shape());
            Step step = call.step(shape);
            state = step.map(step.read(state).times(step.read(call.get("decay"), keyElement)));
        }
        if (call.has("beta")) {
            requireShape(call, call.get("beta"), shape.subList(0, 2));
            Value recalled = read(call, state, key, Formula.ONE);
            Step step = call.step(value.shape());
            Expr error = step.read(value).minus(step.read(recalled));
            value = step.map(error.times(step.read(call.get("beta"), List.of(BATCH, HEAD))));
        }
        Step step = call.step(shape);
        Expr written = step.read(key, keyElement).times(step.read(value, List.of(BATCH, HEAD, Formula.index(3))));
        state = step.map(step.read(state).plus(written));
        Formula sharers = Heads.count(call, "q_num_heads").dividedBy(Heads.count(call, "kv_num_heads"));
        requireShape(call, query, List.of(shape.get(0), shape.get(1).times(sharers), shape.get(2)));
        return List.of(state, read(call, state, query, sharers));
    }

    private static void requireShape(Call call, Value value, List<Formula> shape) {
        for (int axis = 0; axis < shape.size(); axis++) {
            call.equate(value.extent(axis), shape.get(axis), "update the state");
        }
    }

    /** What the state holds for each of these vectors, of which so many share a head: {@code [batch, head, element]}. */
    private static Value read(Call call, Value state, Value vectors, Formula sharers) {
        Step step = call.step(List.of(state.extent(0), state.extent(1), sharers, state.extent(3)));
        Formula element = Formula.index(4);
        Expr given = step.read(vectors, List.of(BATCH, HEAD.times(sharers).plus(Formula.index(2)), element));
        Expr held = step.read(state, List.of(BATCH, HEAD, element, Formula.index(3)));
        Value sums = step.reduce(Reducer.SUM, List.of(state.extent(2)), given.times(held));
        return call.reshape(sums, List.of(state.extent(0), state.extent(1).times(sharers), state.extent(3)));
    }

    private static List<Value> end(Call call) {
        Value query = call.get("query");
        Value state = call.get("state");
        Formula width = Heads.count(call, "q_num_heads").times(state.extent(3));
        List<Formula> byTime = List.of(query.extent(1), query.extent(0), width);
        // A loop with no trips cannot know its result's other sizes.
        call.equate(call.get("outputs").type().elementCount(), Formula.product(byTime), "join the steps");
        Step step = call.step(List.of(query.extent(0), query.extent(1), width));
        Expr sum = step.read(
                call.reshape(call.get("outputs"), byTime), List.of(Formula.index(1), BATCH, Formula.index(2)));
        Expr factor =
                DotProductAttention.factor(query.element(), DotProductAttention.scaleUnlessZero(call), state.extent(2));
        Value kept = call.has("past_state") ? call.get("past_state") : query;
        return List.of(
                step.map(sum.times(factor)), call.cast(state, kept.element()).as(kept.logical()));
    }
}
