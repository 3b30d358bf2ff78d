package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.NarrowTypes;
import dev.weft.onnx.lower.NarrowTypes.Rounding;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.proto.ElementTypes;
import dev.weft.proto.FloatFormat;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Operators that pass values through, or change only their type. */
enum Conversion implements OnnxOperator {
    Identity("1: X"),
    Dropout("1: X is_test=int ratio=float consumed_inputs=ints ->2 6: X is_test=int ratio=float ->2"
            + " 7: X ratio=float ->2 12: X ratio? training_mode? seed=int ->2"),
    Cast("1: X to=string! 6: X to=int! 19: X to=int! saturate=int 24: X to=int! saturate=int round_mode=string"),
    CastLike("15: X like 19: X like saturate=int 24: X like saturate=int round_mode=string"),
    BitCast("26: X to=int!");

    private final String signatures;

    Conversion(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        Attribute to = node.attribute("to");
        if (to == null || (target(node) != null && target(node) != DataType.STRING)) {
            String mode = node.text("round_mode", "up");
            return List.of("up", "down", "nearest").contains(mode) ? null : "round_mode=" + mode;
        }
        return "to=" + (to.kind().equals("string") ? to.text() : ElementTypes.name(code(node)));
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = call.input(0);
        return switch (this) {
            case Identity -> List.of(x);
            case Dropout -> dropout(call, x);
            case Cast -> List.of(cast(call, x, Objects.requireNonNull(target(call.node()))));
            case CastLike -> List.of(cast(call, x, call.input(1).logical()));
            case BitCast -> List.of(bitCast(call, x, Objects.requireNonNull(target(call.node()))));
        };
    }

    private static Value cast(Call call, Value input, DataType type) {
        // What was computed in a carrier first takes the precision of its own type, as it would in an output.
        Value x = input.logical().bytes() == 2 ? call.cast(input, input.logical()) : input;
        if (x.logical() == type || type.bytes() != 1 || !type.isFloat()) {
            return x.logical() == type ? x : call.cast(x, type).as(type);
        }
        boolean saturate = call.node().integer("saturate", 1) != 0;
        Step step = call.step(x.shape());
        Expr element = step.read(x);
        if (type == DataType.FLOAT8E8M0) {
            Rounding rounding =
                    Rounding.valueOf(call.node().text("round_mode", "up").toUpperCase(Locale.ROOT));
            return step.map(NarrowTypes.powerOfTwo(element, rounding, saturate)).as(type);
        }
        Expr result = NarrowTypes.convert(element, type, saturate);
        if (call.opset() < 24 && x.element().isFloat() && !FloatFormat.of(type).hasNegativeZero()) {
            Expr infinite = Expr.apply(
                    Operator.EQUAL,
                    Expr.apply(Operator.ABS, element),
                    Expr.number(x.element(), Double.POSITIVE_INFINITY));
            result = Expr.select(infinite, Expr.number(DataType.FLOAT32, Double.NaN), result);
        }
        return step.map(result).as(type);
    }

    private static Value bitCast(Call call, Value x, DataType type) {
        if (x.logical().bits() != type.bits()) {
            throw call.fail(x.logical() + " and " + type + " differ in width");
        }
        return call.reinterpret(x, type);
    }

    private static int code(NodeProto node) {
        return Math.clamp(node.integer("to", 0), -1, Integer.MAX_VALUE);
    }

    private static @Nullable DataType target(NodeProto node) {
        Attribute to = node.attribute("to");
        if (to == null || to.kind().equals("int")) {
            return ElementTypes.dataType(code(node));
        }
        String name = to.text().equals("FLOAT") ? "FLOAT32" : to.text().equals("DOUBLE") ? "FLOAT64" : to.text();
        for (DataType type : DataType.values()) {
            if (type.name().equals(name)) {
                return type;
            }
        }
        return null;
    }

    private static List<Value> dropout(Call call, Value x) throws Underdetermined {
        boolean training = call.opset() < 7
                ? call.node().integer("is_test", 0) == 0
                : call.has("training_mode") && !isZero(call, "training_mode");
        if (training && !(call.has("ratio") && isZero(call, "ratio"))) {
            throw call.fail("dropping at random, in training mode, is not supported");
        }
        DataType maskType = call.opset() < 10 ? x.element() : DataType.BOOL;
        return List.of(x, call.step(x.shape()).map(Expr.number(maskType, 1)));
    }

    private static boolean isZero(Call call, String name) throws Underdetermined {
        return call.elements(call.cast(call.scalar(name), DataType.BOOL))
                .getFirst()
                .equals(Expr.bool(false));
    }
}
