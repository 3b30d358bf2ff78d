package dev.weft.text;

import dev.weft.text.tokenize.Pipeline;
import java.util.Arrays;
import java.util.List;

/** The tokens of one text or of a pair, with the special tokens and without padding. It is immutable. */
public final class Encoding {
    private final Pipeline.Result result;

    Encoding(Pipeline.Result result) {
        this.result = result;
    }

    /** {@return the number of tokens} */
    public int length() {
        return result.ids().length;
    }

    /** {@return a new array of the tokens' ids, for a model's {@code input_ids}} */
    public long[] ids() {
        return widen(result.ids());
    }

    /** {@return a new array of the tokens' type ids, for a model's {@code token_type_ids}} */
    public long[] typeIds() {
        return widen(result.typeIds());
    }

    /** {@return the tokens as Hugging Face spells them, such as {@code [CLS]} and {@code ##ing}} */
    public List<String> tokens() {
        return List.of(result.tokens());
    }

    @Override
    public String toString() {
        return Arrays.toString(result.tokens());
    }

    private static long[] widen(int[] values) {
        long[] wide = new long[values.length];
        for (int i = 0; i < values.length; i++) {
            wide[i] = values[i];
        }
        return wide;
    }
}
