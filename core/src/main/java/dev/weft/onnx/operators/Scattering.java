package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Operators that write at positions taken from data. A comprehension checks each index and numbers the rows, and the
 * scatter primitive does the rest. Of updates that replace the same element, the last wins.
 */
enum Scattering implements OnnxOperator {
    Scatter("9: data indices updates axis=int"),
    ScatterElements("11: data indices updates axis=int 16: data indices updates axis=int reduction=string"),
    ScatterND("11: data indices updates 16: data indices updates reduction=string"),
    TensorScatter("24: past_cache update write_indices? axis=int mode=string"),
    MaxUnpool("9: X I output_shape? kernel_shape=ints! pads=ints strides=ints");

    private final String signatures;

    Scattering(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Choices.unknown(node, "reduction: none add mul min max", "mode: linear circular");
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value data = call.input(0);
        return List.of(
                switch (this) {
                    case Scatter, ScatterElements -> elements(call, data, Shapes.indices(call, "indices"));
                    case ScatterND -> slices(call, data, Shapes.indices(call, "indices"));
                    case TensorScatter -> cache(call, data, call.input(1));
                    case MaxUnpool -> unpool(call, data, Shapes.indices(call, "I"));
                });
    }

    /**
     * @param addressed how many leading axes of the data the positions number, in row-major order
     * @param updates for each position, the elements of the other axes
     */
    static Value scatter(
            Call call, @Nullable Reducer reducer, Value data, int addressed, Value positions, Value updates) {
        call.requireSameType(data, updates);
        Formula count = positions.type().elementCount();
        Formula width = Formula.product(data.shape().subList(addressed, data.rank()));
        Value rows = call.reshape(data, List.of(Formula.product(data.shape().subList(0, addressed)), width));
        Value result = call.primitive(
                new Primitive.Scatter(reducer, call.node().origin()),
                rows.type(),
                rows,
                call.reshape(positions, List.of(count)),
                call.reshape(updates, List.of(count, width)));
        return call.reshape(result, data.shape());
    }

    private static @Nullable Reducer reducer(Call call, Value data) {
        boolean logical = data.element() == DataType.BOOL;
        Reducer reducer = switch (call.node().text("reduction", "none")) {
            case "add" -> logical ? Reducer.MAX : Reducer.SUM;
            case "mul" -> logical ? Reducer.MIN : Reducer.PRODUCT;
            case "min" -> Reducer.MIN;
            case "max" -> Reducer.MAX;
            default -> null;
        };
        if (reducer != null) {
            call.require(data, reducer.operator());
        }
        return reducer;
    }

    private static Value elements(Call call, Value data, Value indices) {
        int axis = call.axis(call.node().integer("axis", 0), data.rank());
        Step step = call.step(
                Shapes.requireRank(call, "indices", indices, data.rank()).shape());
        for (int other = 0; other < data.rank(); other++) {
            if (other != axis && !call.sizes().assumeAtMost(indices.extent(other), data.extent(other))) {
                throw call.fail("the indices are longer than the data along axis " + other);
            }
        }
        Formula start = Algebra.flatten(Algebra.replacing(step.indices(), axis, Formula.ZERO), data.shape());
        Formula stride = Formula.product(data.shape().subList(axis + 1, data.rank()));
        Expr index = Indexing.position(call, step.read(indices), axis);
        Value positions = step.map(Expr.of(start).plus(index.times(Expr.of(stride))));
        Value updates = Shapes.require(call, "updates", call.get("updates"), indices.shape());
        return scatter(call, reducer(call, data), data, data.rank(), positions, updates);
    }

    private static Value slices(Call call, Value data, Value indices) throws Underdetermined {
        Formula length =
                Shapes.requireRankFrom(call, "indices", indices, 1).shape().getLast();
        if (!length.isConstant()) {
            throw new Underdetermined();
        }
        if (length.constant() > data.rank()) {
            throw call.fail("an index must have at most " + data.rank() + " entries, not " + length);
        }
        int addressed = (int) length.constant();
        List<Formula> shape = new ArrayList<>(indices.shape().subList(0, indices.rank() - 1));
        Step step = call.step(List.copyOf(shape));
        Expr row = Expr.of(Formula.ZERO);
        for (int axis = 0; axis < addressed; axis++) {
            List<Formula> entry = step.indices();
            entry.add(Formula.of(axis));
            row = row.times(Expr.of(data.extent(axis))).plus(Indexing.position(call, step.read(indices, entry), axis));
        }
        shape.addAll(data.shape().subList(addressed, data.rank()));
        Value updates = Shapes.require(call, "updates", call.get("updates"), shape);
        return scatter(call, reducer(call, data), data, addressed, step.map(row), updates);
    }

    private static Value cache(Call call, Value past, Value update) {
        int axis = call.axis(call.node().integer("axis", -2), past.rank());
        if (axis == 0) {
            throw call.fail("the sequence's axis cannot be the batch's");
        }
        Formula capacity = past.extent(axis);
        Formula length = Shapes.requireRank(call, "update", update, past.rank()).extent(axis);
        Shapes.require(call, "update", update, Algebra.replacing(past.shape(), axis, length));
        Step step = call.step(update.shape().subList(0, axis + 1));
        Expr place = Expr.of(Formula.index(axis));
        if (call.has("write_indices")) {
            Value starts = Shapes.indices(call, "write_indices");
            Shapes.require(call, "write_indices", starts, List.of(past.extent(0)));
            place = place.plus(step.read(starts, List.of(Formula.index(0))).cast(DataType.INT64));
        }
        place = call.node().text("mode", "linear").equals("circular")
                ? Expr.apply(Operator.FLOOR_MODULO, place, Expr.of(capacity))
                : new Expr.Checked(
                        place, capacity, false, new Expr.Site(call.node().origin(), "the cache", axis));
        Formula start = Algebra.flatten(step.indices(), past.shape().subList(0, axis));
        return scatter(call, null, past, axis + 1, step.map(place.plus(Expr.of(start.times(capacity)))), update);
    }

    /** As in ONNX's own tests, the indices number the shape that the attributes imply, and a larger one pads that. */
    private static Value unpool(Call call, Value x, Value indices) throws Underdetermined {
        int rank = Window.spatialRank(call, x);
        List<Long> kernel = Window.attribute(call, "kernel_shape", rank, 1);
        List<Long> strides = Window.attribute(call, "strides", rank, 1);
        List<Long> pads = Window.attribute(call, "pads", 2 * rank, 0);
        List<Formula> shape = new ArrayList<>(x.shape().subList(0, 2));
        for (int axis = 0; axis < rank; axis++) {
            long margin = kernel.get(axis) - pads.get(axis) - pads.get(rank + axis);
            shape.add(x.extent(2 + axis).plus(-1).times(strides.get(axis)).plus(margin));
            if (!call.sizes().assumeAtMost(Formula.ZERO, shape.getLast())) {
                throw call.fail("its pads leave nothing of axis " + (2 + axis));
            }
        }
        Value positions = call.cast(Shapes.require(call, "I", indices, x.shape()), DataType.INT64);
        Value y = scatter(call, null, call.step(shape).map(Expr.number(x.element(), 0)), x.rank(), positions, x);
        if (!call.has("output_shape")) {
            return y;
        }
        List<Formula> amounts = new ArrayList<>(Collections.nCopies(x.rank(), Formula.ZERO));
        List<Formula> wanted = Shapes.sizes(call, "output_shape", x.rank());
        for (int axis = 0; axis < x.rank(); axis++) {
            if (!call.sizes().assumeAtMost(shape.get(axis), wanted.get(axis))) {
                throw call.fail("output_shape " + wanted + " is smaller than " + shape);
            }
            amounts.add(wanted.get(axis).minus(shape.get(axis)));
        }
        return Expansion.of(call, "Pad").withSizes("pads", amounts).on(y);
    }
}
