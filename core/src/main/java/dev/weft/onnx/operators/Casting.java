package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Operator;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.NarrowTypes;
import dev.weft.onnx.lower.NarrowTypes.Rounding;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.onnx.text.NumberText;
import dev.weft.proto.ElementTypes;
import dev.weft.proto.FloatFormat;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Operators that change a tensor's element type. A cast from or to strings runs as plain Java. */
enum Casting implements HostOperator {
    Cast("1: X to=string! 6: X to=int! 19: X to=int! saturate=int 24: X to=int! saturate=int round_mode=string"),
    CastLike("15: X like 19: X like saturate=int 24: X like saturate=int round_mode=string"),
    BitCast("26: X to=int!");

    private final String signatures;

    Casting(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        Attribute to = node.attribute("to");
        if (to != null && target(node) == null) {
            return "to=" + (to.kind().equals("string") ? to.text() : ElementTypes.name(code(node)));
        }
        String mode = node.text("round_mode", "up");
        return List.of("up", "down", "nearest").contains(mode) ? null : "round_mode=" + mode;
    }

    @Override
    public boolean runsOnHost(NodeProto node, boolean givenStrings) {
        return this != BitCast && (givenStrings || target(node) == DataType.STRING);
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        return List.of(
                inputs.getFirst().withType(this == CastLike ? inputs.getLast().type() : target(node)));
    }

    @Override
    public Body prepare(HostNode node) {
        DataType given = target(node.proto());
        return call -> {
            DataType type = given != null ? given : call.tensor(1).type();
            if (!type.isFloat() || type.bytes() > 1) {
                return List.of(NumberText.convert(call.tensor(0), type));
            }
            double[] numbers =
                    NumberText.convert(call.tensor(0), DataType.FLOAT64).toDoubleArray();
            for (int i = 0; i < numbers.length; i++) {
                Interrupts.pace(i);
                // An expression of a literal folds to a literal.
                Expr rounded =
                        toSmallFloat(Expr.number(DataType.FLOAT64, numbers[i]), type, node.proto(), node.opset());
                numbers[i] = Float.intBitsToFloat((int) ((Expr.Literal) rounded).bits());
            }
            return List.of(Tensor.of(numbers, call.tensor(0).shape()).to(type));
        };
    }

    @Override
    public List<Value> lower(Call call) {
        DataType type = this == CastLike ? call.input(1).logical() : Objects.requireNonNull(target(call.node()));
        Value x = call.require(call.input(0), type != DataType.STRING);
        if (this != BitCast) {
            return List.of(cast(call, x, type).as(type));
        }
        if (x.logical().bits() != type.bits()) {
            throw call.fail(x.logical() + " and " + type + " differ in width");
        }
        return List.of(call.reinterpret(x, type));
    }

    private static Value cast(Call call, Value input, DataType type) {
        // What was computed in a carrier first takes the precision of its own type, as it would in an output.
        Value x = input.logical().bytes() == 2 ? call.cast(input, input.logical()) : input;
        if (x.logical() == type) {
            return x;
        }
        if (!type.isFloat() || type.bytes() > 1) {
            return call.cast(x, type);
        }
        Step step = call.step(x.shape());
        return step.map(toSmallFloat(step.read(x), type, call.node(), call.opset()));
    }

    /** The attributes concern only floats of 8 bits. */
    private static Expr toSmallFloat(Expr value, DataType type, NodeProto node, long opset) {
        boolean saturate = node.integer("saturate", 1) != 0;
        if (type == DataType.FLOAT8E8M0) {
            Rounding rounding = Rounding.valueOf(node.text("round_mode", "up").toUpperCase(Locale.ROOT));
            return NarrowTypes.powerOfTwo(value, rounding, saturate);
        }
        Expr result = NarrowTypes.convert(value, type, saturate);
        if (opset >= 24 || !value.type().isFloat() || FloatFormat.of(type).hasNegativeZero()) {
            return result;
        }
        Expr infinite = Expr.apply(
                Operator.EQUAL, Expr.apply(Operator.ABS, value), Expr.number(value.type(), Double.POSITIVE_INFINITY));
        return Expr.select(infinite, Expr.number(DataType.FLOAT32, Double.NaN), result);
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
}
