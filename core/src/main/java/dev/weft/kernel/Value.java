package dev.weft.kernel;

import dev.weft.tensor.DataType;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A virtual register. One statement defines it, before all its uses and in the same block or an enclosing one. Only
 * {@link Statement.Assign} changes it afterwards.
 *
 * @param id counts from 0 within a kernel
 * @param lanes 1 for a scalar
 */
public record Value(int id, DataType type, int lanes) {
    public boolean isVector() {
        return lanes > 1;
    }

    @Override
    public String toString() {
        return "v" + id;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Value that && id == that.id && type == that.type && lanes == that.lanes;
    }

    @Override
    public int hashCode() {
        return Objects.hash(id, type, lanes);
    }
}
