package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.fuse.Softmax;
import dev.weft.fuse.Stage;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Five neighbouring stages of a chain: a product that gives scores, their maximum, the exponentials, the sum of those, and
 * the product that they weigh. Nothing else reads the first four. All have the indices of the first for the shared axes.
 *
 * @param hidesKeys whether the scores have a mask by which {@link VisibleKeys} would skip keys
 * @param queries the shared axes along which neither keys nor values vary
 */
record AttentionChain(
        List<Axis> queries,
        Axis key,
        Nest scores,
        Nest maximum,
        Nest sum,
        Nest weighted,
        Axis feature,
        boolean hidesKeys) {
    static final int STAGES = 5;

    /**
     * Null unless the stages from this position on are such.
     *
     * @param nests of all stages, flattened without shared axes
     */
    static @Nullable AttentionChain at(Routine routine, List<Nest> nests, int first) {
        if (first + STAGES > nests.size() || routine.rowAxes().get(first).isEmpty() || !staysInside(routine, first)) {
            return null;
        }
        List<Axis> shared = sharedAxes(routine, nests, first);
        List<Nest> five = new ArrayList<>();
        for (int position = first; position < first + STAGES; position++) {
            Nest nest = nests.get(position);
            List<Axis> theirs = sharedAxes(routine, nests, position);
            List<Axis> outputs = new ArrayList<>(shared);
            nest.outputs().stream().filter(axis -> !theirs.contains(axis)).forEach(outputs::add);
            for (int row = 0; row < shared.size(); row++) {
                nest = nest.withIndex(theirs.get(row).index(), shared.get(row).position());
            }
            five.add(nest.withAxes(outputs, nest.reduced()));
        }
        Nest scores = five.getFirst();
        Nest exponentials = five.get(2);
        Nest sum = five.get(3);
        Nest weighted = five.getLast();
        List<Integer> ownAxes =
                five.stream().map(nest -> nest.outputs().size() - shared.size()).toList();
        if (!ownAxes.equals(List.of(1, 0, 1, 0, 1))
                || !scores.isProduct()
                || !weighted.isProduct()
                || Product.leftOf(scores).type() != scores.store().type()
                || !reducesRow(five.get(1), Reducer.MAX, scores)
                || !reducesRow(sum, Reducer.SUM, exponentials)
                || !reducesRow(weighted, Reducer.SUM, exponentials)
                || sum.isProduct()
                || sum.store().type() != scores.store().type()) {
            return null;
        }
        Set<Integer> inner =
                five.stream().limit(4).map(nest -> nest.store().buffer()).collect(Collectors.toSet());
        List<Expr.Read> others = new ArrayList<>(Expressions.reads(weighted.result()));
        others.remove(sum.store().read());
        for (Expr root : List.of(five.get(1).result(), sum.result(), Product.rightOf(weighted))) {
            others.addAll(Expressions.reads(root));
        }
        List<Axis> queries = shared.stream()
                .filter(axis -> !Expressions.uses(Product.rightOf(scores), axis.index())
                        && !Expressions.uses(Product.rightOf(weighted), axis.index()))
                .toList();
        return others.stream().anyMatch(read -> inner.contains(read.operand()))
                ? null
                : new AttentionChain(
                        queries,
                        scores.outputs().getLast(),
                        scores,
                        five.get(1),
                        sum,
                        weighted,
                        weighted.outputs().getLast(),
                        VisibleKeys.isLinear(routine.stages().get(first).result()) && VisibleKeys.hasMask(scores));
    }

    /** Whether the first three stages are a softmax's, and the first four write what no later one needs. */
    private static boolean staysInside(Routine routine, int first) {
        List<Stage> stages = routine.stages();
        Softmax softmax = Softmax.of(stages.get(first + 2), routine);
        boolean inside = softmax != null
                && softmax.scores().operand() == stages.get(first).target()
                && softmax.maximum().equals(stages.get(first + 1))
                && softmax.exponentials().shape().equals(stages.get(first).shape());
        for (Stage stage : stages.subList(first, first + STAGES - 1)) {
            inside &= routine.slots().get(stage.target()).role() == Routine.Role.LOCAL
                    && stages.stream()
                            .skip(first + STAGES)
                            .flatMap(later -> later.reads().stream())
                            .noneMatch(read -> read.operand() == stage.target());
        }
        return inside;
    }

    private static List<Axis> sharedAxes(Routine routine, List<Nest> nests, int position) {
        Stage stage = routine.stages().get(position);
        List<Axis> axes = new ArrayList<>();
        for (int axis : routine.rowAxes().get(position)) {
            long before = stage.shape().stream()
                    .limit(axis)
                    .filter(extent -> !extent.is(1))
                    .count();
            axes.add(nests.get(position).outputs().get((int) before));
        }
        return axes;
    }

    /** Whether the terms, or the left side of a product, are the source's own row in its order. */
    private static boolean reducesRow(Nest nest, Reducer reducer, Nest source) {
        Axis key = source.outputs().getLast();
        if (!Axis.extents(nest.reduced()).equals(List.of(key.extent()))) {
            return false;
        }
        Nest.Reduction reduction = Objects.requireNonNull(nest.reduction());
        Expr element = Expressions.withIndex(
                source.store().read(), key.index(), nest.reduced().getFirst().position());
        return reduction.reducer() == reducer
                && element.equals(nest.isProduct() ? Product.leftOf(nest) : reduction.term());
    }

    /** With the nests moved as given, for example to other buffers. */
    AttentionChain with(UnaryOperator<Nest> change) {
        return new AttentionChain(
                queries,
                key,
                change.apply(scores),
                change.apply(maximum),
                change.apply(sum),
                change.apply(weighted),
                feature,
                hidesKeys);
    }
}
