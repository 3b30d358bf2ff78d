package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Classification losses. The classes lie along axis 1, and a label that is not ignored must name one. */
enum Loss implements OnnxOperator {
    NegativeLogLikelihoodLoss,
    SoftmaxCrossEntropyLoss;

    @Override
    public String signatures() {
        return "12: scores labels weights? ignore_index=int reduction=string"
                + (this == SoftmaxCrossEntropyLoss ? " ->2" : "");
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Choices.unknown(node, "reduction: mean sum none");
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value scores = call.require(Shapes.requireRankFrom(call, "the scores", call.input(0), 2), MathFunction.EXP);
        Value logarithms = this == SoftmaxCrossEntropyLoss
                ? Expansion.of(call, "LogSoftmax").with("axis", 1).on(scores)
                : scores;
        List<Formula> shape = new ArrayList<>(scores.shape());
        shape.remove(1);
        Value labels = Shapes.require(call, "the labels", Shapes.indices(call, "labels"), shape);

        Step weighing = call.step(shape);
        Expr weight = Expr.number(scores.element(), 1);
        if (call.has("weights")) {
            Value given = Shapes.require(call, "the weights", call.get("weights"), List.of(scores.extent(1)));
            call.requireSameType(scores, given);
            weight = weighing.gather(given, List.of(Indexing.position(call, weighing.read(labels), 1)));
        }
        Value weights = weighing.map(unlessIgnored(call, weighing.read(labels), weight));

        Step step = call.step(shape);
        List<Expr> subscripts = Algebra.subscripts(step.indices());
        subscripts.add(1, Indexing.position(call, step.read(labels), 1));
        Expr loss = Expr.apply(Operator.NEGATE, step.gather(logarithms, subscripts));
        Value losses = step.map(unlessIgnored(call, step.read(labels), loss.times(step.read(weights))));

        String reduction = call.node().text("reduction", "mean");
        Axes all = Axes.of(losses, Axes.from(0, losses), false);
        Value result = reduction.equals("none") ? losses : all.reduce(call, Reducer.SUM, losses);
        if (reduction.equals("mean")) {
            result = call.apply(Operator.DIVIDE, result, all.reduce(call, Reducer.SUM, weights));
        }
        return List.of(result, logarithms);
    }

    private static Expr unlessIgnored(Call call, Expr label, Expr value) {
        if (!call.has("ignore_index")) {
            return value;
        }
        Expr ignored = Expr.integer(DataType.INT64, call.node().integer("ignore_index", 0));
        return Algebra.where(Expr.apply(Operator.NOT_EQUAL, label.cast(DataType.INT64), ignored), value);
    }
}
