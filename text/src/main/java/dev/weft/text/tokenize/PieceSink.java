package dev.weft.text.tokenize;

/** Takes the pieces of a text in order. */
@FunctionalInterface
interface PieceSink {
    /**
     * Takes the characters from {@code start} to {@code end}, of which there is at least one.
     *
     * @param lead the characters of {@code text} before this index stem from the very first one that the user gave;
     *     only {@link Metaspace} asks
     * @return whether more pieces are wanted
     */
    boolean accept(String text, int start, int end, int lead);
}
