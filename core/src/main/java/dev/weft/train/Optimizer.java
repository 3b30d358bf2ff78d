package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;

/** How gradients change weights, with the arithmetic and the defaults of PyTorch's optimisers of these names. Immutable. */
public final class Optimizer {
    /** The numbers that change from step to step: the step size, Adam's correction, and AdamW's decay. */
    static final int COEFFICIENTS = 3;

    private enum Kind {
        SGD,
        ADAM,
        ADAMW
    }

    private final Kind kind;
    private final double learningRate;

    /** Or Adam's first beta. */
    private final double momentum;

    private final double secondBeta;
    private final double epsilon;
    private final double weightDecay;

    private Optimizer(
            Kind kind, double learningRate, double momentum, double secondBeta, double epsilon, double weightDecay) {
        this.kind = kind;
        this.learningRate = requireRate(learningRate);
        this.momentum = requireBelow(1, kind == Kind.SGD ? "the momentum" : "the first beta", momentum);
        this.secondBeta = requireBelow(1, "the second beta", secondBeta);
        this.epsilon = requireBelow(Double.POSITIVE_INFINITY, "epsilon", epsilon);
        this.weightDecay = requireBelow(Double.POSITIVE_INFINITY, "the weight decay", weightDecay);
    }

    static double requireRate(double rate) {
        return requireBelow(Double.POSITIVE_INFINITY, "the learning rate", rate);
    }

    private static double requireBelow(double limit, String name, double value) {
        if (!(value >= 0 && value < limit)) {
            throw new WeftException(
                    name + " must be at least 0 and " + (limit == 1 ? "below 1" : "finite") + ", not " + value);
        }
        return value;
    }

    /** Plain stochastic gradient descent. */
    public static Optimizer sgd(double learningRate) {
        return sgd(learningRate, 0);
    }

    /** With momentum, and no dampening. */
    public static Optimizer sgd(double learningRate, double momentum) {
        return new Optimizer(Kind.SGD, learningRate, momentum, 0, 0, 0);
    }

    /** With betas of 0.9 and 0.999, and an epsilon of 1e-8. */
    public static Optimizer adam(double learningRate) {
        return new Optimizer(Kind.ADAM, learningRate, 0.9, 0.999, 1e-8, 0);
    }

    /** As {@link #adam}, with a weight decay of 0.01. */
    public static Optimizer adamW(double learningRate) {
        return new Optimizer(Kind.ADAMW, learningRate, 0.9, 0.999, 1e-8, 0.01);
    }

    /** SGD and Adam add this multiple of each weight to its gradient. AdamW shrinks the weight itself. */
    public Optimizer withWeightDecay(double decay) {
        return new Optimizer(kind, learningRate, momentum, secondBeta, epsilon, decay);
    }

    /** For Adam and AdamW. */
    public Optimizer withBetas(double first, double second) {
        return new Optimizer(requireAdam("betas"), learningRate, first, second, epsilon, weightDecay);
    }

    /** For Adam and AdamW. */
    public Optimizer withEpsilon(double value) {
        return new Optimizer(requireAdam("epsilon"), learningRate, momentum, secondBeta, value, weightDecay);
    }

    private Kind requireAdam(String setting) {
        if (kind == Kind.SGD) {
            throw new WeftException("SGD has no " + setting);
        }
        return kind;
    }

    /** The one that training starts with. */
    double learningRate() {
        return learningRate;
    }

    /** The names of what it keeps for a parameter, each in the parameter's shape and at first zero. */
    List<String> momentsOf(String parameter) {
        if (kind == Kind.SGD) {
            return momentum > 0 ? List.of("velocity/" + parameter) : List.of();
        }
        return List.of("mean/" + parameter, "square/" + parameter);
    }

    /** For the update of this number, counted from 1. Strictly computed, so that a restart anywhere gets the same. */
    double[] coefficients(double rate, long update) {
        if (kind == Kind.SGD) {
            return new double[] {rate, 1, 1};
        }
        return new double[] {
            rate / (1 - StrictMath.pow(momentum, (double) update)),
            1 / Math.sqrt(1 - StrictMath.pow(secondBeta, (double) update)),
            1 - rate * weightDecay
        };
    }

    /**
     * The new moments and then the new weight.
     *
     * @param loss a scalar; unless it is finite, everything stays as it is
     */
    List<Node> update(
            GraphBuilder builder, Node loss, Node weight, Node gradient, List<Node> moments, Node coefficients) {
        DataType type = weight.type().element();
        List<Node> operands = new ArrayList<>(List.of(loss, weight, gradient, coefficients));
        List<Node> results = new ArrayList<>();
        Expr value = Comparison.element(weight, 1);
        Expr slope = Comparison.element(gradient, 2);
        if (weightDecay > 0 && kind != Kind.ADAMW) {
            slope = slope.plus(value.times(Expr.number(type, weightDecay)));
        }
        List<Expr> updated = new ArrayList<>();
        for (Node moment : moments) {
            operands.add(moment);
            Expr old = Comparison.element(moment, operands.size() - 1);
            Expr changed = momentRule(results.size(), type).apply(old, slope);
            results.add(builder.map(operands, weight.shape(), ifFinite(loss, changed, old)));
            operands.add(results.getLast());
            updated.add(Comparison.element(moment, operands.size() - 1));
        }
        Expr direction = updated.isEmpty() ? slope : updated.getFirst();
        if (kind != Kind.SGD) {
            Expr root = Expr.apply(Operator.SQRT, updated.getLast());
            direction = direction.over(root.times(coefficient(type, 1)).plus(Expr.number(type, epsilon)));
        }
        Expr decayed = kind == Kind.ADAMW ? value.times(coefficient(type, 2)) : value;
        Expr changed = decayed.minus(coefficient(type, 0).times(direction));
        results.add(builder.map(operands, weight.shape(), ifFinite(loss, changed, value)));
        return results;
    }

    private BinaryOperator<Expr> momentRule(int moment, DataType type) {
        if (kind == Kind.SGD) {
            return (old, slope) -> old.times(Expr.number(type, momentum)).plus(slope);
        }
        return moment == 0
                ? (old, slope) -> old.plus(slope.minus(old).times(Expr.number(type, 1 - momentum)))
                : (old, slope) -> old.times(Expr.number(type, secondBeta))
                        .plus(Expr.number(type, 1 - secondBeta).times(slope).times(slope));
    }

    private static Expr coefficient(DataType type, int position) {
        return Expr.read(type, 3, List.of(Formula.of(position)));
    }

    /** The loss is the first operand. */
    static Expr ifFinite(Node loss, Expr changed, Expr old) {
        Expr size = Expr.apply(Operator.ABS, Comparison.element(loss, 0));
        return Expr.select(size.lessThan(Expr.number(size.type(), Double.POSITIVE_INFINITY)), changed, old);
    }

    @Override
    public String toString() {
        String own = kind == Kind.SGD
                ? "momentum " + momentum
                : "betas " + momentum + " and " + secondBeta + ", epsilon " + epsilon;
        return kind + " (learning rate " + learningRate + ", " + own + ", weight decay " + weightDecay + ")";
    }
}
