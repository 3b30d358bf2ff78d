package dev.weft.tc;

import dev.weft.WeftException;
import dev.weft.graph.Origin;
import dev.weft.io.ByteOrderMark;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Splits a source into tokens, a line at a time. */
final class Lexer {
    private static final Set<String> KEYWORDS = Set.of("def", "where", "in", "exists", "min", "max");

    /** Longer ones first, since the longest match wins. */
    private static final List<String> SYMBOLS = List.of(
            "min=!", "max=!", "min=", "max=", "+=!", "*=!", "<=>", "->", "<=", ">=", "==", "!=", "&&", "||", "+=", "*=",
            "(", ")", "{", "}", ",", ":", "?", "+", "-", "*", "/", "%", "!", "<", ">", "=");

    /** What decoding leaves in place of such bytes. */
    private static final int NOT_UTF_8 = 0xFFFD;

    private final String fileName;
    private final List<Token> tokens = new ArrayList<>();
    private String line = "";
    private int lineNumber;
    private int position;

    private Lexer(String fileName) {
        this.fileName = fileName;
    }

    /** The last token is {@link Token.Kind#END}. */
    static List<Token> tokens(String fileName, String source) {
        String text = ByteOrderMark.strip(source);
        Lexer lexer = new Lexer(fileName);
        int start = 0;
        do {
            int end = start;
            while (end < text.length() && text.charAt(end) != '\n' && text.charAt(end) != '\r') {
                end++;
            }
            lexer.scanLine(text.substring(start, end));
            start = end + (text.startsWith("\r\n", end) ? 2 : 1);
        } while (start < text.length());
        lexer.emit(Token.Kind.END, lexer.position);
        return lexer.tokens;
    }

    private void scanLine(String text) {
        line = text;
        lineNumber++;
        position = 0;
        while (position < line.length() && at(position) != '#') {
            char first = at(position);
            if (first == ' ' || first == '\t' || first == '\f' || first == 0x0B) {
                position++;
            } else if (isDigit(first) || (first == '.' && isDigit(at(position + 1)))) {
                scanNumber();
            } else if (!scanSymbol()) {
                scanWord();
            }
        }
    }

    private boolean scanSymbol() {
        for (String symbol : SYMBOLS) {
            if (line.startsWith(symbol, position)) {
                emit(Token.Kind.FIXED, position + symbol.length());
                return true;
            }
        }
        return false;
    }

    private void scanWord() {
        if (!isLetter(at(position))) {
            int character = line.codePointAt(position);
            if (character == NOT_UTF_8) {
                throw error("these bytes are not UTF-8; save the file in that encoding");
            }
            throw error(
                    character > ' ' && character < 0x7F
                            ? "unexpected character '" + (char) character + "'"
                            : String.format(Locale.ROOT, "unexpected character U+%04X", character));
        }
        int end = endOfWord(position);
        String word = line.substring(position, end);
        if (word.equals("float16")) {
            throw error("float16 is not supported; use float32");
        }
        boolean isType = Types.named(word) != null;
        emit(KEYWORDS.contains(word) ? Token.Kind.FIXED : isType ? Token.Kind.TYPE : Token.Kind.NAME, end);
        if (at(position) == '.') {
            emit(Token.Kind.FIXED, position + 1);
        }
    }

    private void scanNumber() {
        int endOfInteger = endOfDigits(position);
        int end = at(endOfInteger) == '.' ? endOfDigits(endOfInteger + 1) : endOfInteger;
        if (at(end) == 'e' || at(end) == 'E') {
            int exponent = at(end + 1) == '+' || at(end + 1) == '-' ? end + 2 : end + 1;
            end = isDigit(at(exponent)) ? endOfDigits(exponent) : end;
        }
        // The suffix of 2.0f would otherwise be taken for the start of the next statement.
        String suffix = line.substring(end, endOfWord(end));
        if (!suffix.isEmpty() && !KEYWORDS.contains(suffix)) {
            throw error("malformed number '" + line.substring(position, end) + suffix
                    + "': numbers are decimal and have no suffix");
        }
        emit(end == endOfInteger ? Token.Kind.INTEGER : Token.Kind.FLOAT, end);
    }

    private int endOfDigits(int start) {
        int end = start;
        while (isDigit(at(end))) {
            end++;
        }
        return end;
    }

    private int endOfWord(int start) {
        int end = start;
        while (isLetter(at(end)) || isDigit(at(end))) {
            end++;
        }
        return end;
    }

    private char at(int index) {
        return index < line.length() ? line.charAt(index) : '\n';
    }

    private static boolean isDigit(char character) {
        return character >= '0' && character <= '9';
    }

    private static boolean isLetter(char character) {
        return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') || character == '_';
    }

    private void emit(Token.Kind kind, int end) {
        tokens.add(new Token(kind, line.substring(position, end), here()));
        position = end;
    }

    private Origin.Source here() {
        return new Origin.Source(fileName, lineNumber, position + 1, line);
    }

    private WeftException error(String problem) {
        return new WeftException(here().describe(problem));
    }
}
