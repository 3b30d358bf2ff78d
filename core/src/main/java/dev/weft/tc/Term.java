package dev.weft.tc;

import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A checked expression: names are resolved, conversions are explicit, and sizes are still unknown. All uses of a let
 * binding are one term, so terms are compared by identity and walked with a memory.
 */
final class Term {
    sealed interface Form {}

    /** @param precise the value as a float64, which for a float literal has all the precision of its text */
    record Constant(long bits, double precise) implements Form {}

    /** @param number the position in {@link Statement#indices} */
    record Index(int number) implements Form {}

    /** A size variable or {@code T.n}. */
    record Extent(String tensor, int axis) implements Form {}

    /** The arguments are the subscripts. */
    record Read(String tensor) implements Form {}

    record Apply(Operation operation) implements Form {}

    private final Form form;
    private final DataType type;
    private final List<Term> arguments;
    private final Token token;
    private final long indices;
    private final int depth;
    private final int nestedReads;

    Term(Form form, DataType type, List<Term> arguments, Token token) {
        this.form = form;
        this.type = type;
        this.arguments = List.copyOf(arguments);
        this.token = token;
        long used = form instanceof Index(int number) ? 1L << number : 0;
        int deepest = 0;
        int reads = 1;
        for (Term argument : arguments) {
            used |= argument.indices;
            deepest = Math.max(deepest, argument.depth);
            reads += argument.nestedReads;
        }
        this.indices = used;
        // A read may gain a check round each subscript.
        this.depth = deepest + (form instanceof Read ? 2 : 1);
        this.nestedReads = form instanceof Read ? reads : 0;
        if (depth > Limits.DEPTH) {
            throw token.error(Limits.TOO_DEEP);
        }
        if (nestedReads > Limits.NESTED_READS) {
            throw token.error("more than " + Limits.NESTED_READS + " reads are nested in the subscripts of this one");
        }
    }

    static Term constant(DataType type, long bits, Token token) {
        return new Term(new Constant(bits, Scalars.toDouble(type, bits)), type, List.of(), token);
    }

    static Term apply(Operation operation, DataType type, Token token, Term... arguments) {
        return new Term(new Apply(operation), type, List.of(arguments), token);
    }

    Form form() {
        return form;
    }

    DataType type() {
        return type;
    }

    List<Term> arguments() {
        return arguments;
    }

    Term argument(int position) {
        return arguments.get(position);
    }

    Token token() {
        return token;
    }

    /** Bit n is set if index n occurs anywhere inside. */
    long indices() {
        return indices;
    }

    boolean is(Operator operator) {
        return form instanceof Apply(Operation operation) && operation == operator;
    }

    Term convert(DataType to) {
        if (to == type) {
            return this;
        }
        if (to == DataType.FLOAT64 && form instanceof Constant constant) {
            return constant(to, Scalars.fromDouble(to, constant.precise()), token);
        }
        return apply(Operator.CAST, to, token, this);
    }

    /** Every distinct part, each after its arguments. */
    List<Term> parts() {
        List<Term> parts = new ArrayList<>();
        collect(new HashSet<>(), parts);
        return parts;
    }

    private void collect(Set<Term> seen, List<Term> parts) {
        if (seen.add(this)) {
            for (Term argument : arguments) {
                argument.collect(seen, parts);
            }
            parts.add(this);
        }
    }
}
