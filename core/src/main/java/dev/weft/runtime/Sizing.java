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
record Sizing(long[] sizes, long tileCount, long scratchBytes, int threads, long tilesPerCall) {
    /** Handing work to a spinning thread and getting it back costs about a tenth of this. */
    private static final long CYCLES_PER_THREAD = 12_000;

    /** About a millisecond, so that an interrupt is noticed. */
    private static final long MOST_CYCLES_PER_CALL = 4_000_000;

    /** A thread that runs out of work then waits for no more than this part of another's share. */
    private static final long CALLS_PER_SHARE = 16;

    /** Keeps threads' scratch memory off each other's lines, and the prefetcher too. */
    private static final long SCRATCH_GAP_BYTES = 256;

    static Sizing of(Plan plan, long[] sizes, int mostThreads) {
        ToLongFunction<Atom> binding = binding(plan, sizes);
        long tiles = plan.tileCount().evaluate(binding);
        long cycles = plan.cycles().evaluate(binding);
        int threads = Math.clamp(Math.min(tiles, cycles / CYCLES_PER_THREAD), 1, mostThreads);
        long cyclesPerCall = threads == 1
                ? MOST_CYCLES_PER_CALL
                : Math.clamp(cycles / threads / CALLS_PER_SHARE, CYCLES_PER_THREAD / 2, MOST_CYCLES_PER_CALL);
        long tilesPerCall = Math.max(1, cyclesPerCall / (1 + cycles / Math.max(tiles, 1)));
        return new Sizing(sizes, tiles, plan.scratchBytes().evaluate(binding), threads, tilesPerCall);
    }

    static ToLongFunction<Atom> binding(Plan plan, long[] sizes) {
        return symbol -> sizes[plan.sizes().indexOf(symbol)];
    }

    /** Where a thread's scratch memory starts; for the number of threads, the size of it all. */
    long scratchOffset(int thread) {
        return Math.multiplyExact(scratchBytes + SCRATCH_GAP_BYTES, thread);
    }

    long shareStart(int share) {
        return tileCount / threads * share + Math.min(share, tileCount % threads);
    }
}
