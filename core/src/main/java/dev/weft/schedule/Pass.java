package dev.weft.schedule;

import dev.weft.kernel.Value;
import org.jspecify.annotations.Nullable;

/**
 * What one pass of an innermost loop covers: {@code copies} vectors of {@code lanes} consecutive values of an index.
 *
 * @param tail the lanes that are inside the range, or null if all are
 */
record Pass(int index, int lanes, int copies, @Nullable Value tail) {
    static final Pass SCALAR = new Pass(-1, 1, 1, null);
}
