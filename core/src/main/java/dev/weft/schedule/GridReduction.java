package dev.weft.schedule;

import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The schedule of any reduction on a GPU. Each result has one of a block's {@link Teams}. Long reductions whose results
 * are too few to fill the device are cut into parts, whose totals a second pass reduces. Nothing is atomic, so the order of
 * the terms depends on the sizes and the device alone.
 */
final class GridReduction {
    /** A lane's share of a part is at least this long, to pay for the second launch. */
    private static final int FEWEST_TERMS = 32;

    /** Bounds the scratch memory that a hint can ask for, in times that the parts fill the device. */
    private static final int MOST_ROUNDS = 16;

    /** The part number in the second pass, above every index that {@link Flattening} gives. */
    private static final int PART_INDEX = 1 << 19;

    private final Grid grid;
    private final Nest nest;
    private final Nest.Reduction reduction;
    private final Formula results;
    private final Formula terms;
    private final Teams teams;

    private GridReduction(Grid grid, Nest nest) {
        this.grid = grid;
        this.nest = nest;
        this.reduction = Objects.requireNonNull(nest.reduction());
        this.results = Nest.points(nest.outputs());
        this.terms = Nest.points(nest.reduced());
        this.teams = Teams.choose(grid, List.of(nest), results, terms, liesAcross(nest));
    }

    static void schedule(Grid grid, Nest nest) {
        new GridReduction(grid, withoutWords(nest)).schedule();
    }

    /** A product of words of bytes, spelled in plain arithmetic. */
    private static Nest withoutWords(Nest nest) {
        return nest.rewrite(part -> part instanceof Expr.Apply apply && apply.operation() instanceof DotProduct
                ? DotProduct.expand(apply.argument(0), apply.argument(1))
                : part);
    }

    /** Whether the terms of neighbouring results lie better than neighbouring terms of one result. */
    private static boolean liesAcross(Nest nest) {
        if (nest.outputs().isEmpty()) {
            return false;
        }
        List<Access> reads =
                new Dependence(Objects.requireNonNull(nest.reduction()).term()).accesses();
        return Teams.transactions(reads, nest.outputs().getLast())
                <= Teams.transactions(reads, nest.reduced().getLast());
    }

    private void schedule() {
        long lanes = teams.lanes();
        long busy = (long) grid.machine.multiprocessors() * Math.ceilDiv(Teams.RESIDENT_THREADS, teams.threads());
        long depth = grid.choose(Parameter.DEPTH, terms, 0);
        Formula tiles = results.dividedUp(teams.count()).max(Formula.ONE);
        Formula parts = depth > 0
                ? terms.dividedUp(depth).min(Formula.of(MOST_ROUNDS * busy).dividedBy(tiles))
                : Formula.of(busy).dividedBy(tiles).min(terms.dividedBy(FEWEST_TERMS * lanes));
        grid.ifAtMost(parts, Formula.ONE, () -> emit(Formula.ONE, null), () -> emitInParts(parts.max(Formula.ONE)));
    }

    private void emitInParts(Formula parts) {
        DataType type = reduction.term().type();
        Formula start = grid.scratch(type, parts.times(results));
        emit(parts, start);
        Axis part = new Axis(PART_INDEX, parts);
        Formula offset = start.plus(part.position().times(results)).plus(Nest.flatPosition(nest.outputs()));
        Expr total = new Access(type, Pointer.SCRATCH, offset).read();
        Nest.Reduction ofParts = new Nest.Reduction(List.of(part), reduction.reducer(), total, false);
        new GridReduction(grid, new Nest(nest.outputs(), ofParts, nest.result(), nest.store(), nest.division()))
                .emit(Formula.ONE, null);
    }

    /** @param partTotals where in the scratch memory the totals of the parts go; null to finish the results */
    private void emit(Formula parts, @Nullable Formula partTotals) {
        List<Formula> counts = List.of(parts, results.dividedUp(teams.count()));
        grid.pass(
                partTotals == null ? "reduce" : "reduce_parts",
                teams.threads(),
                block -> block.forEachTile(List.of(), counts, tile -> {
                    Formula result = block.loops.named(
                            tile.getLast().times(teams.count()).plus(teams.team(block)));
                    Value inside =
                            results.modulo(Formula.of(teams.count())).is(0) ? null : block.below(result, results);
                    block.bind(nest.outputs(), result);
                    Value own = Teams.begin(block, nest);
                    block.when(inside, () -> accumulate(block, own, tile.getFirst(), parts));
                    Value total = teams.combine(block, reduction.reducer().operator(), own);
                    block.when(block.both(inside, block.below(teams.lane(block), Formula.ONE)), () -> {
                        if (partTotals == null) {
                            block.store(nest.store(), block.result(nest, total, Map.of()), null);
                        } else {
                            Formula offset = partTotals
                                    .plus(tile.getFirst().times(results))
                                    .plus(result);
                            block.store(new Access(total.type(), Pointer.SCRATCH, offset), total, null);
                        }
                    });
                }));
    }

    private void accumulate(GridLoops block, Value total, Formula part, Formula parts) {
        int copies = (int) grid.choose(Parameter.UNROLL, terms.dividedUp(teams.lanes()), 1);
        if (!parts.is(1)) {
            Formula length = block.loops
                    .named(terms.dividedUp(block.loops.named(parts)).dividedUp(teams.lanes()))
                    .times(teams.lanes());
            Formula begin = block.loops.named(part.times(length));
            teams.accumulate(block, nest, total, begin, begin.plus(length).min(terms), copies, Map.of());
        } else {
            teams.accumulate(block, nest, total, copies, Map.of());
        }
    }
}
