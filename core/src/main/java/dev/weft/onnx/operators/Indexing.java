package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Operators that take positions from data. A position may count from the end, and is checked if it is read at. */
enum Indexing implements OnnxOperator {
    Gather("1: data indices axis=int"),
    GatherElements("11: data indices axis=int"),
    GatherND("11: data indices 12: data indices batch_dims=int"),
    OneHot("9: indices depth values axis=int");

    private final String signatures;

    Indexing(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value first = call.input(0);
        return List.of(
                switch (this) {
                    case Gather -> gather(call, first, indices(call));
                    case GatherElements -> gatherElements(call, first, indices(call));
                    case GatherND -> gatherSlices(call, first, indices(call));
                    case OneHot -> oneHot(call, first).as(call.input(2).logical());
                });
    }

    private static Value indices(Call call) {
        Value indices = call.input(1);
        return call.require(indices, indices.element() == DataType.INT64 || indices.element() == DataType.INT32);
    }

    private static Value gather(Call call, Value data, Value indices) {
        int axis = call.axis(call.node().integer("axis", 0), data.rank());
        List<Formula> shape = new ArrayList<>(data.shape());
        shape.remove(axis);
        shape.addAll(axis, indices.shape());
        Step step = call.step(shape);
        List<Formula> outer = step.indices();
        Expr index = step.read(indices, outer.subList(axis, axis + indices.rank()));
        List<Expr> subscripts = new ArrayList<>();
        for (int other = 0; other < data.rank(); other++) {
            subscripts.add(
                    other == axis
                            ? position(call, index, axis)
                            : Expr.of(outer.get(other < axis ? other : other + indices.rank() - 1)));
        }
        return step.map(step.gather(data, subscripts));
    }

    private static Value gatherElements(Call call, Value data, Value indices) {
        int axis = call.axis(call.node().integer("axis", 0), data.rank());
        if (indices.rank() != data.rank()) {
            throw call.fail("data and indices must have the same rank");
        }
        Step step = call.step(indices.shape());
        List<Expr> subscripts = new ArrayList<>();
        for (int other = 0; other < data.rank(); other++) {
            if (other != axis && !call.sizes().assumeAtMost(indices.extent(other), data.extent(other))) {
                throw call.fail("the indices are longer than the data along axis " + other);
            }
            subscripts.add(other == axis ? position(call, step.read(indices), axis) : Expr.of(Formula.index(other)));
        }
        return step.map(step.gather(data, subscripts));
    }

    /** The last axis of the indices holds positions along the axes of the data that follow the batch's. */
    private static Value gatherSlices(Call call, Value data, Value indices) throws Underdetermined {
        long batchRank = call.node().integer("batch_dims", 0);
        if (batchRank < 0 || batchRank >= Math.min(data.rank(), indices.rank())) {
            throw call.fail("batch_dims " + batchRank + " must be at least 0 and less than both ranks");
        }
        int batch = (int) batchRank;
        Formula length = indices.shape().getLast();
        if (!length.isConstant()) {
            throw new Underdetermined();
        }
        if (length.constant() < 1 || length.constant() > data.rank() - batch) {
            throw call.fail("an index must have 1 to " + (data.rank() - batch) + " entries, not " + length);
        }
        int firstWhole = batch + (int) length.constant();
        int outer = indices.rank() - 1;
        List<Formula> shape = new ArrayList<>(indices.shape().subList(0, outer));
        shape.addAll(data.shape().subList(firstWhole, data.rank()));
        List<Expr> subscripts = new ArrayList<>();
        for (int axis = 0; axis < batch; axis++) {
            shape.set(axis, call.equate(data.extent(axis), indices.extent(axis), "pair the batches"));
            subscripts.add(Expr.of(Formula.index(axis)));
        }
        Step step = call.step(shape);
        for (int axis = batch; axis < firstWhole; axis++) {
            List<Formula> entry = new ArrayList<>(Formula.indices(outer));
            entry.add(Formula.of(axis - batch));
            subscripts.add(position(call, step.read(indices, entry), axis));
        }
        for (int index = outer; index < shape.size(); index++) {
            subscripts.add(Expr.of(Formula.index(index)));
        }
        return step.map(step.gather(data, subscripts));
    }

    /** An index that is out of range is no error here: it turns nothing on. */
    private static Value oneHot(Call call, Value indices) throws Underdetermined {
        call.require(indices, Operator.ADD);
        Value count = call.cast(call.require(call.scalar("depth"), Operator.ADD), DataType.INT64);
        Formula depth = Objects.requireNonNull(call.elements(count).getFirst().asFormula());
        if (!call.sizes().assumeAtMost(Formula.ZERO, depth)) {
            throw call.fail("depth " + depth + " is negative");
        }
        Value values = call.get("values");
        if (values.rank() != 1) {
            throw call.fail("values must have one axis");
        }
        call.equate(values.extent(0), Formula.of(2), "take values as off and on");
        int axis = call.axis(call.node().integer("axis", -1), indices.rank() + 1);
        List<Formula> shape = new ArrayList<>(indices.shape());
        shape.add(axis, depth);
        Step step = call.step(shape);
        List<Formula> subscripts = step.indices();
        Formula position = subscripts.remove(axis);
        Expr index = step.read(indices, subscripts).cast(DataType.INT64);
        Expr on = Expr.apply(Operator.EQUAL, index, Expr.of(position));
        if (call.opset() >= 11
                && (indices.element().isFloat() || indices.element().isSigned())) {
            on = Expr.apply(Operator.OR, on, Expr.apply(Operator.EQUAL, index, Expr.of(position.minus(depth))));
        }
        return step.map(
                Expr.select(on, step.read(values, List.of(Formula.ONE)), step.read(values, List.of(Formula.ZERO))));
    }

    /** An index that is known to be in range stays affine, as when a sequence's first or last token is taken. */
    static Expr position(Call call, Expr index, int axis) {
        Formula extent = call.input(0).extent(axis);
        Formula known = index.asFormula();
        if (known != null) {
            Formula position = known.isConstant() && known.constant() < 0 ? known.plus(extent) : known;
            if (call.sizes().isAtMost(Formula.ZERO, position) && call.sizes().isAtMost(position, extent.plus(-1))) {
                return Expr.of(position);
            }
        }
        NodeProto node = call.node();
        return new Expr.Checked(
                index, extent, true, new Expr.Site(node.origin(), node.inputs().getFirst(), axis));
    }
}
