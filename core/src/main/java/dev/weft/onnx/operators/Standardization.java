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
import org.jspecify.annotations.Nullable;

/** Shifts and scales each channel by statistics that the model stores. Only training uses the momentum. */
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
    public @Nullable String unsupported(NodeProto node) {
        if (node.integer("training_mode", 0) != 0) {
            return "training_mode=" + node.integer("training_mode", 0);
        }
        for (String output : node.outputs().subList(1, node.outputs().size())) {
            if (!output.isEmpty()) {
                return "the outputs of training";
            }
        }
        return null;
    }

    @Override
    public List<Value> lower(Call call) {
        if (call.opset() < 7 && call.node().integer("is_test", 0) == 0) {
            throw call.fail("training mode (is_test=0) is not supported");
        }
        Value x = call.require(call.input(0), call.input(0).element().isFloat());
        if (x.rank() == 0) {
            throw call.fail("X must have a batch axis");
        }
        Value scale = parameter(call, "scale", x);
        Step factors = call.step(scale.shape());
        Expr epsilon = Expr.number(x.element(), call.node().number("epsilon", 1e-5f));
        Expr variance = factors.read(parameter(call, "var", x));
        Value factor = factors.map(factors.read(scale).over(Expr.apply(Operator.SQRT, variance.plus(epsilon))));
        // Folding the mean into the bias would lose digits where it is large beside the deviation.
        Step step = call.step(x.shape());
        Expr centred = step.read(x).minus(step.read(parameter(call, "mean", x)));
        return List.of(step.map(centred.times(step.read(factor)).plus(step.read(parameter(call, "B", x)))));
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
