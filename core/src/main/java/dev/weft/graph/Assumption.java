package dev.weft.graph;

import dev.weft.WeftException;
import java.util.function.ToLongFunction;

/**
 * Two sizes that the graph was built to have equal, such as two extents that meet in a broadcast. It is checked before
 * anything runs. To assume {@code a <= b}, equate {@code a.min(b)} with {@code a}.
 */
public record Assumption(Formula left, Formula right, Origin origin) {
    public boolean holds(ToLongFunction<Atom> symbols) {
        return left.evaluate(symbols) == right.evaluate(symbols);
    }

    public void check(ToLongFunction<Atom> symbols) {
        long leftValue = left.evaluate(symbols);
        long rightValue = right.evaluate(symbols);
        if (leftValue != rightValue) {
            throw new WeftException(origin.describe("the sizes " + left + " and " + right + " must be equal, but are "
                    + leftValue + " and " + rightValue));
        }
    }
}
