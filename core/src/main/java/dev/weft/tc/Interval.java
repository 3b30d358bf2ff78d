package dev.weft.tc;

import dev.weft.graph.Formula;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;

/**
 * The integers from {@code first} to {@code last}, both included. Arithmetic that leaves 64 bits throws
 * {@link ArithmeticException}. An empty interval keeps its two ends through sums and scaling, so that a window of no
 * elements obeys the same formula as any other.
 */
record Interval(Formula first, Formula last) {
    Interval(long first, long last) {
        this(Formula.of(first), Formula.of(last));
    }

    static Interval of(long value) {
        return new Interval(value, value);
    }

    /** The values of an integer type or bool that a {@code long} holds. */
    static Interval of(DataType type) {
        return new Interval(Scalars.lowest(type), type == DataType.UINT64 ? Long.MAX_VALUE : Scalars.highest(type));
    }

    /** The first, for the rules that only work on numbers. */
    long low() {
        return Sizes.number(first);
    }

    long high() {
        return Sizes.number(last);
    }

    /** False where that depends on sizes: range inference assumes that such an interval is not empty. */
    boolean isEmpty() {
        if (first.isConstant() && last.isConstant()) {
            return last.constant() < first.constant();
        }
        Formula distance = last.minus(first);
        return distance.isConstant() && distance.constant() < 0;
    }

    Formula end() {
        return last.plus(1);
    }

    Formula length() {
        return isEmpty() ? Formula.ZERO : end().minus(first);
    }

    /** Of numbers only; {@link Sizes#contains} takes formulas. */
    boolean contains(Interval other) {
        return low() <= other.low() && other.high() <= high();
    }

    Interval plus(Interval other) {
        return new Interval(first.plus(other.first), last.plus(other.last));
    }

    Interval times(long factor) {
        Formula a = first.times(factor);
        Formula b = last.times(factor);
        return factor < 0 ? new Interval(b, a) : new Interval(a, b);
    }

    Interval intersect(Interval other) {
        return new Interval(first.max(other.first), last.min(other.last));
    }

    Interval hull(Interval other) {
        return new Interval(first.min(other.first), last.max(other.last));
    }

    /** As the language writes a range. */
    @Override
    public String toString() {
        return first + ":" + end();
    }
}
