package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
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
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Reductions of each channel over a sliding window, or over the whole image. */
enum Pooling implements OnnxOperator {
    AveragePool("1:" + Pooling.USUAL
            + " 7:" + Pooling.USUAL + " count_include_pad=int"
            + " 10:" + Pooling.USUAL + " count_include_pad=int ceil_mode=int"
            + " 19:" + Pooling.USUAL + " count_include_pad=int ceil_mode=int dilations=ints"),
    LpPool("1: X kernel_shape=ints p=float" + Window.ATTRIBUTES
            + " 2:" + Pooling.USUAL + " p=int"
            + " 18:" + Pooling.USUAL + " p=int ceil_mode=int dilations=ints"),
    MaxPool("1:" + Pooling.USUAL
            + " 8:" + Pooling.USUAL + " storage_order=int ->2"
            + " 10:" + Pooling.USUAL + " storage_order=int ceil_mode=int dilations=ints ->2"),
    GlobalAveragePool("1: X"),
    GlobalLpPool("1: X p=float 2: X p=int"),
    GlobalMaxPool("1: X");

    private static final String USUAL = " X kernel_shape=ints!" + Window.ATTRIBUTES;

    private final String signatures;

    Pooling(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Window.unsupported(node);
    }

    @Override
    public List<Value> lower(Call call) {
        Value x = call.input(0);
        DataType type = x.element();
        call.require(x, type.isFloat() || (this == MaxPool && (type == DataType.INT8 || type == DataType.UINT8)));
        int rank = Window.spatialRank(call, x);
        Axes image = Axes.of(x, Axes.from(2, x), true);
        return switch (this) {
            case AveragePool -> List.of(average(call, window(call, x, rank), x));
            case LpPool -> List.of(norm(call, x, powers -> reduce(call, window(call, x, rank), Reducer.SUM, powers)));
            case MaxPool -> maximum(call, window(call, x, rank), x);
            case GlobalAveragePool -> List.of(image.mean(call, x));
            case GlobalLpPool -> List.of(norm(call, x, powers -> image.reduce(call, Reducer.SUM, powers)));
            case GlobalMaxPool -> List.of(image.reduce(call, Reducer.MAX, x));
        };
    }

    private static Value norm(Call call, Value x, UnaryOperator<Value> sum) {
        double order = call.opset() < 2
                ? call.node().number("p", 2)
                : (double) call.node().integer("p", 2);
        if (!(order > 0)) {
            throw call.fail("p must be positive, not " + order);
        }
        return power(call, sum.apply(power(call, call.apply(Operator.ABS, x), order)), 1 / order);
    }

    private static Value power(Call call, Value base, double exponent) {
        Step step = call.step(base.shape());
        Expr element = step.read(base);
        return step.map(Expr.apply(MathFunction.POW, element, Expr.number(element.type(), exponent)));
    }

    /** An index counts through the whole input. Of equal maxima it names the first, and a NaN is the maximum. */
    private static List<Value> maximum(Call call, Window window, Value x) {
        Value highest = reduce(call, window, Reducer.MAX, x);
        if (call.node().outputs().size() < 2) {
            return List.of(highest);
        }
        long order = call.node().integer("storage_order", 0);
        if (order != 0 && order != 1) {
            throw call.fail("storage_order must be 0 or 1, not " + order);
        }
        Step step = call.step(highest.shape());
        Expr element = window.read(step, x, Formula.index(1), step.read(highest));
        Expr isHighest = Expr.apply(
                Operator.OR,
                Expr.apply(Operator.EQUAL, element, step.read(highest)),
                Expr.apply(Operator.NOT_EQUAL, element, element));
        Value indices = leastIndex(step, window, x, isHighest, false);
        if (order == 1) {
            Step again = call.step(highest.shape());
            Expr isChosen = Expr.apply(Operator.EQUAL, index(again, window, x, false), again.read(indices));
            indices = leastIndex(again, window, x, isChosen, true);
        }
        // A window that lies wholly in the padding has no index.
        Step last = call.step(highest.shape());
        Expr found = last.read(indices).lessThan(Reducer.MIN.identity(DataType.INT64));
        return List.of(highest, last.map(Expr.select(found, last.read(indices), Expr.integer(DataType.INT64, -1))));
    }

    private static Value leastIndex(Step step, Window window, Value x, Expr condition, boolean columnMajor) {
        Expr inside = window.inside(step, false);
        Expr counts = inside == null ? condition : Expr.apply(Operator.AND, inside, condition);
        return step.reduce(
                Reducer.MIN,
                window.kernel(),
                Expr.select(counts, index(step, window, x, columnMajor), Reducer.MIN.identity(DataType.INT64)));
    }

    private static Expr index(Step step, Window window, Value x, boolean columnMajor) {
        Formula index = Formula.index(0).times(x.extent(1)).plus(Formula.index(1));
        List<Integer> spatial = Axes.from(2, x);
        for (int axis : columnMajor ? spatial.reversed() : spatial) {
            index = index.times(x.extent(axis)).plus(window.position(step, axis - 2));
        }
        return Expr.of(index);
    }

    private static Window window(Call call, Value x, int rank) {
        if (!call.has("kernel_shape")) {
            throw call.fail("kernel_shape is missing");
        }
        List<Formula> kernel = new ArrayList<>();
        for (long extent : Window.attribute(call, "kernel_shape", rank, 1)) {
            kernel.add(Formula.of(extent));
        }
        return new Window(call, x, kernel);
    }

    private static Value reduce(Call call, Window window, Reducer reducer, Value x) {
        Value y = x;
        for (Window part : window.separated()) {
            Step step = call.step(part.shape(x.shape().subList(0, 2)));
            y = step.reduce(
                    reducer, part.kernel(), part.read(step, y, Formula.index(1), reducer.identity(x.element())));
        }
        return y;
    }

    /** What overhangs the padding under ceil_mode is never counted. All channels share the counts. */
    private static Value average(Call call, Window window, Value x) {
        Value sum = reduce(call, window, Reducer.SUM, x);
        Step step = call.step(window.shape(List.of(Formula.ONE, Formula.ONE)));
        Expr counted = window.inside(step, call.node().integer("count_include_pad", 0) != 0);
        if (counted == null) {
            return Reduction.divide(call, sum, Formula.product(window.kernel()));
        }
        Expr one = Expr.select(counted, Expr.number(x.element(), 1), Expr.number(x.element(), 0));
        return call.apply(Operator.DIVIDE, sum, step.reduce(Reducer.SUM, window.kernel(), one));
    }
}
