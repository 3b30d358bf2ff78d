package dev.weft.graph;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Where a node came from. Errors and profiles name it. */
public sealed interface Origin {
    /** An error message that names this place. */
    default String describe(String problem) {
        return this + ": " + problem;
    }

    /** The backward step of a place, which is no gradient itself. */
    record Gradient(Origin forward) implements Origin {
        public static Origin of(Origin origin) {
            return origin instanceof Gradient ? origin : new Gradient(origin);
        }

        @Override
        public String describe(String problem) {
            return "gradient of " + forward.describe(problem);
        }

        @Override
        public String toString() {
            return "gradient of " + forward;
        }
    }

    /** A place in a text, with the whole of its line. Lines and columns count from 1. */
    record Source(String file, int line, int column, String text) implements Origin {
        /** Longer lines are shown from a little before the place. */
        private static final int SHOWN_COLUMNS = 160;

        @Override
        public String describe(String problem) {
            int caret = Math.min(column - 1, text.length());
            int start = caret < SHOWN_COLUMNS ? 0 : caret - SHOWN_COLUMNS / 2;
            StringBuilder message = new StringBuilder(this + ": " + problem + "\n")
                    .append(text, start, Math.min(text.length(), start + SHOWN_COLUMNS))
                    .append('\n');
            for (int position = start; position < caret; position++) {
                message.append(text.charAt(position) == '\t' ? '\t' : ' ');
            }
            return message.append('^').toString();
        }

        @Override
        public String toString() {
            return file + ":" + line + ":" + column;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Source that
                    && file.equals(that.file)
                    && line == that.line
                    && column == that.column
                    && text.equals(that.text);
        }

        @Override
        public int hashCode() {
            return Objects.hash(file, line, column, text);
        }
    }

    /**
     * A node of an ONNX graph, with its position there, since names may be empty.
     *
     * @param within the call of the function, or the owner of the subgraph, that it lies in
     */
    record OnnxNode(
            String name,
            String operator,
            int index,
            @Nullable OnnxNode within) implements Origin {
        /** The position of what training adds to a model, such as the loss. */
        public static final int ADDED = Integer.MAX_VALUE / 2;

        public OnnxNode(String name, String operator, int index) {
            this(name, operator, index, null);
        }

        @Override
        public String toString() {
            if (index == ADDED) {
                return "\"" + name + "\" (" + operator + ")";
            }
            return (within == null ? "" : within + " > ") + "node " + index
                    + (name.isEmpty() ? "" : " \"" + name + "\"") + " (" + operator + ")";
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof OnnxNode that
                    && name.equals(that.name)
                    && operator.equals(that.operator)
                    && index == that.index
                    && Objects.equals(within, that.within);
        }

        @Override
        public int hashCode() {
            return Objects.hash(name, operator, index, within);
        }
    }
}
