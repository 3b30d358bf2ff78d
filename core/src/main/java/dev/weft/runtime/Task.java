package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.profile.Span;
import dev.weft.schedule.Plan;
import dev.weft.target.CompiledKernel;
import dev.weft.threads.Background;
import dev.weft.threads.SharedWork;
import dev.weft.threads.Workers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * One launch of a kernel, shared among threads. Each starts on its own contiguous share of the tiles, so that it meets
 * the same rows in successive kernels and its prefetches serve itself. Then it helps with the others' shares.
 */
final class Task extends SharedWork {
    /** Longs around each cursor: two cache lines, since lines are fetched in pairs. */
    private static final int SPACING = 16;

    /** A caller has one task at a time, and their cursors would be most of the garbage that a run makes. */
    private static final ThreadLocal<@Nullable AtomicLongArray> CURSORS = new ThreadLocal<>();

    private static final Span[] NO_SPANS = {};

    /** About a millisecond, so that an interrupt is noticed. A tile of twice as many must be stopped from within. */
    private static final long MOST_CYCLES_PER_CALL = 4_000_000;

    /** The same for a rough plan, whose loops may take a cycle or more for what a vector does sixteen times in one. */
    private static final long MOST_ROUGH_CYCLES_PER_CALL = MOST_CYCLES_PER_CALL / 16;

    private final Plan plan;
    private final CompiledKernel code;
    private final Sizing sizing;
    private final MemorySegment[] buffers;
    private final MemorySegment scratch;
    private final AtomicLongArray claimed;
    private final @Nullable String spanName;
    private final @Nullable Span[] spans;
    private final long cyclesPerCall;

    /** Null unless the tiles are too long to wait for. */
    private final @Nullable Executor onBehalf;

    private final MemorySegment signal;

    /** The scratch memory is enough for all the sizing's threads. */
    Task(
            Plan plan,
            CompiledKernel code,
            Sizing sizing,
            MemorySegment[] buffers,
            MemorySegment scratch,
            @Nullable String spanName) {
        this.spanName = spanName;
        this.spans = spanName == null ? NO_SPANS : new Span[sizing.threads()];
        this.plan = plan;
        this.code = code;
        this.sizing = sizing;
        this.buffers = buffers;
        this.scratch = scratch;
        this.claimed = sizing.threads() == 1 ? new AtomicLongArray(1) : cursors(sizing.threads());
        this.cyclesPerCall = (plan.rough() ? MOST_ROUGH_CYCLES_PER_CALL : MOST_CYCLES_PER_CALL) / code.slowness();
        this.onBehalf =
                sizing.tileCycles() > 2 * cyclesPerCall && !Interrupts.areDeferred() ? Interrupts.onBehalf() : null;
        this.signal = onBehalf != null && code.needsSignal()
                ? Arena.ofAuto().allocate(Long.BYTES, Long.BYTES)
                : MemorySegment.NULL;
    }

    /** Returns or throws when no thread is inside the task any more. */
    void run() {
        if (signal.byteSize() == 0) {
            Workers.run(this);
        } else {
            supervise();
        }
        throwIfFailed();
    }

    /** A thread in machine code sees neither an interrupt nor the clock, so the caller stays out and tells the others. */
    private void supervise() {
        Background<Boolean> work = new Background<>(() -> {
            Workers.run(this);
            return true;
        });
        work.start("weft-runner");
        try {
            work.await();
        } catch (RuntimeException | Error stopped) {
            failure = stopped;
            signal.set(ValueLayout.JAVA_BYTE, 0, (byte) 1);
            work.get();
            throw stopped;
        }
    }

    /** Workers see the zeros, since the offer comes after them. */
    private static AtomicLongArray cursors(int threads) {
        AtomicLongArray cursors = CURSORS.get();
        if (cursors == null || cursors.length() < (threads + 2) * SPACING) {
            cursors = new AtomicLongArray((threads + 2) * SPACING);
            CURSORS.set(cursors);
        }
        for (int share = 0; share < threads; share++) {
            cursors.setPlain((share + 1) * SPACING, 0);
        }
        return cursors;
    }

    @Override
    protected int threads() {
        return sizing.threads();
    }

    @Override
    protected void work(int thread) {
        if (onBehalf == null) {
            takePart(thread);
        } else {
            onBehalf.execute(() -> takePart(thread));
        }
    }

    private void takePart(int thread) {
        long start = spanName == null ? 0 : System.nanoTime();
        try {
            MemorySegment own = scratch.asSlice(sizing.scratchOffset(thread), sizing.scratchBytes());
            own.set(ValueLayout.JAVA_LONG, 0, 0);
            for (int step = 0; step < threads(); step++) {
                drain((thread + step) % threads(), own, thread == 0);
            }
        } catch (RuntimeException | Error thrown) {
            failure = thrown;
        }
        if (spanName != null && thread > 0) {
            spans[thread] = new Span(spanName, Thread.currentThread().getName(), start, System.nanoTime());
        }
    }

    /** Empty unless the task was given a name for them. */
    List<Span> helperSpans() {
        List<Span> found = new ArrayList<>();
        for (Span span : spans) {
            if (span != null) {
                found.add(span);
            }
        }
        return found;
    }

    private void drain(int share, MemorySegment own, boolean isCaller) {
        long begin = sizing.shareStart(share);
        long end = sizing.shareStart(share + 1);
        int cursor = threads() == 1 ? 0 : (share + 1) * SPACING;
        while (failure == null) {
            long done = claimed.get(cursor);
            long first = begin + done;
            if (first >= end) {
                return;
            }
            long count = sizing.nextCall(end - first, cyclesPerCall);
            if (threads() == 1) {
                claimed.setPlain(cursor, done + count);
            } else if (!claimed.compareAndSet(cursor, done, done + count)) {
                continue;
            }
            if (isCaller) {
                Interrupts.check();
            }
            int status = onBehalf == null
                    ? code.run(buffers, sizing.sizes(), first, first + count, own)
                    : code.runStoppably(buffers, sizing.sizes(), first, first + count, own, signal);
            if (status != 0 && status != CompiledKernel.STOPPED) {
                long detail = own.get(ValueLayout.JAVA_LONG, 0);
                throw new WeftException(
                        plan.failures().get(status - 1).describe(detail, Sizing.binding(plan, sizing.sizes())));
            }
        }
    }
}
