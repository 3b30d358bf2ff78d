package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.NarrowTypes;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/** Operators between real numbers and the few that a {@link Grid} has. */
enum Quantization implements OnnxOperator {
    QuantizeLinear("10: x scale zero_point? 13: x scale zero_point? axis=int"
            + " 19: x scale zero_point? axis=int saturate=int"
            + " 21: x scale zero_point? axis=int saturate=int block_size=int output_dtype=int"
            + " 23: x scale zero_point? axis=int saturate=int block_size=int output_dtype=int precision=int"),
    DequantizeLinear("10: x scale zero_point? 13: x scale zero_point? axis=int"
            + " 21: x scale zero_point? axis=int block_size=int"
            + " 23: x scale zero_point? axis=int block_size=int output_dtype=int"),
    DynamicQuantizeLinear("11: x ->3");

    private static final int STEPS_OF_A_BYTE = 255;

    private final String signatures;

    Quantization(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) {
        Value x = call.input(0);
        return switch (this) {
            case QuantizeLinear -> List.of(quantize(call, x, grid(call, x)));
            case DequantizeLinear -> List.of(dequantize(call, x, grid(call, x)));
            case DynamicQuantizeLinear -> quantizeByRange(call, call.require(x, x.logical() == DataType.FLOAT32));
        };
    }

    private static Grid grid(Call call, Value x) {
        Value scale = call.get("scale");
        call.require(scale, scale.element() == DataType.FLOAT32 || scale.element() == DataType.INT32);
        long axis = call.node().integer("axis", 1);
        long size = call.node().integer("block_size", 0);
        if (size < 0 || size > Integer.MAX_VALUE) {
            throw call.fail("block_size cannot be " + size);
        }
        if (size > 0) {
            return Grid.blocked(call, "scale", "zero_point", x, axis, size);
        }
        // The default axis is one that a vector lacks, and a bias with a scale for each filter is such a vector.
        return Grid.perAxis(call, "scale", "zero_point", x, x.rank() == 1 && axis == 1 ? 0 : axis);
    }

    private static DataType typeAttribute(Call call, String name, DataType absent) {
        int code = Math.clamp(call.node().integer(name, 0), -1, Integer.MAX_VALUE);
        DataType type = code == 0 ? absent : ElementTypes.dataType(code);
        if (type == null) {
            throw call.fail(name + " cannot be " + ElementTypes.name(code));
        }
        return type;
    }

    private static boolean isQuantized(DataType type) {
        return type.isInteger() ? type.bits() <= 16 : type.isFloat() && type.isSigned() && type.bits() <= 8;
    }

    private static boolean isReal(DataType type) {
        return type.isFloat() && (type.bits() == 16 || type.bits() == 32);
    }

    private static Value quantize(Call call, Value x, Grid grid) {
        call.require(x, isReal(x.logical()) || x.logical() == DataType.INT32);
        DataType type = typeAttribute(call, "output_dtype", grid.typeOr(DataType.UINT8));
        if (type != grid.typeOr(type)) {
            throw call.fail("output_dtype is " + type + ", but the zero point is " + grid.typeOr(type));
        }
        DataType usual = isReal(grid.scale().logical()) ? grid.scale().logical() : DataType.FLOAT32;
        DataType precision = typeAttribute(call, "precision", usual);
        if (!isQuantized(type) || !isReal(precision)) {
            throw call.fail("cannot quantise to " + type + " with the precision of " + precision);
        }
        Step step = call.step(x.shape());
        Expr quotient = step.read(call.cast(x, precision)).over(step.read(call.cast(grid.scale(), precision)));
        Expr steps = NarrowTypes.convert(quotient, precision, false);
        if (type.isInteger()) {
            return grid.nearest(step, steps, type);
        }
        Value zero = grid.zero();
        if (zero != null) {
            // Adding a zero would lose the sign of a negative one.
            Expr none = Expr.apply(Operator.EQUAL, step.read(zero), Expr.number(DataType.FLOAT32, 0));
            steps = Expr.select(none, steps, steps.plus(step.read(zero)));
        }
        return step.map(NarrowTypes.convert(steps, type, call.node().integer("saturate", 1) != 0))
                .as(type);
    }

    private static Value dequantize(Call call, Value x, Grid grid) {
        call.require(x, isQuantized(x.logical()) || x.logical() == DataType.INT32);
        DataType type = typeAttribute(call, "output_dtype", grid.scale().logical());
        if (!isReal(type)) {
            throw call.fail("cannot dequantise to " + type);
        }
        return grid.dequantize(call, x).as(type);
    }

    /** The bytes, the scale and the zero point of the grid that spans the tensor and zero. */
    private static List<Value> quantizeByRange(Call call, Value x) {
        Value both = scaleAndZero(call, reach(call, x));
        Step first = call.step(List.of());
        Value scale = first.map(first.read(both, Formula.listOf(0)).reinterpret(DataType.FLOAT32));
        Step second = call.step(List.of());
        Value zero = second.map(second.read(both, Formula.listOf(1)).cast(DataType.UINT8));
        return List.of(new Grid(scale, zero).quantize(call, x, DataType.UINT8), scale, zero);
    }

    /** The bits of the scale, and the zero point. As one tensor they take one kernel. */
    private static Value scaleAndZero(Call call, Value reach) {
        Step step = call.step(Formula.listOf(2));
        Expr span = side(step, reach, 0).plus(side(step, reach, 1));
        Expr empty = Expr.apply(Operator.EQUAL, span, Expr.number(DataType.FLOAT32, 0));
        Expr scale = Expr.select(empty, Expr.number(DataType.FLOAT32, 1), span)
                .over(Expr.number(DataType.FLOAT32, STEPS_OF_A_BYTE));
        Expr zero = Grid.rounded(side(step, reach, 1).over(scale), Expr.integer(DataType.INT32, 0), DataType.UINT8);
        Expr isFirst = Expr.of(Formula.index(0)).lessThan(Expr.of(Formula.ONE));
        return step.map(Expr.select(isFirst, scale.reinterpret(DataType.INT32), zero.cast(DataType.INT32)));
    }

    private static Expr side(Step step, Value reach, int side) {
        Expr bits = step.read(reach, Formula.listOf(side));
        return Expr.apply(Operator.MAX, bits, Expr.integer(DataType.INT32, 0)).reinterpret(DataType.FLOAT32);
    }

    /**
     * The bits of the largest x and of the largest -x, where those are positive. Positive floats order as their bits do,
     * NaN above all, and integers take one instruction to compare. Rows are reduced first, so that threads can share
     * them and the kernel that makes a row can do it.
     */
    private static Value reach(Call call, Value x) {
        int outer = Math.max(x.rank() - 1, 0);
        List<Formula> shape = new ArrayList<>(x.shape().subList(0, outer));
        shape.add(Formula.of(2));
        Step step = call.step(shape);
        List<Formula> subscripts = new ArrayList<>(Formula.indices(x.rank() + 1));
        Expr side = Expr.of(DataType.INT32, subscripts.remove(outer));
        Expr sign = Expr.apply(Operator.SHIFT_LEFT, side, Expr.integer(DataType.INT32, Integer.SIZE - 1));
        Expr bits = Expr.apply(Operator.XOR, step.read(x, subscripts).reinterpret(DataType.INT32), sign);
        Value rows = step.reduce(Reducer.MAX, x.shape().subList(outer, x.rank()), bits);
        return Axes.of(rows, Axes.from(0, rows).subList(0, outer), false).reduce(call, Reducer.MAX, rows);
    }
}
