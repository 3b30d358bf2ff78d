package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** ONNX's own attention and rotary positions. */
enum Attending implements OnnxOperator {
    Attention("23:" + Attending.USUAL + " 24:" + Attending.USUAL + " nonpad_kv_seqlen?" + " 25:" + Attending.USUAL
            + " nonpad_kv_seqlen? left_window_size=int right_window_size=int"),
    RotaryEmbedding("23: X cos_cache sin_cache position_ids? interleaved=int num_heads=int rotary_embedding_dim=int");

    private static final String USUAL = " Q K V attn_mask? past_key? past_value? is_causal=int q_num_heads=int"
            + " kv_num_heads=int qk_matmul_output_mode=int scale=float softcap=float softmax_precision=int ->4";

    private final String signatures;

    Attending(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        long mode = node.integer("qk_matmul_output_mode", 0);
        if (mode < 0 || mode > 3) {
            return "qk_matmul_output_mode=" + mode;
        }
        for (String reach : List.of("left_window_size", "right_window_size")) {
            if (node.integer(reach, -1) < -1) {
                return reach + "=" + node.integer(reach, -1);
            }
        }
        return unsupportedPrecision(node);
    }

    static @Nullable String unsupportedPrecision(NodeProto node) {
        long precision = node.integer("softmax_precision", 1);
        DataType type = ElementTypes.dataType(Math.clamp(precision, 0, Integer.MAX_VALUE));
        return type != null && type.isFloat() && type.bytes() > 1 ? null : "softmax_precision=" + precision;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        int rank = call.input(0).rank();
        if (rank != 3 && rank != 4) {
            throw call.fail("its first input must have rank 3 or 4, not " + rank);
        }
        return switch (this) {
            case Attention -> attend(call, rank);
            case RotaryEmbedding -> List.of(turn(call, Heads.argument(call, "X", rank)));
        };
    }

    private static List<Value> attend(Call call, int rank) throws Underdetermined {
        NodeProto node = call.node();
        Heads.requireBothOrNeither(call, "past_key", "past_value");
        Value keys = Heads.afterPast(call, "past_key", heads(call, "K", rank, "kv_num_heads"));
        Value values = Heads.afterPast(call, "past_value", heads(call, "V", rank, "kv_num_heads"));
        Float scale = call.has("scale") ? Float.valueOf(node.number("scale", 1)) : null;
        DotProductAttention attention =
                new DotProductAttention(call, heads(call, "Q", rank, "q_num_heads"), keys, values, scale);
        List<Value> stages = new ArrayList<>(List.of(attention.scores()));
        attention.cap();
        stages.add(attention.scores());
        mask(call, attention);
        stages.add(attention.scores());
        attention.applyPrecision();
        attention.normalize(null);
        stages.add(call.cast(attention.scores(), keys.element()));
        Value shown = stages.get((int) node.integer("qk_matmul_output_mode", 0));
        return List.of(rank == 3 ? attention.asSequence() : attention.asHeads(), keys, values, shown);
    }

    private static Value heads(Call call, String name, int rank, String count) {
        Value value = Heads.argument(call, name, rank);
        if (rank == 3) {
            return Heads.split(call, value, Heads.count(call, count));
        }
        if (call.has(count)) {
            call.equate(value.extent(1), Heads.count(call, count), "match " + name + " with " + count);
        }
        return value;
    }

    private static void mask(Call call, DotProductAttention attention) {
        NodeProto node = call.node();
        boolean padded = call.has("nonpad_kv_seqlen");
        if (call.has("attn_mask")) {
            Masks.explicit(call, attention, call.get("attn_mask"), padded);
        }
        Formula past = call.has("past_key") ? call.get("past_key").extent(2) : Formula.ZERO;
        Value offsets = call.known(List.of(), List.of(past));
        if (padded) {
            if (call.has("past_key")) {
                throw call.fail("nonpad_kv_seqlen excludes past_key");
            }
            Value lengths = Masks.lengths(call, "nonpad_kv_seqlen", attention.batch());
            Masks.padding(call, attention, lengths);
            offsets = call.apply(Operator.SUBTRACT, lengths, call.known(List.of(), List.of(attention.queryCount())));
        }
        long after = node.integer("is_causal", 0) != 0 ? 0 : node.integer("right_window_size", -1);
        Masks.window(call, attention, offsets, node.integer("left_window_size", -1), after);
    }

    private static Value turn(Call call, Value x) throws Underdetermined {
        boolean interleaved = call.node().integer("interleaved", 0) != 0;
        Rotation rotation = call.has("position_ids")
                ? Rotation.at(call, Heads.ranked(call, "position_ids", 2), interleaved)
                : new Rotation(Heads.argument(call, "cos_cache", 3), Heads.argument(call, "sin_cache", 3), interleaved);
        return rotation.turnInput(call, x, x.rank() == 4 ? x.extent(1) : Heads.count(call, "num_heads"));
    }
}
