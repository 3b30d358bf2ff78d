package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/** Products of tensors. Each is a sum of a product of two reads; scale and bias follow in a map. */
enum Contraction implements OnnxOperator {
    Einsum("12: Inputs* equation=string!"),
    MatMul("1: A B"),
    Gemm("1: A B C alpha=float beta=float transA=int transB=int broadcast=int"
            + " 7: A B C alpha=float beta=float transA=int transB=int"
            + " 11: A B C? alpha=float beta=float transA=int transB=int");

    private final String signatures;

    Contraction(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) {
        Value a = call.require(call.input(0), Operator.MULTIPLY);
        return List.of(
                switch (this) {
                    case Einsum -> Equation.evaluate(call);
                    case MatMul -> multiply(call, a, second(call));
                    case Gemm -> scaleAndAdd(call, multiplyMatrices(call, a, second(call)));
                });
    }

    private static Value second(Call call) {
        call.requireSameType(call.input(0), call.input(1));
        return call.input(1);
    }

    /** As NumPy's matmul: leading axes are broadcast, and a vector contributes no axis to the result. */
    private static Value multiply(Call call, Value a, Value b) {
        if (a.rank() == 0 || b.rank() == 0) {
            throw call.fail("cannot multiply by a scalar");
        }
        List<Formula> batchOfA = a.shape().subList(0, Math.max(a.rank() - 2, 0));
        List<Formula> batchOfB = b.shape().subList(0, Math.max(b.rank() - 2, 0));
        Formula depth = call.equate(a.shape().getLast(), b.extent(batchOfB.size()), "multiply");
        List<Formula> batch = call.broadcast(batchOfA, batchOfB);
        List<Formula> shape = new ArrayList<>(batch);
        shape.addAll(a.shape().subList(batchOfA.size(), a.rank() - 1));
        shape.addAll(b.shape().subList(batchOfB.size() + 1, b.rank()));
        Step step = call.step(shape);
        List<Formula> left = step.broadcast(batchOfA, batch);
        List<Formula> right = step.broadcast(batchOfB, batch);
        if (a.rank() > 1) {
            left.add(Formula.index(batch.size()));
        }
        left.add(Formula.index(shape.size()));
        right.add(Formula.index(shape.size()));
        if (b.rank() > 1) {
            right.add(Formula.index(shape.size() - 1));
        }
        return step.reduce(Reducer.SUM, List.of(depth), step.read(a, left).times(step.read(b, right)));
    }

    private static Value multiplyMatrices(Call call, Value a, Value b) {
        if (a.rank() != 2 || b.rank() != 2) {
            throw call.fail("A and B must be matrices");
        }
        boolean flipA = call.node().integer("transA", 0) != 0;
        boolean flipB = call.node().integer("transB", 0) != 0;
        Formula depth = call.equate(a.extent(flipA ? 0 : 1), b.extent(flipB ? 1 : 0), "multiply");
        Step step = call.step(List.of(a.extent(flipA ? 1 : 0), b.extent(flipB ? 0 : 1)));
        List<Formula> left = List.of(Formula.index(0), Formula.index(2));
        List<Formula> right = List.of(Formula.index(2), Formula.index(1));
        Expr term = step.read(a, flipA ? left.reversed() : left).times(step.read(b, flipB ? right.reversed() : right));
        return step.reduce(Reducer.SUM, List.of(depth), term);
    }

    private static Value scaleAndAdd(Call call, Value product) {
        float alpha = call.node().number("alpha", 1);
        float beta = call.node().number("beta", 1);
        // As in BLAS, C is not read when beta is 0, so a NaN in it does not spread.
        boolean adds = call.has("C") && beta != 0;
        if (alpha == 1 && !adds) {
            return product;
        }
        boolean whole = alpha == (long) alpha && beta == (long) beta;
        DataType type = product.element().isFloat() || whole ? product.element() : DataType.FLOAT64;
        Step step = call.step(product.shape());
        Expr sum = scaled(step.read(product).cast(type), alpha);
        if (adds) {
            Value bias = call.get("C");
            call.requireSameType(product, bias);
            sum = sum.plus(scaled(step.read(bias).cast(type), beta));
        }
        return step.map(sum.cast(product.element()));
    }

    private static Expr scaled(Expr x, float factor) {
        if (factor == 1) {
            return x;
        }
        return x.times(x.type().isFloat() ? Expr.number(x.type(), factor) : Expr.integer(x.type(), (long) factor));
    }
}
