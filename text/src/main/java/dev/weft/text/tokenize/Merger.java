package dev.weft.text.tokenize;

import java.util.Arrays;

/**
 * Applies BPE's rules to one word, lowest rank first and then leftmost, in n log n time. It finishes each stretch that
 * no rule can join to the next, so that a "word" as long as the text, as Llama 2 has, costs what its real words do.
 */
final class Merger {
    private static final int GONE = -1;

    private final Merges merges;
    private final Vocabulary vocabulary;
    private final Tokens out;

    /** The stretch's tokens, as a list linked through {@link #next} and {@link #previous}. */
    private int[] ids = new int[16];

    private int[] next = new int[16];
    private int[] previous = new int[16];
    private int size;

    /** A binary heap of rank and position. An entry may be out of date by the time it comes up. */
    private long[] heap = new long[16];

    private int waiting;

    Merger(Merges merges, Vocabulary vocabulary, Tokens out) {
        this.merges = merges;
        this.vocabulary = vocabulary;
        this.out = out;
    }

    void add(int id) {
        if (size > 0 && !merges.mayJoin(ids[size - 1], id)) {
            finish();
        }
        if (size == ids.length) {
            ids = Arrays.copyOf(ids, 2 * size);
            next = Arrays.copyOf(next, 2 * size);
            previous = Arrays.copyOf(previous, 2 * size);
        }
        ids[size] = id;
        previous[size] = size - 1;
        next[size] = size + 1;
        size++;
        consider(size - 2);
    }

    void finish() {
        while (waiting > 0) {
            long entry = pop();
            int at = (int) entry;
            int result = merges.result((int) (entry >>> Integer.SIZE));
            int rank = rankAt(at);
            if (rank >= 0 && merges.result(rank) == result) {
                ids[at] = result;
                ids[next[at]] = GONE;
                next[at] = next[next[at]];
                if (next[at] < size) {
                    previous[next[at]] = at;
                }
                consider(previous[at]);
                consider(at);
            }
        }
        for (int at = 0; at < size; at = next[at]) {
            out.add(ids[at], vocabulary.text(ids[at]));
        }
        size = 0;
    }

    private int rankAt(int at) {
        return at < 0 || ids[at] == GONE || next[at] == size ? -1 : merges.rank(ids[at], ids[next[at]]);
    }

    private void consider(int at) {
        int rank = rankAt(at);
        if (rank < 0) {
            return;
        }
        if (waiting == heap.length) {
            heap = Arrays.copyOf(heap, 2 * waiting);
        }
        long entry = (long) rank << Integer.SIZE | at;
        int hole = waiting++;
        while (hole > 0 && heap[(hole - 1) / 2] > entry) {
            heap[hole] = heap[(hole - 1) / 2];
            hole = (hole - 1) / 2;
        }
        heap[hole] = entry;
    }

    private long pop() {
        long least = heap[0];
        long last = heap[--waiting];
        int hole = 0;
        for (int child = 1; child < waiting; child = 2 * hole + 1) {
            if (child + 1 < waiting && heap[child + 1] < heap[child]) {
                child++;
            }
            if (heap[child] >= last) {
                break;
            }
            heap[hole] = heap[child];
            hole = child;
        }
        heap[hole] = last;
        return least;
    }
}
