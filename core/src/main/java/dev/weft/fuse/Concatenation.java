package dev.weft.fuse;

import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * A map that chooses by its position along one axis of fixed extent. A product with weights that makes just one piece
 * can write it in place, so that its own tensor never exists.
 *
 * @param pieces in order, covering the axis
 */
public record Concatenation(Stage stage, int axis, List<Piece> pieces) {
    /** Bounds the size of a kernel. */
    private static final int MOST_PIECES = 8;

    /** The elements from {@code begin} up to {@code end}, whose value counts the axis from the beginning of the piece. */
    public record Piece(long begin, long end, Expr value) {}

    /** Null if the stage is none. */
    public static @Nullable Concatenation of(Stage stage) {
        Formula position =
                stage.result() instanceof Expr.Apply select && stage.reduction() == null ? tested(select) : null;
        if (position == null
                || !(position.asAtom() instanceof Atom.Index(int axis))
                || !stage.shape().get(axis).isConstant()) {
            return null;
        }
        Concatenation whole = new Concatenation(stage, axis, new ArrayList<>());
        whole.cut(stage.result(), 0, stage.shape().get(axis).constant(), MOST_PIECES);
        return whole.pieces.size() > 1 && whole.pieces.size() <= MOST_PIECES ? whole : null;
    }

    private static @Nullable Formula tested(Expr.Apply select) {
        return select.operation() == Operator.SELECT
                        && select.argument(0) instanceof Expr.Apply test
                        && test.operation() == Operator.LESS
                        && test.argument(1) instanceof Expr.Literal
                ? test.argument(0).asFormula()
                : null;
    }

    private void cut(Expr value, long begin, long end, int depth) {
        Formula position = Formula.index(axis);
        if (depth > 0 && value instanceof Expr.Apply select && position.equals(tested(select))) {
            long limit = ((Expr.Literal) ((Expr.Apply) select.argument(0)).argument(1)).bits();
            if (limit > begin && limit < end) {
                cut(select.argument(1), begin, limit, depth - 1);
                cut(select.argument(2), limit, end, depth - 1);
                return;
            }
        }
        pieces.add(new Piece(begin, end, Expressions.withIndex(value, axis, position.plus(begin))));
    }

    /** The only piece that reads the producer, if that is all of it as it lies. Otherwise null. */
    public @Nullable Piece madeBy(Stage producer) {
        List<Piece> readers = pieces.stream()
                .filter(piece ->
                        Expressions.reads(piece.value).stream().anyMatch(read -> read.operand() == producer.target()))
                .toList();
        if (readers.size() != 1 || !(readers.getFirst().value instanceof Expr.Read read)) {
            return null;
        }
        Piece piece = readers.getFirst();
        List<Formula> shape = new ArrayList<>(stage.shape());
        shape.set(axis, Formula.of(piece.end - piece.begin));
        List<Integer> from = RowChain.looped(producer);
        List<Integer> to = RowChain.looped(stage);
        boolean whole = read.operand() == producer.target() && read.formulas() != null && from.size() == to.size();
        for (int place = 0; whole && place < from.size(); place++) {
            whole = producer.shape().get(from.get(place)).equals(shape.get(to.get(place)))
                    && read.subscripts().get(from.get(place)).equals(Expr.of(Formula.index(to.get(place))));
        }
        return whole ? piece : null;
    }

    /** Whether the producer can write its piece, if nothing else needs its tensor. */
    boolean takes(Stage producer, IntPredicate isConstant) {
        Contraction product = Contraction.of(producer, isConstant);
        return product != null
                && product.constantRight()
                && product.multiply() == Operator.MULTIPLY
                && product.right() instanceof Expr.Read
                && madeBy(producer) != null;
    }

    /** Whether the last stage is one that takes all the others, which it alone reads. */
    static boolean isValid(List<Stage> stages, IntPredicate isConstant) {
        Concatenation whole = of(stages.getLast());
        List<Stage> producers = stages.subList(0, stages.size() - 1);
        List<Integer> targets = producers.stream().map(Stage::target).toList();
        return whole != null
                && producers.stream()
                        .allMatch(producer -> whole.takes(producer, isConstant)
                                && producer.reads().stream().noneMatch(read -> targets.contains(read.operand())));
    }
}
