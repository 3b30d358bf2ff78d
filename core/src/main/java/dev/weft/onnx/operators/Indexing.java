package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/** Operators that read at positions given by data. Each position is checked, and may count from the end. */
enum Indexing implements OnnxOperator {
    Gather("1: data indices axis=int"),
    GatherElements("11: data indices axis=int");

    private final String signatures;

    Indexing(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) {
        Value data = call.input(0);
        Value indices = call.input(1);
        call.require(indices, indices.element() == DataType.INT64 || indices.element() == DataType.INT32);
        int axis = call.axis(call.node().integer("axis", 0), data.rank());
        return List.of(
                switch (this) {
                    case Gather -> gather(call, data, indices, axis);
                    case GatherElements -> gatherElements(call, data, indices, axis);
                });
    }

    private static Value gather(Call call, Value data, Value indices, int axis) {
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

    private static Value gatherElements(Call call, Value data, Value indices, int axis) {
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

    /** An index that is known to be in range stays affine, as when a sequence's first or last token is taken. */
    private static Expr position(Call call, Expr index, int axis) {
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
