package dev.weft.fuse;

import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Stages that share their outer axes, growing one at a time. Softmax, a normalisation and the whole of attention are
 * such chains, and none of them is looked for by name.
 */
final class RowChain {
    /** Bounds the size of a kernel. Attention has six stages. */
    private static final int MAXIMUM_STAGES = 12;

    /** Rows longer than this fall out of L2 anyway, and few long rows leave threads idle. */
    private static final long MAXIMUM_ROW_ELEMENTS = 1 << 16;

    /** A chain packs a product's whole right side for each tile, which pays while that side is this thin. */
    private static final long THIN_EXTENT = 256;

    private final List<Stage> stages = new ArrayList<>();
    private final IntPredicate isConstant;
    private List<List<Integer>> rowAxes;

    RowChain(Stage first, IntPredicate isConstant) {
        this.isConstant = isConstant;
        stages.add(first);
        rowAxes = List.of(looped(first));
    }

    List<Stage> stages() {
        return stages;
    }

    List<List<Integer>> rowAxes() {
        return stages.size() == 1 ? List.of(List.of()) : rowAxes;
    }

    /** Adds a stage that reads this chain, sharing as many axes as all can. False, with nothing changed, if none. */
    boolean add(Stage next) {
        List<Integer> axes = new ArrayList<>();
        List<Expr.Read> reads = next.reads();
        for (int row = 0; row < rowAxes.getFirst().size(); row++) {
            Integer axis = isSibling(next) ? rowAxes.getFirst().get(row) : matchingAxis(next, reads, row);
            if (axis == null || axes.contains(axis)) {
                break;
            }
            axes.add(axis);
        }
        for (int count = axes.size(); count > 0 && stages.size() < MAXIMUM_STAGES; count--) {
            List<List<Integer>> narrowed = new ArrayList<>();
            boolean fits = fits(next, axes.subList(0, count)) && !outgrows(next, count);
            for (int position = 0; fits && position < stages.size(); position++) {
                narrowed.add(List.copyOf(rowAxes.get(position).subList(0, count)));
                fits = fits(stages.get(position), narrowed.getLast());
            }
            if (fits) {
                narrowed.add(List.copyOf(axes.subList(0, count)));
                stages.add(next);
                rowAxes = narrowed;
                return true;
            }
        }
        return false;
    }

    /** Whether it is a map that reads none of this chain, which has only maps of the same shape. */
    private boolean isSibling(Stage next) {
        return isMapLike(next)
                && stages.stream().allMatch(this::isMapLike)
                && stages.stream()
                        .noneMatch(stage -> next.reads().stream().anyMatch(read -> read.operand() == stage.target()));
    }

    private boolean isMapLike(Stage stage) {
        return stage.reduction() == null
                && stage.shape().equals(stages.getFirst().shape());
    }

    /** A new chain of this one, a lone map of the same shape and a map that reads both; or null. */
    @Nullable
    RowChain joined(RowChain other, Stage reader) {
        Stage sibling = other.stages.getFirst();
        if (other.stages.size() > 1 || !isSibling(sibling) || !isMapLike(reader)) {
            return null;
        }
        RowChain all = new RowChain(stages.getFirst(), isConstant);
        boolean fits = stages.stream().skip(1).allMatch(all::add);
        return fits && all.add(sibling) && all.add(reader) ? all : null;
    }

    /** The axis of the next stage whose bare index is, in every read of the chain, the subscript of this shared axis. */
    private @Nullable Integer matchingAxis(Stage next, List<Expr.Read> reads, int row) {
        Integer found = null;
        for (Expr.Read read : reads) {
            for (int position = 0; position < stages.size(); position++) {
                if (stages.get(position).target() != read.operand()) {
                    continue;
                }
                int axis = rowAxes.get(position).get(row);
                Formula subscript = read.subscripts().get(axis).asFormula();
                if (subscript == null
                        || !(subscript.asAtom() instanceof Atom.Index(int number))
                        || number >= next.shape().size()
                        || !next.shape()
                                .get(number)
                                .equals(stages.get(position).shape().get(axis))
                        || (found != null && found != number)) {
                    return null;
                }
                found = number;
            }
        }
        return found;
    }

    /**
     * True if the stage's rows have more axes than any that the chain has, as when a length for each batch is followed by
     * whole tensors. Joining would keep next to nothing in the cache, and leave threads only the shared axes.
     */
    private boolean outgrows(Stage next, int sharedCount) {
        int most = sharedCount + 1;
        for (Stage stage : stages) {
            most = Math.max(
                    most,
                    looped(stage).size() + stage.domain().size() - stage.shape().size());
        }
        return looped(next).size() > most;
    }

    private boolean fits(Stage stage, List<Integer> shared) {
        List<Integer> own = looped(stage);
        own.removeAll(shared);
        Contraction product = Contraction.of(stage, isConstant);
        if (product == null) {
            Formula row = Formula.ONE;
            for (int axis : own) {
                row = row.times(stage.shape().get(axis));
            }
            // A row with three axes is a whole image, and a pool or a depthwise convolution has a template of its own.
            boolean isImage = (own.size() >= 3 && !row.isConstant()) || stage.overlaps();
            // A few channels of every pixel are scattered over the whole image.
            isImage |= shared.contains(stage.innermost())
                    && !own.isEmpty()
                    && own.size() + stage.domain().size() - stage.shape().size() >= 2;
            return !isImage && (!row.isConstant() || row.constant() <= MAXIMUM_ROW_ELEMENTS);
        }
        // A product with weights stays alone, where threads can split its columns and each reads a part of them.
        List<Formula> domain = stage.domain();
        Formula depth = Formula.product(domain.subList(stage.shape().size(), domain.size()));
        return !product.constantRight()
                && !stage.overlaps()
                && !dwarfsRows(stage, product, depth)
                && own.equals(List.of(product.column()))
                && product.rows().contains(shared.getLast())
                && (isThin(depth) || isThin(stage.shape().get(product.column())))
                && isModest(depth.times(stage.shape().get(product.column())));
    }

    /** Whether the right side is too large for the cache, and larger than anything that the chain would keep there. */
    private static boolean dwarfsRows(Stage stage, Contraction product, Formula depth) {
        Formula rows =
                Formula.product(product.rows().stream().map(stage.shape()::get).toList());
        Formula columns = stage.shape().get(product.column());
        return Formula.allConstant(List.of(rows, columns, depth))
                && depth.constant() * columns.constant() > MAXIMUM_ROW_ELEMENTS
                && rows.constant() <= Math.min(depth.constant(), columns.constant());
    }

    private static boolean isThin(Formula extent) {
        return extent.isConstant() && extent.constant() <= THIN_EXTENT;
    }

    private static boolean isModest(Formula elements) {
        return !elements.isConstant() || elements.constant() <= 16 * MAXIMUM_ROW_ELEMENTS;
    }

    /** The axes whose extent is not 1. */
    static List<Integer> looped(Stage stage) {
        List<Integer> axes = new ArrayList<>();
        for (int axis = 0; axis < stage.shape().size(); axis++) {
            if (!stage.shape().get(axis).is(1)) {
                axes.add(axis);
            }
        }
        return axes;
    }
}
