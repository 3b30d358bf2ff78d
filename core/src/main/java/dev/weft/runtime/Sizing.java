package dev.weft.runtime;

import dev.weft.graph.Atom;
import dev.weft.schedule.Plan;
import java.util.function.ToLongFunction;

/**
 * A plan's formulas worked out for one set of sizes.
 *
 * @param scratchBytes for each thread
 */
@SuppressWarnings("ArrayRecordComponent") // Passed to the kernel as it is, and never compared.
record Sizing(long[] sizes, long tileCount, long scratchBytes, int threads, long tileCycles) {
    /** Handing work to a spinning thread and getting it back costs from a fifth to half of this. */
    private static final long CYCLES_PER_THREAD = 8_000;

    /** Claiming and starting a call costs about a tenth of this. */
    private static final long FEWEST_CYCLES_PER_CALL = 2_000;

    /** Keeps threads' scratch memory off each other's lines, and the prefetcher too. */
    private static final long SCRATCH_GAP_BYTES = 256;

    /** No cache keeps more. */
    private static final long MOST_ROUNDED_BYTES = 1 << 20;

    static Sizing of(Plan plan, long[] sizes, int mostThreads) {
        ToLongFunction<Atom> binding = binding(plan, sizes);
        long tiles = plan.tileCount().evaluate(binding);
        long cycles = plan.cycles().evaluate(binding);
        int threads = Math.clamp(Math.min(tiles, cycles / CYCLES_PER_THREAD), 1, mostThreads);
        long tileCycles = 1 + cycles / Math.max(tiles, 1);
        // The first word is the task's: it is cleared for every launch, and tells of a failed check.
        long scratchBytes = Math.max(plan.scratchBytes().evaluate(binding), Long.BYTES);
        return new Sizing(sizes, tiles, scratchBytes, threads, tileCycles);
    }

    static ToLongFunction<Atom> binding(Plan plan, long[] sizes) {
        return symbol -> sizes[plan.sizes().indexOf(symbol)];
    }

    /** Where a thread's scratch memory starts; for the number of threads, the size of it all. */
    long scratchOffset(int thread) {
        long stride = scratchBytes + SCRATCH_GAP_BYTES;
        // Kernels that get the same block from the pool then cut it alike, and its lines stay with their threads.
        boolean rounded = threads > 1 && stride <= MOST_ROUNDED_BYTES;
        return Math.multiplyExact(rounded ? Long.highestOneBit(2 * stride - 1) : stride, thread);
    }

    long allScratchBytes() {
        return tileCount == 0 ? 0 : scratchOffset(threads);
    }

    /** Calls start long, so that there are few, and shrink, so that the threads finish together. */
    long nextCall(long tilesLeft, long mostCycles) {
        long wanted = threads == 1 ? tilesLeft : Math.max(tilesLeft / 2, FEWEST_CYCLES_PER_CALL / tileCycles);
        return Math.clamp(Math.min(wanted, mostCycles / tileCycles), 1, tilesLeft);
    }

    long shareStart(int share) {
        return tileCount / threads * share + Math.min(share, tileCount % threads);
    }
}
