package dev.weft.text.tokenize;

import java.util.BitSet;

/**
 * Classes of characters, as Hugging Face's library draws them. It takes punctuation, control characters and non-spacing
 * marks from Unicode 8, and normal forms and other marks from Unicode 9, whereas Java 25 has Unicode 16.
 */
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

    /** Covers the marks, punctuation, format characters and decompositions of Unicode 10 to 16, and no older ones. */
    private static final BitSet AFTER_UNICODE_9 = ranges("""
            61D 7FD 890-89F 8CA-8D3 9FD-9FE A76 AFA-AFF B55 C04 C3C C77 C84 CF3-D00 D3B-D3C D81 EBA ECE 1715 180F
            1ABF-1ACE 1B4E-1B4F 1B7D-1B7F 1CF7 1DF6-1DFA 2E45-2E4F 2E52-2E5D 32FF A7F2-A7F4 A82C A8FF AB69
            105C0-107BA 10D24-10F89 11070-11074 110C2-110CD 11145-11146 111CE-111CF 11241 1133B 11383-113E2 1145A
            1145E 116B9 1182C-11BE1 11D31-11FFF 12FF1-12FF2 13430-13455 1611E-1612F 16D40-16F4F 16F7F-16F87
            16FE2-16FF1 1CCD6-1CF46 1E030-1E5FF 1F16C 1FBF0-1FBF9""");

    /** The same for Unicode 9 itself, with three characters that have become non-spacing marks since Unicode 8. */
    private static final BitSet AFTER_UNICODE_8 = ranges("""
            8D4-8E2 1885-1886 1DFB 2E43-2E44 A8C5 A9BD 1123E 11400-1145D 11660-1166C 11C00-11CB6 1E000-1E02A
            1E944-1E95F""");

    private Unicode() {}

    /** Unicode's White_Space, which {@link Character#isWhitespace} is not. */
    static boolean isSpace(int c) {
        return c <= ' ' ? c == ' ' || (c >= '\t' && c <= '\r') : c >= 0x85 && (c == 0x85 || Character.isSpaceChar(c));
    }

    /** Includes ASCII's symbols, such as $ and +. */
    static boolean isPunctuation(int c) {
        if (c < 0x80) {
            return c > ' ' && c < 0x7F && !isAsciiLetter(c) && (c < '0' || c > '9');
        }
        return wasInUnicode8(c, PUNCTUATION) || c == 0x166D || c == 0x111C9;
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
        return wasInUnicode8(c, CONTROL);
    }

    static boolean isMark(int c) {
        return (is(c, MARK) && !isUnknownToNormalForms(c)) || c == 0x1CF2 || c == 0x1CF3;
    }

    static boolean isNonSpacingMark(int c) {
        return wasInUnicode8(c, 1 << Character.NON_SPACING_MARK) || c == 0x1734 || c == 0x1171E;
    }

    static boolean isUnknownToNormalForms(int c) {
        return AFTER_UNICODE_9.get(c) || c == 0x111C9; // That one was punctuation, and is now a mark.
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

    /** Callers add the few characters that have left their category since. */
    private static boolean wasInUnicode8(int c, int categories) {
        return is(c, categories) && !AFTER_UNICODE_8.get(c) && !isUnknownToNormalForms(c);
    }

    private static BitSet ranges(String list) {
        BitSet set = new BitSet();
        for (String range : list.split("\\s", -1)) {
            String[] ends = range.split("-", -1);
            set.set(Integer.parseInt(ends[0], 16), Integer.parseInt(ends[ends.length - 1], 16) + 1);
        }
        return set;
    }

    private static boolean is(int c, int categories) {
        return (categories >>> Character.getType(c) & 1) != 0;
    }
}
