package dev.weft.tc;

import dev.weft.WeftException;
import dev.weft.graph.Origin;

/** A word, number or symbol, and where it starts. */
record Token(Kind kind, String text, Origin.Source origin) {
    enum Kind {
        NAME,
        TYPE,
        INTEGER,
        FLOAT,
        /** A symbol or a keyword, which its text identifies. */
        FIXED,
        END
    }

    boolean is(String symbol) {
        return kind == Kind.FIXED && text.equals(symbol);
    }

    WeftException error(String problem) {
        return new WeftException(origin.describe(problem));
    }

    String quoted() {
        return kind == Kind.END ? "the end of the source" : "'" + text + "'";
    }
}
