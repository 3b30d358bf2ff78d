package dev.weft.runtime;

import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.Address;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.memory.Pool;
import dev.weft.schedule.Plan;
import dev.weft.target.CompiledKernel;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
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

    private PeakRate() {}

    /** In operations a second, a multiply-add counting as two. The median of samples of about two milliseconds. */
    public static double measure(String targetName, int threads) {
        return samples(targetName, threads)[SAMPLES / 2];
    }

    /** The best sample, which other work on the machine lowers far less than it does the median. */
    static double best(String targetName, int threads) {
        return samples(targetName, threads)[SAMPLES - 1];
    }

    /** In ascending order. */
    private static double[] samples(String targetName, int threads) {
        Target target = Targets.choose(targetName);
        int lanes = Math.max(1, target.vectorBytes() / Float.BYTES);
        int used = Math.clamp(threads, 1, Workers.PROCESSORS);
        long tiles = TILES_PER_THREAD * used;
        Formula cycles = Formula.of(tiles * STEPS_PER_TILE * CHAINS);
        Plan plan = new Plan(
                kernel(lanes), List.of(), Formula.of(tiles), Formula.of(256), cycles, Set.of(), List.of(), List.of());
        double[] rates = new double[SAMPLES];
        Workers.join(used);
        try (Pool pool = new Pool();
                CompiledKernel code = target.compile(plan.kernel())) {
            Binary binary = new Binary(target.name(), plan, code, List.of());
            for (int sample = 0; sample < SAMPLES; sample++) {
                long start = System.nanoTime();
                binary.run(binary.emptyBuffers(), Sizing.of(plan, new long[0], used), pool);
                rates[sample] = 2e9 * lanes * cycles.constant() / (System.nanoTime() - start);
            }
        } finally {
            Workers.leave();
        }
        Arrays.sort(rates);
        return rates;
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
