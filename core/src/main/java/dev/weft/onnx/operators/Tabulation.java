package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.and;
import static dev.weft.onnx.operators.Algebra.as;
import static dev.weft.onnx.operators.Algebra.atMost;
import static dev.weft.onnx.operators.Algebra.equal;
import static dev.weft.onnx.operators.Algebra.like;
import static dev.weft.onnx.operators.Algebra.plus;
import static dev.weft.onnx.operators.Algebra.times;
import static dev.weft.onnx.operators.Algebra.where;
import static dev.weft.tensor.DataType.FLOAT64;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/** Operators that tabulate a function of position. */
enum Tabulation implements OnnxOperator {
    EyeLike("9: X dtype=int k=int"),
    HannWindow(Tabulation.WINDOW),
    HammingWindow(Tabulation.WINDOW),
    BlackmanWindow(Tabulation.WINDOW),
    MelWeightMatrix("17: num_mel_bins dft_length sample_rate lower_edge_hertz upper_edge_hertz output_datatype=int");

    private static final String WINDOW = "17: size periodic=int output_datatype=int";

    /** Mels are proportional to the logarithm of 1 plus the frequency over this. */
    private static final double MEL_CORNER_HERTZ = 700;

    private final String signatures;

    Tabulation(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value table = switch (this) {
            case EyeLike -> diagonal(call, Shapes.requireRank(call, "its input", call.input(0), 2));
            case HannWindow -> window(call, 0.5, 0.5, 0);
            case HammingWindow -> window(call, 25.0 / 46, 21.0 / 46, 0);
            case BlackmanWindow -> window(call, 0.42, 0.5, 0.08);
            case MelWeightMatrix -> triangles(call);
        };
        DataType type = this == EyeLike
                ? Choices.type(call, "dtype", call.input(0).logical())
                : Choices.type(call, "output_datatype", DataType.FLOAT32);
        return List.of(call.cast(table, type).as(type));
    }

    private static Value diagonal(Call call, Value like) {
        Expr offset = Expr.integer(DataType.INT64, call.node().integer("k", 0));
        return call.step(like.shape()).map(equal(Expr.of(Formula.index(1).minus(Formula.index(0))), offset));
    }

    /** A sum of cosines, with these amplitudes. */
    private static Value window(Call call, double mean, double first, double second) throws Underdetermined {
        Formula size = Shapes.size(call, "size");
        Formula period = size.plus(call.node().integer("periodic", 1) != 0 ? 0 : -1);
        Expr halfTurns = as(FLOAT64, Formula.index(0).times(2)).over(as(FLOAT64, period));
        Expr fundamental = times(Expr.apply(MathFunction.COSPI, halfTurns), -first);
        Expr overtone = times(Expr.apply(MathFunction.COSPI, times(halfTurns, 2)), second);
        return call.step(List.of(size)).map(plus(fundamental.plus(overtone), mean));
    }

    /** The corners of the triangles are whole bins, spaced as ONNX's reference implementation spaces them. */
    private static Value triangles(Call call) throws Underdetermined {
        Formula bands = Shapes.size(call, "num_mel_bins");
        Formula length = Shapes.size(call, "dft_length");
        Step spacing = call.step(List.of(bands.plus(2)));
        Expr lowest = spacing.read(call.scalar("lower_edge_hertz")).cast(FLOAT64);
        Expr highest = spacing.read(call.scalar("upper_edge_hertz")).cast(FLOAT64);
        Expr base = plus(lowest, MEL_CORNER_HERTZ);
        Expr fraction = as(FLOAT64, Formula.index(0)).over(as(FLOAT64, bands.plus(2)));
        Expr growth =
                Expr.apply(MathFunction.POW, plus(highest, MEL_CORNER_HERTZ).over(base), fraction);
        Expr hertz = plus(base.times(growth), -MEL_CORNER_HERTZ);
        Expr rate = spacing.read(call.scalar("sample_rate")).cast(FLOAT64);
        Value corners = spacing.map(
                Algebra.floor(hertz.times(as(FLOAT64, length.plus(1))).over(rate)));

        Step step = call.step(List.of(length.dividedBy(2).plus(1), bands));
        Expr bin = as(FLOAT64, Formula.index(0));
        Expr left = step.read(corners, List.of(Formula.index(1)));
        Expr peak = step.read(corners, List.of(Formula.index(1).plus(1)));
        Expr right = step.read(corners, List.of(Formula.index(1).plus(2)));
        Expr rising = where(
                and(atMost(left, bin), bin.lessThan(peak)), bin.minus(left).over(peak.minus(left)));
        Expr falling = where(bin.lessThan(right), right.minus(bin).over(right.minus(peak)));
        return step.map(Expr.select(equal(bin, peak), like(bin, 1), Expr.select(peak.lessThan(bin), falling, rising)));
    }
}
