package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Objects;

/** Operators that make a tensor from attributes and sizes. */
enum Generator implements OnnxOperator {
    Constant("1: value=tensor! 11: value=tensor sparse_value=sparse_tensor"
            + " 12: value=tensor sparse_value=sparse_tensor value_float=float value_floats=floats value_int=int value_ints=ints"
            + " value_string=string value_strings=strings"),
    ConstantOfShape("9: shape value=tensor"),
    Range("11: start limit delta 27: start limit delta stash_type=int"),
    Shape("1: data 15: data start=int end=int"),
    Size("1: data");

    private final String signatures;

    Generator(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        return List.of(
                switch (this) {
                    case Constant -> constant(call);
                    case ConstantOfShape -> filled(call);
                    case Range -> range(call);
                    case Shape -> shape(call, call.input(0));
                    case Size ->
                        call.known(List.of(), List.of(call.input(0).type().elementCount()));
                });
    }

    private static Value constant(Call call) {
        List<Attribute> attributes = call.node().attributes();
        if (attributes.size() != 1) {
            throw call.fail("it must have exactly one value, but has " + attributes.size());
        }
        return call.get(attributes.getFirst().name());
    }

    private static Value filled(Call call) throws Underdetermined {
        Step step = call.step(call.extents("shape"));
        if (!call.has("value")) {
            return step.map(Expr.number(DataType.FLOAT32, 0));
        }
        Value value = call.scalar("value");
        return step.map(step.read(value)).as(value.logical());
    }

    private static Value shape(Call call, Value data) {
        int start = clamp(call.node().integer("start", 0), data.rank());
        int end = Math.max(start, clamp(call.node().integer("end", data.rank()), data.rank()));
        return call.known(Formula.listOf(end - start), data.shape().subList(start, end));
    }

    private static int clamp(long axis, int rank) {
        return Math.clamp(axis < 0 ? axis + rank : axis, 0, rank);
    }

    private static Value range(Call call) throws Underdetermined {
        Value start = call.require(call.scalar("start"), Operator.ADD);
        Value limit = call.scalar("limit");
        Value delta = call.scalar("delta");
        call.requireSameType(start, limit);
        call.requireSameType(start, delta);
        DataType type = start.element();
        if (!start.logical().isArithmetic() && call.node().integer("stash_type", 1) != 1) {
            throw call.fail("stash_type must be 1, for float32");
        }
        if (type.isFloat()) {
            Step step = call.step(List.of(countFloats(call, start, limit, delta)));
            return step.map(
                    step.read(start).plus(Expr.of(Formula.index(0)).cast(type).times(step.read(delta))));
        }
        Formula first = call.formulas("start").getFirst();
        Formula distance = call.formulas("limit").getFirst().minus(first);
        long stride = call.integers("delta").getFirst();
        if (stride == 0) {
            throw call.fail("delta is 0");
        }
        Formula count = Slicing.count(call.sizes(), distance, stride);
        return call.step(List.of(count))
                .map(Expr.of(type, first.plus(Formula.index(0).times(stride))));
    }

    private static Formula countFloats(Call call, Value start, Value limit, Value delta) throws Underdetermined {
        Step step = call.step(List.of());
        Expr distance =
                step.read(limit).cast(DataType.FLOAT64).minus(step.read(start).cast(DataType.FLOAT64));
        Value steps = step.map(
                Expr.apply(Operator.CEIL, distance.over(step.read(delta).cast(DataType.FLOAT64))));
        Formula count = Objects.requireNonNull(
                call.elements(call.cast(steps, DataType.INT64)).getFirst().asFormula());
        if (count.isConstant()
                && call.elements(steps).getFirst() instanceof Expr.Literal(DataType type, long bits)
                && !Double.isFinite(Scalars.toDouble(type, bits))) {
            throw call.fail("the range has no end");
        }
        return call.sizes().max(count, Formula.ZERO);
    }
}
