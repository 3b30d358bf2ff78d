package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Operators that pass values through. The attributes saturate and round_mode concern only 8-bit floats. */
enum Conversion implements OnnxOperator {
    Identity("1: X"),
    Dropout("1: X is_test=int ratio=float consumed_inputs=ints ->2 6: X is_test=int ratio=float ->2"
            + " 7: X ratio=float ->2 12: X ratio? training_mode? seed=int ->2"),
    Cast("1: X to=string! 6: X to=int! 19: X to=int! saturate=int 24: X to=int! saturate=int round_mode=string"),
    CastLike("15: X like 19: X like saturate=int 24: X like saturate=int round_mode=string");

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
        if (this != Cast || to == null || target(node) != null) {
            return null;
        }
        return "to=" + (to.kind().equals("string") ? to.text() : ElementTypes.name(code(node)));
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = call.input(0);
        return switch (this) {
            case Identity -> List.of(x);
            case Dropout -> dropout(call, x);
            case Cast -> List.of(call.cast(x, Objects.requireNonNull(target(call.node()))));
            case CastLike -> List.of(call.cast(x, call.input(1).element()));
        };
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
