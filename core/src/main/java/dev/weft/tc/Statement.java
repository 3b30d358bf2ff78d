package dev.weft.tc;

import dev.weft.graph.Reducer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A checked statement. Sets of indices are bit masks.
 *
 * @param indices where each index first occurs; the first {@code rank} are the output indices, in order
 * @param reducer null for {@code =}
 * @param continues whether the operator folds into what the target holds already
 * @param value of the target's element type
 * @param ranges the {@code in} clauses, by index
 * @param earlier the left side as a read, if an earlier statement wrote the target
 */
record Statement(
        Token target,
        int rank,
        List<Token> indices,
        Token operator,
        @Nullable Reducer reducer,
        boolean continues,
        Term value,
        Map<Integer, Range> ranges,
        List<Term> exists,
        @Nullable Term earlier) {
    record Range(Token index, Term low, Term high) {}

    long outputIndices() {
        return (1L << rank) - 1;
    }

    long reductionIndices() {
        return value.indices() & ~outputIndices();
    }

    long fixedIndices() {
        long fixed = 0;
        for (int index : ranges.keySet()) {
            fixed |= 1L << index;
        }
        return fixed;
    }

    /** The first of a set of indices. */
    Token first(long set) {
        return indices.get(Long.numberOfTrailingZeros(set));
    }

    String names(long set) {
        StringBuilder names = new StringBuilder();
        for (long rest = set; rest != 0; rest &= rest - 1) {
            names.append(names.isEmpty() ? "" : ", ").append(first(rest).text());
        }
        return names.toString();
    }
}
