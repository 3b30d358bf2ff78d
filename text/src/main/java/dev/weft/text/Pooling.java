package dev.weft.text;

/** How the vectors of a text's tokens become one. Padding never counts. Later releases may add ways. */
public enum Pooling {
    /** The mean of all tokens, special ones included, as MiniLM, MPNet and E5 were trained. */
    MEAN,
    /** The first token, as BGE was trained. */
    CLS,
    /** The last token, as embedders made from decoders are trained. */
    LAST_TOKEN
}
