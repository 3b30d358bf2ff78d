package dev.weft.vm;

import dev.weft.WeftException;
import org.jspecify.annotations.Nullable;

/** A fixed number of values. Bytecode can set a slot to null to release it, so tuples are compared by identity. */
public final class Tuple {
    final @Nullable Object[] items;

    Tuple(@Nullable Object[] items) {
        this.items = items;
    }

    public static Tuple of(@Nullable Object... items) {
        return new Tuple(Values.normalized(items));
    }

    public int size() {
        return items.length;
    }

    public @Nullable Object get(int index) {
        return items[checkIndex(index)];
    }

    int checkIndex(long index) {
        if (index < 0 || index >= items.length) {
            throw new WeftException("index " + index + " is outside " + this);
        }
        return (int) index;
    }

    @Override
    public String toString() {
        return "a tuple of " + items.length;
    }
}
