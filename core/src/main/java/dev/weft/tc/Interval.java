package dev.weft.tc;

import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;

/**
 * The integers from {@code first} to {@code last}, both included. Arithmetic that leaves 64 bits throws
 * {@link ArithmeticException}. An empty interval keeps its two ends through sums and scaling, so that a window of no
 * elements obeys the same formula as any other.
 */
record Interval(long first, long last) {
    static Interval of(long value) {
        return new Interval(value, value);
    }

    /** The values of an integer type or bool that a {@code long} holds. */
    static Interval of(DataType type) {
        return new Interval(Scalars.lowest(type), type == DataType.UINT64 ? Long.MAX_VALUE : Scalars.highest(type));
    }

    boolean isEmpty() {
        return last < first;
    }

    long end() {
        return last + 1;
    }

    long length() {
        return isEmpty() ? 0 : end() - first;
    }

    boolean contains(Interval other) {
        return first <= other.first && other.last <= last;
    }

    Interval plus(Interval other) {
        return new Interval(Math.addExact(first, other.first), Math.addExact(last, other.last));
    }

    Interval times(long factor) {
        long a = Math.multiplyExact(first, factor);
        long b = Math.multiplyExact(last, factor);
        return factor < 0 ? new Interval(b, a) : new Interval(a, b);
    }

    Interval intersect(Interval other) {
        return new Interval(Math.max(first, other.first), Math.min(last, other.last));
    }

    Interval hull(Interval other) {
        return new Interval(Math.min(first, other.first), Math.max(last, other.last));
    }

    /** As the language writes a range. */
    @Override
    public String toString() {
        return first + ":" + end();
    }
}
