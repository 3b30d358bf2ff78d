package dev.weft.schedule;

import dev.weft.graph.Formula;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The values that an index takes in some piece of code. */
record Range(int index, Formula begin, Formula count) {
    Formula end() {
        return begin.plus(count);
    }

    /** One of the blocks of {@code size} into which this range divides. Only the last may be short. */
    Range block(Formula start, Formula size) {
        if (count.isConstant() && size.isConstant() && count.constant() <= size.constant()) {
            return this;
        }
        return new Range(index, start, count.modulo(size).is(0) ? size : size.min(end().minus(start)));
    }

    /** The longest first part that is a whole number of steps. */
    Range wholeSteps(long step) {
        return new Range(index, begin, count.dividedBy(step).times(step));
    }

    /** What {@link #wholeSteps} leaves. */
    Range remainder(long step) {
        return new Range(index, wholeSteps(step).end(), count.modulo(Formula.of(step)));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Range that
                && index == that.index
                && begin.equals(that.begin)
                && count.equals(that.count);
    }

    @Override
    public int hashCode() {
        return Objects.hash(index, begin, count);
    }
}
