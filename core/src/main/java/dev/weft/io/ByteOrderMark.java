package dev.weft.io;

/** What some editors put before a UTF-8 file's text, and Java's decoder keeps. */
public final class ByteOrderMark {
    private ByteOrderMark() {}

    public static String strip(String text) {
        return text.startsWith("\uFEFF") ? text.substring(1) : text;
    }
}
