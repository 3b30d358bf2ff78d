package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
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

/** Reductions of each channel over a sliding window, or over the whole image. */
enum Pooling implements OnnxOperator {
    AveragePool("1:" + Pooling.USUAL
            + " 7:" + Pooling.USUAL + " count_include_pad=int"
            + " 10:" + Pooling.USUAL + " count_include_pad=int ceil_mode=int"
            + " 19:" + Pooling.USUAL + " count_include_pad=int ceil_mode=int dilations=ints"),
    // storage_order concerns only the indices.
    MaxPool("1:" + Pooling.USUAL
            + " 8:" + Pooling.USUAL + " storage_order=int ->2"
            + " 10:" + Pooling.USUAL + " storage_order=int ceil_mode=int dilations=ints ->2"),
    GlobalAveragePool("1: X"),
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
        boolean indices = node.outputs().size() > 1 && !node.outputs().get(1).isEmpty();
        return indices ? "the output Indices" : Window.unsupported(node);
    }

    @Override
    public List<Value> lower(Call call) {
        Value x = call.input(0);
        DataType type = x.element();
        call.require(x, type.isFloat() || (this == MaxPool && (type == DataType.INT8 || type == DataType.UINT8)));
        int rank = Window.spatialRank(call, x);
        return List.of(
                switch (this) {
                    case AveragePool -> average(call, window(call, x, rank), x);
                    case MaxPool -> reduce(call, window(call, x, rank), Reducer.MAX, x);
                    case GlobalAveragePool -> Axes.of(x, Axes.from(2, x), true).mean(call, x);
                    case GlobalMaxPool -> Axes.of(x, Axes.from(2, x), true).reduce(call, Reducer.MAX, x);
                });
    }

    private static Window window(Call call, Value x, int rank) {
        List<Formula> kernel = new ArrayList<>();
        for (long extent : Window.attribute(call, "kernel_shape", rank, 1)) {
            kernel.add(Formula.of(extent));
        }
        return new Window(call, x, kernel);
    }

    private static Value reduce(Call call, Window window, Reducer reducer, Value x) {
        Step step = call.step(window.shape(x.shape().subList(0, 2)));
        Expr element = window.read(step, x, Formula.index(1), reducer.identity(x.element()));
        return step.reduce(reducer, window.kernel(), element);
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
