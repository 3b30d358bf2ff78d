package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Origin;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One side of a contraction on a GPU, as a matrix of places by depths. Its element is any expression, so the matrix may be
 * transposed, unfolded from a padded image, gathered or decoded.
 *
 * @param nest a map whose outputs are the axes that flatten to the place, and whose result is the element
 * @param depthAxes those that flatten to the depth
 */
record Operand(Nest nest, List<Axis> depthAxes) {
    /** So many steps move a subscript that is divided, as that of packed codes is. */
    private static final long PROBE = 8;

    /** Merges the axes that this side runs through as one, which saves divisions. */
    static Operand of(Expr element, List<Axis> placeAxes, List<Axis> depthAxes, @Nullable Origin division) {
        Access nowhere = new Access(element.type(), Pointer.SCRATCH, Formula.ZERO);
        Nest deep = merged(new Nest(depthAxes, null, element, nowhere, division));
        return new Operand(merged(deep.withAxes(placeAxes, List.of())), deep.outputs());
    }

    static Nest merged(Nest map) {
        return Coalescing.coalesce(List.of(map), 0).getFirst();
    }

    Formula places() {
        return Nest.points(nest.outputs());
    }

    Formula depth() {
        return Nest.points(depthAxes);
    }

    /** Whether neighbouring depths lie closer in memory than neighbouring places. */
    boolean liesAlongDepth() {
        return nest.outputs().isEmpty()
                || distance(nest.result(), depthAxes.getLast())
                        < distance(nest.result(), nest.outputs().getLast());
    }

    /** Whether it is weights, the same for the whole batch, of which no neighbours lie side by side in either direction. */
    boolean isScatteredWeights(Routine routine, List<Axis> batch) {
        Expr element = nest.result();
        return !nest.outputs().isEmpty()
                && distance(element, depthAxes.getLast()) > PROBE
                && distance(element, nest.outputs().getLast()) > PROBE
                && batch.stream().noneMatch(axis -> Expressions.uses(element, axis.index()))
                && new Dependence(element)
                        .accesses().stream()
                                .allMatch(read ->
                                        read.buffer() >= 0 && routine.isConstant(read.buffer()) && !read.isGathered());
    }

    /** Adds a pass that copies the matrix into scratch memory, a line for each place, and gives the copy. */
    Operand copied(Grid grid) {
        List<Axis> axes = new ArrayList<>(nest.outputs());
        axes.addAll(depthAxes);
        DataType type = nest.result().type();
        Access copy = new Access(
                type, Pointer.SCRATCH, grid.scratch(type, Nest.points(axes)).plus(Nest.flatPosition(axes)));
        GridMap.schedule(grid, new Nest(axes, null, nest.result(), copy, nest.division()));
        return of(copy.read(), nest.outputs(), depthAxes, null);
    }

    /** Roughly how far an expression's reads move with the axis. The most if none does, or only by gathering. */
    static long distance(Expr element, Axis axis) {
        long farthest = 0;
        for (Access read : new Dependence(element).accesses()) {
            Formula moved = read.offset()
                    .substitute(atom ->
                            atom instanceof Atom.Index(int number) && number != axis.index() ? Formula.ZERO : null);
            Formula step =
                    moved.withIndex(axis.index(), Formula.of(PROBE)).minus(moved.withIndex(axis.index(), Formula.ZERO));
            farthest = Math.max(farthest, Math.max(Grid.guess(step), Grid.guess(step.times(-1))));
        }
        return farthest == 0 ? Long.MAX_VALUE : farthest;
    }

    /**
     * An element. A place beyond the last reads the last, so that no load needs a mask for it.
     *
     * @param step of which the tiles' places are whole runs
     * @param mayOverrun whether the depth can lie beyond the last, where nothing is read and the element is 0
     */
    Value at(GridLoops block, Formula place, long step, Formula depth, boolean mayOverrun) {
        Expr element = located(block, nest.result(), nest.outputs(), clamped(block.loops, place, places(), step));
        element = located(block, element, depthAxes, depth);
        if (mayOverrun) {
            element = Expr.select(
                    Expr.of(depth).lessThan(Expr.of(depth())),
                    Expressions.rewrite(element, Operand::guarded),
                    Expr.number(element.type(), 0));
        }
        return block.evaluator(nest, element, Map.of()).vectors(element).getFirst();
    }

    /** A lone axis is replaced, so that a thread's elements differ by constants and can share a register for the address. */
    private static Expr located(GridLoops block, Expr element, List<Axis> axes, Formula position) {
        if (axes.size() == 1) {
            return Expressions.withIndex(element, axes.getFirst().index(), position);
        }
        block.bind(axes, position);
        return element;
    }

    /** A position in a tile of {@code step}, or the last of the extent if it lies beyond. */
    static Formula clamped(Loops loops, Formula position, Formula extent, long step) {
        return isWhole(extent, step) ? position : loops.named(position.min(extent.plus(-1)));
    }

    /** The condition that such a position is within the extent, or null if all are. */
    static @Nullable Value inside(GridLoops block, Formula position, Formula extent, long step) {
        return isWhole(extent, step) ? null : block.below(position, extent);
    }

    static boolean isWhole(Formula extent, long step) {
        return extent.modulo(Formula.of(step)).is(0);
    }

    private static Expr guarded(Expr part) {
        Access read = Access.of(part);
        return read == null
                ? part
                : new Access(read.type(), read.buffer(), read.offset(), read.gathered(), true).read();
    }
}
