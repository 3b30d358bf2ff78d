package dev.weft.target.x86.assembler;

/** A place in the code, which may be referred to before it is bound. */
public final class Label {
    static final int UNBOUND = -1;

    int offset = UNBOUND;
}
