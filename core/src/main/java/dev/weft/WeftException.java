package dev.weft;

import org.jspecify.annotations.Nullable;

/**
 * A fault in what the user gave: a source text, a file, a tensor or an option. The message names the place and the
 * cause. Whatever threw it stays usable. A fault in Weft itself is never this type.
 */
public class WeftException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The message names the place and the cause. */
    public WeftException(String message) {
        super(message);
    }

    public WeftException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
