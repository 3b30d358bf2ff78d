package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sequence mixers that hand a state of fixed size from one call to the next. */
public enum Streaming implements OnnxOperator {
    CausalConvWithState("27: input weight bias? past_state? activation=string ->2"),
    /** Becomes a loop around the dense parts that {@link LinearRecurrence} gives. */
    LinearAttention("27: query key value past_state? decay? beta? q_num_heads=int! kv_num_heads=int! scale=float"
            + " update_rule=string chunk_size=int ->2");

    private final String signatures;

    Streaming(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        String rule = LinearRecurrence.rule(node);
        if (!LinearRecurrence.RULES.contains(rule)) {
            return "update_rule=" + rule;
        }
        String activation = node.text("activation", "none");
        return List.of("none", "silu", "swish").contains(activation) ? null : "activation=" + activation;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        return switch (this) {
            case CausalConvWithState -> convolve(call);
            case LinearAttention -> throw call.fail("it is a loop, so it cannot be part of a graph");
        };
    }

    /** Each channel by itself, over the state and then the input. The last of those are the next state. */
    private static List<Value> convolve(Call call) throws Underdetermined {
        Value x = Heads.argument(call, "input", 3);
        Value weights = Heads.argument(call, "weight", 3);
        call.requireSameType(x, weights);
        Formula channels = call.equate(x.extent(1), weights.extent(0), "give each channel a filter");
        call.equate(weights.extent(1), Formula.ONE, "filter each channel by itself");
        if (!call.sizes().assumeAtMost(Formula.ONE, weights.extent(2))) {
            throw call.fail("the filters are empty");
        }
        List<Formula> kept = List.of(x.extent(0), channels, weights.extent(2).plus(-1));
        Value past = call.has("past_state")
                ? Heads.argument(call, "past_state", 3)
                : call.step(kept).map(Expr.number(x.element(), 0));
        call.equate(past.extent(2), kept.get(2), "take past_state as one less than a filter's length");
        Value all = Expansion.of(call, "Concat").with("axis", 2).on(past, x);

        Step step = call.step(x.shape());
        Formula tap = Formula.index(3);
        Expr element = step.read(
                all,
                List.of(Formula.index(0), Formula.index(1), Formula.index(2).plus(tap)));
        Expr weight = step.read(weights, List.of(Formula.index(1), Formula.ZERO, tap));
        Value y = step.reduce(Reducer.SUM, List.of(weights.extent(2)), element.times(weight));
        if (call.has("bias")) {
            y = Normalization.onto(call, Operator.ADD, y, Binary.alignAt(call, Heads.argument(call, "bias", 1), 1, 3));
        }
        y = call.node().text("activation", "none").equals("none")
                ? y
                : Expansion.of(call, "Swish").on(y);

        step = call.step(kept);
        List<Formula> last =
                List.of(Formula.index(0), Formula.index(1), Formula.index(2).plus(x.extent(2)));
        return List.of(y, step.map(step.read(all, last)));
    }
}
