package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/**
 * Discrete Fourier transforms of {@code float64[rows, length, parts]}, where the parts are the real one and maybe the
 * imaginary one. A short transform is a product with a constant matrix, and a long one is made of short ones. They are in
 * float64 because a sum's error is relative to its largest term, and would drown the quiet bins of a spectrum.
 */
final class Fourier {
    /** Its matrix takes 8 MB at most. */
    private static final int LONGEST_DIRECT = 512;

    /** Once a transform is split, its parts are split further down to this length. */
    private static final int LONGEST_PART = 64;

    private static final Formula TWO = Formula.of(2);

    private final Call call;

    Fourier(Call call) {
        this.call = call;
    }

    /**
     * The first bins, unscaled.
     *
     * @param sign of the exponent: -1 forwards and 1 backwards
     */
    Value transform(Value x, int sign, long bins) throws Underdetermined {
        return x.extent(1).constant() <= LONGEST_DIRECT ? direct(x, sign, bins) : resize(whole(x, sign), bins);
    }

    /** Cut short, or padded with zeros. */
    Value resize(Value x, long length) {
        if (x.extent(1).is(length)) {
            return x;
        }
        Step step = call.step(Algebra.replacing(x.shape(), 1, Formula.of(length)));
        Expr present = Expr.of(Formula.index(1)).lessThan(Expr.of(x.extent(1)));
        return step.map(Algebra.where(present, step.read(x, step.indices())));
    }

    private Value whole(Value x, int sign) throws Underdetermined {
        long length = x.extent(1).constant();
        long factor = (long) Math.sqrt((double) length);
        while (length % factor != 0) {
            factor--;
        }
        if (length > LONGEST_PART && factor > 1) {
            return split(x, sign, factor, length / factor);
        }
        return length <= LONGEST_DIRECT ? direct(x, sign, length) : convolved(x, sign);
    }

    private Value direct(Value x, int sign, long bins) throws Underdetermined {
        Formula length = x.extent(1);
        Formula depth = length.times(x.extent(2));
        // An imaginary term is a quarter turn ahead, and the imaginary part of the result a quarter behind.
        Formula turns = Formula.index(0).times(Formula.index(2)).modulo(length).times(4L * sign);
        Formula quarters = turns.plus(Formula.index(1).minus(Formula.index(3)).times(length));
        Value matrix = call.step(List.of(length, x.extent(2), Formula.of(bins), TWO))
                .map(cosine(quarters, 4 * length.constant()));
        Value product = Expansion.of(call, "MatMul")
                .on(
                        call.reshape(x, List.of(x.extent(0), depth)),
                        call.reshape(matrix, List.of(depth, Formula.of(2 * bins))));
        return call.reshape(product, List.of(x.extent(0), Formula.of(bins), TWO));
    }

    /** Cooley and Tukey: transforms down the columns of an a by b matrix, turns each entry, then along the rows. */
    private Value split(Value x, int sign, long a, long b) throws Underdetermined {
        Formula rows = x.extent(0);
        Value columns = whole(inRows(transpose(x, rows, a, b), rows.times(b), a), sign);
        Formula entry = Formula.index(1);
        Value turns = rotations(
                a * b, entry.dividedBy(a).times(entry.modulo(Formula.of(a))).times(sign), a * b);
        Value turned = multiply(inRows(columns, rows, a * b), turns);
        Value both = whole(inRows(transpose(turned, rows, b, a), rows.times(a), b), sign);
        return inRows(transpose(both, rows, a, b), rows, a * b);
    }

    /** Bluestein: a transform of prime length is a convolution with a chirp, which may be padded to a power of two. */
    private Value convolved(Value x, int sign) throws Underdetermined {
        long length = x.extent(1).constant();
        long padded = Long.highestOneBit(length) * 4;
        Formula period = Formula.of(2 * length);
        Formula place = Formula.index(1);
        Value chirp = rotations(length, place.times(place).modulo(period).times(sign), 2 * length);
        Formula distance = place.min(Formula.of(padded).minus(place));
        Value kernel = rotations(padded, distance.times(distance).modulo(period).times(-sign), 2 * length);
        Value spectrum = multiply(whole(resize(multiply(x, chirp), padded), -1), whole(kernel, -1));
        Value sums = multiply(resize(whole(spectrum, 1), length), chirp);
        Step step = call.step(sums.shape());
        return step.map(Algebra.times(step.read(sums), 1.0 / padded));
    }

    /** One row of complex numbers of modulus 1, at angles of which {@code period} is a full turn. */
    private Value rotations(long length, Formula angle, long period) {
        Formula quarters = angle.times(4).minus(Formula.index(2).times(period));
        return call.step(Formula.listOf(1, length, 2)).map(cosine(quarters, 4 * period));
    }

    /** Exact at the quarter turns. */
    private static Expr cosine(Formula angle, long period) {
        Expr halfTurns =
                Algebra.as(DataType.FLOAT64, angle.times(2)).over(Expr.number(DataType.FLOAT64, (double) period));
        return Expr.apply(MathFunction.COSPI, halfTurns);
    }

    /** Each row by one row of complex numbers. */
    private Value multiply(Value x, Value factors) {
        Step step = call.step(List.of(x.extent(0), x.extent(1), TWO));
        Formula part = Formula.index(2);
        Expr product =
                step.read(x, Algebra.replacing(step.indices(), 2, Formula.ZERO)).times(step.read(factors));
        if (x.extent(2).is(1)) {
            return step.map(product);
        }
        Expr cross = step.read(x, Algebra.replacing(step.indices(), 2, Formula.ONE))
                .times(step.read(factors, List.of(Formula.ZERO, Formula.index(1), Formula.ONE.minus(part))));
        Expr signs = Algebra.as(DataType.FLOAT64, part.times(2).plus(-1));
        return step.map(Expr.apply(Operator.FMA, signs, cross, product));
    }

    private Value transpose(Value x, Formula rows, long a, long b) throws Underdetermined {
        Value matrices = call.reshape(x, List.of(rows, Formula.of(a), Formula.of(b), x.extent(2)));
        return Expansion.of(call, "Transpose").with("perm", List.of(0, 2, 1, 3)).on(matrices);
    }

    private Value inRows(Value x, Formula rows, long length) {
        return call.reshape(x, List.of(rows, Formula.of(length), x.shape().getLast()));
    }
}
