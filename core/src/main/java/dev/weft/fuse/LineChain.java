package dev.weft.fuse;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Objects;
import java.util.function.IntPredicate;

/**
 * Which reductions over images may form a chain through which a few lines pass at a time, and which should. Each reads
 * only the one before, and only {@link Lines} near its own. A depthwise convolution between two pointwise ones is such
 * a chain, whose wide intermediates then never leave L2.
 */
final class LineChain {
    /** A window and a stage on either side. In a longer chain the lines of all stages would not fit L2 together. */
    private static final int MAXIMUM_STAGES = 3;

    /** They are read again for every few lines, and must stay in L2 beside those. */
    private static final long MOST_WEIGHTS = 64 << 10;

    /** A smaller image stays in L2 as it is. */
    private static final long FEWEST_ELEMENTS = 1 << 17;

    /** Each thread computes the lines that its first window shares with another's, and wants many more of its own. */
    private static final long FEWEST_LINES = 24;

    /** The most terms for each element of a line that a thread may repeat for that. */
    private static final long MOST_REPEATED_TERMS = 160;

    /** A window over more channels than this is better off with {@code WinogradTemplate} or unfolded in long blocks. */
    private static final long FEW_CHANNELS = 8;

    private LineChain() {}

    /** Whether a schedule can run these as one chain, if no other stage needs any but the last. */
    static boolean isValid(List<Stage> stages, IntPredicate isConstant) {
        boolean valid = stages.size() <= MAXIMUM_STAGES && stages.stream().anyMatch(Stage::overlaps);
        for (int position = 0; valid && position < stages.size(); position++) {
            Stage stage = stages.get(position);
            valid = isPlain(stage, isConstant)
                    && (position == 0 || Lines.read(stages.get(position - 1), stage) != null);
            for (Stage earlier : stages.subList(0, Math.max(position - 1, 0))) {
                valid &= stage.reads().stream().noneMatch(read -> read.operand() == earlier.target());
            }
        }
        return valid;
    }

    /** Lines that nothing reads are not computed, so nothing in them may fail. Weights are the same for all lines. */
    private static boolean isPlain(Stage stage, IntPredicate isConstant) {
        Stage.Reduction reduction = stage.reduction();
        List<Integer> axes = RowChain.looped(stage);
        if (reduction == null
                || axes.size() < 3
                || stage.division() != null
                || reduction.term().type() != DataType.FLOAT32
                || !Formula.allConstant(reduction.extents())
                || !stage.shape().get(axes.getLast()).isConstant()
                || stage.reads().stream().anyMatch(read -> read.formulas() == null)) {
            return false;
        }
        boolean plain = true;
        for (Expr.Read read : Expressions.reads(reduction.term())) {
            for (int axis : axes.subList(0, axes.size() - 1)) {
                plain &= !isConstant.test(read.operand()) || !Expressions.uses(read, axis);
            }
        }
        Contraction product = Contraction.of(stage, isConstant);
        return plain
                && (product == null
                        || (product.constantRight()
                                && product.right() instanceof Expr.Read
                                && Expressions.symbols(product.right()).isEmpty()));
    }

    /** Whether a valid chain saves more than it costs. */
    static boolean pays(List<Stage> stages, IntPredicate isConstant) {
        long weights = 0;
        int windows = 0;
        boolean pays = true;
        for (int position = 0; position < stages.size(); position++) {
            Stage stage = stages.get(position);
            List<Formula> image = image(stage);
            List<Formula> depth = Objects.requireNonNull(stage.reduction()).extents();
            if (Contraction.of(stage, isConstant) != null) {
                weights += Formula.product(depth).times(image.getLast()).constant();
                pays &= !stage.overlaps()
                        || (position == 0 && depth.stream().allMatch(extent -> extent.constant() <= FEW_CHANNELS));
            }
            windows += position > 0 && stage.overlaps() ? 1 : 0;
            if (position < stages.size() - 1) {
                long shared = Lines.between(stage, stages.get(position + 1)).shared();
                boolean recomputed = shared > 0;
                pays &= shared * Formula.product(depth).constant() <= MOST_REPEATED_TERMS;
                pays &= (position > 0 || isAtLeast(Formula.product(image), FEWEST_ELEMENTS))
                        && isAtLeast(image.getFirst(), recomputed || position > 0 ? FEWEST_LINES : FEWEST_LINES / 2);
            }
        }
        return pays && windows <= 1 && weights <= MOST_WEIGHTS;
    }

    private static List<Formula> image(Stage stage) {
        List<Integer> axes = RowChain.looped(stage);
        return axes.subList(axes.size() - 3, axes.size()).stream()
                .map(stage.shape()::get)
                .toList();
    }

    private static boolean isAtLeast(Formula size, long least) {
        return !size.isConstant() || size.constant() >= least;
    }
}
