package dev.weft.runtime;

import dev.weft.graph.DotProduct;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.Address;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.TileShape;
import dev.weft.kernel.Value;
import dev.weft.memory.Pool;
import dev.weft.schedule.Plan;
import dev.weft.target.CompiledKernel;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.threads.Workers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;

/** Measures the machine's limit: independent float32 fused multiply-adds on registers, and nothing else. */
public final class PeakRate {
    /** Two units with a latency of four or five need ten; twelve and their two factors fit sixteen registers. */
    private static final int CHAINS = 12;

    private static final long STEPS_PER_TILE = 20_000;
    private static final long TILES_PER_THREAD = 32;
    private static final int SAMPLES = 45;

    private static final long DEPTH = 96;
    private static final long PRODUCTS_PER_TILE = 64;

    /** Scratch memory has the sums of a tile from here, and then zeros, which are both operands and their grades. */
    private static final long SUMS_START = 64;

    private static final long ZEROS_START = 1024;
    private static final long SCRATCH_WORDS = ZEROS_START + 64 * DEPTH;

    private PeakRate() {}

    /** In operations a second, a multiply-add counting as two. The median of samples of about two milliseconds. */
    public static double measure(String targetName, int threads) {
        return ofFloats(targetName, threads)[SAMPLES / 2];
    }

    /** The best sample, which other work on the machine lowers far less than it does the median. */
    static double best(String targetName, int threads) {
        return ofFloats(targetName, threads)[SAMPLES - 1];
    }

    /** As {@link #best}, for the widest tile product of bytes, on operands that are in L1 and of the best grade. */
    static double bestOnBytes(String targetName, int threads) {
        Target target = Targets.choose(targetName);
        TileShape shape = target.tile(DataType.INT32, Integer.MAX_VALUE);
        double operations =
                2.0 * DotProduct.BYTES_PER_WORD * shape.rows() * shape.columns() * DEPTH * PRODUCTS_PER_TILE;
        return samples(target, threads, byteKernel(shape), operations)[SAMPLES - 1];
    }

    private static double[] ofFloats(String targetName, int threads) {
        Target target = Targets.choose(targetName);
        int lanes = Math.max(1, target.vectorBytes() / Float.BYTES);
        return samples(target, threads, kernel(lanes), 2.0 * lanes * STEPS_PER_TILE * CHAINS);
    }

    /** In ascending order. */
    private static double[] samples(Target target, int threads, Kernel kernel, double operationsPerTile) {
        int used = Math.clamp(threads, 1, Workers.PROCESSORS);
        long tiles = TILES_PER_THREAD * used;
        Formula cycles = Formula.of(tiles * STEPS_PER_TILE * CHAINS);
        Plan plan = new Plan(
                kernel,
                List.of(),
                Formula.of(tiles),
                Formula.of(4 * SCRATCH_WORDS),
                cycles,
                false,
                Set.of(),
                List.of(),
                List.of());
        double[] rates = new double[SAMPLES];
        Workers.join(used);
        try (Pool pool = new Pool();
                CompiledKernel code = target.compile(plan.kernel())) {
            HostCode binary = new HostCode(target.name(), plan, code, List.of());
            for (int sample = 0; sample < SAMPLES; sample++) {
                long start = System.nanoTime();
                binary.run(binary.emptyBuffers(), Sizing.of(plan, new long[0], used), pool);
                rates[sample] = 1e9 * operationsPerTile * tiles / (System.nanoTime() - start);
            }
        } finally {
            Workers.leave();
        }
        Arrays.sort(rates);
        return rates;
    }

    private static Kernel byteKernel(TileShape shape) {
        KernelBuilder builder = new KernelBuilder();
        Value zero = builder.constant(0);
        Value one = builder.constant(1);
        Value depth = builder.constant(DEPTH);
        Pointer zeros = builder.locate(Pointer.SCRATCH, DataType.INT32, builder.constant(ZEROS_START));
        Value word = builder.beginLoop(zero, builder.constant(SCRATCH_WORDS - ZEROS_START), shape.lanes());
        builder.add(new Statement.Store(
                new Address(zeros, word, 0), builder.constant(DataType.INT32, shape.lanes(), 0), null));
        builder.end();
        builder.beginLoop(builder.argument(Kernel.FIRST_TILE), builder.argument(Kernel.END_TILE), 1);
        builder.beginLoop(zero, builder.constant(PRODUCTS_PER_TILE), 1);
        builder.add(new Statement.TileProduct(
                DotProduct.BYTES,
                shape,
                builder.constant(shape.rows()),
                depth,
                zeros,
                depth,
                one,
                zeros,
                builder.locate(Pointer.SCRATCH, DataType.INT32, builder.constant(SUMS_START)),
                builder.constant(shape.columns()),
                builder.constant(DataType.BOOL, 1, 0),
                zeros,
                zero,
                builder.locate(Pointer.SCRATCH, DataType.UINT8, builder.constant(Integer.BYTES * ZEROS_START))));
        builder.end();
        builder.end();
        return builder.build("peak", 0, 0);
    }

    private static Kernel kernel(int lanes) {
        KernelBuilder builder = new KernelBuilder();
        Value tile = builder.beginLoop(builder.argument(Kernel.FIRST_TILE), builder.argument(Kernel.END_TILE), 1);
        Value factor = builder.widen(builder.compute(Operator.CAST, DataType.FLOAT32, tile), lanes);
        List<Value> sums = new ArrayList<>();
        for (int chain = 0; chain < CHAINS; chain++) {
            // Each starts from another value, or a JIT would merge them.
            sums.add(builder.variable(builder.constant(DataType.FLOAT32, lanes, Float.floatToRawIntBits(chain))));
        }
        builder.beginLoop(builder.constant(0), builder.constant(STEPS_PER_TILE), 1);
        for (Value sum : sums) {
            builder.add(new Statement.Assign(sum, builder.compute(Operator.FMA, factor, factor, sum)));
        }
        builder.end();
        Pointer sink = builder.locate(Pointer.SCRATCH, DataType.FLOAT32, builder.constant(32));
        Value total = sums.getFirst();
        for (Value sum : sums.subList(1, CHAINS)) {
            total = builder.compute(Operator.ADD, total, sum);
        }
        builder.add(new Statement.Store(new Address(sink, null, 0), total, null));
        builder.end();
        return builder.build("peak", 0, 0);
    }
}
