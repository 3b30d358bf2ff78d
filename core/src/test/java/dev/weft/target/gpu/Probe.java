package dev.weft.target.gpu;

import dev.weft.device.Driver;
import dev.weft.device.Gpu;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Address;
import dev.weft.kernel.GridKernel;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Statement.Place.Coordinate;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;

/** A kernel in which each thread computes many values, with what each should be. One build then checks them all. */
final class Probe {
    static final int THREADS = 64;
    static final long LAUNCH = 41;

    /** Data lies this far into its buffer. */
    private static final int OFFSET_BYTES = 24;

    /** As a tolerance: exact but for the sign of a zero. */
    static final int EITHER_ZERO = -1;

    private record Result(IntFunction<String> label, DataType type, IntToLongFunction expected, int ulps) {}

    final KernelBuilder builder = new KernelBuilder();
    final Value thread = builder.place(Coordinate.THREAD);

    /** The thread's number in the whole launch. */
    final Value index = builder.compute(
            Operator.ADD,
            builder.compute(Operator.MULTIPLY, builder.place(Coordinate.BLOCK), builder.constant(THREADS)),
            thread);

    /** The fault buffer after {@link #mismatches}. */
    final long[] fault = new long[Convention.FAULT_BYTES / Long.BYTES];

    private final int count;
    private final List<MemorySegment> inputs = new ArrayList<>();
    private final List<Result> results = new ArrayList<>();

    Probe(int blocks) {
        count = blocks * THREADS;
    }

    Value input(DataType type, IntToLongFunction bits) {
        MemorySegment data = MemorySegment.ofArray(new long[count]);
        for (int element = 0; element < count; element++) {
            Scalars.store(data, type, element, bits.applyAsLong(element));
        }
        inputs.add(data);
        return builder.load(at(0, type, start(type, inputs.size() - 1), index), 1, null, null);
    }

    Address at(int buffer, DataType type, long start, Value element) {
        return new Address(builder.locate(buffer, type, builder.constant(start)), element, 0);
    }

    private long start(DataType type, int row) {
        return (long) row * count * Long.BYTES / type.bytes();
    }

    void expect(String label, Value value, IntToLongFunction expected) {
        expect(element -> label + " in thread " + element, value, expected, 0);
    }

    void expect(IntFunction<String> label, Value value, IntToLongFunction expected, int ulps) {
        builder.add(new Statement.Store(at(1, value.type(), start(value.type(), results.size()), index), value, null));
        results.add(new Result(label, value.type(), expected, ulps));
    }

    /** Its one size is the number of threads in all, and each thread has eight bytes of shared and scratch memory. */
    GridKernel kernel() {
        return new GridKernel(builder.build("\"*/ #error a user's name", 2, 1), THREADS, THREADS * Long.BYTES);
    }

    /** Runs the kernel on zeroed results, and describes the first wrong element of each. */
    List<String> mismatches(Gpu gpu) {
        long rowBytes = (long) count * Long.BYTES;
        MemorySegment output = MemorySegment.ofArray(new long[count * results.size()]);
        GridKernel kernel = kernel();
        Dialect dialect = gpu.driver() == Driver.CUDA ? Dialect.CUDA : Dialect.OPENCL;
        try (Gpu.Module module = gpu.build(Renderer.render(kernel, dialect));
                Gpu.Buffer from = gpu.allocate(OFFSET_BYTES + rowBytes * inputs.size());
                Gpu.Buffer to = gpu.allocate(OFFSET_BYTES + output.byteSize());
                Gpu.Buffer scratch = gpu.allocate(OFFSET_BYTES + rowBytes);
                Gpu.Buffer faults = gpu.allocate(Convention.FAULT_BYTES);
                Gpu.Queue queue = gpu.newQueue()) {
            for (int row = 0; row < inputs.size(); row++) {
                queue.upload(inputs.get(row), from, OFFSET_BYTES + row * rowBytes);
            }
            queue.fill(to, 0, to.bytes(), (byte) 0);
            queue.fill(faults, 0, faults.bytes(), (byte) 0);
            long[] offsets = {OFFSET_BYTES, OFFSET_BYTES};
            queue.launch(
                    module.function(Convention.ENTRY),
                    count / THREADS,
                    THREADS,
                    kernel.sharedBytes(),
                    Convention.buffers(List.of(from, to), scratch, faults).toArray(Gpu.Buffer[]::new),
                    Convention.numbers(kernel.kernel(), offsets, OFFSET_BYTES, new long[] {count}, LAUNCH));
            queue.download(to, OFFSET_BYTES, output);
            queue.download(faults, 0, MemorySegment.ofArray(fault));
        }
        List<String> mismatches = new ArrayList<>();
        for (int row = 0; row < results.size(); row++) {
            Result result = results.get(row);
            for (int element = 0; element < count; element++) {
                long found = Scalars.load(output, result.type, start(result.type, row) + element);
                long expected = result.expected.applyAsLong(element);
                if (!agree(result, found, expected)) {
                    mismatches.add(result.label.apply(element) + " is " + Scalars.toString(result.type, found)
                            + ", not " + Scalars.toString(result.type, expected));
                    break;
                }
            }
        }
        return mismatches;
    }

    /** All NaNs agree. Unless the result is exact, so do the two zeros. */
    private static boolean agree(Result result, long found, long expected) {
        if (found == expected || !result.type.isFloat()) {
            return found == expected;
        }
        double a = Scalars.toDouble(result.type, found);
        double b = Scalars.toDouble(result.type, expected);
        if (Double.isNaN(a) || Double.isNaN(b)) {
            return Double.isNaN(a) && Double.isNaN(b);
        }
        long distance = found - expected;
        return result.ulps != 0 && (a == b || (-result.ulps <= distance && distance <= result.ulps));
    }
}
