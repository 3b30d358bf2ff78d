package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.device.Driver;
import dev.weft.device.Gpu;
import dev.weft.kernel.GridMachine;
import dev.weft.profile.DeviceId;
import dev.weft.profile.Timer;
import dev.weft.target.gpu.Dialect;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A GPU as all the engines of a process share it. They have one queue, so a block of memory may be given to the next user
 * as soon as the last command that needs it is queued, and a tensor may pass between models and threads without a wait.
 */
final class Accelerator {
    /** What code is shown for where there is no device: an A100, with the shared memory that needs no opting in. */
    private static final Gpu.Limits TYPICAL = new Gpu.Limits(1024, 108, 48 << 10, 40L << 30, 40L << 30, true, 80);

    private static final Map<Driver, Accelerator> OPENED = new EnumMap<>(Driver.class);

    final String target;
    final Gpu gpu;
    final DeviceId id;
    final DeviceMemory memory;

    private final Gpu.Queue queue;
    private final Lock turn = new ReentrantLock();

    private Accelerator(String target, Gpu gpu) {
        this.target = target;
        this.gpu = gpu;
        this.id = new DeviceId(target, 0);
        this.queue = gpu.newQueue();
        this.memory = new DeviceMemory(this);
        Timer.register(target, _ -> new EventTimer());
        DeviceId.registerWait(target, _ -> awaitIdle());
    }

    /** For one of {@link Targets#GPUS}. */
    static synchronized Accelerator open(String target) {
        try {
            return OPENED.computeIfAbsent(driver(target), driver -> new Accelerator(target, driver.open()));
        } catch (WeftException missing) {
            throw new WeftException("target " + target + " cannot run here: " + missing.getMessage(), missing);
        }
    }

    static Driver driver(String target) {
        return Driver.valueOf(target.toUpperCase(Locale.ROOT));
    }

    static Dialect dialect(String target) {
        return driver(target) == Driver.CUDA ? Dialect.CUDA : Dialect.OPENCL;
    }

    /** The target's device or, if there is none, a typical one. */
    static GridMachine machine(String target, boolean tf32) {
        Gpu.Limits limits;
        try {
            limits = driver(target).open().limits();
        } catch (WeftException _) {
            limits = TYPICAL;
        }
        boolean tensorCores = driver(target) == Driver.CUDA && limits.computeCapability() >= 80;
        return new GridMachine(
                limits.threadsPerBlock(),
                limits.sharedBytes(),
                limits.multiprocessors(),
                limits.float64(),
                tensorCores,
                tensorCores && tf32);
    }

    /** No other thread's commands come between these. */
    void submit(Consumer<Gpu.Queue> commands) {
        turn.lock();
        try {
            commands.accept(queue);
        } finally {
            turn.unlock();
        }
    }

    /** Submits the commands, waits for them and gives their time by the device's clock. */
    long time(Consumer<Gpu.Queue> commands) {
        EventTimer timer = new EventTimer();
        submit(held -> {
            timer.start();
            commands.accept(held);
            timer.stop();
        });
        return timer.elapsedNanos();
    }

    /** Other threads can go on submitting meanwhile. */
    void awaitIdle() {
        try (Gpu.Event reached = mark()) {
            reached.await();
        }
    }

    private Gpu.Event mark() {
        turn.lock();
        try {
            return queue.mark();
        } finally {
            turn.unlock();
        }
    }

    private final class EventTimer extends Timer {
        private Gpu.@Nullable Event started;
        private Gpu.@Nullable Event stopped;

        @Override
        protected void onStart() {
            started = mark();
        }

        @Override
        protected void onStop() {
            stopped = mark();
        }

        @Override
        protected long awaitElapsedNanos() {
            try (Gpu.Event start = Objects.requireNonNull(started);
                    Gpu.Event stop = Objects.requireNonNull(stopped)) {
                return stop.nanosecondsSince(start);
            }
        }
    }
}
