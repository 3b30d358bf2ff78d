package dev.weft.training;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the part of protobuf's text format that callbacks need: flat messages of scalars and lists. */
final class SettingsParser {
    private final String text;
    private int position;

    SettingsParser(String text) {
        this.text = text;
    }

    List<Settings> all() {
        List<Settings> all = new ArrayList<>();
        for (skipBlanks(); position < text.length(); skipBlanks()) {
            String name = word("a callback's name");
            // LBANN's files put each inside a message of this name.
            boolean wrapped = name.equals("callback") && accept('{');
            all.add(message(wrapped ? word("a callback's name") : name));
            if (wrapped) {
                expect('}');
            }
            accept(',');
        }
        return all;
    }

    private Settings message(String name) {
        Map<String, List<Settings.Value>> fields = new LinkedHashMap<>();
        if (accept('{')) {
            while (!accept('}')) {
                List<Settings.Value> values = fields.computeIfAbsent(word("a setting or '}'"), _ -> new ArrayList<>());
                expect(':');
                if (accept('[')) {
                    while (!accept(']')) {
                        values.add(value());
                        accept(',');
                    }
                } else {
                    values.add(value());
                }
                accept(',');
            }
        }
        return new Settings(name, fields);
    }

    private Settings.Value value() {
        for (char quote : new char[] {'"', '\''}) {
            if (accept(quote)) {
                return new Settings.Value(restOfString(quote), true);
            }
        }
        return new Settings.Value(word("a value"), false);
    }

    private String restOfString(char quote) {
        StringBuilder value = new StringBuilder();
        while (position < text.length()) {
            char next = text.charAt(position++);
            if (next == quote) {
                return value.toString();
            }
            if (next == '\\' && position < text.length()) {
                int escape = "\\\"'n".indexOf(text.charAt(position));
                if (escape < 0) {
                    throw expected("one of \\ \" ' n after a backslash");
                }
                position++;
                next = "\\\"'\n".charAt(escape);
            }
            value.append(next);
        }
        throw expected("a closing quote");
    }

    private String word(String what) {
        skipBlanks();
        int start = position;
        while (position < text.length() && "{}[]:,#\"'".indexOf(text.charAt(position)) < 0 && !isBlank()) {
            position++;
        }
        if (position == start) {
            throw expected(what);
        }
        return text.substring(start, position);
    }

    private boolean accept(char mark) {
        skipBlanks();
        boolean found = position < text.length() && text.charAt(position) == mark;
        position += found ? 1 : 0;
        return found;
    }

    private void expect(char mark) {
        if (!accept(mark)) {
            throw expected("'" + mark + "'");
        }
    }

    private boolean isBlank() {
        return Character.isWhitespace(text.charAt(position));
    }

    private void skipBlanks() {
        boolean comment = false;
        for (; position < text.length(); position++) {
            char next = text.charAt(position);
            comment = next == '#' || (comment && next != '\n');
            if (!comment && !isBlank()) {
                return;
            }
        }
    }

    private WeftException expected(String what) {
        long line =
                1 + text.chars().limit(position).filter(next -> next == '\n').count();
        int column = position - text.lastIndexOf('\n', position - 1);
        String found =
                position < text.length() ? "'" + Character.toString(text.codePointAt(position)) + "'" : "the end";
        return new WeftException(
                "callback settings:" + line + ":" + column + ": expected " + what + ", found " + found);
    }
}
