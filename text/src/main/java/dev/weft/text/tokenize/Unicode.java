package dev.weft.text.tokenize;

/** Classes of characters, as Hugging Face's library draws them. */
final class Unicode {
    private static final int PUNCTUATION = 1 << Character.CONNECTOR_PUNCTUATION
            | 1 << Character.DASH_PUNCTUATION
            | 1 << Character.START_PUNCTUATION
            | 1 << Character.END_PUNCTUATION
            | 1 << Character.INITIAL_QUOTE_PUNCTUATION
            | 1 << Character.FINAL_QUOTE_PUNCTUATION
            | 1 << Character.OTHER_PUNCTUATION;
    private static final int MARK =
            1 << Character.NON_SPACING_MARK | 1 << Character.COMBINING_SPACING_MARK | 1 << Character.ENCLOSING_MARK;
    private static final int NUMBER =
            1 << Character.DECIMAL_DIGIT_NUMBER | 1 << Character.LETTER_NUMBER | 1 << Character.OTHER_NUMBER;
    private static final int CONTROL = 1 << Character.CONTROL | 1 << Character.FORMAT | 1 << Character.PRIVATE_USE;
    private static final int WORD = MARK | 1 << Character.DECIMAL_DIGIT_NUMBER | 1 << Character.CONNECTOR_PUNCTUATION;

    private Unicode() {}

    /** Unicode's White_Space, which {@link Character#isWhitespace} is not. */
    static boolean isSpace(int c) {
        return c <= ' ' ? c == ' ' || (c >= '\t' && c <= '\r') : c >= 0x85 && (c == 0x85 || Character.isSpaceChar(c));
    }

    /** Includes ASCII's symbols, such as $ and +. */
    static boolean isPunctuation(int c) {
        return c < 0x80 ? c > ' ' && c < 0x7F && !isAsciiLetter(c) && (c < '0' || c > '9') : is(c, PUNCTUATION);
    }

    static boolean isAsciiLetter(int c) {
        return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
    }

    static boolean isWord(int c) {
        return Character.isAlphabetic(c) || is(c, WORD) || c == 0x200C || c == 0x200D;
    }

    static boolean isNumber(int c) {
        return is(c, NUMBER);
    }

    static boolean isControl(int c) {
        return is(c, CONTROL);
    }

    static boolean isMark(int c) {
        return is(c, MARK);
    }

    static boolean isNonSpacingMark(int c) {
        return is(c, 1 << Character.NON_SPACING_MARK);
    }

    /** Replaces each lone surrogate by U+FFFD. */
    static String wellFormed(String text) {
        for (int i = 0; i < text.length(); ) {
            int c = text.codePointAt(i);
            if (isSurrogate(c)) {
                return Normalizer.map(text, each -> isSurrogate(each) ? 0xFFFD : each);
            }
            i += Character.charCount(c);
        }
        return text;
    }

    private static boolean isSurrogate(int c) {
        return c >= Character.MIN_SURROGATE && c <= Character.MAX_SURROGATE;
    }

    private static boolean is(int c, int categories) {
        return (categories >>> Character.getType(c) & 1) != 0;
    }
}
