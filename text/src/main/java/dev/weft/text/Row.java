package dev.weft.text;

import java.util.Arrays;

/** One row of a batch: the tokens of a text or a pair, without padding. */
final class Row {
    final long[] ids;
    final long[] typeIds;

    Row(Encoding encoding) {
        this.ids = encoding.ids();
        this.typeIds = encoding.typeIds();
    }

    /** A made-up row, to try a model on. */
    Row(long[] ids) {
        this.ids = ids;
        this.typeIds = new long[ids.length];
    }

    int length() {
        return ids.length;
    }

    /** -1 if it has no tokens. */
    long largestId() {
        return Arrays.stream(ids).max().orElse(-1);
    }

    /** A made-up row, longer or shorter, with this one's last token at its end and its last but one as the filling. */
    Row resized(int length) {
        long[] resized = Arrays.copyOf(ids, length);
        Arrays.fill(resized, Math.min(length, ids.length) - 1, length - 1, ids[ids.length - 2]);
        resized[length - 1] = ids[ids.length - 1];
        return new Row(resized);
    }
}
