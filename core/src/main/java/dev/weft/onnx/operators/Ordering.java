package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/** Operators that depend on the order of the elements along an axis, or on their rank. */
enum Ordering implements OnnxOperator {
    CumSum("11: x axis exclusive=int reverse=int"),
    CumProd("26: x axis exclusive=int reverse=int"),
    TopK("1: X axis=int k=int! ->2 10: X k axis=int ->2 11: X k axis=int largest=int sorted=int ->2"),
    Hardmax("1: X axis=int");

    /** Up to this many integers may be sizes, and a comprehension over those folds into formulas. */
    private static final int FOLDED_LENGTH = 16;

    private final String signatures;

    Ordering(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = call.require(call.input(0), Operator.ADD);
        return switch (this) {
            case CumSum -> List.of(accumulate(call, x, Reducer.SUM));
            case CumProd -> List.of(accumulate(call, x, Reducer.PRODUCT));
            case TopK -> top(call, x);
            case Hardmax -> List.of(hardmax(call, x));
        };
    }

    /** With the axes from {@code first} up to {@code end} as the middle one of three. */
    private static Value lines(Call call, Value x, int first, int end) {
        List<Formula> shape = x.shape();
        return call.reshape(
                x,
                List.of(
                        Formula.product(shape.subList(0, first)),
                        Formula.product(shape.subList(first, end)),
                        Formula.product(shape.subList(end, x.rank()))));
    }

    private static Value accumulate(Call call, Value x, Reducer reducer) throws Underdetermined {
        int axis = call.axis(Shapes.integer(call, "axis"), x.rank());
        boolean exclusive = call.node().integer("exclusive", 0) != 0;
        boolean reverse = call.node().integer("reverse", 0) != 0;
        Formula length = x.extent(axis);
        if (x.rank() == 1 && x.element().isInteger() && length.isConstant() && length.constant() <= FOLDED_LENGTH) {
            Step step = call.step(x.shape());
            Expr earlier = Expr.of(Formula.index(reverse ? 0 : 1));
            Expr later = Expr.of(Formula.index(reverse ? 1 : 0));
            Expr counts = Expr.apply(exclusive ? Operator.LESS : Operator.LESS_EQUAL, earlier, later);
            Expr term = step.read(x, List.of(Formula.index(1)));
            return step.reduce(reducer, x.shape(), Expr.select(counts, term, reducer.identity(x.element())));
        }
        Value lines = lines(call, x, axis, axis + 1);
        return call.reshape(
                call.primitive(new Primitive.Scan(reducer, exclusive, reverse), lines.type(), lines), x.shape());
    }

    /** Always sorted, which is one of the orders that {@code sorted=0} allows. */
    private static List<Value> top(Call call, Value x) throws Underdetermined {
        int axis = call.axis(call.node().integer("axis", -1), x.rank());
        Formula count = Shapes.size(call, "k");
        if (!call.sizes().assumeAtMost(count, x.extent(axis))) {
            throw call.fail("k is " + count + ", but axis " + axis + " has only " + x.extent(axis) + " elements");
        }
        Value lines = lines(call, x, axis, axis + 1);
        Primitive sort = new Primitive.Sort(call.node().integer("largest", 1) != 0);
        TensorType type = new TensorType(DataType.INT64, Algebra.replacing(lines.shape(), 1, count));
        Value positions = call.reshape(call.primitive(sort, type, lines), Algebra.replacing(x.shape(), axis, count));
        Value values = Expansion.of(call, "GatherElements").with("axis", axis).on(x, positions);
        return List.of(values, positions.as(DataType.INT64));
    }

    private static Value hardmax(Call call, Value x) throws Underdetermined {
        // Before opset 13 the input counted as a matrix whose rows began at the axis.
        boolean coerced = call.opset() < 13;
        int axis = call.axis(call.node().integer("axis", coerced ? 1 : -1), x.rank());
        if (x.type().elementCount().is(0)) {
            return x;
        }
        Value lines = lines(call, x, axis, coerced ? x.rank() : axis + 1);
        Value first = Expansion.of(call, "ArgMax").with("axis", 1).on(lines);
        Step step = call.step(lines.shape());
        Expr chosen = Algebra.equal(step.read(first), Expr.of(Formula.index(1)));
        return call.reshape(step.map(chosen.cast(x.element())), x.shape());
    }
}
