package dev.weft.vm;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** An immutable list of sizes, as a value in a register or the constant pool. */
public final class Shape {
    /** Never written, so the builtins read it without a copy. */
    final long[] sizes;

    Shape(long[] sizes) {
        this.sizes = sizes;
    }

    public static Shape of(long... sizes) {
        return new Shape(sizes.clone());
    }

    public int rank() {
        return sizes.length;
    }

    public long size(int axis) {
        return sizes[axis];
    }

    public long[] toArray() {
        return sizes.clone();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Shape shape && Arrays.equals(sizes, shape.sizes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(sizes);
    }

    /** Such as {@code shapetuple[4, 5]}. */
    @Override
    public String toString() {
        return "shapetuple" + Arrays.toString(sizes);
    }
}
