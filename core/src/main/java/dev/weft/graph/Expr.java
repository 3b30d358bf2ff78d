package dev.weft.graph;

import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The scalar body of a comprehension. Nothing converts implicitly.
 *
 * <p>Subexpressions are shared freely, so a body is a directed acyclic graph that may be exponentially large as a tree.
 * Walk it with {@link Expressions}, which visits each part once.
 */
public sealed interface Expr {
    DataType type();

    /** A constant, in the bits that {@link Scalars} holds it in. */
    record Literal(DataType type, long bits) implements Expr {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Literal that && bits == that.bits && type == that.type;
        }

        @Override
        public int hashCode() {
            return Long.hashCode(bits) * 31 + type.hashCode();
        }
    }

    /** The value of a formula of indices and sizes. Whoever makes it guarantees that it fits the integer type. */
    record Indexed(DataType type, Formula formula) implements Expr {
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Indexed that && type == that.type && formula.equals(that.formula);
        }

        @Override
        public int hashCode() {
            return formula.hashCode();
        }
    }

    /** An element of the node's operand with this position. Subscripts are integers, one for each axis. */
    record Read(DataType type, int operand, List<Expr> subscripts) implements Expr {
        public Read {
            subscripts = List.copyOf(subscripts);
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return this == other
                    || (other instanceof Read that
                            && operand == that.operand
                            && type == that.type
                            && subscripts.equals(that.subscripts));
        }

        @Override
        public int hashCode() {
            int hash = operand;
            for (int axis = subscripts.size() - 1; axis >= 0; axis--) {
                hash = hash * 0x9E3779B1 + subscripts.get(axis).hashCode();
            }
            return hash;
        }

        /** The subscripts, unless one of them is checked at run time. */
        public @Nullable List<Formula> formulas() {
            List<Formula> formulas = new ArrayList<>(subscripts.size());
            for (Expr subscript : subscripts) {
                Formula formula = subscript.asFormula();
                if (formula == null) {
                    return null;
                }
                formulas.add(formula);
            }
            return formulas;
        }

        /**
         * The subscripts, if over a domain of these extents they visit each element of the operand exactly once, and
         * each is a bare index or the 0 of an axis of extent 1.
         */
        public @Nullable List<Formula> permutation(List<Formula> operandShape, List<Formula> domain) {
            List<Formula> formulas = formulas();
            List<Formula> unvisited = new ArrayList<>(domain);
            for (int axis = 0; formulas != null && axis < formulas.size(); axis++) {
                if (operandShape.get(axis).is(1)) {
                    continue;
                }
                if (!(formulas.get(axis).asAtom() instanceof Atom.Index(int number)
                        && unvisited.set(number, Formula.ONE).equals(operandShape.get(axis)))) {
                    return null;
                }
            }
            return Formula.product(unvisited).is(1) ? formulas : null;
        }
    }

    /**
     * A subscript that fails the run unless it lies in {@code [0, extent)}. {@link GraphBuilder} puts one round every
     * subscript that it cannot prove.
     *
     * @param fromEnd whether {@code [-extent, 0)} is allowed too, and counts from the end
     */
    record Checked(Expr subscript, Formula extent, boolean fromEnd, Site site) implements Expr {
        @Override
        public DataType type() {
            return DataType.INT64;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Checked that
                    && subscript.equals(that.subscript)
                    && extent.equals(that.extent)
                    && fromEnd == that.fromEnd
                    && site.equals(that.site);
        }

        @Override
        public int hashCode() {
            return Objects.hash(subscript, extent, fromEnd, site);
        }
    }

    /** What the error of a failed {@link Checked} names. */
    record Site(Origin origin, String tensor, int axis) {
        public String describe(String subscript, long extent) {
            return origin.describe("index " + subscript + " is out of bounds for dimension " + axis + " of " + tensor
                    + ", whose extent is " + extent);
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Site that
                    && origin.equals(that.origin)
                    && tensor.equals(that.tensor)
                    && axis == that.axis;
        }

        @Override
        public int hashCode() {
            return Objects.hash(origin, tensor, axis);
        }
    }

    /** A class and not a record so that hashing and equality stay linear when parts are shared. */
    final class Apply implements Expr {
        private final Operation operation;
        private final DataType type;
        private final List<Expr> arguments;
        private final int hash;

        /** As {@link Expressions#contents}. */
        final long contents;

        final boolean mayDivideByZero;

        /** Kept by {@link Expressions#reads}, since fusion and the schedules ask again and again. Immutable. */
        @Nullable
        List<Read> reads;

        private Apply(Operation operation, DataType type, List<Expr> arguments) {
            this.operation = operation;
            this.type = type;
            this.arguments = List.copyOf(arguments);
            int all = 1;
            long held = 0;
            boolean divides = Expressions.isUnsafeDivision(this);
            for (int position = 0; position < arguments.size(); position++) {
                Expr argument = arguments.get(position);
                all = 31 * all + argument.hashCode();
                held |= Expressions.contents(argument);
                divides |= Expressions.mayDivideByZero(argument);
            }
            this.mayDivideByZero = divides;
            this.contents = held;
            // Rotated, since 31 * h + h is even and a chain of squarings would otherwise lose all its bits.
            this.hash = Integer.rotateLeft(all, 7) * 0x9E3779B1 + operation.hashCode();
        }

        public Operation operation() {
            return operation;
        }

        @Override
        public DataType type() {
            return type;
        }

        public List<Expr> arguments() {
            return arguments;
        }

        public Expr argument(int position) {
            return arguments.get(position);
        }

        @Override
        public int hashCode() {
            return hash;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return this == other
                    || (other instanceof Apply apply && hash == apply.hash && same(apply, new IdentityHashMap<>(4)));
        }

        @SuppressWarnings("ReferenceEquality")
        private boolean same(Apply other, IdentityHashMap<Apply, Apply> matched) {
            if (this == other || matched.get(this) == other) {
                return true;
            }
            boolean same = hash == other.hash && operation == other.operation && type == other.type;
            for (int position = 0; same && position < arguments.size(); position++) {
                same = (argument(position) instanceof Apply a && other.argument(position) instanceof Apply b)
                        ? a.same(b, matched)
                        : argument(position).equals(other.argument(position));
            }
            if (same) {
                matched.put(this, other);
            }
            return same;
        }

        @Override
        public String toString() {
            return GraphPrinter.print(this, List.of());
        }
    }

    /** The nearest value that the type has. */
    static Expr number(DataType type, double value) {
        return new Literal(type, Scalars.fromDouble(type, value));
    }

    /** Wraps into the type. */
    static Expr integer(DataType type, long value) {
        return new Literal(type, Scalars.cast(DataType.INT64, type, value));
    }

    static Expr bool(boolean value) {
        return new Literal(DataType.BOOL, value ? 1 : 0);
    }

    /** A formula as an int64. */
    static Expr of(Formula formula) {
        return of(DataType.INT64, formula);
    }

    static Expr of(DataType type, Formula formula) {
        return formula.isConstant() ? integer(type, formula.constant()) : new Indexed(type, formula);
    }

    /** A read whose subscripts are all formulas. */
    static Expr read(DataType type, int operand, List<Formula> subscripts) {
        List<Expr> expressions = new ArrayList<>(subscripts.size());
        for (Formula subscript : subscripts) {
            expressions.add(of(subscript));
        }
        return new Read(type, operand, expressions);
    }

    /** Any operation but the two conversions, which need a type. */
    static Expr apply(Operation operation, Expr... arguments) {
        boolean compares = operation instanceof Operator operator && operator.isComparison();
        return apply(operation, compares ? DataType.BOOL : arguments[arguments.length - 1].type(), List.of(arguments));
    }

    /** Whether the operation takes these arguments. */
    static boolean accepts(Operation operation, DataType type, List<Expr> arguments) {
        if (arguments.size() != operation.arity()) {
            return false;
        }
        DataType from = arguments.getLast().type();
        boolean valid = operation.accepts(from)
                && (operation != Operator.REINTERPRET || (from.bytes() == type.bytes() && type.bytes() >= 4));
        for (int position = 0; position < arguments.size(); position++) {
            valid &= arguments.get(position).type()
                    == (operation == Operator.SELECT && position == 0 ? DataType.BOOL : from);
        }
        return valid;
    }

    /** Checks the types, and folds what is constant. */
    static Expr apply(Operation operation, DataType type, List<Expr> arguments) {
        if (!accepts(operation, type, arguments)) {
            throw new IllegalStateException("ill-typed " + operation + " of " + arguments);
        }
        DataType from = arguments.getLast().type();
        boolean constant = true;
        for (int position = 0; position < arguments.size(); position++) {
            constant &= arguments.get(position) instanceof Literal;
        }
        if (operation == Operator.SELECT && arguments.getFirst() instanceof Literal condition) {
            return arguments.get(condition.bits() != 0 ? 1 : 2);
        }
        if ((operation == Operator.CAST || operation == Operator.REINTERPRET) && from == type) {
            return arguments.getFirst();
        }
        Apply apply = new Apply(operation, type, arguments);
        // A division by zero stays, to fail if it is ever evaluated.
        if (!constant || apply.mayDivideByZero) {
            return apply;
        }
        long[] values = new long[arguments.size()];
        for (int position = 0; position < values.length; position++) {
            values[position] = ((Literal) arguments.get(position)).bits();
        }
        return new Literal(type, Scalars.apply(operation, from, type, values));
    }

    static Expr select(Expr condition, Expr whenTrue, Expr whenFalse) {
        return apply(Operator.SELECT, condition, whenTrue, whenFalse);
    }

    default Expr cast(DataType to) {
        if (to == DataType.INT64 && this instanceof Indexed indexed) {
            return of(indexed.formula());
        }
        return apply(Operator.CAST, to, List.of(this));
    }

    default Expr reinterpret(DataType to) {
        return apply(Operator.REINTERPRET, to, List.of(this));
    }

    default Expr plus(Expr other) {
        return apply(Operator.ADD, this, other);
    }

    default Expr minus(Expr other) {
        return apply(Operator.SUBTRACT, this, other);
    }

    default Expr times(Expr other) {
        return apply(Operator.MULTIPLY, this, other);
    }

    /** Of floats. */
    default Expr over(Expr other) {
        return apply(Operator.DIVIDE, this, other);
    }

    default Expr lessThan(Expr other) {
        return apply(Operator.LESS, this, other);
    }

    /** The formula that this is, if it is an integer that depends on no data. */
    default @Nullable Formula asFormula() {
        if (this instanceof Literal(DataType type, long bits) && type.isInteger() && (type.isSigned() || bits >= 0)) {
            return Formula.of(bits);
        }
        return this instanceof Indexed indexed ? indexed.formula() : null;
    }
}
