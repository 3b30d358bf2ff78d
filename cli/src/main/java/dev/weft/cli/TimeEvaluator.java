package dev.weft.cli;

import dev.weft.WeftException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Times a function in blocks of calls, which grow until they are long enough to trust. */
final class TimeEvaluator {
    private static final double GROWTH = 1.618;
    private static final long NANOS_PER_MILLI = 1_000_000;
    // Times have settled when this many windows in a row fail to beat the best one by this factor.
    private static final long WINDOW_NANOS = 100 * NANOS_PER_MILLI;
    private static final int SETTLED_WINDOWS = 3;
    private static final double IMPROVEMENT = 0.98;

    /**
     * @param number calls in one timed block, to start with
     * @param repeat results wanted
     * @param minRepeatMs the shortest block that is accepted
     * @param limitZeroTimeIterations how many blocks of one repeat may measure no time at all before one is accepted
     * @param cooldownIntervalMs the length of a pause
     * @param repeatsToCooldown a pause follows repeat 0 and every this many after it
     * @param cacheFlushBytes the size of a copy that evicts the caches before each block
     * @param warmupMs the longest that untimed calls go on while times still fall; with 0 there is exactly one
     */
    record Parameters(
            int number,
            int repeat,
            int minRepeatMs,
            int limitZeroTimeIterations,
            int cooldownIntervalMs,
            int repeatsToCooldown,
            long cacheFlushBytes,
            int warmupMs) {
        Parameters {
            requireAtLeast(1, number, "number");
            requireAtLeast(1, repeat, "repeat");
            requireAtLeast(0, minRepeatMs, "min-repeat-ms");
            requireAtLeast(0, limitZeroTimeIterations, "limit-zero-time-iterations");
            requireAtLeast(0, cooldownIntervalMs, "cooldown-interval-ms");
            requireAtLeast(1, repeatsToCooldown, "repeats-to-cooldown");
            requireAtLeast(0, cacheFlushBytes, "cache-flush-bytes");
            requireAtLeast(0, warmupMs, "warmup-ms");
        }

        private static void requireAtLeast(int least, long value, String name) {
            if (value < least) {
                throw new WeftException(name + " must be at least " + least + ", but is " + value);
            }
        }
    }

    /** For each repeat, the seconds per call and the number of calls in its block. */
    record Result(Samples seconds, List<Integer> numbers) {}

    /** The source of time, which tests replace. */
    interface Clock {
        default long nanos() {
            return System.nanoTime();
        }

        default void sleep(long millis) throws InterruptedException {
            Thread.sleep(millis);
        }
    }

    private final Parameters parameters;
    private final Clock clock;

    @SuppressWarnings("UnusedVariable") // Storing each result keeps the JIT from dropping the work.
    private volatile @Nullable Object lastResult;

    TimeEvaluator(Parameters parameters) {
        this(parameters, new Clock() {});
    }

    TimeEvaluator(Parameters parameters, Clock clock) {
        this.parameters = parameters;
        this.clock = clock;
    }

    /** Runs {@code preparation}, untimed, once before each repeat. */
    Result evaluate(Supplier<?> function, Runnable preparation) throws InterruptedException {
        warmUp(function);
        List<Double> seconds = new ArrayList<>();
        List<Integer> numbers = new ArrayList<>();
        long leastNanos = parameters.minRepeatMs() * NANOS_PER_MILLI;
        int number = parameters.number();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment flushFrom = arena.allocate(parameters.cacheFlushBytes());
            MemorySegment flushTo = arena.allocate(parameters.cacheFlushBytes());
            for (int repeat = 0; repeat < parameters.repeat(); repeat++) {
                preparation.run();
                int zeroBlocks = 0;
                long nanos;
                while (true) {
                    flushTo.copyFrom(flushFrom);
                    nanos = timeBlock(function, number);
                    boolean hopeless = nanos == 0
                            ? ++zeroBlocks >= parameters.limitZeroTimeIterations()
                            : number == Integer.MAX_VALUE;
                    if (nanos >= leastNanos || hopeless) {
                        break;
                    }
                    if (nanos > 0) {
                        // The cast saturates.
                        number = (int) Math.max((double) leastNanos * number / (double) nanos + 1, GROWTH * number);
                    }
                }
                seconds.add((double) nanos / number / 1e9);
                numbers.add(number);
                if (parameters.cooldownIntervalMs() > 0 && repeat % parameters.repeatsToCooldown() == 0) {
                    clock.sleep(parameters.cooldownIntervalMs());
                }
            }
        }
        return new Result(new Samples(seconds), List.copyOf(numbers));
    }

    private void warmUp(Supplier<?> function) {
        lastResult = function.get();
        long now = clock.nanos();
        long deadline = now + parameters.warmupMs() * NANOS_PER_MILLI;
        double best = Double.POSITIVE_INFINITY;
        int settled = 0;
        while (settled < SETTLED_WINDOWS && now - deadline < 0) {
            long start = now;
            long calls = 0;
            while (now - start < WINDOW_NANOS && now - deadline < 0) {
                lastResult = function.get();
                calls++;
                now = clock.nanos();
            }
            double perCall = (double) (now - start) / (double) calls;
            settled = perCall < IMPROVEMENT * best ? 0 : settled + 1;
            best = Math.min(best, perCall);
        }
    }

    private long timeBlock(Supplier<?> function, int number) {
        long start = clock.nanos();
        for (int call = 0; call < number; call++) {
            lastResult = function.get();
        }
        return clock.nanos() - start;
    }
}
