package dev.weft.memory;

import dev.weft.WeftException;
import org.jspecify.annotations.Nullable;

/**
 * Memory was refused, by a limit, the system or a device. Callers that learn from a model's failures, as weft-text does,
 * tell this from a fault of the inputs by its not being a plain {@link WeftException}, so whoever wraps it keeps it as the
 * cause.
 */
public class Shortage extends WeftException {
    private static final long serialVersionUID = 1L;

    public Shortage(String message) {
        super(message);
    }

    public Shortage(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
