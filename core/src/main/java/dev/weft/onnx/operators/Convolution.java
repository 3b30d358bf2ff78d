package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Reducer;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A convolution is one sum of a padded read times a weight; the bias follows in a map. */
enum Convolution implements OnnxOperator {
    Conv,
    ConvTranspose;

    @Override
    public String signatures() {
        return "1: X W B? group=int kernel_shape=ints dilations=ints" + Window.ATTRIBUTES
                + (this == ConvTranspose ? " output_padding=ints output_shape=ints" : "");
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Window.unsupported(node);
    }

    @Override
    public List<Value> lower(Call call) {
        // The quantised convolutions are this one on int32.
        DataType type = call.input(0).element();
        Value x = call.require(call.input(0), type.isFloat() || type == DataType.INT32);
        Value weights = call.input(1);
        call.requireSameType(x, weights);
        if (this == ConvTranspose) {
            return List.of(transposed(call, x, weights));
        }
        Window window = new Window(call, x, kernel(call, x, weights));
        long groups = groups(call);
        Formula batch = x.extent(0);
        Formula channelsPerGroup = weights.extent(1);
        Formula filters = weights.extent(0);
        Formula filtersPerGroup = filters.dividedBy(groups);
        call.equate(x.extent(1), channelsPerGroup.times(groups), "match the channels of X with those of W");
        call.equate(filters, filtersPerGroup.times(groups), "share the filters among " + groups + " groups");

        // Groups get an axis of their own, so that no subscript divides an index.
        boolean grouped = groups > 1;
        List<Formula> shape =
                window.shape(grouped ? List.of(batch, Formula.of(groups), filtersPerGroup) : List.of(batch, filters));
        Formula group = grouped ? Formula.index(1) : Formula.ZERO;
        Formula filter = group.times(filtersPerGroup).plus(Formula.index(grouped ? 2 : 1));
        List<Formula> reduced = window.kernel();
        Formula channel = Formula.index(shape.size() + reduced.size());
        List<Formula> subscripts = new ArrayList<>(List.of(filter, channel));
        for (int axis = 0; axis < reduced.size(); axis++) {
            subscripts.add(Formula.index(shape.size() + axis));
        }
        reduced.add(channelsPerGroup);
        Step step = call.step(shape);
        Expr element = window.read(step, x, group.times(channelsPerGroup).plus(channel), Expr.number(x.element(), 0));
        Value y = step.reduce(Reducer.SUM, reduced, element.times(step.read(weights, subscripts)));
        y = call.has("B") ? addBias(call, y, filters, filter) : y;
        return List.of(grouped ? call.reshape(y, window.shape(List.of(batch, filters))) : y);
    }

    private static Value transposed(Call call, Value x, Value weights) {
        Spreading spreading = new Spreading(call, x, kernel(call, x, weights));
        long groups = groups(call);
        Formula channels = call.equate(x.extent(1), weights.extent(0), "match the channels of X with those of W");
        Formula channelsPerGroup = channels.dividedBy(groups);
        call.equate(channels, channelsPerGroup.times(groups), "share the channels among " + groups + " groups");
        Value y = spreading.sum(x, weights, groups, channelsPerGroup);
        Formula filter = Formula.index(1).times(weights.extent(1)).plus(Formula.index(2));
        return spreading.interleave(
                call.has("B") ? addBias(call, y, weights.extent(1).times(groups), filter) : y);
    }

    private static long groups(Call call) {
        long groups = call.node().integer("group", 1);
        if (groups < 1) {
            throw call.fail("group must be positive, not " + groups);
        }
        return groups;
    }

    private static List<Formula> kernel(Call call, Value x, Value weights) {
        int rank = Window.spatialRank(call, x);
        if (weights.rank() != x.rank()) {
            throw call.fail("X and W must have the same rank");
        }
        List<Formula> kernel = new ArrayList<>(weights.shape().subList(2, weights.rank()));
        if (call.has("kernel_shape")) {
            List<Long> declared = Window.attribute(call, "kernel_shape", rank, 1);
            for (int axis = 0; axis < rank; axis++) {
                kernel.set(
                        axis,
                        call.equate(Formula.of(declared.get(axis)), kernel.get(axis), "match kernel_shape with W"));
            }
        }
        return kernel;
    }

    private static Value addBias(Call call, Value sum, Formula filters, Formula filter) {
        Value bias = call.get("B");
        call.requireSameType(sum, bias);
        if (bias.rank() != 1) {
            throw call.fail("B must be a vector");
        }
        call.equate(bias.extent(0), filters, "give each filter a bias");
        Step step = call.step(sum.shape());
        return step.map(step.read(sum).plus(step.read(bias, List.of(filter))));
    }
}
