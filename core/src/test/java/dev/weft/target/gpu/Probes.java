package dev.weft.target.gpu;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.FLOAT64;
import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.INT64;
import static dev.weft.tensor.DataType.UINT8;

import dev.weft.graph.DotProduct;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Address;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Statement.Place.Coordinate;
import dev.weft.kernel.Value;
import dev.weft.target.EdgeValues;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntBinaryOperator;
import java.util.function.IntToLongFunction;
import java.util.stream.Stream;

/** Kernels that between them use all that the renderer writes. */
final class Probes {
    static final int FAILING_THREAD = 70;
    static final int STATUS = 3;

    private static final List<DataType> TYPES =
            Stream.of(DataType.values()).filter(DataType::isArithmetic).toList();

    /** Enough for all pairs of edge values. */
    private static final int BLOCKS = 18;

    /** A value, and its bits in each thread. */
    private record Known(Value value, IntToLongFunction bits) {
        static Known input(Probe probe, DataType type, IntToLongFunction bits) {
            return new Known(probe.input(type, bits), bits);
        }

        static Known constant(Probe probe, DataType type, long bits) {
            return new Known(probe.builder.constant(type, 1, bits), _ -> bits);
        }
    }

    private Probes() {}

    /** Every operator on all pairs of the edge values of each type, and each of those as a literal. */
    static Probe operators() {
        Probe probe = new Probe(BLOCKS);
        for (DataType type : TYPES) {
            long[] edges = EdgeValues.of(type);
            int n = edges.length;
            Known a = Known.input(probe, type, i -> edges[i % n]);
            Known b = Known.input(probe, type, i -> edges[i / n % n]);
            Known c = Known.input(probe, type, i -> edges[(i + i / n * 5) % n]);
            Known divisor = Known.input(probe, type, i -> edges[i / n % n] == 0 ? 1 : edges[i / n % n]);
            for (Operator operator : Operator.values()) {
                if (!operator.accepts(type)) {
                    continue;
                }
                if (operator == Operator.CAST || operator == Operator.REINTERPRET) {
                    TYPES.stream()
                            .filter(to -> operator == Operator.CAST || (to.bytes() >= 4 && to.bytes() == type.bytes()))
                            .forEach(to -> check(probe, operator, to, 0, a));
                } else if (operator == Operator.SELECT) {
                    check(probe, operator, type, 0, Known.input(probe, DataType.BOOL, i -> i % 3 % 2), a, b);
                } else if (operator.isIntegerDivision()) {
                    check(probe, operator, type, 0, a, divisor);
                    for (long bits : new long[] {1, 8, 7, -1, -4}) {
                        check(probe, operator, type, 0, a, Known.constant(probe, type, Scalars.wrap(type, bits)));
                    }
                } else {
                    check(
                            probe,
                            operator,
                            operator.isComparison() ? DataType.BOOL : type,
                            operator == Operator.MIN || operator == Operator.MAX ? Probe.EITHER_ZERO : 0,
                            Arrays.copyOf(new Known[] {a, b, c}, operator.arity()));
                }
            }
            for (long bits : edges) {
                probe.expect("a literal " + type, probe.builder.constant(type, 1, bits), _ -> bits);
            }
        }
        return probe;
    }

    /** Floats with all their digits, on which a fused multiply-add or an approximate quotient or root would show. */
    static Probe rounding() {
        Probe probe = new Probe(BLOCKS);
        double[] numbers =
                new Random(1).doubles(BLOCKS * Probe.THREADS + 1, 0.1, 9).toArray();
        for (DataType type : List.of(FLOAT32, FLOAT64)) {
            Known a = Known.input(probe, type, i -> Scalars.fromDouble(type, numbers[i]));
            Known b = Known.input(probe, type, i -> Scalars.fromDouble(type, numbers[i + 1]));
            // The product is not stored, so that fusing it would pay.
            check(probe, Operator.SUBTRACT, type, 0, apply(probe, Operator.MULTIPLY, type, a, b), a);
            check(probe, Operator.FMA, type, 0, a, b, a);
            check(probe, Operator.DIVIDE, type, 0, a, b);
            check(probe, Operator.DIVIDE, type, 0, a, Known.constant(probe, type, Scalars.fromDouble(type, 3)));
            check(probe, Operator.SQRT, type, 0, a);
        }
        return probe;
    }

    /** The tolerance is the widest that OpenCL's specification gives any function but lgamma. */
    static Probe calls(List<MathFunction> functions) {
        Probe probe = new Probe(1);
        for (DataType type : List.of(FLOAT32, FLOAT64)) {
            Known a = Known.input(probe, type, i -> Scalars.fromDouble(type, 3.1 + i * 0.37));
            Known b = Known.input(probe, type, i -> Scalars.fromDouble(type, i * 0.11 - 3.05));
            for (MathFunction function : functions) {
                check(probe, function, type, 16, Arrays.copyOf(new Known[] {a, b, a, b}, function.arity()));
            }
        }
        return probe;
    }

    private static Known apply(Probe probe, Operation operation, DataType to, Known... arguments) {
        Value[] values = Stream.of(arguments).map(Known::value).toArray(Value[]::new);
        DataType from = values[values.length - 1].type();
        return new Known(
                operation instanceof Operator operator
                        ? probe.builder.compute(operator, to, values)
                        : probe.builder.call((MathFunction) operation, values),
                i -> Scalars.apply(
                        operation,
                        from,
                        to,
                        Stream.of(arguments)
                                .mapToLong(known -> known.bits.applyAsLong(i))
                                .toArray()));
    }

    private static void check(Probe probe, Operation operation, DataType to, int ulps, Known... arguments) {
        Known result = apply(probe, operation, to, arguments);
        probe.expect(
                i -> operation + " of "
                        + Stream.of(arguments)
                                .map(known -> known.value.type() + " "
                                        + Scalars.toString(known.value.type(), known.bits.applyAsLong(i)))
                                .toList()
                        + " as " + to,
                result.value,
                result.bits,
                ulps);
    }

    /** Threads pass values round through shared and scratch memory, and one fails a check on the way. */
    static Probe cooperation() {
        Probe probe = new Probe(3);
        KernelBuilder builder = probe.builder;
        probe.expect("the size", builder.argument(Kernel.FIRST_SIZE), _ -> 3 * Probe.THREADS);
        probe.expect("the blocks", builder.place(Coordinate.BLOCKS), _ -> 3);
        Value mirror = builder.compute(Operator.XOR, probe.thread, builder.constant(Probe.THREADS - 1));
        Value held = builder.variable(probe.index);
        builder.beginLoop(builder.constant(0), builder.constant(5), 2);
        builder.add(new Statement.Store(probe.at(Pointer.SHARED, INT64, 0, probe.thread), held, null));
        builder.barrier();
        Value received = builder.load(probe.at(Pointer.SHARED, INT64, 0, mirror), 1, null, null);
        builder.add(new Statement.Assign(held, builder.compute(Operator.ADD, received, builder.constant(1000))));
        builder.barrier();
        builder.end();
        probe.expect("the value passed three times", held, i -> (i ^ (Probe.THREADS - 1)) + 3000);

        Value low = builder.compute(Operator.LESS, probe.thread, builder.constant(5));
        Address own = probe.at(Pointer.SCRATCH, INT64, 0, probe.index);
        builder.add(new Statement.Store(own, probe.index, null));
        builder.add(new Statement.Store(own, builder.constant(-1), low));
        builder.barrier();
        Value neighbour = builder.compute(Operator.XOR, probe.index, builder.constant(1));
        IntToLongFunction stored = i -> i % Probe.THREADS < 5 ? -1 : i;
        Address other = probe.at(Pointer.SCRATCH, INT64, 0, neighbour);
        probe.expect("the neighbour's value", builder.load(other, 1, null, null), i -> stored.applyAsLong(i ^ 1));
        probe.expect("a masked load", builder.load(own, 1, null, low), i -> i % Probe.THREADS < 5 ? -1 : 0);

        Value wild = probe.input(INT64, i -> i == FAILING_THREAD ? 1L << 44 : i);
        builder.check(builder.compute(Operator.LESS, wild, builder.argument(Kernel.FIRST_SIZE)), STATUS, wild);
        Value gathered = builder.load(probe.at(Pointer.SCRATCH, INT64, 0, wild), 1, null, null);
        builder.barrier();
        Value first = builder.load(probe.at(Pointer.SHARED, INT64, 0, builder.constant(0)), 1, null, null);
        probe.expect("what all read", first, i -> i == FAILING_THREAD ? 0 : i / Probe.THREADS * Probe.THREADS + 2000);
        probe.expect("the gathered value", gathered, i -> i == FAILING_THREAD ? 0 : stored.applyAsLong(i));
        probe.expect("a store after the check", probe.index, i -> i == FAILING_THREAD ? 0 : i);
        return probe;
    }

    /** Each warp multiplies its own matrices of small integers, whose sums are exact in every format. */
    static Probe tensorCores() {
        Probe probe = new Probe(2);
        for (DataType operand : List.of(FLOAT32, UINT8)) {
            product(probe, operand);
        }
        return withDotProduct(probe);
    }

    static Probe dotProduct() {
        return withDotProduct(new Probe(2));
    }

    private static Probe withDotProduct(Probe probe) {
        int[] words = new Random(2).ints(2 * Probe.THREADS + 2).toArray();
        Value dot = probe.builder.dotBytes(
                probe.input(INT32, i -> words[i]),
                probe.input(INT32, i -> words[i + 1]),
                probe.input(INT32, i -> words[i + 2]));
        probe.expect("a dot product", dot, i ->
                (int) (Scalars.apply(DotProduct.BYTES, INT32, INT32, words[i], words[i + 1]) + words[i + 2]));
        return probe;
    }

    private static void product(Probe probe, DataType operand) {
        int perWord = Integer.BYTES / operand.bytes();
        int[] random = new Random(3).ints(1 << 13, 0, 256).toArray();
        // Rows and columns are numbered through all warps.
        IntBinaryOperator left = (row, k) -> random[row * 32 + k];
        IntBinaryOperator right = (column, k) -> random[4096 + column * 32 + k] - 128;
        List<Value> lefts = new ArrayList<>();
        List<Value> sums = new ArrayList<>();
        DataType sum = operand == UINT8 ? INT32 : FLOAT32;
        for (int part = 0; part < 4; part++) {
            int down = part % 2 * 8;
            int along = part / 2 * 4;
            lefts.add(word(probe, operand, (i, e) -> left.applyAsInt(row(i) + down, (i % 4 + along) * perWord + e)));
            sums.add(probe.builder.variable(probe.builder.constant(sum, 1, Scalars.fromDouble(sum, part))));
        }
        List<Value> rights = Stream.of(0, 4)
                .map(along -> word(probe, operand, (i, e) -> right.applyAsInt(i / 4, (i % 4 + along) * perWord + e)))
                .toList();
        probe.builder.add(new Statement.WarpProduct(operand, sums, lefts, rights));
        for (int position = 0; position < 4; position++) {
            int part = position;
            probe.expect("sum " + part + " of " + operand, sums.get(part), i -> {
                long total = part;
                for (int k = 0; k < 8 * perWord; k++) {
                    total += (long) left.applyAsInt(row(i) + part / 2 * 8, k)
                            * right.applyAsInt(i / 32 * 8 + i % 4 * 2 + part % 2, k);
                }
                return Scalars.fromDouble(sum, (double) total);
            });
        }
    }

    private static int row(int thread) {
        return thread / 32 * 16 + thread % 32 / 4;
    }

    /** Floats are a little off their integers, which the rounding to ten bits takes away. */
    private static Value word(Probe probe, DataType operand, IntBinaryOperator element) {
        if (operand == UINT8) {
            return probe.input(INT32, i -> {
                long word = 0;
                for (int e = 0; e < Integer.BYTES; e++) {
                    word |= (element.applyAsInt(i, e) & 0xFFL) << (e * Byte.SIZE);
                }
                return word;
            });
        }
        return probe.input(FLOAT32, i -> Scalars.fromDouble(FLOAT32, element.applyAsInt(i, 0) * 0.9999));
    }
}
