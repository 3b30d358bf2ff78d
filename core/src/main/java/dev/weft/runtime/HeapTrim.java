package dev.weft.runtime;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Gives back the heap that loading needed. Compiling fills tens of megabytes of a JVM's initial heap with garbage, and the
 * runs that follow would touch the rest bit by bit, since nothing is collected before the young generation is full. One
 * full collection fits the heap to what lives in it. It comes with the second run, so a single answer does not pay for it.
 * Another precedes code generation if the compiler's garbage would rival the model's weights. Thread-safe.
 */
final class HeapTrim {
    /** Below this there is little to give back. */
    private static final long LEAST_HEAP_BYTES = 128 << 20;

    /** Bounds the pause, which is 10 to 60 ms where nearly all is garbage. A fuller heap is the application's affair. */
    private static final long MOST_USED_BYTES = 128 << 20;

    /** Compiling makes about so much garbage for each launch, on encoders, decoders and convolutional networks. */
    private static final long GARBAGE_BYTES_PER_LAUNCH = 512 << 10;

    /** Less garbage than this is not worth a pause. */
    private static final long LEAST_GARBAGE_BYTES = 24 << 20;

    private final AtomicBoolean compiled = new AtomicBoolean();
    private final AtomicInteger runs = new AtomicInteger();
    private final Runnable trim;

    HeapTrim(Runnable trim) {
        this.trim = trim;
    }

    void beforeGenerating(int launches, long weightBytes) {
        long garbageBytes = launches * GARBAGE_BYTES_PER_LAUNCH;
        if (garbageBytes >= Math.max(weightBytes, LEAST_GARBAGE_BYTES) && !compiled.getAndSet(true)) {
            trim.run();
        }
    }

    void beforeRun() {
        if (runs.get() < 2 && runs.incrementAndGet() == 2) {
            trim.run();
        }
    }

    static void collectIfItPays() {
        Runtime runtime = Runtime.getRuntime();
        if (pays(runtime.totalMemory(), runtime.totalMemory() - runtime.freeMemory())) {
            System.gc();
        }
    }

    static boolean pays(long heapBytes, long usedBytes) {
        return heapBytes >= LEAST_HEAP_BYTES && usedBytes <= MOST_USED_BYTES;
    }
}
