package dev.weft.onnx.host;

import java.util.function.IntConsumer;

/** The threads that a run may use. */
@FunctionalInterface
public interface Threads {
    /** Work on the rows from the first up to the end, which is excluded. */
    @FunctionalInterface
    interface Rows {
        void run(int first, int end);
    }

    /** Calls the body with each number below the count, in any order and perhaps at once, and throws what it throws. */
    void forEach(int count, IntConsumer body);

    /** Shares rows out in blocks of about equal size, none longer than the limit. */
    default void forRows(int rows, int limit, Rows body) {
        int blocks = Math.ceilDiv(rows, limit);
        forEach(blocks, block -> body.run((int) ((long) rows * block / blocks), (int) (rows * (block + 1L) / blocks)));
    }
}
