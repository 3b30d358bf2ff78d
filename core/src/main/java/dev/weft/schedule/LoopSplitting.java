package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a map's loop in two where a comparison of its index changes, so that each side evaluates only its own arm. A
 * concatenation becomes one plain loop for each part, with whatever arithmetic follows it.
 */
final class LoopSplitting {
    /** All pieces together may have twice the parts of the whole and this many more, which bounds the code. */
    private static final int EXTRA_PARTS = 200;
    /** Leaves room to add and subtract. */
    private static final long LARGEST_LIMIT = 1L << 60;

    /**
     * A condition that holds exactly where the margin is positive.
     *
     * @param place of the one range whose index the margin has, with a stride of 1 or -1; -1 if it has none
     */
    private record Cut(Expr condition, Formula margin, int place) {}

    private LoopSplitting() {}

    /** False, with nothing emitted, if the nest has no such comparison. */
    static boolean emit(Loops loops, Nest nest, List<Range> box) {
        return nest.reduction() == null && split(loops, nest, box, 2L * size(nest.result()) + EXTRA_PARTS);
    }

    private static boolean split(Loops loops, Nest nest, List<Range> box, long budget) {
        Cut cut = findCut(nest.result(), box);
        if (cut == null) {
            return false;
        }
        Nest holds = assuming(nest, cut.condition, true);
        Nest fails = assuming(nest, cut.condition, false);
        long both = (long) size(holds.result()) + size(fails.result());
        if (both > budget) {
            return false;
        }
        long share = budget * size(holds.result()) / both;
        if (cut.place < 0) {
            loops.ifLess(Formula.ZERO, cut.margin, () -> emitPiece(loops, holds, box, share));
            loops.ifLess(cut.margin, Formula.ONE, () -> emitPiece(loops, fails, box, budget - share));
            return true;
        }
        Range range = box.get(cut.place);
        boolean holdsFirst = !Formula.ONE.equals(cut.margin.stride(range.index()));
        Formula rest = cut.margin.withIndex(range.index(), Formula.ZERO);
        Formula change = holdsFirst ? rest : Formula.ONE.minus(rest);
        Formula middle = loops.named(change.max(range.begin()).min(range.end()));
        Range first = new Range(range.index(), range.begin(), middle.minus(range.begin()));
        Range second = new Range(range.index(), middle, range.end().minus(middle));
        emitPart(loops, holds, box, cut.place, holdsFirst ? first : second, share);
        emitPart(loops, fails, box, cut.place, holdsFirst ? second : first, budget - share);
        return true;
    }

    private static int size(Expr expr) {
        return new Dependence(expr).size();
    }

    /** The outermost that every element evaluates. */
    private static @Nullable Cut findCut(Expr root, List<Range> box) {
        Set<Expr> unconditional = Expressions.unconditionalParts(root);
        for (Expr part : Expressions.parts(root).reversed()) {
            if (part instanceof Expr.Apply select
                    && select.operation() == Operator.SELECT
                    && select.argument(0) instanceof Expr.Apply test
                    && (test.operation() == Operator.LESS || test.operation() == Operator.LESS_EQUAL)
                    && unconditional.contains(select)) {
                Cut cut = cutOf(test, box);
                if (cut != null) {
                    return cut;
                }
            }
        }
        return null;
    }

    private static @Nullable Cut cutOf(Expr.Apply test, List<Range> box) {
        Formula low = test.argument(0).asFormula();
        Formula high = test.argument(1).asFormula();
        if (low == null || high == null || !isModest(low) || !isModest(high)) {
            return null;
        }
        Formula margin = high.minus(low).plus(test.operation() == Operator.LESS ? 0 : 1);
        int found = -1;
        for (int place = 0; place < box.size(); place++) {
            Formula stride = margin.stride(box.get(place).index());
            if (stride == null || !stride.is(0)) {
                if (found >= 0 || stride == null || !(stride.is(1) || stride.is(-1))) {
                    return null;
                }
                found = place;
            }
        }
        return new Cut(test, margin, found);
    }

    private static boolean isModest(Formula formula) {
        return formula.constant() > -LARGEST_LIMIT && formula.constant() < LARGEST_LIMIT;
    }

    private static Nest assuming(Nest nest, Expr condition, boolean value) {
        return nest.rewrite(part -> part.equals(condition) ? Expr.bool(value) : part);
    }

    private static void emitPart(Loops loops, Nest side, List<Range> box, int place, Range part, long budget) {
        List<Range> smaller = new ArrayList<>(box);
        smaller.set(place, loops.named(part));
        loops.unlessEmpty(List.of(smaller.get(place)), () -> emitPiece(loops, side, smaller, budget));
    }

    private static void emitPiece(Loops loops, Nest nest, List<Range> box, long budget) {
        if (!split(loops, nest, box, budget)) {
            NestLoops.emitUncut(loops, nest, box);
        }
    }
}
