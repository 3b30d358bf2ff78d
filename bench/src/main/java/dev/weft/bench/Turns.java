package dev.weft.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Times contenders in turns, so that a change in the machine's speed meets them all. */
final class Turns {
    /** Enough calls for the JIT to compile Weft's launch, as it has in an application that cares for microseconds. */
    private static final int WARMING_CALLS = 20_000;

    /** Where calls are so slow that they take longer, as on OpenCL on a processor, the launch does not matter. */
    private static final long WARMING_NANOS = 3_000_000_000L;

    @FunctionalInterface
    interface Timed {
        /** Runs for about so long, at least once, and returns the median seconds of a run once it is idle again. */
        double time(double seconds) throws IOException, InterruptedException;
    }

    private Turns() {}

    /** Each contender's median over its turns, after a turn that does not count. */
    static List<Double> medians(Schedule schedule, List<Timed> contenders) throws IOException, InterruptedException {
        List<List<Double>> turns = new ArrayList<>();
        for (Timed contender : contenders) {
            contender.time(schedule.sliceSeconds());
            turns.add(new ArrayList<>());
        }
        for (int round = 0; round < schedule.rounds(); round++) {
            for (int position = 0; position < contenders.size(); position++) {
                turns.get(position).add(contenders.get(position).time(schedule.sliceSeconds()));
            }
        }
        return turns.stream().map(each -> new Samples(each).median()).toList();
    }

    /** The job must be short, yet long enough to be shared among threads. */
    static void warm(Runnable job) {
        long start = System.nanoTime();
        for (int call = 0; call < WARMING_CALLS && System.nanoTime() - start < WARMING_NANOS; call++) {
            job.run();
        }
    }

    /** A contender in this JVM. */
    static Timed of(Runnable job) {
        return seconds -> {
            List<Double> runs = new ArrayList<>();
            for (double total = 0; total < seconds; total += runs.getLast()) {
                long start = System.nanoTime();
                job.run();
                runs.add((double) (System.nanoTime() - start) / 1e9);
            }
            Host.awaitIdle(ProcessHandle.current().pid());
            return new Samples(runs).median();
        };
    }
}
