package dev.weft.text.tokenize;

import dev.weft.WeftException;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** Finds the matches of a string, a regular expression or a class of characters, from left to right. */
interface Search {
    @FunctionalInterface
    interface Matches {
        /** Returns whether more are wanted. */
        boolean accept(int from, int to);
    }

    /** Searches a stretch as if it were all the text, and returns false if {@code out} ended the search. */
    boolean forEach(String text, int start, int end, Matches out);

    /** Reads {"String": ...} or {"Regex": ...}. */
    static Search read(Json json) {
        if (json.has("String")) {
            String literal = json.get("String").text();
            return literal.codePointCount(0, literal.length()) == 1
                    ? character(literal.codePointAt(0))
                    : regex(Pattern.compile(literal, Pattern.LITERAL), json.place());
        }
        Json source = json.get("Regex");
        try {
            return regex(Oniguruma.compile(source.text()), source.place());
        } catch (PatternSyntaxException e) {
            throw source.fault(
                    "the regular expression " + Json.quote(source.text()) + " is not supported: " + e.getDescription());
        }
    }

    static Search character(int wanted) {
        return characters(c -> c == wanted);
    }

    /** Each character of the class is a match of its own. */
    static Search characters(IntPredicate wanted) {
        return (text, start, end, out) -> {
            for (int at = start, next; at < end; at = next) {
                int c = text.codePointAt(at);
                next = at + Character.charCount(c);
                if (wanted.test(c) && !out.accept(at, next)) {
                    return false;
                }
            }
            return true;
        };
    }

    static Search regex(Pattern pattern, String place) {
        return (text, start, end, out) -> {
            String piece = text.substring(start, end);
            Matcher matcher = pattern.matcher(piece);
            for (int at = 0, lastEnd = -1; at <= piece.length() && find(matcher, at, place); ) {
                if (matcher.end() == lastEnd) {
                    // Unlike the JDK, Hugging Face skips an empty match right after another match, by a whole
                    // character.
                    at += at < piece.length() ? Character.charCount(piece.codePointAt(at)) : 1;
                } else if (out.accept(start + matcher.start(), start + matcher.end())) {
                    lastEnd = matcher.end();
                    at = lastEnd;
                } else {
                    return false;
                }
            }
            return true;
        };
    }

    private static boolean find(Matcher matcher, int from, String place) {
        try {
            return matcher.find(from);
        } catch (StackOverflowError e) {
            // The JDK recurses for each round of a repeated group with alternatives. No well-known file has one.
            throw new WeftException(place + ": a group in the regular expression repeats too often in this text");
        }
    }
}
