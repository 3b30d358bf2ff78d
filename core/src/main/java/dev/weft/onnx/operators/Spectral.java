package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/**
 * Fourier transforms. The last axis holds a real part, or that and an imaginary one. How a transform is computed follows
 * from the factors of its length, so that must be a number; all other sizes stay symbolic.
 */
enum Spectral implements OnnxOperator {
    DFT("17: X dft_length? axis=int inverse=int onesided=int 20: X dft_length? axis? inverse=int onesided=int"),
    STFT("17: signal frame_step window? frame_length? onesided=int");

    /** Keeps the squares of positions within 64 bits. */
    private static final long MAXIMUM_LENGTH = 1 << 28;

    private final String signatures;

    Spectral(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = Shapes.requireRankFrom(call, "the signal", call.require(call.input(0), MathFunction.EXP), 2);
        if (this == STFT && x.rank() == 2) {
            // PyTorch's exporter leaves out the last axis of a real signal.
            x = call.reshape(x, List.of(x.extent(0), x.extent(1), Formula.ONE));
        }
        if (number(call, "the last axis", x.shape().getLast()) > 2) {
            throw call.fail("the last axis must hold a real part, and at most an imaginary one");
        }
        Value wide = call.cast(x, DataType.FLOAT64);
        return List.of(call.cast(this == DFT ? alongAxis(call, wide) : inFrames(call, wide), x.element()));
    }

    private static long number(Call call, String what, Formula length) throws Underdetermined {
        if (!length.isConstant()) {
            throw new Underdetermined();
        }
        if (length.constant() < 1 || length.constant() > MAXIMUM_LENGTH) {
            throw call.fail(what + " must have 1 to " + MAXIMUM_LENGTH + " elements, not " + length);
        }
        return length.constant();
    }

    private static Value alongAxis(Call call, Value x) throws Underdetermined {
        int last = x.rank() - 1;
        int axis = call.axis(call.has("axis") ? Shapes.integer(call, "axis") : call.opset() < 20 ? 1 : -2, x.rank());
        if (axis == last) {
            throw call.fail("the last axis holds the parts of a number, and cannot be transformed");
        }
        boolean inverse = call.node().integer("inverse", 0) != 0;
        boolean onesided = call.node().integer("onesided", 0) != 0;
        Formula usual = inverse && onesided ? x.extent(axis).plus(-1).times(2) : x.extent(axis);
        long length = number(call, "a transform", call.has("dft_length") ? Shapes.size(call, "dft_length") : usual);
        long bins = onesided && !inverse ? length / 2 + 1 : length;

        List<Integer> order = Axes.from(0, x);
        order.add(last - 1, order.remove(/* index */ axis));
        Value moved = Expansion.of(call, "Transpose").with("perm", order).on(x);
        Formula rows = Formula.product(moved.shape().subList(0, last - 1));
        Fourier fourier = new Fourier(call);
        Value signal = fourier.resize(call.reshape(moved, List.of(rows, x.extent(axis), x.extent(last))), length);
        Value spectrum = inverse && onesided
                ? fourier.transform(withMirrorImages(call, signal), 1, bins)
                : fourier.transform(signal, inverse ? 1 : -1, bins);

        List<Formula> shape = Algebra.replacing(x.shape(), axis, Formula.of(bins));
        Step step = call.step(Algebra.replacing(shape, last, Formula.of(inverse && onesided ? 1 : 2)));
        List<Formula> subscripts = new ArrayList<>();
        for (int source : order) {
            subscripts.add(Formula.index(source));
        }
        List<Formula> unflattened = Algebra.replacing(moved.shape(), last - 1, Formula.of(bins));
        Expr bin = step.read(call.reshape(spectrum, Algebra.replacing(unflattened, last, Formula.of(2))), subscripts);
        return step.map(inverse ? bin.over(Algebra.like(bin, (double) length)) : bin);
    }

    /** A bin and its conjugate add twice its real part to a signal, so each of the lower half stands for both. */
    private static Value withMirrorImages(Call call, Value spectrum) {
        Step step = call.step(spectrum.shape());
        Expr twice = Expr.of(Formula.index(1).times(2));
        Expr length = Expr.of(spectrum.extent(1));
        Expr bin = step.read(spectrum);
        Expr paired = Algebra.and(Expr.of(Formula.ZERO).lessThan(twice), twice.lessThan(length));
        return step.map(Expr.select(paired, bin.plus(bin), Algebra.where(Algebra.atMost(twice, length), bin)));
    }

    private static Value inFrames(Call call, Value signal) throws Underdetermined {
        Shapes.requireRank(call, "the signal", signal, 3);
        Value window = call.has("window") ? Shapes.requireRank(call, "window", call.get("window"), 1) : null;
        Formula usual = window != null ? window.extent(0) : signal.extent(1);
        long length = number(call, "a frame", call.has("frame_length") ? Shapes.size(call, "frame_length") : usual);
        long hop = number(call, "a step", Shapes.size(call, "frame_step"));
        if (!call.sizes().assumeAtMost(Formula.of(length), signal.extent(1))) {
            throw call.fail("a frame of " + length + " does not fit in the signal");
        }
        Formula batch = signal.extent(0);
        Formula count = signal.extent(1).plus(-length).dividedBy(hop).plus(1);
        Step step = call.step(List.of(batch, count, Formula.of(length), signal.extent(2)));
        List<Formula> at = step.indices();
        Expr sample = step.read(signal, List.of(at.get(0), at.get(1).times(hop).plus(at.get(2)), at.get(3)));
        if (window != null) {
            Shapes.require(call, "window", window, Formula.listOf(length));
            sample = sample.times(step.read(window, List.of(at.get(2))).cast(DataType.FLOAT64));
        }
        Value frames =
                call.reshape(step.map(sample), List.of(batch.times(count), Formula.of(length), signal.extent(2)));
        long bins = call.node().integer("onesided", 1) != 0 ? length / 2 + 1 : length;
        return call.reshape(
                new Fourier(call).transform(frames, -1, bins), List.of(batch, count, Formula.of(bins), Formula.of(2)));
    }
}
