package dev.weft.onnx.text;

import dev.weft.WeftException;
import dev.weft.onnx.text.Term.Anchor;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.jspecify.annotations.Nullable;

/** Parses RE2's syntax. Each set of code points is respelt for {@link Pattern}, which knows Unicode's tables. */
final class RegexParser {
    private static final int MAXIMUM_DEPTH = 100;

    /** RE2's own limit. */
    private static final int MAXIMUM_COUNT = 1000;

    private static final int ASCII = 128;
    private static final Pattern COUNT = Pattern.compile("\\{(\\d{1,9})(,(\\d{1,9})?)?}");
    private static final Pattern GROUP = Pattern.compile("\\?(?:P?<\\w+>|([imsU]*)(?:-([imsU]+))?([:)]))");
    private static final Pattern POSIX = Pattern.compile("\\[:(\\^?)([a-z]+):]");
    private static final Pattern PROPERTY = Pattern.compile("\\\\([pP])(?:([A-Z])|\\{(\\^?)(\\w+)})");
    private static final Pattern SHORTHAND = Pattern.compile("\\\\[dDsSwW]");
    private static final Pattern CODE =
            Pattern.compile("x(\\p{XDigit}{2})|x\\{(\\p{XDigit}{1,6})}|(0[0-7]{0,2}|[1-7][0-7]{1,2})");

    private final String text;
    private final Map<String, Term> symbols = new HashMap<>();
    private int position;

    /** The letters of the flags that are on. */
    private String flags = "";

    private RegexParser(String text) {
        this.text = text;
    }

    static Term parse(String text) {
        RegexParser parser = new RegexParser(text);
        Term term = parser.choice(0);
        if (parser.position < text.length()) {
            throw parser.fault("a group ends that never began");
        }
        return term;
    }

    private Term choice(int depth) {
        if (depth > MAXIMUM_DEPTH) {
            throw fault("groups nest more than " + MAXIMUM_DEPTH + " deep");
        }
        List<Term> alternatives = new ArrayList<>();
        do {
            List<Term> parts = new ArrayList<>();
            while (position < text.length() && text.charAt(position) != '|' && text.charAt(position) != ')') {
                int before = parts.size();
                atom(parts, depth);
                if (parts.size() > before) {
                    parts.add(repeated(parts.removeLast()));
                }
            }
            alternatives.add(new Term.Sequence(parts));
        } while (accept("|"));
        return new Term.Choice(alternatives);
    }

    /** Adds one term, or none for a change of flags, or several for quoted text. */
    private void atom(List<Term> parts, int depth) {
        if (accept("(")) {
            group(parts, depth);
        } else if (accept("\\Q")) {
            while (position < text.length() && !accept("\\E")) {
                parts.add(symbol(spell(next())));
            }
        } else if ("*+?".indexOf(text.charAt(position)) >= 0 || accept(COUNT) != null) {
            throw fault("there is nothing to repeat");
        } else {
            Term anchor = anchor();
            parts.add(anchor != null ? anchor : symbol(set()));
        }
    }

    private void group(List<Term> parts, int depth) {
        String outerFlags = flags;
        Matcher head = accept(GROUP);
        if (head != null && head.group(3) != null) {
            flags += head.group(1);
            flags = head.group(2) == null ? flags : flags.replaceAll("[" + head.group(2) + "]", "");
            if (head.group(3).equals(")")) {
                return;
            }
        } else if (head == null && accept("?")) {
            throw fault("RE2 has no such group");
        }
        parts.add(choice(depth + 1));
        if (!accept(")")) {
            throw fault("a group does not end");
        }
        flags = outerFlags;
    }

    private @Nullable Anchor anchor() {
        if (accept("^")) {
            return flags.contains("m") ? Anchor.LINE_START : Anchor.TEXT_START;
        }
        if (accept("$")) {
            return flags.contains("m") ? Anchor.LINE_END : Anchor.TEXT_END;
        }
        if (accept("\\A")) {
            return Anchor.TEXT_START;
        }
        if (accept("\\z")) {
            return Anchor.TEXT_END;
        }
        return accept("\\b") ? Anchor.WORD_BOUNDARY : accept("\\B") ? Anchor.NO_WORD_BOUNDARY : null;
    }

    /** Laziness changes neither whether a text matches nor which match is longest. */
    private Term repeated(Term body) {
        Matcher count = accept(COUNT);
        Term.Repeat repeat;
        if (count != null) {
            int least = Integer.parseInt(count.group(1));
            int most = count.group(3) == null ? least : Integer.parseInt(count.group(3));
            if (most < least || most > MAXIMUM_COUNT) {
                throw fault("the counts must rise, to at most " + MAXIMUM_COUNT);
            }
            boolean open = count.group(2) != null && count.group(3) == null;
            repeat = new Term.Repeat(body, least, open ? Term.Repeat.UNBOUNDED : most);
        } else if (accept("*") || accept("+")) {
            repeat = new Term.Repeat(body, text.charAt(position - 1) == '+' ? 1 : 0, Term.Repeat.UNBOUNDED);
        } else if (accept("?")) {
            repeat = new Term.Repeat(body, 0, 1);
        } else {
            return body;
        }
        accept("?");
        return repeat;
    }

    private String set() {
        if (accept(".")) {
            return flags.contains("s") ? "(?s:.)" : "[^\\n]";
        }
        if (!accept("[")) {
            String named = namedSet();
            return named != null ? named : spell(literal());
        }
        StringBuilder set = new StringBuilder(accept("^") ? "[^" : "[");
        do {
            Matcher posix = accept(POSIX);
            String named = posix != null ? posix(posix) : namedSet();
            set.append(named != null ? named : spell(literal()));
            if (named == null && !text.startsWith("-]", position) && accept("-")) {
                set.append('-').append(spell(literal()));
            }
        } while (!accept("]"));
        return set.append(']').toString();
    }

    private String posix(Matcher name) {
        String set = switch (name.group(2)) {
            case "word" -> "\\w";
            case "ascii" -> "\\p{ASCII}";
            case "xdigit" -> "\\p{XDigit}";
            default ->
                "\\p{" + Character.toUpperCase(name.group(2).charAt(0))
                        + name.group(2).substring(1) + "}";
        };
        return "[" + name.group(1) + set + "]";
    }

    private @Nullable String namedSet() {
        Matcher property = accept(PROPERTY);
        if (property != null) {
            String name = property.group(2) != null ? property.group(2) : property.group(4);
            boolean negated = property.group(1).equals("P") != "^".equals(property.group(3));
            return (negated ? "\\P{" : "\\p{") + (name.equals("Any") ? "all" : "Is" + name) + "}";
        }
        Matcher shorthand = accept(SHORTHAND);
        return shorthand == null
                ? null
                : switch (shorthand.group()) {
                    // Java counts the vertical tab too.
                    case "\\s" -> "[\\t\\n\\f\\r ]";
                    case "\\S" -> "[^\\t\\n\\f\\r ]";
                    default -> shorthand.group();
                };
    }

    private int literal() {
        if (!accept("\\")) {
            return next();
        }
        Matcher code = accept(CODE);
        if (code != null) {
            return code.group(3) != null
                    ? Integer.parseInt(code.group(3), 8)
                    : Integer.parseInt(code.group(code.group(1) != null ? 1 : 2), 16);
        }
        int escaped = next();
        int control = "atnvfr".indexOf(escaped);
        if (control < 0 && (escaped >= ASCII || Character.isLetterOrDigit(escaped))) {
            throw fault("\\" + Character.toString(escaped) + " is not supported");
        }
        return control < 0 ? escaped : "\007\t\n\013\f\r".charAt(control);
    }

    private static String spell(int codePoint) {
        return "\\x{" + Integer.toHexString(codePoint) + "}";
    }

    private Term symbol(String set) {
        return symbols.computeIfAbsent(flags.contains("i") ? "(?iu)" + set : set, this::compile);
    }

    private Term compile(String set) {
        Pattern pattern;
        try {
            pattern = Pattern.compile(set);
        } catch (PatternSyntaxException e) {
            throw fault("a set of characters is not valid");
        }
        BitSet common = new BitSet(ASCII);
        for (int code = 0; code < ASCII; code++) {
            common.set(code, pattern.matcher(Character.toString(code)).matches());
        }
        return new Term.Symbol(code -> code < ASCII
                ? common.get(code)
                : pattern.matcher(Character.toString(code)).matches());
    }

    private int next() {
        if (position == text.length()) {
            throw fault("it ends too soon");
        }
        int codePoint = text.codePointAt(position);
        position += Character.charCount(codePoint);
        return codePoint;
    }

    private boolean accept(String expected) {
        boolean found = text.startsWith(expected, position);
        position += found ? expected.length() : 0;
        return found;
    }

    private @Nullable Matcher accept(Pattern expected) {
        Matcher matcher = expected.matcher(text).region(position, text.length());
        if (!matcher.lookingAt()) {
            return null;
        }
        position = matcher.end();
        return matcher;
    }

    private WeftException fault(String problem) {
        return new WeftException("the pattern \"" + text + "\" is wrong at character " + position + ": " + problem);
    }
}
