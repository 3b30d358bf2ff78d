package dev.weft.tune;

import dev.weft.tune.Subject.Trial;
import java.util.Arrays;
import java.util.function.LongSupplier;

/** Times the trials of one subject. */
final class Stopwatch {
    static final long DROPPED = Long.MAX_VALUE;

    private static final int SAMPLES = 10;

    /** A slow kernel's time varies little, and with a short budget more candidates are worth more than more samples. */
    private static final int FEWEST_SAMPLES = 3;

    /** Runs are repeated until a sample is this long, so that reading the clock does not count. */
    private static final long SAMPLE_NANOSECONDS = 50_000;

    private static final int MOST_REPEATS = 1000;

    /** For the caches, the workers and the Java code that launches a kernel. */
    private static final long WARM_UP_NANOSECONDS = 20_000_000;

    /** Bytecode is warm when a stretch of this length was no faster than the one before. */
    private static final long JIT_STRETCH_NANOSECONDS = 100_000_000;

    private static final int FEWEST_JIT_STRETCHES = 3;
    private static final int MOST_JIT_STRETCHES = 20;

    private final LongSupplier clock;
    private int repeats = 1;

    Stopwatch(LongSupplier clock) {
        this.clock = clock;
    }

    /** Warms up the baseline, whose speed sets the length of every sample, and gives its time. */
    long calibrate(Trial baseline, long patience) {
        warmUp(baseline);
        long time = Math.max(1, fastestIn(baseline, Math.min(WARM_UP_NANOSECONDS, patience)));
        repeats = Math.clamp(SAMPLE_NANOSECONDS / time, 1, MOST_REPEATS);
        return median(baseline, patience);
    }

    /**
     * The median time, or {@link #DROPPED} if the result is wrong or the first runs are far slower than the best.
     *
     * @param patience how long the samples should take at most
     */
    long score(Trial trial, long best, long patience) {
        warmUp(trial);
        boolean hopeful = sample(trial) <= 100 * best && sample(trial) <= 5 * best;
        return hopeful && trial.runAndCheck() ? median(trial, patience) : DROPPED;
    }

    /** After the fewest rounds that can decide, it goes on for no longer than the patience. */
    Duel duel(Trial defender, Trial challenger, long patience) {
        long start = clock.getAsLong();
        warmUp(challenger);
        Duel duel = new Duel();
        for (int round = 0;
                round < Duel.FEWEST_ROUNDS || (round < Duel.MOST_ROUNDS && clock.getAsLong() - start < patience);
                round++) {
            long early = sample(round % 2 == 0 ? defender : challenger);
            long late = sample(round % 2 == 0 ? challenger : defender);
            duel.add(round % 2 == 0 ? early : late, round % 2 == 0 ? late : early);
        }
        return duel;
    }

    private void warmUp(Trial trial) {
        trial.prepare();
        long before = Long.MAX_VALUE;
        boolean cold = trial.isBytecode();
        for (int stretch = 1; cold && stretch <= MOST_JIT_STRETCHES; stretch++) {
            long time = fastestIn(trial, JIT_STRETCH_NANOSECONDS);
            if (stretch >= FEWEST_JIT_STRETCHES && time > 0.9 * before) {
                return;
            }
            before = time;
        }
    }

    private long fastestIn(Trial trial, long nanoseconds) {
        long start = clock.getAsLong();
        long fastest = sample(trial);
        while (clock.getAsLong() - start < nanoseconds) {
            fastest = Math.min(fastest, sample(trial));
        }
        return fastest;
    }

    private long median(Trial trial, long patience) {
        long start = clock.getAsLong();
        long[] times = new long[SAMPLES];
        int count = 0;
        while (count < FEWEST_SAMPLES || (count < SAMPLES && clock.getAsLong() - start < patience)) {
            times[count++] = sample(trial);
        }
        Arrays.sort(times, 0, count);
        return times[count / 2];
    }

    private long sample(Trial trial) {
        long start = clock.getAsLong();
        for (int repeat = 0; repeat < repeats; repeat++) {
            trial.run();
        }
        return Math.max(1, (clock.getAsLong() - start) / repeats);
    }
}
