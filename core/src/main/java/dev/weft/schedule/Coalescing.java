package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import java.util.ArrayList;
import java.util.List;

/**
 * Merges neighbouring loops that step through every buffer as one would. An elementwise map becomes a single loop, and
 * the batch and sequence axes of a product become its rows.
 */
final class Coalescing {
    private Coalescing() {}

    /** The first {@code sharedCount} index numbers belong to all the nests, and merge in all or in none. */
    static List<Nest> coalesce(List<Nest> nests, int sharedCount) {
        List<Nest> merged = new ArrayList<>(nests);
        for (int position = 0; position < nests.size(); position++) {
            for (List<Axis> axes :
                    List.of(merged.get(position).outputs(), merged.get(position).reduced())) {
                Axis inner = null;
                for (Axis outer : axes.reversed()) {
                    boolean sameKind = inner != null && (inner.index() < sharedCount) == (outer.index() < sharedCount);
                    inner = inner != null && sameKind && isSeamless(merged, outer, inner)
                            ? merge(merged, outer, inner)
                            : outer;
                }
            }
        }
        return merged;
    }

    static boolean isSeamless(List<Nest> nests, Axis outer, Axis inner) {
        for (Nest nest : nests) {
            for (Expr root : nest.expressions()) {
                for (Expr part : Expressions.parts(root)) {
                    if (part instanceof Expr.Indexed indexed && !isSeamless(indexed.formula(), outer, inner)) {
                        return false;
                    }
                }
            }
        }
        return true;
    }

    private static boolean isSeamless(Formula formula, Axis outer, Axis inner) {
        Formula step = formula.stride(inner.index());
        return step != null
                && !step.uses(outer.index())
                && step.times(inner.extent()).equals(formula.stride(outer.index()));
    }

    /** The inner index takes over both ranges. */
    private static Axis merge(List<Nest> nests, Axis outer, Axis inner) {
        Axis both = new Axis(inner.index(), outer.extent().times(inner.extent()));
        for (int position = 0; position < nests.size(); position++) {
            Nest nest = nests.get(position)
                    .rewrite(part -> part instanceof Expr.Indexed indexed
                            ? Expr.of(indexed.type(), indexed.formula().withIndex(outer.index(), Formula.ZERO))
                            : part);
            nests.set(
                    position,
                    nest.withAxes(replace(nest.outputs(), outer, both), replace(nest.reduced(), outer, both)));
        }
        return both;
    }

    private static List<Axis> replace(List<Axis> axes, Axis dropped, Axis widened) {
        List<Axis> kept = new ArrayList<>();
        for (Axis axis : axes) {
            if (axis.index() != dropped.index()) {
                kept.add(axis.index() == widened.index() ? widened : axis);
            }
        }
        return kept;
    }
}
