package dev.weft;

import dev.weft.runtime.Targets;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How to load a model. Immutable. */
public final class Options {
    private static final Options DEFAULTS = new Options(Runtime.getRuntime().availableProcessors(), Targets.AUTO, null);

    private final int threads;
    private final String target;
    private final @Nullable String function;

    private Options(int threads, String target, @Nullable String function) {
        this.threads = threads;
        this.target = target;
        this.function = function;
    }

    /** The best target of this machine, and all the processors that the process may use. */
    public static Options defaults() {
        return DEFAULTS;
    }

    /** Caps the threads of one run, the caller's among them. Results are the same bits for any number. */
    public Options withThreads(int threads) {
        if (threads < 1) {
            throw new WeftException("the number of threads must be at least 1, not " + threads);
        }
        return new Options(threads, target, function);
    }

    /** Takes {@code auto} or a name from {@link Weft#devices}. Loading fails if that target cannot run here. */
    public Options withTarget(String target) {
        return new Options(threads, Objects.requireNonNull(target), function);
    }

    /** Names the def to run, in a {@code .tc} file that has several. */
    public Options withFunction(String function) {
        return new Options(threads, target, Objects.requireNonNull(function));
    }

    public int threads() {
        return threads;
    }

    public String target() {
        return target;
    }

    public @Nullable String function() {
        return function;
    }

    @Override
    public String toString() {
        return "threads=" + threads + " target=" + target + (function == null ? "" : " function=" + function);
    }
}
