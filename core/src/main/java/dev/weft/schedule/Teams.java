package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * How the threads of a block are grouped: a team works on one row, or one result of a reduction, and its lanes share the
 * elements.
 *
 * @param lanes a power of two
 * @param interleaved whether neighbouring threads are in neighbouring teams, as suits rows that lie side by side in memory
 */
record Teams(int count, int lanes, boolean interleaved) {
    /** A level of the tree combines this many totals, since a barrier costs more than a few loads. */
    private static final int RADIX = 8;

    /** So many terms for each lane pay for the tree. */
    private static final int TERMS_PER_LANE = 4;

    /** The threads that keep one multiprocessor busy. */
    static final int RESIDENT_THREADS = 1024;

    /** Teams for so many rows of this length. They have one lane each if the nests' trees would not fit. */
    static Teams choose(Grid grid, List<Nest> nests, Formula rows, Formula length, boolean interleaved) {
        Teams teams = choose(grid, rows, length, interleaved, grid.allows(Parameter.SHARED));
        return teams.sharedBytes(nests) <= grid.sharedBytes() ? teams : choose(grid, rows, length, interleaved, false);
    }

    private static Teams choose(Grid grid, Formula rows, Formula length, boolean interleaved, boolean mayShare) {
        int threads = grid.threads(Grid.USUAL_THREADS);
        long rowCount = Math.max(1, Grid.guess(rows));
        long fewTerms = Math.ceilDiv(Grid.guess(length), TERMS_PER_LANE);
        // Beyond a warp, more loads in flight for each lane are worth more than a deeper tree.
        long lanes = Math.clamp(Math.max(Math.min(fewTerms, Grid.WARP), Math.ceilDiv(fewTerms, 2)), 1, threads);
        lanes = Long.highestOneBit(2 * lanes - 1);
        if (interleaved) {
            // A warp reads across the rows, and lanes only make up for having too few of those.
            long wanted = Math.ceilDiv((long) RESIDENT_THREADS * grid.machine.multiprocessors(), rowCount);
            lanes = Math.min(Math.min(lanes, wanted), threads / Math.min(rowCount, Grid.WARP));
        }
        long asked = grid.choose(Parameter.ROWS, rows.min(Formula.of(threads)), 0);
        lanes = asked > 0 ? threads / asked : lanes;
        int legal = mayShare ? Integer.highestOneBit(Math.clamp(lanes, 1, threads)) : 1;
        long count = Math.min(threads / legal, asked > 0 ? asked : rows.isConstant() ? rowCount : threads);
        return new Teams((int) count, legal, interleaved);
    }

    /** Roughly the memory transactions of a warp whose threads take neighbours along an axis. */
    static long transactions(List<Access> accesses, Axis axis) {
        long transactions = 0;
        for (Access access : accesses) {
            Formula stride = access.offset().stride(axis.index());
            // An index that is divided, as in a repeated or packed tensor, mostly moves slowly.
            transactions += stride == null
                    ? 2
                    : Math.min(Grid.WARP, Math.max(Grid.guess(stride), Grid.guess(stride.times(-1))));
        }
        return transactions;
    }

    int threads() {
        return count * lanes;
    }

    /** The running thread's team. */
    Formula team(GridLoops block) {
        return count == 1 ? Formula.ZERO : coordinate(block, interleaved, interleaved ? count : lanes);
    }

    /** The running thread's place in its team. */
    Formula lane(GridLoops block) {
        return lanes == 1 ? Formula.ZERO : coordinate(block, !interleaved, interleaved ? count : lanes);
    }

    private Formula coordinate(GridLoops block, boolean fastest, int period) {
        Formula thread = block.thread();
        return block.loops.named(
                !fastest ? thread.dividedBy(period) : period == threads() ? thread : thread.modulo(Formula.of(period)));
    }

    /** The most that {@link #combine} takes of the shared memory for the reductions of these nests. */
    long sharedBytes(List<Nest> nests) {
        long bytes = 0;
        for (Nest nest : nests) {
            Nest.Reduction reduction = nest.reduction();
            bytes += lanes == 1 || reduction == null
                    ? 0
                    : GridLoops.sharedBytes(reduction.term().type(), threads());
        }
        return bytes;
    }

    /** A variable for a thread's total. */
    static Value begin(GridLoops block, Nest nest) {
        return new NestLoops(block.loops, nest)
                .accumulators(Objects.requireNonNull(nest.reduction()), 1, 1)
                .getFirst();
    }

    /** Takes the term to which the reduced axes are bound into the total. */
    static void takeTerm(GridLoops block, Nest nest, Value total, Map<Expr, Value> registers) {
        Nest.Reduction reduction = Objects.requireNonNull(nest.reduction());
        new NestLoops(block.loops, nest)
                .accumulate(reduction, block.evaluator(nest, reduction.term(), registers), Pass.SCALAR, List.of(total));
    }

    /** Takes this lane's share of all terms into its total. */
    void accumulate(GridLoops block, Nest nest, Value total, int copies, Map<Expr, Value> registers) {
        if (lanes > 1) {
            accumulate(block, nest, total, Formula.ZERO, Nest.points(nest.reduced()), copies, registers);
        } else {
            accumulateAlone(block, nest, total, copies, registers);
        }
    }

    /** Takes all terms into one thread's total. */
    static void accumulateAlone(GridLoops block, Nest nest, Value total, int copies, Map<Expr, Value> registers) {
        forEachPoint(block, nest.reduced(), copies, () -> takeTerm(block, nest, total, registers));
    }

    /** Nested loops, which need no division. */
    private static void forEachPoint(GridLoops block, List<Axis> axes, int copies, Runnable body) {
        if (axes.isEmpty()) {
            body.run();
            return;
        }
        block.forEach(Formula.ZERO, axes.getFirst().extent(), 1, axes.size() == 1 ? copies : 1, position -> {
            block.bind(axes.subList(0, 1), position);
            forEachPoint(block, axes.subList(1, axes.size()), copies, body);
        });
    }

    /** Takes this lane's share of the terms in a range of their row-major positions into its total. */
    void accumulate(
            GridLoops block,
            Nest nest,
            Value total,
            Formula begin,
            Formula end,
            int copies,
            Map<Expr, Value> registers) {
        block.forEach(begin.plus(lane(block)), end, lanes, copies, position -> {
            block.bind(nest.reduced(), position);
            takeTerm(block, nest, total, registers);
        });
    }

    /**
     * Gives every lane the total of its team, combined in a fixed order. All threads of the block must come here.
     *
     * <p>Each thread has a cell, and writes no other. At each level the lanes that go on read cells that nobody writes
     * until the next barrier. No other code uses these cells, so no barrier is needed after the last reads.
     */
    Value combine(GridLoops block, Operator operator, Value own) {
        if (lanes == 1) {
            return own;
        }
        Formula start = Formula.of(block.shared(own.type(), threads()));
        Access cell = new Access(own.type(), Pointer.SHARED, start.plus(block.thread()));
        int stride = interleaved ? count : 1;
        block.store(cell, own, null);
        block.barrier();
        int left = lanes;
        while (left > RADIX) {
            int next = left / RADIX;
            block.when(
                    block.below(lane(block), Formula.of(next)),
                    () -> block.store(cell, fold(block, operator, cell, RADIX, next * stride), null));
            block.barrier();
            left = next;
        }
        Formula first = start.plus(team(block).times(interleaved ? 1 : lanes));
        return fold(block, operator, cell.at(own.type(), first), left, stride);
    }

    private static Value fold(GridLoops block, Operator operator, Access first, int cells, int stride) {
        List<Value> pending = new ArrayList<>();
        for (long cell = 0; cell < cells; cell++) {
            pending.add(block.load(first.at(first.type(), first.offset().plus(cell * stride))));
        }
        while (pending.size() > 1) {
            pending.add(block.builder.compute(operator, pending.removeFirst(), pending.removeFirst()));
        }
        return pending.getFirst();
    }
}
