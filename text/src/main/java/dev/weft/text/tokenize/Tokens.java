package dev.weft.text.tokenize;

import java.util.Arrays;

/** The tokens of one text, as they are found. */
final class Tokens {
    private final long enough;
    private int[] ids;
    private String[] texts;
    private int size;

    Tokens(int capacity) {
        this(capacity, Long.MAX_VALUE);
    }

    /** Those after the first {@code enough} will be truncated, and need not be found. */
    Tokens(int capacity, long enough) {
        this.enough = enough;
        ids = new int[capacity];
        texts = new String[capacity];
    }

    void add(int id, String text) {
        if (size == ids.length) {
            ids = Arrays.copyOf(ids, size + size / 2 + 8);
            texts = Arrays.copyOf(texts, ids.length);
        }
        ids[size] = id;
        texts[size++] = text;
    }

    boolean wantsMore() {
        return size < enough;
    }

    int size() {
        return size;
    }

    void keepFirst(int count) {
        size = count;
    }

    void keepLast(int count) {
        System.arraycopy(ids, size - count, ids, 0, count);
        System.arraycopy(texts, size - count, texts, 0, count);
        size = count;
    }

    void copyTo(int[] allIds, String[] allTexts, int at) {
        System.arraycopy(ids, 0, allIds, at, size);
        System.arraycopy(texts, 0, allTexts, at, size);
    }
}
