package dev.weft.tc;

import dev.weft.graph.Operator;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Finds the integer scalar parameters whose values range inference needs: those in range bounds, strides, and offsets
 * of an index that is inferred. All others stay run-time inputs, so that a new value needs no new code.
 */
final class PinnedScalars {
    /**
     * @param linear the indices that only sums, products, quotients and casts enclose
     * @param strided whether a scalar multiplies or divides one of those
     */
    private record Facts(boolean readsData, boolean readsScalar, long linear, boolean strided) {}

    private final Scope scope;
    private final Map<Term, Facts> known = new HashMap<>();

    private PinnedScalars(Scope scope) {
        this.scope = scope;
    }

    static Set<String> of(Statement statement, Scope scope) {
        List<Term> needed = new ArrayList<>();
        for (Statement.Range range : statement.ranges().values()) {
            needed.add(range.low());
            needed.add(range.high());
        }
        List<Term> parts = new ArrayList<>(statement.value().parts());
        for (Term exists : statement.exists()) {
            parts.addAll(exists.parts());
        }
        PinnedScalars analysis = new PinnedScalars(scope);
        for (Term part : parts) {
            for (Term subscript : part.form() instanceof Term.Read ? part.arguments() : List.<Term>of()) {
                Facts facts = analysis.facts(subscript);
                boolean infers = (facts.linear & ~statement.fixedIndices()) != 0;
                if (facts.readsScalar && !facts.readsData && (facts.strided || infers)) {
                    needed.add(subscript);
                }
            }
        }
        Set<String> pinned = new HashSet<>();
        for (Term term : needed) {
            for (Term part : term.parts()) {
                if (part.form() instanceof Term.Read(String scalar)) {
                    pinned.add(scalar);
                }
            }
        }
        return pinned;
    }

    private Facts facts(Term term) {
        Facts facts = known.get(term);
        if (facts == null) {
            facts = derive(term);
            known.put(term, facts);
        }
        return facts;
    }

    private Facts derive(Term term) {
        if (term.form() instanceof Term.Read(String tensor)) {
            return new Facts(!scope.isIntegerScalar(tensor), scope.isIntegerScalar(tensor), 0, false);
        }
        boolean readsData = false;
        boolean readsScalar = false;
        long linear = term.form() instanceof Term.Index ? term.indices() : 0;
        boolean strided = false;
        boolean scales = term.is(Operator.MULTIPLY) || term.is(Operator.FLOOR_DIVIDE);
        boolean transparent = scales
                || term.is(Operator.ADD)
                || term.is(Operator.SUBTRACT)
                || term.is(Operator.NEGATE)
                || term.is(Operator.CAST);
        for (Term argument : term.arguments()) {
            Facts inner = facts(argument);
            if (transparent && term.type().isInteger()) {
                strided |= inner.strided
                        || (scales && ((readsScalar && inner.linear != 0) || (inner.readsScalar && linear != 0)));
                linear |= inner.linear;
            }
            readsData |= inner.readsData;
            readsScalar |= inner.readsScalar;
        }
        return new Facts(readsData, readsScalar, linear, strided);
    }
}
