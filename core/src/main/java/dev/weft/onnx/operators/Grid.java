package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.NarrowTypes;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The real numbers that a quantised tensor stands for: {@code (q - zero) * scale}. Both parameters broadcast against
 * the tensor.
 *
 * @param zero null for 0
 */
record Grid(Value scale, @Nullable Value zero) {
    /** 1.5 * 2^23. Adding it rounds to even, and leaves an integer below 2^22 in the low bits of the float. */
    private static final float ROUNDER = 0x1.8p23f;

    /** The inputs of these names, which must have one element each. */
    static Grid perTensor(Call call, String scale, String zero) {
        return new Grid(call.scalar(scale), call.has(zero) ? call.scalar(zero) : null);
    }

    /** The inputs of these names, each of which is one number or a vector along an axis of the tensor. */
    static Grid perAxis(Call call, String scale, String zero, Value tensor, long axis) {
        return new Grid(along(call, scale, tensor, axis), call.has(zero) ? along(call, zero, tensor, axis) : null);
    }

    /** The inputs of these names, which have one number for each block of an axis of the tensor. */
    static Grid blocked(Call call, String scale, String zero, Value tensor, long axis, long size) {
        return new Grid(
                repeated(call, scale, tensor, axis, size),
                call.has(zero) ? repeated(call, zero, tensor, axis, size) : null);
    }

    /** An input that is one number or a vector, shaped to broadcast along an axis of the tensor. */
    static Value along(Call call, String name, Value tensor, long given) {
        Value parameter = call.get(name);
        if (parameter.type().elementCount().is(1)) {
            return call.scalar(name);
        }
        if (parameter.rank() != 1) {
            throw call.fail(name + " must be one value or a vector");
        }
        int axis = call.axis(given, tensor.rank());
        call.equate(parameter.extent(0), tensor.extent(axis), "match " + name + " with axis " + axis);
        List<Formula> shape = new ArrayList<>(Collections.nCopies(tensor.rank() - axis, Formula.ONE));
        shape.set(0, parameter.extent(0));
        return call.reshape(parameter, shape);
    }

    private static Value repeated(Call call, String name, Value tensor, long given, long size) {
        Value parameter = call.get(name);
        if (parameter.type().elementCount().is(1)) {
            return call.scalar(name);
        }
        if (parameter.rank() != tensor.rank()) {
            throw call.fail(name + " must have the rank of x when block_size is given");
        }
        int axis = call.axis(given, tensor.rank());
        for (int other = 0; other < tensor.rank(); other++) {
            Formula blocks = tensor.extent(other).dividedUp(other == axis ? size : 1);
            call.equate(parameter.extent(other), blocks, "match " + name + " with the blocks of axis " + other);
        }
        Step step = call.step(tensor.shape());
        List<Formula> subscripts = step.indices();
        subscripts.set(axis, Formula.index(axis).dividedBy(size));
        return step.map(step.read(parameter, subscripts)).as(parameter.logical());
    }

    /** In float32. */
    Value dequantize(Call call, Value quantized) {
        Step step = call.step(quantized.shape());
        Expr centred = centred(call, step, quantized, zero).cast(DataType.FLOAT32);
        return step.map(centred.times(step.read(scale).cast(DataType.FLOAT32))).as(DataType.FLOAT32);
    }

    /** An element less its zero point. An integer becomes int32. */
    static Expr centred(Call call, Step step, Value quantized, @Nullable Value zero) {
        DataType type = quantized.element().isFloat() ? DataType.FLOAT32 : DataType.INT32;
        Expr element = step.read(quantized).cast(type);
        if (zero == null) {
            return element;
        }
        if (zero.logical() != quantized.logical()) {
            throw call.fail("a tensor of " + quantized.logical() + " cannot have a zero point of " + zero.logical());
        }
        Expr offset = step.read(zero).cast(type);
        return offset.equals(Expr.number(type, 0)) ? element : element.minus(offset);
    }

    /** The type of the zero point, if there is one. */
    DataType typeOr(DataType absent) {
        return zero == null ? absent : zero.logical();
    }

    /** Divides in float32. */
    Value quantize(Call call, Value real, DataType type) {
        Step step = call.step(real.shape());
        return nearest(step, step.read(real).over(step.read(scale).cast(DataType.FLOAT32)), type);
    }

    /** Ends the step with the nearest integer to a float32 that counts steps of the scale. A NaN gives the lowest. */
    Value nearest(Step step, Expr steps, DataType type) {
        Expr offset =
                zero == null ? Expr.integer(DataType.INT32, 0) : step.read(zero).cast(DataType.INT32);
        return step.map(rounded(steps, offset, type)).as(type);
    }

    /** The same as an expression, with an int32 zero point. */
    static Expr rounded(Expr steps, Expr offset, DataType type) {
        long lowest = type.isSigned() ? -1L << (type.bits() - 1) : 0;
        long highest = lowest + (1L << type.bits()) - 1;
        Expr low = Expr.integer(DataType.INT32, lowest).minus(offset).cast(DataType.FLOAT32);
        Expr high = Expr.integer(DataType.INT32, highest).minus(offset).cast(DataType.FLOAT32);
        Expr clamped = Expr.apply(Operator.LESSER, Expr.apply(Operator.GREATER, steps, low), high);
        Expr rounder = Expr.number(DataType.FLOAT32, ROUNDER);
        Expr rounded = clamped.plus(rounder).reinterpret(DataType.INT32);
        // The rounder's own bits lie above those that the cast keeps.
        Expr result = offset.equals(Expr.integer(DataType.INT32, 0)) ? rounded : rounded.plus(offset);
        return result.cast(NarrowTypes.carrier(type));
    }
}
