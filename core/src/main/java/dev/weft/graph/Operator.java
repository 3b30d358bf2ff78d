package dev.weft.graph;

import dev.weft.tensor.DataType;
import java.util.Locale;

/**
 * The scalar primitives. Arguments share one type, which is also the result's unless said otherwise. Integers wrap.
 * {@link Scalars} is the exact definition.
 */
public enum Operator implements Operation {
    ADD(2, Domain.NUMBER),
    SUBTRACT(2, Domain.NUMBER),
    MULTIPLY(2, Domain.NUMBER),
    NEGATE(1, Domain.NUMBER),
    ABS(1, Domain.NUMBER),
    /** NaN if either argument is. Which of two zeros is the smaller is left open. */
    MIN(2, Domain.ANY),
    MAX(2, Domain.ANY),

    DIVIDE(2, Domain.FLOAT),
    /** {@code a * b + c}, rounded once. */
    FMA(3, Domain.FLOAT),
    SQRT(1, Domain.FLOAT),
    FLOOR(1, Domain.FLOAT),
    CEIL(1, Domain.FLOAT),
    TRUNCATE(1, Domain.FLOAT),
    ROUND_EVEN(1, Domain.FLOAT),
    /** {@code a < b ? a : b}: one instruction where {@link #MIN} takes several. A NaN in b passes, one in a does not. */
    LESSER(2, Domain.FLOAT),
    /** {@code a > b ? a : b}. */
    GREATER(2, Domain.FLOAT),

    /** In these four a zero divisor is a run-time error, and the most negative value over -1 wraps. */
    FLOOR_DIVIDE(2, Domain.INTEGER),
    FLOOR_MODULO(2, Domain.INTEGER),
    TRUNCATE_DIVIDE(2, Domain.INTEGER),
    TRUNCATE_REMAINDER(2, Domain.INTEGER),
    /** The count is taken modulo the type's width. */
    SHIFT_LEFT(2, Domain.INTEGER),
    /** Arithmetic for signed types, logical for unsigned ones. */
    SHIFT_RIGHT(2, Domain.INTEGER),

    /** Bitwise. Both arguments are evaluated; a short circuit is written with {@link #SELECT}. */
    AND(2, Domain.BITS),
    OR(2, Domain.BITS),
    XOR(2, Domain.BITS),
    NOT(1, Domain.BITS),

    /** Comparisons give bool. With a NaN only {@link #NOT_EQUAL} is true. */
    LESS(2, Domain.ANY),
    LESS_EQUAL(2, Domain.ANY),
    EQUAL(2, Domain.ANY),
    NOT_EQUAL(2, Domain.ANY),

    /** A bool and two arms. In a graph only the chosen arm is evaluated, so the other cannot fail. */
    SELECT(3, Domain.ANY),
    /** To any type. Integers wrap; floats truncate and saturate, NaN giving 0; bool tests for non-zero. */
    CAST(1, Domain.ANY),
    /** The same bits as another type of 4 or 8 bytes. */
    REINTERPRET(1, Domain.NUMBER);

    private enum Domain {
        ANY,
        NUMBER,
        FLOAT,
        INTEGER,
        BITS
    }

    private final int arity;
    private final Domain domain;

    Operator(int arity, Domain domain) {
        this.arity = arity;
        this.domain = domain;
    }

    @Override
    public int arity() {
        return arity;
    }

    @Override
    public boolean accepts(DataType type) {
        return switch (domain) {
            case ANY -> true;
            case NUMBER -> type != DataType.BOOL;
            case FLOAT -> type.isFloat();
            case INTEGER -> type.isInteger();
            case BITS -> !type.isFloat();
        };
    }

    public boolean isComparison() {
        return this == LESS || this == LESS_EQUAL || this == EQUAL || this == NOT_EQUAL;
    }

    public boolean isIntegerDivision() {
        return this == FLOOR_DIVIDE || this == FLOOR_MODULO || this == TRUNCATE_DIVIDE || this == TRUNCATE_REMAINDER;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
