package dev.weft.graph;

import dev.weft.WeftException;
import java.util.function.ToLongFunction;

/**
 * Two sizes that the graph was built to have equal, such as two extents that meet in a broadcast. It is checked before
 * anything runs. To assume {@code a <= b}, equate {@code a.min(b)} with {@code a}.
 */
public record Assumption(Formula left, Formula right, Origin origin) {
    /** The inputs may still be valid: a graph built for their sizes will tell. */
    public static final class Broken extends WeftException {
        private static final long serialVersionUID = 1L;

        Broken(String message) {
            super(message);
        }
    }

    public void check(ToLongFunction<Atom> symbols) {
        long leftValue = left.evaluate(symbols);
        long rightValue = right.evaluate(symbols);
        if (leftValue != rightValue) {
            throw new Broken(origin.describe(
                    "the sizes " + left + " and " + right + " must be equal, but are " + leftValue + " and " + rightValue));
        }
    }
}
