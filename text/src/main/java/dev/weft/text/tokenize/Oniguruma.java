package dev.weft.text.tokenize;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/**
 * Translates a regular expression from the dialect of Oniguruma, which Hugging Face uses, to the JDK's. It passes on
 * only what is known to mean the same in both, and refuses the rest.
 */
final class Oniguruma {
    private static final int LONGEST_SOURCE = 10_000;
    private static final Pattern INTERVAL = Pattern.compile("\\{(\\d+|\\d+,\\d*|,\\d+)}");
    private static final Pattern GROUP = Pattern.compile("\\?(?:[:=!>]|<[=!]|<[A-Za-z]\\w*>|([im]*(?:-[im]+)?)([:)]))");
    private static final Pattern POSIX_CLASS = Pattern.compile(":(\\^?)([a-z]+):]");
    private static final Pattern PROPERTY = Pattern.compile("\\{(\\^?)([\\w -]+)}");
    private static final Pattern HEXADECIMAL = Pattern.compile("x\\{\\p{XDigit}+}|x[0-7]\\p{XDigit}|u\\p{XDigit}{4}");

    /** Matches nothing, but the JDK starts matches and looks behind by whole characters only if it sees such a one. */
    private static final String BY_CODE_POINTS = "(?:" + Character.toString(0x10000) + "){0}";

    private static final String WORD = "\\p{IsAlphabetic}\\p{M}\\p{Nd}\\p{Pc}";
    /** Outside brackets, Oniguruma counts Latin-1's superscripts and fractions as word characters too. */
    private static final String BARE_WORD = WORD + "\\xB2\\xB3\\xB9\\xBC-\\xBE";

    private static final String SPACE = "\\t-\\r\\x85\\p{Z}";
    /** What stands between brackets for a class's name, in lower case and without separators. */
    private static final Map<String, String> CLASSES = classes();

    private final String source;
    private final StringBuilder out = new StringBuilder();
    private int at;

    private Oniguruma(String source) {
        this.source = source;
    }

    static Pattern compile(String source) {
        Oniguruma translation = new Oniguruma(source);
        if (source.length() > LONGEST_SOURCE) {
            throw translation.refusal("more than " + LONGEST_SOURCE + " characters");
        }
        // Lines end at \n alone, and ^ and $ always match at their ends.
        return Pattern.compile(
                translation.translate() + BY_CODE_POINTS,
                Pattern.UNIX_LINES | Pattern.MULTILINE | Pattern.UNICODE_CASE);
    }

    private String translate() {
        Deque<Integer> groups = new ArrayDeque<>();
        int atom = 0;
        while (at < source.length()) {
            int start = out.length();
            Matcher interval = take(INTERVAL);
            if (interval.hasMatch()) {
                repeat(interval.group(1), atom);
                continue;
            }
            int c = next();
            switch (c) {
                case '(' -> {
                    if (openGroup()) {
                        groups.push(start);
                    }
                }
                case ')' -> {
                    out.append(')');
                    start = groups.isEmpty() ? 0 : groups.pop();
                }
                case '*', '+', '?' -> {
                    out.appendCodePoint(c);
                    start = atom;
                }
                case '[' -> brackets();
                case '\\' -> escape(false);
                case '{' -> out.append("\\{");
                default -> out.appendCodePoint(c);
            }
            atom = start;
        }
        return out.toString();
    }

    /** After an interval, + is not possessive but a second repetition; so is ? after an exact count. */
    private void repeat(String bounds, int atom) {
        out.append(bounds.startsWith(",") ? "{0" : "{").append(bounds).append('}');
        boolean again = source.startsWith("+", at) || source.startsWith("*", at) || source.startsWith("{", at);
        if (again || (source.startsWith("?", at) && !bounds.contains(","))) {
            out.insert(atom, "(?:").append(')');
        }
    }

    /** Returns false for options that stand alone, as in (?i). */
    private boolean openGroup() {
        boolean first = at == 1;
        if (!source.startsWith("?", at)) {
            out.append('(');
            return true;
        }
        Matcher group = take(GROUP);
        if (!group.hasMatch()) {
            throw refusal("the group (" + source.substring(at, Math.min(at + 2, source.length())));
        }
        boolean alone = ")".equals(group.group(2));
        if (alone && !first) {
            throw refusal("options such as (" + group.group() + " after the start");
        }
        if (group.group(1) != null) {
            out.append('(').append(group.group().replace('m', 's'));
        } else {
            out.append(group.group().length() > 3 ? "(?:" : "(" + group.group());
        }
        return !alone;
    }

    private void brackets() {
        openBracket();
        for (int depth = 1; depth > 0; ) {
            int c = next();
            if (c == '\\') {
                escape(true);
            } else if (c != '[') {
                out.appendCodePoint(c);
                depth -= c == ']' ? 1 : 0;
            } else if (POSIX_CLASS.matcher(source).region(at, source.length()).lookingAt()) {
                Matcher posix = take(POSIX_CLASS);
                // As a POSIX class, unlike the property of that name, this includes the symbols.
                String name = posix.group(2);
                set(
                        name.equals("punct") ? "\\p{P}\\p{S}" : named(name),
                        !posix.group(1).isEmpty());
            } else {
                openBracket();
                depth++;
            }
        }
    }

    private void openBracket() {
        out.append('[');
        if (source.startsWith("^", at)) {
            out.appendCodePoint(next());
        }
        if (source.startsWith("]", at)) {
            out.append('\\').appendCodePoint(next());
        }
    }

    private void escape(boolean inBrackets) {
        Matcher code = take(HEXADECIMAL);
        if (code.hasMatch()) {
            out.append('\\').append(code.group());
            return;
        }
        int c = next();
        switch (c) {
            case 's', 'S' -> set(SPACE, c == 'S');
            case 'd', 'D' -> set("\\p{Nd}", c == 'D');
            case 'h', 'H' -> set("0-9A-Fa-f", c == 'H');
            case 'w', 'W' -> set(inBrackets ? WORD : BARE_WORD, c == 'W');
            case 'p', 'P' -> {
                Matcher property = take(PROPERTY);
                if (!property.hasMatch()) {
                    throw refusal("\\p without a name in braces");
                }
                set(named(property.group(2)), (c == 'P') == property.group(1).isEmpty());
            }
            case 'v' -> out.append("\\x0B");
            case 't', 'n', 'r', 'f', 'a', 'e', 'A', 'z', 'Z' -> out.append('\\').appendCodePoint(c);
            case 'b', 'B' -> {
                String edge = "(?:(?<=w)(?!w)|(?<!w)(?=w))".replace("w", "[" + BARE_WORD + "]");
                out.append(inBrackets ? (c == 'b' ? "\\x08" : "B") : c == 'b' ? edge : "(?!" + edge + ")");
            }
            default -> {
                if (c < 0x80 && Character.isLetterOrDigit(c)) {
                    throw refusal("the escape \\" + (char) c);
                }
                out.append("\\x{").append(Integer.toHexString(c)).append('}');
            }
        }
    }

    private void set(String members, boolean negated) {
        out.append(negated ? "[^" : "[").append(members).append(']');
    }

    private String named(String name) {
        String key = name.replaceAll("[ _-]", "").toLowerCase(Locale.ROOT);
        String category = key.isEmpty() ? "" : Character.toUpperCase(key.charAt(0)) + key.substring(1);
        // What is neither listed nor a category such as Lu is a script or a binary property, or the JDK refuses it.
        return CLASSES.getOrDefault(
                key, key.length() <= 2 && !key.equals("yi") ? "\\p{" + category + "}" : "\\p{Is" + name + "}");
    }

    private static Map<String, String> classes() {
        Map<String, String> classes = new HashMap<>(Map.of(
                "word", WORD,
                "space", SPACE,
                "alpha", "\\p{IsAlphabetic}",
                "alnum", "\\p{IsAlphabetic}\\p{Nd}",
                "upper", "\\p{IsUppercase}",
                "lower", "\\p{IsLowercase}",
                "blank", "\\t\\p{Zs}",
                "xdigit", "0-9A-Fa-f",
                "ascii", "\\x00-\\x7F"));
        Map.of(
                        "letter",
                        "L",
                        "mark",
                        "M",
                        "number",
                        "N",
                        "punctuation",
                        "P",
                        "punct",
                        "P",
                        "symbol",
                        "S",
                        "separator",
                        "Z",
                        "other",
                        "C",
                        "digit",
                        "Nd",
                        "cntrl",
                        "Cc")
                .forEach((name, category) -> classes.put(name, "\\p{" + category + "}"));
        return Map.copyOf(classes);
    }

    /** Consumes a match at the current place, if there is one. */
    private Matcher take(Pattern pattern) {
        Matcher matcher = pattern.matcher(source).region(at, source.length());
        if (matcher.lookingAt()) {
            at = matcher.end();
        }
        return matcher;
    }

    private int next() {
        if (at == source.length()) {
            throw refusal("it ends too soon");
        }
        int c = source.codePointAt(at);
        at += Character.charCount(c);
        return c;
    }

    private PatternSyntaxException refusal(String what) {
        return new PatternSyntaxException(what, source, at);
    }
}
