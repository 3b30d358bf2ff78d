package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.List;

/** Shifts and scales each channel by statistics that the model stores, or in training by those of the batch. */
enum Standardization implements OnnxOperator {
    BatchNormalization;

    private static final String USUAL = " X scale B mean var epsilon=float momentum=float";

    @Override
    public String signatures() {
        return "1:" + USUAL + " spatial=int is_test=int consumed_inputs=ints ->5"
                + " 6:" + USUAL + " spatial=int is_test=int ->5"
                + " 7:" + USUAL + " spatial=int ->5"
                + " 9:" + USUAL + " ->5"
                + " 14:" + USUAL + " training_mode=int ->3";
    }

    @Override
    public List<Value> lower(Call call) {
        Value x = call.require(call.input(0), call.input(0).element().isFloat());
        if (x.rank() == 0) {
            throw call.fail("X must have a batch axis");
        }
        NodeProto node = call.node();
        boolean wantsStatistics = node.outputs().stream().skip(1).anyMatch(name -> !name.isEmpty());
        boolean training = call.opset() < 7
                ? node.integer("is_test", 0) == 0
                : call.opset() < 14 ? wantsStatistics : node.integer("training_mode", 0) != 0;
        Value mean = parameter(call, "mean", x);
        Value variance = parameter(call, "var", x);
        if (!training) {
            if (wantsStatistics) {
                throw call.fail("it gives statistics only in training mode");
            }
            return List.of(standardize(call, x, mean, variance));
        }
        List<Integer> axes = Axes.from(node.integer("spatial", 1) == 0 ? x.rank() : 2, x);
        axes.addFirst(0);
        Statistics.Moments batch = Statistics.Moments.of(call, x, axes);
        return List.of(
                standardize(call, x, batch.mean(), batch.variance()),
                running(call, "mean", mean, batch.mean()),
                running(call, "var", variance, batch.variance()),
                asGiven(call, "mean", batch.mean()),
                asGiven(call, "var", batch.variance()));
    }

    private static Value standardize(Call call, Value x, Value mean, Value variance) {
        Value scale = parameter(call, "scale", x);
        Step factors = call.step(variance.shape());
        Expr epsilon = Expr.number(x.element(), call.node().number("epsilon", 1e-5f));
        Expr deviation = Expr.apply(Operator.SQRT, factors.read(variance).plus(epsilon));
        Value factor = factors.map(factors.read(scale).over(deviation));
        // Folding the mean into the bias would lose digits where it is large beside the deviation.
        Step step = call.step(x.shape());
        Expr centred = step.read(x).minus(step.read(mean));
        return step.map(centred.times(step.read(factor)).plus(step.read(parameter(call, "B", x))));
    }

    /** A stored statistic moved towards the batch's. */
    private static Value running(Call call, String name, Value stored, Value batch) {
        double momentum = call.node().number("momentum", 0.9f);
        Step step = call.step(batch.shape());
        Value moved = step.map(
                Algebra.times(step.read(stored), momentum).plus(Algebra.times(step.read(batch), 1 - momentum)));
        return asGiven(call, name, moved);
    }

    /** With the type and shape of the named input. */
    private static Value asGiven(Call call, String name, Value statistic) {
        Value given = call.get(name);
        return call.reshape(call.cast(statistic, given.element()), given.shape())
                .as(given.logical());
    }

    /** In the type of X, and shaped to broadcast over it. */
    private static Value parameter(Call call, String name, Value x) {
        Value value = call.get(name);
        call.require(value, value.element().isFloat());
        // A vector is a batch with one channel.
        List<Formula> sample = x.rank() == 1 ? List.of(Formula.ONE) : x.shape().subList(1, x.rank());
        // Only opsets 7 and 8 give each element of a sample its own parameters.
        int rank = call.opset() >= 7 && call.node().integer("spatial", 1) == 0 ? sample.size() : 1;
        if (value.rank() != rank) {
            throw call.fail(name + " must have the shape " + sample.subList(0, rank));
        }
        List<Formula> shape = new ArrayList<>();
        for (int axis = 0; axis < sample.size(); axis++) {
            shape.add(
                    axis < rank
                            ? call.equate(value.extent(axis), sample.get(axis), "match " + name + " with X")
                            : Formula.ONE);
        }
        return call.reshape(call.cast(value, x.element()), shape);
    }
}
