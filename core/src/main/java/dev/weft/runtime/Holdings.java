package dev.weft.runtime;

import dev.weft.RunStoppedException;
import dev.weft.WeftException;
import dev.weft.graph.Primitive;
import dev.weft.graph.RandomStream;
import dev.weft.interrupt.Interrupts;
import dev.weft.memory.Budget;
import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.target.Target;
import dev.weft.tensor.Tensor;
import dev.weft.threads.Background;
import dev.weft.threads.Errands;
import dev.weft.threads.Workers;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * All that an engine must give back: memory, code and its share of the workers. It does not refer to the engine, so it
 * can still be closed after one that nobody closed has become garbage.
 */
final class Holdings implements Runnable {
    /** Nothing stops an arena while it zeroes. This much takes 3 to 8 ms on an idle virtual machine, by whether its pages are new. */
    private static final long SLOW_TO_ZERO_BYTES = 4 << 20;

    /** The system takes up to 10 ms to take back this much. */
    private static final long SLOW_TO_FREE_BYTES = 64 << 20;

    final Pool working;
    final Pool resident;

    /** Null on a processor. Otherwise the two pools above are in its memory. */
    final @Nullable Accelerator device;

    /** For work that the host does. On a processor it is {@link #working}. */
    final Pool host;

    final SharedResources<Binary> binaries = new SharedResources<>();
    final SharedResources<Weights.Weight> weights = new SharedResources<>();
    final ConcurrentMap<Primitive.Random, RandomStream> streams = new ConcurrentHashMap<>();

    private final Errands errands = new Errands();

    /** Runs and compilations hold it for reading, so that closing waits for them. */
    private final ReentrantReadWriteLock lifetime = new ReentrantReadWriteLock();

    private boolean closed;

    /** Set as soon as someone asks, while {@link #closed} waits for those who have entered. */
    volatile boolean closing;

    Holdings(Background<Target> target, @Nullable Accelerator device, int threads, Budget budget) {
        this.device = device;
        // Under a cap, rounding up would refuse what fits.
        Memory rounding = new Memory(target, errands, !budget.isCapped());
        this.host = new Pool(Pool.DEFAULT_IDLE_LIMIT_BYTES, Long.MAX_VALUE, rounding, budget);
        this.working = device == null ? host : device.memory.newPool(Pool.DEFAULT_IDLE_LIMIT_BYTES, budget);
        this.resident = device == null
                ? new Pool(0, Long.MAX_VALUE, new Memory(target, errands, false), budget)
                : device.memory.newPool(0, budget);
        Workers.join(threads);
    }

    /**
     * Blocks from the target. Working blocks come in powers of two, so that a few serve every input length, and all the
     * idle ones together are under twice the largest.
     */
    private record Memory(Background<Target> target, Errands errands, boolean working) implements Pool.Source {
        @Override
        public MemorySegment allocate(Arena arena, long bytes) {
            return target.get().allocate(arena, bytes);
        }

        @Override
        public Storage allocateResult(long bytes) {
            MemorySegment memory = target.get().allocateResult(bytes);
            return memory == null ? awaitZeroed(bytes, () -> Storage.collected(bytes)) : Storage.borrowed(memory);
        }

        @Override
        public Storage copyResult(Storage from, long offset, long bytes) {
            if (bytes < SLOW_TO_ZERO_BYTES || from.mirror() != null) {
                return from.copy(offset, bytes);
            }
            Storage.meter(bytes);
            Storage copy = allocateResult(bytes);
            Interrupts.copy(from.peek().asSlice(offset, bytes), copy.segment());
            return copy;
        }

        @Override
        public <T> T awaitZeroed(long bytes, Supplier<T> maker) {
            if (bytes < SLOW_TO_ZERO_BYTES) {
                return maker.get();
            }
            // Runs that keep timing out would otherwise start these faster than they end.
            settle();
            return errands.run(maker, _ -> {});
        }

        @Override
        public <T> T make(long bytes, Supplier<T> maker, Consumer<T> unwanted) {
            return mayAbandon(bytes) ? errands.run(maker, unwanted) : maker.get();
        }

        /** Pages that machine code maps are zeroed when first touched, inside its kernels. */
        @Override
        public boolean mayAbandon(long bytes) {
            return bytes >= SLOW_TO_ZERO_BYTES && target.get().callsJava();
        }

        @Override
        public void unmake(long bytes, Runnable freeing) {
            if (bytes < SLOW_TO_FREE_BYTES) {
                freeing.run();
                return;
            }
            try {
                errands.run(
                        () -> {
                            freeing.run();
                            return true;
                        },
                        _ -> {});
            } catch (RunStoppedException stopped) {
                // The run is on its way out, or its next check ends it.
            }
        }

        @Override
        public void settle() {
            errands.awaitAbandoned();
        }

        @Override
        public long blockBytes(long pageRounded) {
            return working && pageRounded <= Pool.DEFAULT_IDLE_LIMIT_BYTES
                    ? Long.highestOneBit(2 * pageRounded - 1)
                    : pageRounded;
        }
    }

    /** Runs code to its end outside any call. The tensors go by buffer, and the pool gives a processor its scratch memory. */
    void execute(Binary binary, @Nullable Tensor[] tensors, IntPredicate written, Sizing sizing, Pool scratch) {
        if (device == null && binary instanceof HostCode code) {
            code.run(code.buffersOf(tensors), sizing, scratch);
        } else {
            DeviceCall.alone(this, call -> call.step(binary, tensors, written, sizing, null));
        }
    }

    /** By this thread. */
    boolean isEntered() {
        return lifetime.getReadHoldCount() > 0;
    }

    /** Keeps everything in place until the returned lock is released. */
    Lock enter() {
        if (closing && !isEntered()) {
            throw afterClose();
        }
        return enterForAnother();
    }

    /** The same for a thread that helps one which has entered, and so must get in although closing has begun. */
    Lock enterForAnother() {
        Lock use = lifetime.readLock();
        // Unlike lock, this does not queue behind a close that is waiting.
        if (!use.tryLock()) {
            throw afterClose();
        }
        if (closed) {
            use.unlock();
            throw afterClose();
        }
        return use;
    }

    private static WeftException afterClose() {
        return new WeftException("cannot run or compile after close");
    }

    /** Waits for those who have entered, then frees everything. */
    @Override
    public void run() {
        if (isEntered()) {
            throw new WeftException("cannot close from inside a run, which closing would wait for");
        }
        closing = true;
        lifetime.writeLock().lock();
        try {
            if (!closed) {
                closed = true;
                Interrupts.defer(errands::awaitAbandoned);
                binaries.close();
                weights.close();
                resident.close();
                working.close();
                host.close();
                Workers.leave();
            }
        } finally {
            lifetime.writeLock().unlock();
        }
    }
}
