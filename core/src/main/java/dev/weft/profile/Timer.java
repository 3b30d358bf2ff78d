package dev.weft.profile;

import dev.weft.WeftException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;

/**
 * Times one stretch of work on a device: start, stop, then read. Starting and stopping are cheap; whatever waiting the
 * device needs is done on reading. Subclass it to time a device of your own.
 */
public abstract class Timer {
    /** Makes timers that have not been started. */
    @FunctionalInterface
    public interface Factory {
        Timer create(DeviceId device);
    }

    private enum State {
        NEW,
        RUNNING,
        STOPPED,
        READ
    }

    private static final Map<String, Factory> FACTORIES = new ConcurrentHashMap<>(Map.of("cpu", new CpuFactory()));

    private State state = State.NEW;
    private long elapsedNanos;

    protected Timer() {}

    /** Makes this the factory {@code profiling.timer.<deviceType>}, in place of any other. */
    public static void register(String deviceType, Factory factory) {
        FACTORIES.put(deviceType, factory);
    }

    /**
     * A running timer from the factory of the device's type. Without one it is the {@linkplain #defaultTimer default
     * timer}, and a warning is logged once for the type.
     */
    public static Timer start(DeviceId device) {
        Timer timer = create(device);
        timer.start();
        return timer;
    }

    /** Starts timing. */
    public final void start() {
        if (state != State.NEW) {
            throw new WeftException("the timer was started before; a timer is used once");
        }
        state = State.RUNNING;
        onStart();
    }

    /** Nothing after this counts. */
    public final void stop() {
        if (state != State.RUNNING) {
            throw new WeftException(
                    state == State.NEW ? "the timer was never started" : "the timer is stopped already");
        }
        state = State.STOPPED;
        onStop();
    }

    /** The time from start to stop, the same at each reading. The first may wait for the device. */
    public final long elapsedNanos() {
        if (state == State.STOPPED) {
            elapsedNanos = awaitElapsedNanos();
            state = State.READ;
        } else if (state != State.READ) {
            throw new WeftException("the timer must be stopped before it is read");
        }
        return elapsedNanos;
    }

    /** A timer, not started, that {@linkplain DeviceId#awaitIdle waits} before each of its two clock readings. */
    public static Timer defaultTimer(DeviceId device) {
        return onClock(() -> {
            device.awaitIdle();
            return System.nanoTime();
        });
    }

    /** A timer, not started, that reads this clock of nanoseconds twice. For tests. */
    public static Timer onClock(LongSupplier clock) {
        return new ClockTimer(clock);
    }

    /** Called once, to mark the start. */
    protected abstract void onStart();

    /** Called once, to mark the end. It should not wait for the device. */
    protected abstract void onStop();

    /** Called once, after {@link #onStop}. */
    protected abstract long awaitElapsedNanos();

    static Timer create(DeviceId device) {
        Factory factory = FACTORIES.get(device.type());
        if (factory != null) {
            return factory.create(device);
        }
        if (FACTORIES.putIfAbsent(device.type(), Timer::defaultTimer) == null) {
            Warnings.log("no timer is registered as profiling.timer." + device.type()
                    + ", so the default timer is used and results may be less exact");
        }
        return defaultTimer(device);
    }

    /** A class, because linking a lambda takes a cold JVM longer than most kernels run. */
    private static final class CpuFactory implements Factory, LongSupplier {
        @Override
        public Timer create(DeviceId device) {
            return new ClockTimer(this);
        }

        @Override
        public long getAsLong() {
            return System.nanoTime();
        }
    }

    private static final class ClockTimer extends Timer {
        private final LongSupplier clock;
        private long startNanos;
        private long stopNanos;

        ClockTimer(LongSupplier clock) {
            this.clock = clock;
        }

        @Override
        protected void onStart() {
            startNanos = clock.getAsLong();
        }

        @Override
        protected void onStop() {
            stopNanos = clock.getAsLong();
        }

        @Override
        protected long awaitElapsedNanos() {
            return stopNanos - startNanos;
        }
    }
}
