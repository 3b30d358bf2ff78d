package dev.weft.kernel;

import org.jspecify.annotations.Nullable;

/** The element {@code index + displacement} places after a pointer. The displacement is below 2^24 in magnitude. */
public record Address(Pointer base, @Nullable Value index, int displacement) {
    @Override
    public String toString() {
        return base + "[" + (index == null ? "" : index + " + ") + displacement + "]";
    }
}
