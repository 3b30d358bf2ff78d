package dev.weft.bench;

import java.util.List;

/**
 * How a race is run.
 *
 * @param target Weft's target
 * @param peer where the others run
 * @param threads the thread counts to race with
 * @param rounds how many turns each contender gets on a row
 * @param seconds the length of those turns together
 * @param starts how many fresh JVMs each contender gets for its first answer, which is not raced if none
 * @param cached whether the first answer is also raced with the JDK's AOT cache
 */
record Schedule(
        String target, Peer peer, List<Integer> threads, int rounds, double seconds, int starts, boolean cached) {
    /** For the races whose rows are many and whose runs are short. */
    Schedule shortened() {
        return new Schedule(target, peer, threads, rounds, seconds / 5, starts, cached);
    }

    boolean isOnGpu() {
        return isGpu(target);
    }

    static boolean isGpu(String target) {
        return target.equals("cuda") || target.equals("opencl");
    }

    double sliceSeconds() {
        return seconds / rounds;
    }
}
