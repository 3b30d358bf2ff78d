package dev.weft.optimize;

import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Subscripts into the source of a reshape, where they take no division. */
final class Reshapes {
    private Reshapes() {}

    /**
     * A reshape that only splits axes, or adds and drops those of extent 1, is an affine read of its source: these are
     * its subscripts. Any other stays a view.
     */
    static @Nullable List<Formula> split(Node reshape) {
        List<Formula> shape = reshape.shape();
        List<Formula> subscripts = new ArrayList<>();
        int axis = 0;
        for (Formula extent : reshape.base().shape()) {
            Formula subscript = Formula.ZERO;
            for (Formula covered = Formula.ONE; !covered.equals(extent); axis++) {
                if (axis == shape.size()) {
                    return null;
                }
                Formula next = shape.get(axis);
                covered = covered.times(next);
                subscript = next.is(1) ? subscript : subscript.times(next).plus(Formula.index(axis));
            }
            subscripts.add(subscript);
        }
        return Formula.product(shape.subList(axis, shape.size())).is(1) ? subscripts : null;
    }

    /** For a read whose subscripts fall apart into those of the source's axes, as {@code 12 * batch + head} may. */
    static @Nullable List<Formula> parted(Node reshape, Expr.Read read, Bounds bounds) {
        List<Formula> given = read.formulas();
        if (given == null) {
            return null;
        }
        // The last axes that both shapes have keep their subscripts.
        List<Formula> extents = new ArrayList<>(reshape.base().shape());
        List<Formula> subscripts = new ArrayList<>();
        int rank = given.size();
        while (rank > 1
                && extents.size() > 1
                && extents.getLast().equals(reshape.type().extent(rank - 1))) {
            extents.removeLast();
            subscripts.addFirst(given.get(--rank));
        }
        Formula flat = Formula.ZERO;
        for (int axis = 0; axis < rank; axis++) {
            flat = flat.times(reshape.type().extent(axis)).plus(given.get(axis));
        }
        for (Formula extent : extents.reversed()) {
            if (extent.is(0)) {
                return null;
            }
            Formula low = Formula.of(extent.isConstant() ? flat.constant() % extent.constant() : flat.constant());
            for (Formula.Term term : flat.terms()) {
                low = term.formula().modulo(extent).is(0) ? low : low.plus(term.formula());
            }
            Formula high = flat.minus(low).dividedBy(extent);
            if (!bounds.isInRange(low, extent) || !high.times(extent).plus(low).equals(flat)) {
                return null;
            }
            subscripts.addFirst(low);
            flat = high;
        }
        return flat.is(0) ? subscripts : null;
    }
}
