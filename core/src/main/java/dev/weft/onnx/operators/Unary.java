package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/** Mathematical functions of one element. The attribute consumed_inputs was a hint about memory, with no meaning. */
enum Unary implements OnnxOperator {
    Abs("1: X consumed_inputs=ints 6: X"),
    Neg("1: X consumed_inputs=ints 6: X"),
    Sign("9: X"),
    Floor("1: X consumed_inputs=ints 6: X"),
    Ceil("1: X consumed_inputs=ints 6: X"),
    Round("11: X"),
    Sqrt("1: X consumed_inputs=ints 6: X"),
    Reciprocal("1: X consumed_inputs=ints 6: X"),
    Exp("1: X consumed_inputs=ints 6: X"),
    Log("1: X consumed_inputs=ints 6: X"),
    Erf("9: X"),
    Sin("7: X"),
    Cos("7: X"),
    Tan("7: X"),
    Asin("7: X"),
    Acos("7: X"),
    Atan("7: X"),
    Sinh("9: X"),
    Cosh("9: X"),
    Tanh("1: X consumed_inputs=ints 6: X"),
    Asinh("9: X"),
    Acosh("9: X"),
    Atanh("9: X"),
    IsNaN("9: X"),
    IsInf("10: X detect_negative=int detect_positive=int"),
    Not("1: X"),
    BitwiseNot("18: X");

    private final String signatures;

    Unary(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) {
        Value x = call.input(0);
        return List.of(
                switch (this) {
                    case Abs -> call.apply(Operator.ABS, x);
                    case Neg -> call.apply(Operator.NEGATE, x);
                    case Sign -> sign(call, call.require(x, Operator.NEGATE));
                    case Floor -> call.apply(Operator.FLOOR, x);
                    case Ceil -> call.apply(Operator.CEIL, x);
                    case Round -> call.apply(Operator.ROUND_EVEN, x);
                    case Sqrt -> call.apply(Operator.SQRT, x);
                    case Reciprocal -> reciprocal(call, x);
                    case Exp -> call.apply(MathFunction.EXP, x);
                    case Log -> call.apply(MathFunction.LOG, x);
                    case Erf -> inFloats(call, MathFunction.ERF, x);
                    case Sin -> call.apply(MathFunction.SIN, x);
                    case Cos -> call.apply(MathFunction.COS, x);
                    case Tan -> call.apply(MathFunction.TAN, x);
                    case Asin -> call.apply(MathFunction.ASIN, x);
                    case Acos -> call.apply(MathFunction.ACOS, x);
                    case Atan -> call.apply(MathFunction.ATAN, x);
                    case Sinh -> call.apply(MathFunction.SINH, x);
                    case Cosh -> call.apply(MathFunction.COSH, x);
                    case Tanh -> call.apply(MathFunction.TANH, x);
                    case Asinh -> call.apply(MathFunction.ASINH, x);
                    case Acosh -> call.apply(MathFunction.ACOSH, x);
                    case Atanh -> call.apply(MathFunction.ATANH, x);
                    case IsNaN ->
                        call.apply(
                                Operator.NOT_EQUAL, call.require(x, x.element().isFloat()), x);
                    case IsInf -> isInfinite(call, call.require(x, x.element().isFloat()));
                    case Not -> call.apply(Operator.NOT, call.require(x, x.element() == DataType.BOOL));
                    case BitwiseNot ->
                        call.apply(Operator.NOT, call.require(x, x.element().isInteger()));
                });
    }

    static Value reciprocal(Call call, Value x) {
        Step step = call.step(call.require(x, Operator.DIVIDE).shape());
        return step.map(Expr.number(x.element(), 1).over(step.read(x)));
    }

    /** A function of floats, which integers take by way of float64. */
    private static Value inFloats(Call call, Operation operation, Value x) {
        Value floats = x.element().isInteger() ? call.cast(x, DataType.FLOAT64) : x;
        return call.cast(call.apply(operation, floats), x.element());
    }

    private static Value sign(Call call, Value value) {
        Step step = call.step(value.shape());
        Expr x = step.read(value);
        Expr zero = Expr.number(x.type(), 0);
        // Zero and NaN are their own sign.
        Expr notPositive = Expr.select(x.lessThan(zero), Expr.number(x.type(), -1), x);
        return step.map(Expr.select(zero.lessThan(x), Expr.number(x.type(), 1), notPositive));
    }

    private static Value isInfinite(Call call, Value value) {
        Step step = call.step(value.shape());
        Expr x = step.read(value);
        Expr negative = call.node().integer("detect_negative", 1) == 0
                ? Expr.bool(false)
                : Expr.apply(Operator.EQUAL, x, Expr.number(x.type(), Double.NEGATIVE_INFINITY));
        Expr positive = call.node().integer("detect_positive", 1) == 0
                ? Expr.bool(false)
                : Expr.apply(Operator.EQUAL, x, Expr.number(x.type(), Double.POSITIVE_INFINITY));
        return step.map(Expr.apply(Operator.OR, negative, positive));
    }
}
