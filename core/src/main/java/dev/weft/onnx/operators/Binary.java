package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Arithmetic, comparison and logic on two tensors that are broadcast together. */
enum Binary implements OnnxOperator {
    Add(Binary.ARITHMETIC),
    Sub(Binary.ARITHMETIC),
    Mul(Binary.ARITHMETIC),
    Div(Binary.ARITHMETIC),
    Pow(Binary.PLAIN),
    Mod("10: A B fmod=int"),
    Equal(Binary.PLAIN),
    Less(Binary.PLAIN),
    Greater(Binary.PLAIN),
    LessOrEqual("12: A B"),
    GreaterOrEqual("12: A B"),
    And(Binary.PLAIN),
    Or(Binary.PLAIN),
    Xor(Binary.PLAIN),
    BitwiseAnd("18: A B"),
    BitwiseOr("18: A B"),
    BitwiseXor("18: A B"),
    BitShift("11: A B direction=string!");

    private static final String ARITHMETIC =
            "1: A B axis=int broadcast=int consumed_inputs=ints 6: A B axis=int broadcast=int 7: A B";
    private static final String PLAIN = "1: A B axis=int broadcast=int 7: A B";

    private final String signatures;

    Binary(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        String direction = node.text("direction", "LEFT");
        if (!direction.equals("LEFT") && !direction.equals("RIGHT")) {
            return "direction=" + direction;
        }
        long fmod = node.integer("fmod", 0);
        return fmod == 0 || fmod == 1 ? null : "fmod=" + fmod;
    }

    @Override
    public List<Value> lower(Call call) {
        Value a = call.input(0);
        Value b = call.opset() < 7 ? legacyBroadcast(call, a, call.input(1)) : call.input(1);
        boolean floats = a.element().isFloat();
        boolean bools = a.element() == DataType.BOOL;
        return List.of(
                switch (this) {
                    case Add -> call.apply(Operator.ADD, a, b);
                    case Sub -> call.apply(Operator.SUBTRACT, a, b);
                    case Mul -> call.apply(Operator.MULTIPLY, a, b);
                    case Div -> call.apply(floats ? Operator.DIVIDE : Operator.TRUNCATE_DIVIDE, a, b);
                    case Pow -> power(call, call.require(a, !bools), call.require(b, Operator.MULTIPLY));
                    case Mod -> call.apply(remainder(call, floats), a, b);
                    case Equal -> call.apply(Operator.EQUAL, a, b);
                    case Less -> call.apply(Operator.LESS, a, b);
                    case Greater -> call.apply(Operator.LESS, b, a);
                    case LessOrEqual -> call.apply(Operator.LESS_EQUAL, a, b);
                    case GreaterOrEqual -> call.apply(Operator.LESS_EQUAL, b, a);
                    case And -> call.apply(Operator.AND, call.require(a, bools), b);
                    case Or -> call.apply(Operator.OR, call.require(a, bools), b);
                    case Xor -> call.apply(Operator.XOR, call.require(a, bools), b);
                    case BitwiseAnd -> call.apply(Operator.AND, call.require(a, !bools), b);
                    case BitwiseOr -> call.apply(Operator.OR, call.require(a, !bools), b);
                    case BitwiseXor -> call.apply(Operator.XOR, call.require(a, !bools), b);
                    case BitShift ->
                        shift(call, call.require(a, !bools && !a.element().isSigned()), b);
                });
    }

    /** Before opset 7 only the second operand stretched, only when asked to, and from any axis of the first. */
    private static Value legacyBroadcast(Call call, Value a, Value b) {
        boolean allowed = call.node().integer("broadcast", 0) != 0;
        if (allowed ? b.rank() > a.rank() : b.rank() != a.rank()) {
            throw call.fail("cannot broadcast" + (allowed ? " to a lower rank" : " without the attribute broadcast"));
        }
        boolean placed = allowed && call.has("axis") && !b.type().elementCount().is(1);
        int first = placed ? call.axis(call.node().integer("axis", 0), a.rank()) : a.rank() - b.rank();
        Value aligned = alignAt(call, b, first, a.rank());
        for (int axis = 0; axis < b.rank(); axis++) {
            if (!allowed || !b.extent(axis).is(1)) {
                call.equate(a.extent(first + axis), b.extent(axis), "broadcast");
            }
        }
        return aligned;
    }

    /** Appends axes of extent 1 until broadcasting to this rank puts the value's first axis at the given one. */
    static Value alignAt(Call call, Value value, int axis, int rank) {
        if (axis + value.rank() > rank) {
            throw call.fail("cannot broadcast " + value.shape() + " from axis " + axis + " of " + rank);
        }
        List<Formula> shape = new ArrayList<>(value.shape());
        shape.addAll(Collections.nCopies(rank - axis - value.rank(), Formula.ONE));
        return call.reshape(value, shape);
    }

    private static Operation remainder(Call call, boolean floats) {
        if (call.node().integer("fmod", 0) == 0) {
            return Operator.FLOOR_MODULO;
        }
        return floats ? MathFunction.FMOD : Operator.TRUNCATE_REMAINDER;
    }

    /** The result has the base's type. Mixed types meet in float64, unless the base's own holds the exponent. */
    private static Value power(Call call, Value base, Value exponent) {
        Step step = call.step(call.broadcast(base.shape(), exponent.shape()));
        Expr x = step.read(base);
        Expr y = step.read(exponent);
        DataType type = x.type();
        boolean holds = y.type() == type
                || (y instanceof Expr.Literal && y.cast(type).cast(y.type()).equals(y));
        if (type.isFloat() && holds) {
            return step.map(Expr.apply(MathFunction.POW, x, y.cast(type)));
        }
        if (type.isInteger() && y.type().isInteger()) {
            return integerPower(call, base, exponent);
        }
        return step.map(Expr.apply(MathFunction.POW, x.cast(DataType.FLOAT64), y.cast(DataType.FLOAT64))
                .cast(type));
    }

    /**
     * The product of the base's repeated squares, one for each bit of the exponent, since a float's power is not exact.
     * Only bases of magnitude 0 or 1 survive an exponent of 64 or more, or a negative one, and then parity decides.
     */
    private static Value integerPower(Call call, Value base, Value exponent) {
        Step step = call.step(call.broadcast(base.shape(), exponent.shape()));
        Expr x = step.read(base);
        Expr y = step.read(exponent).cast(DataType.INT64);
        Expr zero = Expr.integer(x.type(), 0);
        Expr one = Expr.integer(x.type(), 1);
        Expr product = one;
        Expr square = x;
        for (long bit = 1; bit < Long.SIZE; bit *= 2) {
            product = Expr.select(hasBits(y, bit), product.times(square), product);
            square = square.times(square);
        }
        Expr small = Expr.apply(Operator.EQUAL, Expr.apply(Operator.ABS, x), one);
        return step.map(Expr.select(hasBits(y, -Long.SIZE), Expr.select(small, product, zero), product));
    }

    private static Expr hasBits(Expr value, long mask) {
        return Expr.apply(Operator.AND, value, Expr.integer(DataType.INT64, mask))
                .cast(DataType.BOOL);
    }

    private static Value shift(Call call, Value a, Value b) {
        call.requireSameType(a, b);
        Operator operator =
                call.node().text("direction", "").equals("LEFT") ? Operator.SHIFT_LEFT : Operator.SHIFT_RIGHT;
        Step step = call.step(call.broadcast(a.shape(), b.shape()));
        Expr count = step.read(b);
        // The primitive takes its count modulo the width, where NumPy shifts every bit out.
        Expr within = count.lessThan(Expr.integer(a.element(), 8L * a.element().bytes()));
        return step.map(Expr.select(within, Expr.apply(operator, step.read(a), count), Expr.integer(a.element(), 0)));
    }
}
