package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.io.ByteOrderMark;
import java.util.HexFormat;

/** Cuts assembly into words, strings and punctuation, and knows where each began. {@code #} starts a comment. */
final class AssemblyScanner {
    private final String text;
    private int position;
    private int tokenStart;

    AssemblyScanner(String text) {
        this.text = ByteOrderMark.strip(text);
    }

    static boolean isWordPart(int character) {
        return character < 128 && (Character.isLetterOrDigit(character) || "_.-+/:".indexOf(character) >= 0);
    }

    /** Moves to the next token and gives its place. */
    int next() {
        boolean inComment = false;
        for (; position < text.length(); position++) {
            char character = text.charAt(position);
            inComment = character == '#' || (inComment && character != '\n');
            if (!inComment && !Character.isWhitespace(character)) {
                break;
            }
        }
        tokenStart = position;
        return position;
    }

    boolean atEnd() {
        return next() == text.length();
    }

    boolean accept(char punctuation) {
        boolean found = !atEnd() && text.charAt(position) == punctuation;
        position += found ? 1 : 0;
        return found;
    }

    boolean accept(String keyword) {
        int end = wordEnd();
        boolean found = end - position == keyword.length() && text.startsWith(keyword, position);
        position = found ? end : position;
        return found;
    }

    void expect(char punctuation) {
        if (!accept(punctuation)) {
            throw expected("'" + punctuation + "'");
        }
    }

    void expect(String keyword) {
        if (!accept(keyword)) {
            throw expected("'" + keyword + "'");
        }
    }

    String word(String role) {
        int end = wordEnd();
        if (end == position) {
            throw expected(role);
        }
        position = end;
        return text.substring(tokenStart, end);
    }

    long integer() {
        try {
            return Long.parseLong(word("an integer"));
        } catch (NumberFormatException _) {
            throw expected("an integer");
        }
    }

    /** A word, or a string for one with other characters. */
    String name() {
        return !atEnd() && text.charAt(position) == '"' ? string() : word("a name");
    }

    String string() {
        expect('"');
        StringBuilder value = new StringBuilder();
        while (position < text.length() && text.charAt(position) != '\n') {
            char character = text.charAt(position++);
            if (character == '"') {
                return value.toString();
            }
            value.append(character == '\\' ? escaped() : character);
        }
        throw fault("the string does not end on its line");
    }

    /** A fault at the token that was last looked at. */
    WeftException expected(String what) {
        int end = Math.min(text.length(), tokenStart + 1);
        while (end < Math.min(text.length(), tokenStart + 40)
                && isWordPart(text.charAt(end - 1))
                && isWordPart(text.charAt(end))) {
            end++;
        }
        return fault("expected " + what + ", but found "
                + (end == tokenStart ? "the end" : Disassembler.quoted(text.substring(tokenStart, end))));
    }

    WeftException fault(String cause) {
        return faultAt(tokenStart, cause);
    }

    WeftException faultAt(int place, String cause) {
        return new WeftException(describe(place) + ": " + cause);
    }

    String describe(int place) {
        long line = 1 + text.chars().limit(place).filter(c -> c == '\n').count();
        int column = 1 + text.codePointCount(text.lastIndexOf('\n', place - 1) + 1, place);
        return "line " + line + ", column " + column;
    }

    private int wordEnd() {
        int end = next();
        while (end < text.length() && isWordPart(text.charAt(end))) {
            end++;
        }
        return end;
    }

    private char escaped() {
        int backslash = position - 1;
        int simple = position < text.length() ? "\"\\nrt".indexOf(text.charAt(position)) : -1;
        if (simple >= 0) {
            position++;
            return "\"\\\n\r\t".charAt(simple);
        }
        if (text.startsWith("u", position)
                && position + 5 <= text.length()
                && text.substring(position + 1, position + 5).chars().allMatch(HexFormat::isHexDigit)) {
            position += 5;
            return (char) HexFormat.fromHexDigits(text, position - 4, position);
        }
        throw faultAt(backslash, "unknown escape in a string");
    }
}
