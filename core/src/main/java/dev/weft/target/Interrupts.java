package dev.weft.target;

import dev.weft.WeftException;

/** How a run notices that its thread was interrupted, between calls of a kernel. */
public final class Interrupts {
    private static final ScopedValue<Boolean> DEFERRED = ScopedValue.newInstance();

    private Interrupts() {}

    public static void check() {
        if (Thread.currentThread().isInterrupted() && !DEFERRED.isBound()) {
            throw new WeftException("the run was interrupted");
        }
    }

    public static boolean areDeferred() {
        return DEFERRED.isBound();
    }

    /** For work that must not be left half done. An interrupt stays pending. */
    public static void defer(Runnable work) {
        ScopedValue.where(DEFERRED, true).run(work);
    }
}
