package dev.weft.onnx.text;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A regular expression in RE2's syntax, run as Thompson's automaton. Models count on RE2's guarantees, which {@code
 * java.util.regex} does not give: a match takes time in proportion to the text and no stack, and can be the longest.
 */
public final class Regex {
    /** Counted repeats are written out, and nest. */
    private static final int MAXIMUM_TERMS = 100_000;

    private static final int ACCEPT = 0;

    /** With a symbol or an anchor, it leads to the next state if that holds. Without, it leads to both. */
    private record State(@Nullable Term test, int next, int other) {}

    private final List<State> states = new ArrayList<>(List.of(new State(null, ACCEPT, ACCEPT)));
    private final int start;
    private int terms;

    public Regex(String pattern) {
        this.start = compile(RegexParser.parse(pattern), ACCEPT);
    }

    /** The state that matches the term and then goes on to the next. */
    private int compile(Term term, int next) {
        if (++terms > MAXIMUM_TERMS) {
            throw new WeftException("its pattern expands to more than " + MAXIMUM_TERMS + " terms");
        }
        int entry = next;
        switch (term) {
            case Term.Symbol _, Term.Anchor _ -> entry = add(new State(term, next, next));
            case Term.Sequence sequence -> {
                for (Term part : sequence.parts().reversed()) {
                    entry = compile(part, entry);
                }
            }
            case Term.Choice(List<Term> alternatives) -> {
                entry = compile(alternatives.getFirst(), next);
                for (Term alternative : alternatives.subList(1, alternatives.size())) {
                    entry = add(new State(null, entry, compile(alternative, next)));
                }
            }
            case Term.Repeat(Term body, int least, int most) -> {
                if (most == Term.Repeat.UNBOUNDED) {
                    entry = add(new State(null, next, next));
                    states.set(entry, new State(null, compile(body, entry), next));
                }
                for (int optional = least; optional < most; optional++) {
                    entry = add(new State(null, compile(body, entry), next));
                }
                for (int required = 0; required < least; required++) {
                    entry = compile(body, entry);
                }
            }
        }
        return entry;
    }

    private int add(State state) {
        states.add(state);
        return states.size() - 1;
    }

    /** Working memory, for one thread. */
    public Search search() {
        return new Search();
    }

    /** Finds matches, and remembers where the last one lies. */
    public final class Search {
        /** The states that wait for a symbol, and for each where its match began, earliest first. */
        private int[] waiting = new int[2 * states.size()];

        private int[] previous = new int[waiting.length];
        private int size;
        private final int[] stack = new int[2 * states.size() + 1];

        /** For each state, the last step that reached it. */
        private final long[] reached = new long[states.size()];

        private long step;
        private int matchStart;
        private int matchEnd;

        private Search() {
            Arrays.fill(reached, -1);
        }

        public boolean matchesAll(String text) {
            return run(text, 0, true) && matchEnd == text.length();
        }

        /** Looks for the first match from a position on, and of those that start there the longest. */
        boolean find(String text, int from) {
            return run(text, from, false);
        }

        int start() {
            return matchStart;
        }

        int end() {
            return matchEnd;
        }

        private boolean run(String text, int from, boolean anchored) {
            matchStart = -1;
            size = 0;
            step++;
            int position = from;
            follow(start, from, text, position);
            while (position < text.length() && (size > 0 || (!anchored && matchStart < 0))) {
                Interrupts.check();
                int symbol = text.codePointAt(position);
                position += Character.charCount(symbol);
                advance(symbol, text, position);
                if (!anchored && matchStart < 0) {
                    follow(start, position, text, position);
                }
            }
            return matchStart >= 0;
        }

        private void advance(int symbol, String text, int position) {
            int[] current = waiting;
            int count = size;
            waiting = previous;
            previous = current;
            size = 0;
            step++;
            for (int i = 0; i < count && (matchStart < 0 || current[i + 1] <= matchStart); i += 2) {
                State state = states.get(current[i]);
                if (state.test instanceof Term.Symbol wanted && wanted.members().test(symbol)) {
                    follow(state.next, current[i + 1], text, position);
                }
            }
        }

        /** Takes every path from a state that consumes nothing. */
        private void follow(int first, int began, String text, int position) {
            int depth = 0;
            stack[depth++] = first;
            while (depth > 0) {
                int number = stack[--depth];
                if (reached[number] == step) {
                    continue;
                }
                reached[number] = step;
                State state = states.get(number);
                if (number == ACCEPT) {
                    matchStart = began;
                    matchEnd = position;
                } else if (state.test instanceof Term.Symbol) {
                    waiting[size++] = number;
                    waiting[size++] = began;
                } else if (!(state.test instanceof Term.Anchor anchor) || anchor.holds(text, position)) {
                    stack[depth++] = state.next;
                    stack[depth++] = state.other;
                }
            }
        }
    }
}
