package dev.weft.profile;

import dev.weft.WeftException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Times a function in blocks of calls, which grow until they are long enough to trust. Each setting's method returns
 * this evaluator, and refuses a senseless value at once. Every evaluation starts from the settings afresh.
 */
public final class TimeEvaluator {
    /** Above the last-level cache of any processor. */
    private static final long MAX_FLUSH_BYTES = 2L << 30;

    private static final double GROWTH = 1.618;
    private static final long NANOS_PER_MILLI = 1_000_000;
    // Times have settled when this many windows in a row fail to beat the best one by this factor.
    private static final long WINDOW_NANOS = 100 * NANOS_PER_MILLI;
    private static final int SETTLED_WINDOWS = 3;
    private static final double IMPROVEMENT = 0.98;

    /** A function that {@link #wrap} has made. */
    @FunctionalInterface
    public interface Timed<A> {
        Timings run(A arguments) throws InterruptedException;
    }

    /** Takes the pauses between repeats. */
    @FunctionalInterface
    public interface Sleeper {
        void sleep(long millis) throws InterruptedException;
    }

    private DeviceId device = DeviceId.CPU;
    private int number = 10;
    private int repeat = 1;
    private int minRepeatMs;
    private int limitZeroTimeIterations = 100;
    private int cooldownIntervalMs;
    private int repeatsToCooldown = 1;
    private long cacheFlushBytes;
    private int warmupMs;
    private Timer.Factory timers = Timer::create;
    private Sleeper sleeper = Thread::sleep;

    @SuppressWarnings("UnusedVariable") // Storing each result keeps the JIT from dropping the work.
    private volatile @Nullable Object lastResult;

    /** One result from a block of ten calls on the processor, after one untimed call. */
    public TimeEvaluator() {}

    /** Whose timer is used, and whose queued work is waited for before each block. */
    public TimeEvaluator device(DeviceId value) {
        device = value;
        return this;
    }

    /** Calls in one timed block, to start with. */
    public TimeEvaluator number(int value) {
        number = atLeast(1, value, "number");
        return this;
    }

    /** Results wanted. */
    public TimeEvaluator repeat(int value) {
        repeat = atLeast(1, value, "repeat");
        return this;
    }

    /** A shorter block is dropped and run again with more calls. */
    public TimeEvaluator minRepeatMs(int value) {
        minRepeatMs = atLeast(0, value, "min-repeat-ms");
        return this;
    }

    /** How many blocks of one repeat may measure no time at all before one is accepted. */
    public TimeEvaluator limitZeroTimeIterations(int value) {
        limitZeroTimeIterations = atLeast(0, value, "limit-zero-time-iterations");
        return this;
    }

    /** The length of a pause. */
    public TimeEvaluator cooldownIntervalMs(int value) {
        cooldownIntervalMs = atLeast(0, value, "cooldown-interval-ms");
        return this;
    }

    /** A pause follows the first repeat, and every this many after it. */
    public TimeEvaluator repeatsToCooldown(int value) {
        repeatsToCooldown = atLeast(1, value, "repeats-to-cooldown");
        return this;
    }

    /** The size of a copy that evicts the caches before each block, at most 2 GiB. */
    public TimeEvaluator cacheFlushBytes(long value) {
        cacheFlushBytes = flushable(value, "cache-flush-bytes");
        return this;
    }

    /** The longest that untimed calls go on while their times still fall. With 0 there is exactly one. */
    public TimeEvaluator warmupMs(int value) {
        warmupMs = atLeast(0, value, "warmup-ms");
        return this;
    }

    /** Replaces the device's timers and the pauses, as a test does. */
    public TimeEvaluator clock(Timer.Factory timerFactory, Sleeper pauses) {
        timers = timerFactory;
        sleeper = pauses;
        return this;
    }

    /** A preparation that evicts the processor's caches by copying this many bytes, at most 2 GiB. */
    public static Runnable cacheFlush(long bytes) {
        flushable(bytes, "preproc-flush-bytes");
        return () -> {
            try (Arena arena = Arena.ofConfined()) {
                arena.allocate(bytes).copyFrom(arena.allocate(bytes));
            }
        };
    }

    /** A function that takes the arguments of the given one, and times it on them. */
    public <A> Timed<A> wrap(Function<A, ? extends @Nullable Object> function) {
        return wrap(function, _ -> {});
    }

    /** The same, with a preparation that gets the arguments too. */
    public <A> Timed<A> wrap(Function<A, ? extends @Nullable Object> function, Consumer<A> preparation) {
        return arguments -> evaluate(() -> function.apply(arguments), () -> preparation.accept(arguments));
    }

    /** Times the function, and keeps its results alive so that the JIT cannot drop the work. */
    public Timings evaluate(Supplier<? extends @Nullable Object> function) throws InterruptedException {
        return evaluate(function, () -> {});
    }

    /**
     * Runs the preparation, untimed, once before each repeat.
     *
     * @throws InterruptedException if the thread is interrupted in a pause or before a block
     */
    public Timings evaluate(Supplier<? extends @Nullable Object> function, Runnable preparation)
            throws InterruptedException {
        List<Double> seconds = new ArrayList<>();
        List<Integer> numbers = new ArrayList<>();
        long leastNanos = minRepeatMs * NANOS_PER_MILLI;
        int calls = number;
        try (Arena arena = Arena.ofConfined()) {
            warmUp(function);
            MemorySegment flushFrom = arena.allocate(cacheFlushBytes / Integer.BYTES * Integer.BYTES);
            MemorySegment flushTo = arena.allocate(flushFrom.byteSize());
            device.awaitIdle();
            for (int done = 0; done < repeat; done++) {
                preparation.run();
                int zeroBlocks = 0;
                long nanos;
                while (true) {
                    flushTo.copyFrom(flushFrom);
                    nanos = timeBlock(function, calls);
                    boolean hopeless =
                            nanos <= 0 ? ++zeroBlocks >= limitZeroTimeIterations : calls == Integer.MAX_VALUE;
                    if (nanos >= leastNanos || hopeless) {
                        break;
                    }
                    if (nanos > 0) {
                        calls = grown(calls, nanos, leastNanos);
                    }
                }
                seconds.add((double) nanos / calls / 1e9);
                numbers.add(calls);
                if (cooldownIntervalMs > 0 && done % repeatsToCooldown == 0) {
                    sleeper.sleep(cooldownIntervalMs);
                }
            }
        } finally {
            lastResult = null;
        }
        return new Timings(seconds, numbers);
    }

    static int grown(int calls, long nanos, long leastNanos) {
        // The cast saturates.
        return (int) Math.max((double) leastNanos * calls / (double) nanos + 1, GROWTH * calls);
    }

    private void warmUp(Supplier<? extends @Nullable Object> function) throws InterruptedException {
        lastResult = function.get();
        long leftNanos = warmupMs * NANOS_PER_MILLI;
        double best = Double.POSITIVE_INFINITY;
        int batch = 1;
        int zeroBlocks = 0;
        int settled = 0;
        while (settled < SETTLED_WINDOWS && leftNanos > 0) {
            long windowNanos = 0;
            long calls = 0;
            while (windowNanos < Math.min(WINDOW_NANOS, leftNanos)) {
                long nanos = timeBlock(function, batch);
                windowNanos += nanos;
                calls += batch;
                if (nanos <= 0 && ++zeroBlocks >= limitZeroTimeIterations) {
                    return;
                }
                // Short calls go in batches, so that the time between timers does not stretch the limit.
                if (nanos > 0 && nanos < NANOS_PER_MILLI) {
                    batch = grown(batch, nanos, NANOS_PER_MILLI);
                }
            }
            leftNanos -= windowNanos;
            double perCall = (double) windowNanos / (double) calls;
            settled = perCall < IMPROVEMENT * best ? 0 : settled + 1;
            best = Math.min(best, perCall);
        }
    }

    private long timeBlock(Supplier<? extends @Nullable Object> function, int calls) throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException("timing was interrupted");
        }
        device.awaitIdle();
        Timer timer = timers.create(device);
        timer.start();
        for (int call = 0; call < calls; call++) {
            lastResult = function.get();
        }
        timer.stop();
        return timer.elapsedNanos();
    }

    private static int atLeast(int least, int value, String name) {
        if (value < least) {
            throw new WeftException(name + " must be at least " + least + ", but is " + value);
        }
        return value;
    }

    private static long flushable(long bytes, String name) {
        if (bytes < 0 || bytes > MAX_FLUSH_BYTES) {
            throw new WeftException(name + " must be from 0 to " + MAX_FLUSH_BYTES + ", but is " + bytes);
        }
        return bytes;
    }
}
