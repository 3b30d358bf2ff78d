package dev.weft.text;

import java.util.Arrays;
import java.util.List;

/** The vectors of some texts, and how many tokens they were made from. */
public final class Embeddings {
    private final List<float[]> vectors;
    private final int[] tokenCounts;

    Embeddings(float[][] vectors, int[] tokenCounts) {
        this.vectors = List.of(vectors);
        this.tokenCounts = tokenCounts;
    }

    /** {@return a vector for each text, in their order} The list cannot be changed; the arrays are the caller's. */
    public List<float[]> vectors() {
        return vectors;
    }

    /**
     * {@return the tokens of one text, after truncation and with the special ones}
     *
     * @param index the text's place in the list
     */
    public int tokenCount(int index) {
        return tokenCounts[index];
    }

    /** {@return the sum of all texts' token counts} */
    public long tokenCount() {
        return Arrays.stream(tokenCounts).asLongStream().sum();
    }
}
