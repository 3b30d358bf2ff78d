package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The attention operators that ONNX Runtime's optimisers and model builders write. */
enum FusedAttention implements OnnxOperator {
    Attention("1: input weights bias? mask_index? past? attention_bias? past_sequence_length? qkv_hidden_sizes=ints"
            + " rotary_embedding_dim=int do_rotary=int past_present_share_buffer=int" + FusedAttention.USUAL + " ->2"),
    QAttention("1: input weight bias input_scale weight_scale mask_index? input_zero_point? weight_zero_point? past?"
            + " do_rotary=int past_present_share_buffer=int" + FusedAttention.USUAL + " ->2"),
    MultiHeadAttention("1: query key? value? bias? key_padding_mask? attention_bias? past_key? past_value?"
            + " past_sequence_length? cache_indirection?" + FusedAttention.USUAL + " ->4"),
    GroupQueryAttention("1: query key? value? past_key? past_value? seqlens_k total_sequence_length cos_cache?"
            + " sin_cache? position_ids? attention_bias? head_sink? num_heads=int! kv_num_heads=int! scale=float"
            + " softcap=float local_window_size=int do_rotary=int rotary_interleaved=int smooth_softmax=int"
            + " qk_output=int ->4"),
    RotaryEmbedding("1: input position_ids cos_cache sin_cache interleaved=int num_heads=int rotary_embedding_dim=int"
            + " is_packed_batching=int scale=float");

    private static final String USUAL = " num_heads=int! scale=float unidirectional=int mask_filter_value=float";

    private final String signatures;

    FusedAttention(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String domain() {
        return MICROSOFT;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    /** ONNX Runtime's own CPU kernels have none of these, so nothing defines them exactly. */
    @Override
    public @Nullable String unsupported(NodeProto node) {
        if (this == RotaryEmbedding) {
            return node.number("scale", 1) == 1 ? null : "scale=" + node.number("scale", 1);
        }
        if (this == GroupQueryAttention) {
            long shown = node.integer("qk_output", 0);
            return shown >= 0 && shown <= 2 ? null : "qk_output=" + shown;
        }
        for (String option : List.of("do_rotary", "past_present_share_buffer")) {
            if (node.integer(option, 0) != 0) {
                return option + "=" + node.integer(option, 0);
            }
        }
        return null;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        if (call.has("past_sequence_length") || call.has("cache_indirection")) {
            throw call.fail("a cache that is updated in place, by past_sequence_length, is not supported");
        }
        return switch (this) {
            case Attention -> {
                Value product = Expansion.of(call, "MatMul")
                        .on(Heads.argument(call, "input", 3), Heads.argument(call, "weights", 2));
                yield attendToItself(call, product);
            }
            case QAttention -> attendToItself(call, multiplyIntegers(call));
            case MultiHeadAttention -> attendWithHeads(call);
            case GroupQueryAttention -> GroupedQueries.attend(call);
            case RotaryEmbedding -> List.of(turn(call));
        };
    }

    private static Value multiplyIntegers(Call call) throws Underdetermined {
        Expansion product = Expansion.of(call, "MatMulInteger");
        if (call.has("input_zero_point")) {
            product.with("a_zero_point", call.scalar("input_zero_point"));
        }
        if (call.has("weight_zero_point")) {
            product.with("b_zero_point", call.get("weight_zero_point"));
        }
        Value sums = product.on(Heads.ranked(call, "input", 3), Heads.ranked(call, "weight", 2));
        Value scale = call.apply(Operator.MULTIPLY, call.scalar("input_scale"), call.get("weight_scale"));
        call.require(scale, scale.element().isFloat());
        return Normalization.onto(call, Operator.MULTIPLY, call.cast(sums, scale.element()), scale);
    }

    /** @param product a sequence of queries, keys and values side by side, without their bias */
    private static List<Value> attendToItself(Call call, Value product) throws Underdetermined {
        Value packed = call.has("bias") ? call.apply(Operator.ADD, product, Heads.argument(call, "bias", 1)) : product;
        List<Formula> widths = call.has("qkv_hidden_sizes")
                ? call.extents("qkv_hidden_sizes")
                : Collections.nCopies(3, packed.extent(2).dividedBy(3));
        if (widths.size() != 3) {
            throw call.fail("qkv_hidden_sizes must have 3 entries");
        }
        Formula count = Heads.count(call, "num_heads");
        List<Value> parts = new ArrayList<>();
        Formula start = Formula.ZERO;
        call.equate(packed.extent(2), widths.get(0).plus(widths.get(1)).plus(widths.get(2)), "split the weights in 3");
        for (Formula width : widths) {
            parts.add(Heads.split(call, packed, start, count, Heads.share(call, width, count)));
            start = start.plus(width);
        }
        Formula seen = Formula.ZERO;
        if (call.has("past")) {
            Value past = Heads.argument(call, "past", 5);
            call.equate(past.extent(0), Formula.of(2), "take past as keys and values");
            seen = past.extent(3);
            for (int kind = 0; kind < 2; kind++) {
                Value cached =
                        Expansion.of(call, "Gather").with("indices", kind).on(past);
                parts.set(kind + 1, Heads.append(call, cached, parts.get(kind + 1)));
            }
        }
        DotProductAttention attention = masked(call, parts, "mask_index", seen);
        attention.normalize(null);
        List<String> outputs = call.node().outputs();
        if (outputs.size() < 2 || outputs.get(1).isEmpty()) {
            return List.of(attention.asSequence());
        }
        Expansion unsqueeze = Expansion.of(call, "Unsqueeze").with("axes", List.of(0));
        Value present =
                Expansion.of(call, "Concat").with("axis", 0).on(unsqueeze.on(parts.get(1)), unsqueeze.on(parts.get(2)));
        return List.of(attention.asSequence(), present);
    }

    private static DotProductAttention masked(Call call, List<Value> parts, String mask, Formula seen) {
        DotProductAttention attention = new DotProductAttention(
                call, parts.get(0), parts.get(1), parts.get(2), DotProductAttention.scaleUnlessZero(call));
        if (call.has(mask)) {
            Masks.indexed(call, attention, call.get(mask), seen);
        }
        if (call.has("attention_bias")) {
            attention.add(Heads.argument(call, "attention_bias", 4));
        }
        if (call.node().integer("unidirectional", 0) != 0) {
            // A lone query sees every key, even those of another sequence.
            Formula lone = Formula.of(2).minus(attention.queryCount()).max(Formula.ZERO);
            Formula others = attention.keyCount().minus(seen).minus(attention.queryCount());
            Masks.window(call, attention, call.known(List.of(), List.of(seen.plus(lone.times(others)))), -1, 0);
        }
        return attention;
    }

    private static List<Value> attendWithHeads(Call call) throws Underdetermined {
        List<Value> parts = givenHeads(call);
        if (call.has("bias")) {
            addBias(call, parts);
        }
        Heads.requireBothOrNeither(call, "past_key", "past_value");
        parts.set(1, Heads.afterPast(call, "past_key", parts.get(1)));
        parts.set(2, Heads.afterPast(call, "past_value", parts.get(2)));
        Formula seen = call.has("past_key") ? call.get("past_key").extent(2) : Formula.ZERO;
        DotProductAttention attention = masked(call, parts, "key_padding_mask", seen);
        Value scores = attention.scores();
        attention.normalize(null);
        return List.of(attention.asSequence(), parts.get(1), parts.get(2), scores);
    }

    /** Queries, keys and values. The last input that is given holds those that are not, on its fourth axis of five. */
    private static List<Value> givenHeads(Call call) {
        Formula count = Heads.count(call, "num_heads");
        List<String> names = List.of("query", "key", "value");
        int given = call.has("value") ? 3 : call.has("key") ? 2 : 1;
        List<Value> parts = new ArrayList<>();
        for (int kind = 0; kind < 3; kind++) {
            String name = names.get(Math.min(kind, given - 1));
            Value heads;
            if (given < 3 && kind >= given - 1) {
                Value packed = Heads.argument(call, name, 5);
                call.equate(packed.extent(3), Formula.of(4 - given), "unpack " + name);
                Step step = call.step(List.of(packed.extent(0), packed.extent(2), packed.extent(1), packed.extent(4)));
                List<Formula> at = step.indices();
                heads = step.map(step.read(
                        packed, List.of(at.get(0), at.get(2), at.get(1), Formula.of(kind - given + 1), at.get(3))));
            } else if (kind > 0 && call.get("key").rank() == 4) {
                heads = Heads.argument(call, name, 4);
            } else {
                heads = Heads.split(call, Heads.argument(call, name, 3), count);
            }
            call.equate(heads.extent(1), count, "match " + name + " with num_heads");
            parts.add(heads);
        }
        return parts;
    }

    private static void addBias(Call call, List<Value> parts) {
        Value bias = Heads.argument(call, "bias", 1);
        Formula width = Formula.ZERO;
        for (Value heads : parts) {
            call.requireSameType(heads, bias);
            width = width.plus(heads.extent(1).times(heads.extent(3)));
        }
        call.equate(bias.extent(0), width, "give queries, keys and values a bias");
        // Keys and values that come as heads were projected by an earlier call, bias and all.
        int biased = call.has("key") && call.get("key").rank() == 4 ? 1 : 3;
        Formula start = Formula.ZERO;
        for (int kind = 0; kind < biased; kind++) {
            Value heads = parts.get(kind);
            Step step = call.step(heads.shape());
            Formula element =
                    start.plus(Formula.index(1).times(heads.extent(3))).plus(Formula.index(3));
            parts.set(kind, step.map(step.read(heads).plus(step.read(bias, List.of(element)))));
            start = start.plus(heads.extent(1).times(heads.extent(3)));
        }
    }

    private static Value turn(Call call) throws Underdetermined {
        boolean isHeads = call.input(0).rank() == 4;
        Value x = Heads.argument(call, "input", isHeads ? 4 : 3);
        Value positions = call.get("position_ids");
        if (positions.rank() != 2) {
            Value start = call.reshape(call.scalar("position_ids"), List.of(Formula.ONE));
            positions = Rotation.positionsFrom(call, start, x.extent(isHeads ? 2 : 1));
        }
        Rotation rotation = Rotation.at(call, positions, call.node().integer("interleaved", 0) != 0);
        if (isHeads) {
            return rotation.turnInput(call, x, x.extent(1));
        }
        boolean counted =
                call.node().integer("num_heads", 0) != 0 || call.node().integer("rotary_embedding_dim", 0) != 0;
        Formula size = rotation.cosines().extent(2).times(2);
        return rotation.turnInput(
                call, x, counted ? Heads.count(call, "num_heads") : x.extent(2).dividedBy(size));
    }
}
