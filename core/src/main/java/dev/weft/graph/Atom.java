package dev.weft.graph;

import org.jspecify.annotations.Nullable;

/** A factor of a {@link Formula} that cannot be multiplied out any further. */
public sealed interface Atom extends Comparable<Atom> {
    /** A size that is known only at run time. Never negative. */
    record Symbol(String name) implements Atom {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Symbol that && name.equals(that.name);
        }

        @Override
        public int hashCode() {
            return name.hashCode();
        }

        @Override
        public String toString() {
            return name;
        }
    }

    /** A loop index, from 0 up to its extent. A comprehension numbers its output axes first, then those it reduces. */
    record Index(int number) implements Atom {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Index that && number == that.number;
        }

        @Override
        public int hashCode() {
            return number;
        }

        @Override
        public String toString() {
            return "i" + number;
        }
    }

    record Binary(Kind kind, Formula left, Formula right) implements Atom {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Binary that
                    && kind == that.kind
                    && left.equals(that.left)
                    && right.equals(that.right);
        }

        @Override
        public int hashCode() {
            return (left.hashCode() * 0x9E3779B1 + right.hashCode()) * 31 + kind.hashCode();
        }

        @Override
        public String toString() {
            return kind.spelling + "(" + left + ", " + right + ")";
        }
    }

    /** Divisions round down. A divisor below 1 counts as 1: it only arises from an empty tensor. */
    enum Kind {
        QUOTIENT("div"),
        REMAINDER("mod"),
        MINIMUM("min"),
        MAXIMUM("max");

        private final String spelling;

        Kind(String spelling) {
            this.spelling = spelling;
        }

        long apply(long left, long right) {
            return switch (this) {
                case QUOTIENT -> Math.floorDiv(left, Math.max(right, 1));
                case REMAINDER -> Math.floorMod(left, Math.max(right, 1));
                case MINIMUM -> Math.min(left, right);
                case MAXIMUM -> Math.max(left, right);
            };
        }
    }

    /** An arbitrary but fixed order, which gives each formula one spelling. */
    @Override
    default int compareTo(Atom other) {
        if (this instanceof Index(int a) && other instanceof Index(int b)) {
            return Integer.compare(a, b);
        }
        if (this instanceof Symbol(String a) && other instanceof Symbol(String b)) {
            return a.compareTo(b);
        }
        if (this instanceof Binary a && other instanceof Binary b) {
            int order = a.kind.compareTo(b.kind);
            order = order != 0 ? order : a.left.compareTo(b.left);
            return order != 0 ? order : a.right.compareTo(b.right);
        }
        return Integer.compare(rank(this), rank(other));
    }

    private static int rank(Atom atom) {
        return atom instanceof Index ? 0 : atom instanceof Symbol ? 1 : 2;
    }
}
