package dev.weft.schedule;

import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import java.util.ArrayList;
import java.util.List;

/**
 * Cuts a map's loop in two where a comparison of its index changes, so that each side evaluates only its own arm. A
 * concatenation becomes one plain copy for each part.
 */
final class LoopSplitting {
    /** The two sides together may be this many parts larger than the whole, so code grows only with the arms. */
    private static final int SHARED_PARTS = 4;

    private LoopSplitting() {}

    /** False, with nothing emitted, if the nest has no such comparison or would be duplicated by splitting at it. */
    static boolean emit(Loops loops, Nest nest, List<Range> box) {
        if (nest.reduction() != null
                || !(nest.result() instanceof Expr.Apply select && select.operation() == Operator.SELECT)
                || !(select.argument(0) instanceof Expr.Apply test && test.operation() == Operator.LESS)) {
            return false;
        }
        Formula position = test.argument(0).asFormula();
        Formula limit = test.argument(1).asFormula();
        int whole = new Dependence(select).size();
        int sides = new Dependence(select.argument(1)).size() + new Dependence(select.argument(2)).size();
        if (position == null
                || limit == null
                || !(position.asAtom() instanceof Atom.Index(int index))
                || box.stream().anyMatch(range -> limit.uses(range.index()))
                || sides > whole + SHARED_PARTS) {
            return false;
        }
        Nest before = new Nest(nest.outputs(), null, select.argument(1), nest.store(), nest.division());
        Nest after = new Nest(nest.outputs(), null, select.argument(2), nest.store(), nest.division());
        for (int place = 0; place < box.size(); place++) {
            Range range = box.get(place);
            if (range.index() == index) {
                Formula cut = loops.named(limit.max(range.begin()).min(range.end()));
                emitPart(loops, before, box, place, new Range(index, range.begin(), cut.minus(range.begin())));
                emitPart(
                        loops,
                        after,
                        box,
                        place,
                        new Range(index, cut, range.end().minus(cut)));
                return true;
            }
        }
        // The index is fixed for the whole tile.
        loops.ifLess(position, limit, () -> NestLoops.emit(loops, before, box));
        loops.ifLess(limit, position.plus(1), () -> NestLoops.emit(loops, after, box));
        return true;
    }

    private static void emitPart(Loops loops, Nest side, List<Range> box, int place, Range part) {
        List<Range> smaller = new ArrayList<>(box);
        smaller.set(place, loops.named(part));
        loops.unlessEmpty(List.of(smaller.get(place)), () -> NestLoops.emit(loops, side, smaller));
    }
}
