package dev.weft.onnx.text;

import java.util.List;
import java.util.function.IntPredicate;

/** A parsed regular expression. */
sealed interface Term {
    /** One code point of a set. */
    record Symbol(IntPredicate members) implements Term {}

    record Sequence(List<Term> parts) implements Term {}

    record Choice(List<Term> alternatives) implements Term {}

    record Repeat(Term body, int least, int most) implements Term {
        static final int UNBOUNDED = -1;
    }

    /** A condition on a position, which consumes nothing. */
    enum Anchor implements Term {
        TEXT_START,
        TEXT_END,
        LINE_START,
        LINE_END,
        WORD_BOUNDARY,
        NO_WORD_BOUNDARY;

        boolean holds(String text, int position) {
            return switch (this) {
                case TEXT_START -> position == 0;
                case TEXT_END -> position == text.length();
                case LINE_START -> position == 0 || text.charAt(position - 1) == '\n';
                case LINE_END -> position == text.length() || text.charAt(position) == '\n';
                case WORD_BOUNDARY -> isWord(text, position - 1) != isWord(text, position);
                case NO_WORD_BOUNDARY -> isWord(text, position - 1) == isWord(text, position);
            };
        }

        private static boolean isWord(String text, int index) {
            char symbol = index < 0 || index >= text.length() ? ' ' : text.charAt(index);
            return symbol == '_' || (symbol < 128 && Character.isLetterOrDigit(symbol));
        }
    }
}
