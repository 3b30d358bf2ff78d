package dev.weft.profile;

import java.util.Arrays;

/**
 * The calls and spans that one observer kept, as columns, numbered in order of beginning. An event is a call's number
 * for its begin, and the complement of that for its end. The recorder fills it, and only then do the writers read it.
 */
final class Recording {
    /** One row of all the columns. They grow by doubling, so up to as much again lies unused. */
    static final int CALL_BYTES = 36;

    static final int NO_CALL = -1;
    static final long NO_SAMPLE = -1;

    private static final int FIRST_CAPACITY = 16;
    private static final int COUNTERS = ProcessCounters.NAMES.size();

    int calls;
    Site[] sites = new Site[FIRST_CAPACITY];
    long[] startNanos = new long[FIRST_CAPACITY];
    long[] endNanos = new long[FIRST_CAPACITY];
    /** Calls that share a lane nest. */
    int[] lanes = new int[FIRST_CAPACITY];
    /** For a job, the call that is the run of its subgraph. */
    int[] runs = new int[FIRST_CAPACITY];

    /** The events of subgraphs, jobs and regions, in order of arrival. Spans arrive whole, and have none. */
    int[] events = new int[2 * FIRST_CAPACITY];

    int eventCount;
    long droppedEvents;
    /** Roughly the heap that it holds. */
    long bytes = 1024;

    private long[] samples = {};

    int add(Site site) {
        if (calls == sites.length) {
            sites = Arrays.copyOf(sites, 2 * calls);
            startNanos = Arrays.copyOf(startNanos, 2 * calls);
            endNanos = Arrays.copyOf(endNanos, 2 * calls);
            lanes = Arrays.copyOf(lanes, 2 * calls);
            runs = Arrays.copyOf(runs, 2 * calls);
            events = Arrays.copyOf(events, 4 * calls);
        }
        bytes += CALL_BYTES;
        sites[calls] = site;
        runs[calls] = NO_CALL;
        return calls++;
    }

    void setSamples(int event, long[] values) {
        int length = samples.length;
        if (slot(event) >= length) {
            samples = Arrays.copyOf(samples, 2 * COUNTERS * sites.length);
            Arrays.fill(samples, length, samples.length, NO_SAMPLE);
        }
        bytes += Long.BYTES * (long) COUNTERS;
        System.arraycopy(values, 0, samples, slot(event), COUNTERS);
    }

    /** The value at an event of one of {@link ProcessCounters#NAMES}, or {@link #NO_SAMPLE}. */
    long sample(int event, int counter) {
        return slot(event) < samples.length ? samples[slot(event) + counter] : NO_SAMPLE;
    }

    private static int slot(int event) {
        return COUNTERS * (event >= 0 ? 2 * event : 2 * ~event + 1);
    }

    long nanos(int event) {
        return event >= 0 ? startNanos[event] : endNanos[~event];
    }

    long durationNanos(int call) {
        return endNanos[call] - startNanos[call];
    }
}
