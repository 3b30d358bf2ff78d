package dev.weft.math;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.MathFunction;
import dev.weft.graph.MathLibrary;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.target.jvm.JvmTarget;
import dev.weft.target.jvm.MapKernel;
import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class MathExpansionTest {
    private static final int SAMPLES = Integer.getInteger("weft.math.samples", 5000);

    /** The sweep takes every so many float32 values. */
    private static final int STRIDE = Integer.getInteger("weft.math.stride", 4099);

    /** Special values, the edges of overflow and underflow, and the float32 values nearest to multiples of pi / 2. */
    private static final double[] EDGES = DoubleStream.of(
                    0,
                    0.5,
                    1,
                    1.5,
                    2,
                    2.5,
                    3,
                    4,
                    10,
                    27,
                    38.5,
                    88.72,
                    88.73,
                    89.4,
                    103.9,
                    128,
                    149,
                    709.78,
                    710.4,
                    745,
                    1024,
                    1074,
                    1e4,
                    1e30,
                    0x1p23 + 1,
                    0x1p52 + 1,
                    Math.nextDown(0.5),
                    Math.nextDown(0.5f),
                    Math.PI,
                    Math.PI / 2,
                    16367173 * 0x1p72,
                    16367173 * 0x1p73,
                    Float.MIN_VALUE,
                    Float.MIN_NORMAL,
                    Float.MAX_VALUE,
                    Double.MIN_VALUE,
                    Double.MIN_NORMAL,
                    Double.MAX_VALUE,
                    Double.POSITIVE_INFINITY,
                    Double.NaN)
            .flatMap(value -> DoubleStream.of(value, -value))
            .toArray();

    /** In ULP, as the manual states them. */
    private static double bound(MathFunction function) {
        return switch (function) {
            case ROUND, COPYSIGN, FMAX, FMIN, LOGB, NEXTAFTER -> 0;
            case FDIM -> 0.5;
            case POW -> 0.51;
            case SIN, COS, TAN -> 0.7;
            case EXP -> 1;
            case EXP2, EXP10, LOG, CBRT, RSQRT -> 1.5;
            case EXPM1, SINH, COSH, LOG1P, SINPI, COSPI, HYPOT, NORM3D, NORM4D -> 2;
            case LOG2, ATAN, ATAN2, RCBRT -> 2.5;
            case TANH, ERF, LOG10, ASINH, ACOSH, ATANH, ASIN, ACOS, RHYPOT, RNORM3D, RNORM4D -> 3;
            case ERFC -> 5;
            case NORMCDF -> 6;
            default -> throw new AssertionError("no bound is stated for " + function);
        };
    }

    static Stream<Arguments> expansions() {
        return Stream.of(DataType.FLOAT32, DataType.FLOAT64)
                .flatMap(type -> Arrays.stream(MathFunction.values())
                        .filter(function -> expand(function, type) != null)
                        .map(function -> Arguments.of(function, type)));
    }

    @ParameterizedTest
    @MethodSource("expansions")
    void agreesWithTheLibrary(MathFunction function, DataType type) {
        Program program = new Program(expand(function, type));
        Worst worst = new Worst(function, type);
        Random random = new Random(function.name().hashCode());
        int edgeCases = function.arity() == 1 ? EDGES.length : EDGES.length * EDGES.length;
        for (int sample = 0; sample < edgeCases + SAMPLES; sample++) {
            double[] arguments = new double[4];
            for (int position = 0; position < function.arity(); position++) {
                double value = sample < edgeCases && position < 2
                        ? EDGES[(position == 0 ? sample : sample / EDGES.length) % EDGES.length]
                        : draw(random, type);
                arguments[position] = type == DataType.FLOAT32 ? (float) value : value;
            }
            worst.note(program.run(arguments), arguments);
        }
        // In float64 the reference is no more exact than the expansion, and its own error counts too.
        worst.check(bound(function) + (type == DataType.FLOAT64 && bound(function) > 0.5 ? 2 : 0));
    }

    @ParameterizedTest
    @EnumSource(names = {"EXP", "ERF", "TANH"})
    void hotFunctionsHoldTheirBoundAcrossAllOfFloat32(MathFunction function) {
        Worst worst = new Worst(function, DataType.FLOAT32);
        float[] in = new float[4096];
        float[] out = new float[in.length];
        float largest = 0;
        try (MapKernel kernel = new MapKernel(new JvmTarget(false), expand(function, DataType.FLOAT32))) {
            for (long bits = 0; bits < 1L << 32; ) {
                for (int position = 0; position < in.length; position++, bits += STRIDE) {
                    in[position] = Float.intBitsToFloat((int) bits);
                }
                kernel.run(in.length, MemorySegment.ofArray(out), MemorySegment.ofArray(in));
                for (int position = 0; position < in.length; position++) {
                    worst.note(out[position], new double[] {in[position], 0, 0, 0});
                    largest = out[position] > largest ? out[position] : largest;
                }
            }
        }
        worst.check(bound(function));
        assertThat(largest).isEqualTo(function == MathFunction.EXP ? Float.POSITIVE_INFINITY : 1);
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT32", "FLOAT64"})
    void theLogisticFunctionHoldsItsBound(DataType type) {
        Expr one = Expr.number(type, 1);
        Expr power = Expr.apply(MathFunction.EXP, Expr.apply(Operator.NEGATE, MapKernel.operand(type, 0)));
        Program program = new Program(MathExpansion.expandLogistic(one.over(power.plus(one))));
        boolean single = type == DataType.FLOAT32;
        Random random = new Random(1);
        for (int sample = 0; sample < EDGES.length + 4 * SAMPLES; sample++) {
            double drawn = sample < EDGES.length ? EDGES[sample] : draw(random, type);
            double x = single ? (float) drawn : drawn;
            double exact = 1 / (1 + Math.exp(-x));
            double least = single ? Float.MIN_NORMAL : Double.MIN_NORMAL;
            double allowed = single ? 3 * Math.ulp((float) exact) : 5 * Math.ulp(exact);
            if (Double.isFinite(x)) {
                assertThat(Math.abs(program.run(x) - exact))
                        .as("at %s", x)
                        .isLessThanOrEqualTo(exact < least ? least : allowed);
            } else {
                assertThat(Double.valueOf(program.run(x))).isEqualTo(Double.valueOf(exact));
            }
        }
    }

    @Test
    void theExponentialOfASoftmaxHoldsItsBounds() {
        Program program = new Program(MathExpansion.expOfNonPositive(MapKernel.operand(DataType.FLOAT32, 0)));
        Random random = new Random(1);
        for (int sample = 0; sample < 20 * SAMPLES; sample++) {
            float x = -random.nextFloat(sample % 2 == 0 ? 20 : 87);
            assertThat(Math.abs(program.run(x) - Math.exp(x)) / Math.ulp((float) Math.exp(x)))
                    .as("at %s", x)
                    .isLessThanOrEqualTo(x >= -20 ? 3 : 6);
        }
        assertThat(program.run(0)).isEqualTo(1);
        assertThat(program.run(Double.NaN)).isNaN();
        for (double score : new double[] {-88, -10000, -Float.MAX_VALUE, Double.NEGATIVE_INFINITY}) {
            assertThat(program.run(score)).isZero();
        }
    }

    @Test
    void expOfAMaskedScoreMeetsNoSubnormalNumber() {
        Program program = new Program(expand(MathFunction.EXP, DataType.FLOAT32));
        for (double score : new double[] {-200, -10000, -Float.MAX_VALUE, Double.NEGATIVE_INFINITY}) {
            assertThat(program.run(score)).isZero();
            for (int position = 0; position < program.values.length; position++) {
                if (program.parts.get(position).type().isFloat()) {
                    double size = Math.abs(Scalars.toDouble(DataType.FLOAT32, program.values[position]));
                    assertThat(size == 0 || size >= Float.MIN_NORMAL).isTrue();
                }
            }
        }
    }

    private static Expr expand(MathFunction function, DataType type) {
        return MathExpansion.expand(
                function,
                IntStream.range(0, function.arity())
                        .mapToObj(position -> MapKernel.operand(type, position))
                        .toList());
    }

    private static double draw(Random random, DataType type) {
        return switch (random.nextInt(5)) {
            case 0 -> Scalars.toDouble(type, random.nextLong());
            case 1 -> random.nextDouble(-1, 1);
            case 2 -> 1 + Math.scalb(random.nextDouble(-1, 1), -random.nextInt(24));
            case 3 -> random.nextDouble(-4, 4);
            default -> Math.scalb(random.nextDouble(-1, 1), random.nextInt(-10, 12));
        };
    }

    /** An expression of primitives, evaluated by {@link Scalars}. */
    private static final class Program {
        private final List<Expr> parts;
        private final List<int[]> children = new ArrayList<>();
        private final long[] values;

        Program(Expr root) {
            parts = Expressions.parts(root);
            values = new long[parts.size()];
            for (Expr part : parts) {
                children.add(Expressions.children(part).stream()
                        .mapToInt(parts::indexOf)
                        .toArray());
            }
        }

        double run(double... arguments) {
            for (int position = 0; position < values.length; position++) {
                Expr part = parts.get(position);
                if (part instanceof Expr.Apply apply) {
                    int[] sources = children.get(position);
                    long[] operands = new long[sources.length];
                    Arrays.setAll(operands, operand -> values[sources[operand]]);
                    DataType from = apply.arguments().getLast().type();
                    values[position] = Scalars.apply((Operator) apply.operation(), from, apply.type(), operands);
                } else if (part instanceof Expr.Read read) {
                    values[position] = Scalars.fromDouble(read.type(), arguments[read.operand()]);
                } else {
                    values[position] = ((Expr.Literal) part).bits();
                }
            }
            return Scalars.toDouble(parts.getLast().type(), values[values.length - 1]);
        }
    }

    /** The largest error so far. A wrong sign, even of zero, or a wrong infinity or NaN is an infinite error. */
    private static final class Worst {
        private final MathFunction function;
        private final boolean single;
        private double error;
        private String place = "";

        Worst(MathFunction function, DataType type) {
            this.function = function;
            this.single = type == DataType.FLOAT32;
        }

        void note(double actual, double[] at) {
            double exact = MathLibrary.evaluate(function, single, at[0], at[1], at[2], at[3]);
            double rounded = single ? (float) exact : exact;
            double next;
            if (!Double.isFinite(rounded) || !Double.isFinite(actual)) {
                next = Double.compare(actual, rounded) == 0 ? 0 : Double.POSITIVE_INFINITY;
            } else if (Math.copySign(1, actual) != Math.copySign(1, rounded)) {
                next = Double.POSITIVE_INFINITY;
            } else {
                next = Math.abs(actual - exact) / (single ? Math.ulp((float) exact) : Math.ulp(exact));
            }
            if (next > error) {
                error = next;
                place = Arrays.toString(at) + " gives " + actual + " for " + exact;
            }
        }

        void check(double bound) {
            assertThat(error).as("%s of %s", function, place).isLessThanOrEqualTo(bound);
        }
    }
}
