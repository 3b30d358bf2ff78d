package dev.weft.schedule;

import dev.weft.graph.Formula;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A loop of a nest. The index's number is unique within the kernel. */
record Axis(int index, Formula extent) {
    static List<Formula> extents(List<Axis> axes) {
        List<Formula> extents = new ArrayList<>();
        for (Axis axis : axes) {
            extents.add(axis.extent);
        }
        return extents;
    }

    Formula position() {
        return Formula.index(index);
    }

    Range whole() {
        return new Range(index, Formula.ZERO, extent);
    }

    Range part(Formula begin, Formula count) {
        return new Range(index, begin, count);
    }

    /** The part that starts at {@code begin}, a multiple of {@code size}, and has that size unless it is the last. */
    Range block(Formula begin, Formula size) {
        return whole().block(begin, size);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Axis that && index == that.index && extent.equals(that.extent);
    }

    @Override
    public int hashCode() {
        return Objects.hash(index, extent);
    }
}
