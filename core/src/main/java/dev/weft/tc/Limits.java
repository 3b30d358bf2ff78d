package dev.weft.tc;

/** What one source may ask of the compiler. */
final class Limits {
    /** Of one expression with its let bindings put in. Every later pass recurses this deep. */
    static final int DEPTH = 400;

    /** Of parentheses, calls and right operands. Each level costs the parser up to five stack frames. */
    static final int NESTING = 200;

    static final int RANK = 32;

    /** Of one statement. A set of indices is the bits of a {@code long}. */
    static final int INDICES = Long.SIZE;

    /** Of reads that are directly the subscripts of one read, at any depth. The graph compares those as trees. */
    static final int NESTED_READS = 1000;

    static final String TOO_DEEP =
            "the expression is more than " + DEPTH + " operations deep; move a part of it into a statement of its own";

    private Limits() {}
}
