package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;

/** An activation function of a recurrent layer, with its parameters. */
record Gate(Function function, float alpha, float beta) {
    /** With the default of each parameter that it takes. */
    enum Function {
        Relu(0, 0, 0),
        Tanh(0, 0, 0),
        Sigmoid(0, 0, 0),
        Softsign(0, 0, 0),
        Softplus(0, 0, 0),
        LeakyRelu(1, 0.01f, 0),
        ThresholdedRelu(1, 1, 0),
        Elu(1, 1, 0),
        Affine(2, 1, 0),
        ScaledTanh(2, 1, 1),
        HardSigmoid(2, 0.2f, 0.5f);

        private final int parameters;
        private final float alpha;
        private final float beta;

        Function(int parameters, float alpha, float beta) {
            this.parameters = parameters;
            this.alpha = alpha;
            this.beta = beta;
        }
    }

    /** Those of the first direction, and then those of the second. Each takes the next alpha and beta if it has any. */
    static List<Gate> of(NodeProto node, List<String> usual, int directions) {
        List<String> names = node.texts("activations");
        int count = usual.size() * directions;
        // RNN's default lists two whatever the direction, and some files spell that out.
        if (!names.isEmpty() && names.size() != count && names.size() != 2 * usual.size()) {
            throw new WeftException(node.origin().describe("it needs " + count + " activations, not " + names.size()));
        }
        Iterator<Float> alphas = node.numbers("activation_alpha").iterator();
        Iterator<Float> betas = node.numbers("activation_beta").iterator();
        List<Gate> gates = new ArrayList<>();
        while (gates.size() < count) {
            String name = names.isEmpty() ? usual.get(gates.size() % usual.size()) : names.get(gates.size());
            Function function = Arrays.stream(Function.values())
                    .filter(known -> known.name().equalsIgnoreCase(name))
                    .findFirst()
                    .orElseThrow(() -> new WeftException(node.origin().describe("there is no activation " + name)));
            gates.add(new Gate(
                    function,
                    function.parameters > 0 && alphas.hasNext() ? alphas.next() : function.alpha,
                    function.parameters > 1 && betas.hasNext() ? betas.next() : function.beta));
        }
        return gates;
    }

    Expr apply(Expr x) {
        Expr zero = Expr.number(x.type(), 0);
        Expr first = Expr.number(x.type(), alpha);
        Expr second = Expr.number(x.type(), beta);
        return switch (function) {
            case Relu -> Expr.apply(Operator.MAX, x, zero);
            case Tanh -> Expr.apply(MathFunction.TANH, x);
            case Sigmoid -> Activation.sigmoid(x);
            case Softsign -> x.over(Expr.apply(Operator.ABS, x).plus(Expr.number(x.type(), 1)));
            case Softplus -> Activation.softplus(x);
            case LeakyRelu -> Expr.select(x.lessThan(zero), x.times(first), x);
            case ThresholdedRelu -> Expr.select(x.lessThan(first), zero, x);
            case Elu -> Activation.elu(x, x, alpha);
            case Affine -> x.times(first).plus(second);
            case ScaledTanh -> first.times(Expr.apply(MathFunction.TANH, x.times(second)));
            case HardSigmoid -> Activation.hardSigmoid(x, alpha, beta);
        };
    }
}
