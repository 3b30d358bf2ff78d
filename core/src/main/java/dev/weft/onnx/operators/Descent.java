package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.like;
import static dev.weft.onnx.operators.Algebra.plus;
import static dev.weft.onnx.operators.Algebra.sqrt;
import static dev.weft.onnx.operators.Algebra.times;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.MathFunction;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One step of an optimiser. After the rate and the count of steps come all the parameters, all their gradients, and all
 * of each kind of state. The outputs are the same without the gradients.
 */
enum Descent implements OnnxOperator {
    Adagrad(1, "norm_coefficient=float decay_factor=float epsilon=float"),
    Adam(2, "norm_coefficient=float norm_coefficient_post=float alpha=float beta=float epsilon=float"),
    Momentum(1, "norm_coefficient=float! alpha=float! beta=float! mode=string!");

    private static final float EPSILON = 1e-6f;
    private static final float ALPHA = 0.9f;
    private static final float BETA = 0.999f;

    private final int states;
    private final String attributes;

    Descent(int states, String attributes) {
        this.states = states;
        this.attributes = attributes;
    }

    @Override
    public String domain() {
        return TRAINING;
    }

    @Override
    public String signatures() {
        return "1: R T inputs* " + attributes + " ->*";
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Choices.unknown(node, "mode: standard nesterov");
    }

    @Override
    public List<Value> lower(Call call) {
        List<Value> inputs = call.inputs().subList(2, call.inputs().size());
        int count = inputs.size() / (2 + states);
        if (inputs.size() % (2 + states) != 0 || call.node().outputs().size() != count * (1 + states)) {
            throw call.fail("each parameter needs " + (2 + states) + " inputs and " + (1 + states) + " outputs");
        }
        Value steps = call.cast(call.scalar("T"), DataType.FLOAT64);
        Value rate = rate(call, steps);
        Value[] outputs = new Value[count * (1 + states)];
        for (int parameter = 0; parameter < count; parameter++) {
            List<Formula> shape = List.of();
            for (int at = parameter; at < inputs.size(); at += count) {
                call.requireSameType(call.require(inputs.get(parameter), MathFunction.EXP), inputs.get(at));
                shape = call.broadcast(shape, inputs.get(at).shape());
            }
            for (int output = 0; output <= states; output++) {
                Step step = call.step(shape);
                List<Expr> old = new ArrayList<>();
                for (int at = parameter; at < inputs.size(); at += count) {
                    old.add(step.read(inputs.get(at)));
                }
                DataType type = old.getFirst().type();
                List<Expr> updated = update(
                        call.node(),
                        step.read(rate).cast(type),
                        step.read(steps).cast(type),
                        old);
                outputs[output * count + parameter] = step.map(updated.get(output));
            }
        }
        return Arrays.asList(outputs);
    }

    /** In float64. */
    private Value rate(Call call, Value steps) {
        NodeProto node = call.node();
        Step step = call.step(List.of());
        Expr rate = step.read(call.scalar("R")).cast(DataType.FLOAT64);
        Expr t = step.read(steps);
        return step.map(
                switch (this) {
                    case Adagrad -> rate.over(plus(times(t, node.number("decay_factor", 0)), 1));
                    case Adam -> {
                        Expr correction =
                                sqrt(filled(node.number("beta", BETA), t)).over(filled(node.number("alpha", ALPHA), t));
                        yield Expr.select(like(t, 0).lessThan(t), rate.times(correction), rate);
                    }
                    case Momentum -> rate;
                });
    }

    /** The weight that an average which started at 0 has gathered. */
    private static Expr filled(float decay, Expr steps) {
        return like(steps, 1).minus(Expr.apply(MathFunction.POW, like(steps, decay), steps));
    }

    /** From a parameter, its gradient and its states to the new parameter and states. */
    private List<Expr> update(NodeProto node, Expr rate, Expr steps, List<Expr> old) {
        Expr x = old.get(0);
        Expr gradient = times(x, node.number("norm_coefficient", 0)).plus(old.get(1));
        double alpha = node.number("alpha", ALPHA);
        double beta = node.number("beta", BETA);
        double epsilon = node.number("epsilon", EPSILON);
        return switch (this) {
            case Adagrad -> {
                Expr squares = old.get(2).plus(gradient.times(gradient));
                yield List.of(x.minus(rate.times(gradient).over(plus(sqrt(squares), epsilon))), squares);
            }
            case Adam -> {
                Expr mean = times(old.get(2), alpha).plus(times(gradient, 1 - alpha));
                Expr squares =
                        times(old.get(3), beta).plus(times(gradient, 1 - beta).times(gradient));
                Expr moved = x.minus(rate.times(mean).over(plus(sqrt(squares), epsilon)));
                yield List.of(times(moved, 1.0 - node.number("norm_coefficient_post", 0)), mean, squares);
            }
            case Momentum -> {
                Expr push = Expr.select(like(x, 0).lessThan(steps), times(gradient, beta), gradient);
                Expr velocity = times(old.get(2), alpha).plus(push);
                boolean ahead = node.text("mode", "").equals("nesterov");
                yield List.of(x.minus(rate.times(ahead ? gradient.plus(times(velocity, alpha)) : velocity)), velocity);
            }
        };
    }
}
