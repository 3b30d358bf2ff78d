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
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** ONNX Runtime's normalisations with the sums that feed them. They are taken apart, and fusion joins them again. */
enum FusedNormalization implements OnnxOperator {
    EmbedLayerNormalization("1: input_ids segment_ids? word_embedding position_embedding segment_embedding? gamma beta"
            + " mask? position_ids? epsilon=float mask_index_type=int ->3"),
    QEmbedLayerNormalization("1: input_ids segment_ids? word_embedding position_embedding segment_embedding? gamma beta"
            + " mask? word_embedding_scale position_embedding_scale segment_embedding_scale? gamma_scale beta_scale"
            + " word_embedding_zero_point position_embedding_zero_point segment_embedding_zero_point?"
            + " gamma_zero_point beta_zero_point epsilon=float ->2"),
    SkipLayerNormalization("1: input skip gamma beta? bias? epsilon=float ->4"),
    SkipSimplifiedLayerNormalization("1: input skip gamma bias? epsilon=float ->4"),
    GroupNorm("1: X gamma beta" + FusedNormalization.GROUPS),
    SkipGroupNorm("1: X gamma beta skip bias?" + FusedNormalization.GROUPS + " ->2"),
    BiasSoftmax("1: data bias axis=int is_inner_broadcast=int!");

    private static final String GROUPS = " groups=int! activation=int! channels_last=int epsilon=float";

    private static final float LAYER_EPSILON = 1e-12f;

    private final String signatures;

    FusedNormalization(String signatures) {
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

    @Override
    public @Nullable String unsupported(NodeProto node) {
        long activation = node.integer("activation", 0);
        return activation == 0 || activation == 1 ? null : "activation=" + activation;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        return switch (this) {
            case EmbedLayerNormalization, QEmbedLayerNormalization -> embed(call);
            case SkipLayerNormalization -> {
                Value sum = plus(call, plus(call, call.input(0), "skip"), "bias");
                List<Value> outputs = new ArrayList<>(normalize(call, "LayerNormalization", 3, sum));
                outputs.add(sum);
                yield outputs;
            }
            case SkipSimplifiedLayerNormalization -> {
                Value sum = plus(call, plus(call, call.input(0), "skip"), "bias");
                List<Value> outputs = normalize(call, "SimplifiedLayerNormalization", 2, sum);
                // It subtracts no mean.
                Value mean = call.step(outputs.get(1).shape()).map(Expr.number(DataType.FLOAT32, 0));
                yield List.of(outputs.get(0), mean, outputs.get(1), sum);
            }
            case GroupNorm, SkipGroupNorm -> normalizeGroups(call);
            case BiasSoftmax -> List.of(softmax(call));
        };
    }

    /** Adds the named input, if the node has it. Only that is broadcast. */
    static Value plus(Call call, Value x, String name) {
        return call.has(name)
                ? Normalization.onto(call, Operator.ADD, call.require(x, Operator.ADD), call.get(name))
                : x;
    }

    private static List<Value> normalize(Call call, String operator, int outputs, Value x) throws Underdetermined {
        Expansion expansion =
                Expansion.of(call, operator).with("epsilon", call.node().number("epsilon", LAYER_EPSILON));
        if (call.has("beta")) {
            expansion.with("B", real(call, "beta", Heads.ranked(call, "beta", 1)));
        }
        return expansion.outputs(outputs, x, real(call, "gamma", Heads.ranked(call, "gamma", 1)));
    }

    /** Elements of the named input, dequantised if the node has a scale for it. */
    private static Value real(Call call, String name, Value elements) throws Underdetermined {
        return call.has(name + "_scale")
                ? Expansion.of(call, "DequantizeLinear")
                        .on(elements, call.scalar(name + "_scale"), call.scalar(name + "_zero_point"))
                : elements;
    }

    private static Value lookUp(Call call, String table, Value indices) throws Underdetermined {
        return real(call, table, Heads.rows(call, table, indices));
    }

    private static List<Value> embed(Call call) throws Underdetermined {
        Heads.requireBothOrNeither(call, "segment_ids", "segment_embedding");
        Value ids = Heads.ranked(call, "input_ids", 2);
        Value positions = call.has("position_ids")
                ? Heads.ranked(call, "position_ids", 2)
                : call.step(List.of(Formula.ONE, ids.extent(1))).map(Expr.of(Formula.index(1)));
        Value words = call.require(lookUp(call, "word_embedding", ids), Operator.DIVIDE);
        Value sum = Normalization.onto(call, Operator.ADD, words, lookUp(call, "position_embedding", positions));
        if (call.has("segment_ids")) {
            Value segments = lookUp(call, "segment_embedding", Heads.ranked(call, "segment_ids", 2));
            sum = Normalization.onto(call, Operator.ADD, sum, segments);
        }
        return List.of(normalize(call, "LayerNormalization", 1, sum).getFirst(), countTokens(call, ids), sum);
    }

    /** The ones in each row of the mask; 0 without a mask. */
    private static Value countTokens(Call call, Value ids) {
        Step step = call.step(List.of(ids.extent(0)));
        if (!call.has("mask")) {
            return step.map(Expr.integer(DataType.INT32, 0));
        }
        Value mask = Heads.ranked(call, "mask", 2);
        Expr entry = step.read(mask, step.broadcast(mask.shape(), ids.shape()));
        Expr isToken = Expr.apply(Operator.EQUAL, entry, Expr.number(mask.element(), 1));
        return step.reduce(Reducer.SUM, List.of(ids.extent(1)), isToken.cast(DataType.INT32));
    }

    private static List<Value> normalizeGroups(Call call) throws Underdetermined {
        boolean channelsLast = call.node().integer("channels_last", 1) != 0;
        Value sum = Heads.argument(call, "X", 4);
        if (call.has("skip")) {
            if (!channelsLast) {
                throw call.fail("it is defined only with channels_last");
            }
            Value skip = call.get("skip");
            if (skip.rank() == 2) {
                skip = call.reshape(skip, List.of(skip.extent(0), Formula.ONE, Formula.ONE, skip.extent(1)));
            }
            sum = plus(call, Normalization.onto(call, Operator.ADD, sum, skip), "bias");
        }
        Value y = Expansion.of(call, "GroupNormalization")
                .with("num_groups", call.node().integer("groups", 0))
                .passing("epsilon")
                .on(
                        channelsLast ? FusedArithmetic.channelsFirst(call, sum) : sum,
                        call.cast(call.get("gamma"), sum.element()),
                        call.cast(call.get("beta"), sum.element()));
        y = call.node().integer("activation", 0) == 1
                ? Expansion.of(call, "Swish").on(y)
                : y;
        return List.of(channelsLast ? FusedArithmetic.channelsLast(call, y) : y, sum);
    }

    /** Both inputs count as matrices whose rows begin at the axis. Rows of the bias repeat singly or as a block. */
    private static Value softmax(Call call) throws Underdetermined {
        Value data = call.get("data");
        Value bias = call.get("bias");
        int axis = call.axis(call.node().integer("axis", 1), data.rank());
        Formula width = Formula.product(data.shape().subList(axis, data.rank()));
        Formula rows = Formula.product(data.shape().subList(0, axis));
        Formula distinct = bias.type().elementCount().dividedBy(width);
        Formula repeats = rows.dividedBy(distinct);
        call.equate(bias.type().elementCount(), distinct.times(width), "cut the bias into rows");
        call.equate(rows, repeats.times(distinct), "repeat the bias");
        boolean inner = call.node().integer("is_inner_broadcast", 0) != 0;
        Value sum = call.apply(
                Operator.ADD,
                call.reshape(data, inner ? List.of(distinct, repeats, width) : List.of(repeats, distinct, width)),
                call.reshape(bias, inner ? List.of(distinct, Formula.ONE, width) : List.of(distinct, width)));
        return call.reshape(Expansion.of(call, "Softmax").on(sum), data.shape());
    }
}
