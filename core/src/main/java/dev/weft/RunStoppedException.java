package dev.weft;

/**
 * A run was ended early by an interrupt or by its timeout. Nothing was wrong with its inputs, and the model stays usable.
 * An interrupt stays pending on its thread.
 */
public final class RunStoppedException extends WeftException {
    private static final long serialVersionUID = 1L;

    private final boolean timedOut;

    public RunStoppedException(String message, boolean timedOut) {
        super(message);
        this.timedOut = timedOut;
    }

    /** True for a timeout, and false for an interrupt. */
    public boolean timedOut() {
        return timedOut;
    }
}
