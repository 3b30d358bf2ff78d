package dev.weft.profile;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Something that a thread did between two readings of {@link System#nanoTime}. */
public final class Span {
    private final String name;
    private final String thread;
    private final long startNanos;
    private final long endNanos;

    /** For a function that {@linkplain Job#report reports} its workers, or to tell an observer of work of your own. */
    public Span(String name, String thread, long startNanos, long endNanos) {
        this.name = name;
        this.thread = thread;
        this.startNanos = startNanos;
        this.endNanos = endNanos;
    }

    public String name() {
        return name;
    }

    /** The name of the thread. */
    public String thread() {
        return thread;
    }

    public long startNanos() {
        return startNanos;
    }

    public long endNanos() {
        return endNanos;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Span that
                && name.equals(that.name)
                && thread.equals(that.thread)
                && startNanos == that.startNanos
                && endNanos == that.endNanos;
    }

    @Override
    public int hashCode() {
        return Objects.hash(name, thread, startNanos, endNanos);
    }

    @Override
    public String toString() {
        return name + " on " + thread + ": " + (endNanos - startNanos) + " ns";
    }
}
