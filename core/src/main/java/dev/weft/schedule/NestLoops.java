package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The loops of a map or a reduction over a box of its output. One index is vectorised, with a masked tail: the one along
 * which the result is stored, or a reduced one if the terms lie better that way.
 */
final class NestLoops {
    /** What a strided vector load costs, in contiguous ones. */
    private static final double STRIDED_COST = 8;

    /** Enough independent vectors to hide an FMA's latency, and few enough to stay in 32 registers. */
    private static final int MOST_COPIES = 4;

    private static final int LONGEST_STUB = 4;
    private static final int SHORT_BODY = 12;
    private static final int LONG_BODY = 150;

    private final Loops loops;
    private final KernelBuilder builder;
    private final Nest nest;
    private final Dependence result;

    /** A map that is part of the reduction's term, and is stored on the way. */
    private final @Nullable Nest kept;

    NestLoops(Loops loops, Nest nest) {
        this(loops, nest, null);
    }

    private NestLoops(Loops loops, Nest nest, @Nullable Nest kept) {
        this.kept = kept;
        this.loops = loops;
        this.builder = loops.builder;
        this.nest = nest;
        this.result = new Dependence(nest.result());
    }

    /** @param box a range for each output index that is not bound already */
    static void emit(Loops loops, Nest nest, List<Range> box) {
        if (!LoopSplitting.emit(loops, nest, box)) {
            emitUncut(loops, nest, box);
        }
    }

    /** A map over the whole of its axes, of which neighbours are merged where its own accesses allow. */
    static void emitCopy(Loops loops, Nest map) {
        Nest merged = Coalescing.coalesce(List.of(map), 0).getFirst();
        emit(loops, merged, merged.outputs().stream().map(Axis::whole).toList());
    }

    static void emitUncut(Loops loops, Nest nest, List<Range> box) {
        if (!Transposition.emit(loops, nest, box)) {
            emitPlainly(loops, nest, box);
        }
    }

    static void emitPlainly(Loops loops, Nest nest, List<Range> box) {
        loops.unlessEmpty(box, () -> new NestLoops(loops, nest).emit(box));
    }

    /**
     * Emits a map inside the loop of the reduction that reads it. False, with nothing emitted, unless that loop is then
     * one of plain vectors.
     *
     * @param map in the index of the one reduced axis
     */
    static boolean emitTogether(Loops loops, Nest map, Nest nest, List<Range> box) {
        Nest both = nest.rewrite(part -> part.equals(map.store().read()) ? map.result() : part);
        Nest.Reduction reduction = Objects.requireNonNull(both.reduction());
        Axis axis = reduction.axes().getFirst();
        Dependence term = new Dependence(reduction.term());
        NestLoops emitter = new NestLoops(loops, both, map);
        int lanes = emitter.lanes(axis.index(), false, term, reduction);
        boolean pays = lanes > 1
                && gain(axis, lanes, term) >= lanes
                && Expressions.unconditionalParts(reduction.term()).contains(map.result());
        if (pays) {
            loops.unlessEmpty(
                    box,
                    () -> emitter.reduceAcrossLanes(box, List.of(axis.whole()), axis.index(), lanes, term, reduction));
        }
        return pays;
    }

    private void emit(List<Range> box) {
        Range stored = null;
        for (Range range : box) {
            stored = nest.store().isContiguousAlong(range.index()) ? range : stored;
        }
        Nest.Reduction reduction = nest.reduction();
        if (reduction == null) {
            int lanes = stored == null
                    ? 1
                    : result.lanes(stored.index(), result.widestBytes(stored.index()), loops.machine);
            if (lanes > 1 && stored != null && isStub(stored, box)) {
                for (long place = 0; place < stored.count().constant(); place++) {
                    emit(
                            loops,
                            nest.withIndex(stored.index(), stored.begin().plus(place)),
                            box.subList(0, box.size() - 1));
                }
                return;
            }
            if (lanes > 1 && stored != null && canOverlap(stored, lanes)) {
                emitOverlapping(box, stored, lanes);
                return;
            }
            forEachPass(
                    box, stored == null ? -1 : stored.index(), lanes, result.size(), pass -> store(pass, List.of()));
        } else {
            emitReduction(box, stored == null ? -1 : stored.index(), reduction);
        }
    }

    /** Whether a cheap map gathers into so short a range that scalars along the next are faster than masked vectors. */
    private boolean isStub(Range stored, List<Range> box) {
        return box.size() > 1
                && stored.equals(box.getLast())
                && stored.count().isConstant()
                && stored.count().constant() <= LONGEST_STUB
                && result.size() <= 2 * SHORT_BODY
                && result.accesses().stream()
                        .anyMatch(access ->
                                access.offset().uses(stored.index()) && !access.isContiguousAlong(stored.index()));
    }

    /** Whether a ragged end can be a whole vector that stores some values again. Masked stores are slow in AVX2. */
    private boolean canOverlap(Range range, int lanes) {
        return range.count().isConstant()
                && range.count().constant() > lanes
                && range.count().constant() % lanes != 0
                && result.accesses().stream()
                        .noneMatch(access -> access.buffer() == nest.store().buffer());
    }

    private void emitOverlapping(List<Range> box, Range stored, int lanes) {
        List<Range> outer = new ArrayList<>(box);
        outer.remove(stored);
        Range last = new Range(stored.index(), stored.end().plus(-lanes), Formula.of(lanes));
        loops.forEach(outer, () -> {
            for (Range part : List.of(stored.wholeSteps(lanes), last)) {
                forEachPass(List.of(part), stored.index(), lanes, result.size(), pass -> store(pass, List.of()));
            }
        });
    }

    private void emitReduction(List<Range> box, int stored, Nest.Reduction reduction) {
        Dependence term = new Dependence(reduction.term());
        int index = stored;
        int lanes = 1;
        double best = 1;
        List<Axis> candidates = new ArrayList<>(nest.outputs());
        candidates.addAll(reduction.axes().reversed());
        for (Axis axis : candidates) {
            int possible = axis.index() == stored || reduction.axes().contains(axis)
                    ? lanes(axis.index(), axis.index() == stored, term, reduction)
                    : 1;
            double gain = gain(axis, possible, term);
            if (gain > best) {
                best = gain;
                index = axis.index();
                lanes = possible;
            }
        }
        List<Range> reduced = new ArrayList<>();
        for (Axis axis : reduction.axes()) {
            reduced.add(axis.whole());
        }
        if (index == stored) {
            forEachPass(box, stored, lanes, term.size() + result.size(), pass -> {
                List<Value> totals = accumulators(reduction, pass.lanes(), pass.copies());
                loops.unlessEmpty(
                        reduced, () -> loops.forEach(reduced, () -> accumulate(reduction, term, pass, totals)));
                store(pass, totals);
            });
        } else {
            reduceAcrossLanes(box, reduced, index, lanes, term, reduction);
        }
    }

    private void reduceAcrossLanes(
            List<Range> box, List<Range> reduced, int index, int lanes, Dependence term, Nest.Reduction reduction) {
        Operator operator = reduction.reducer().operator();
        loops.forEach(box, () -> {
            List<Value> totals = accumulators(reduction, lanes, copies(find(reduced, index), lanes, term.size()));
            loops.unlessEmpty(
                    reduced,
                    () -> forEachPass(
                            reduced, index, lanes, term.size(), pass -> accumulate(reduction, term, pass, totals)));
            List<Value> pending = new ArrayList<>(totals);
            while (pending.size() > 1) {
                pending.add(builder.compute(operator, pending.removeFirst(), pending.removeFirst()));
            }
            store(Pass.SCALAR, List.of(builder.fold(operator, pending.getFirst())));
        });
    }

    int lanes(int index, boolean isOutput, Dependence term, Nest.Reduction reduction) {
        DataType type = reduction.term().type();
        if (!loops.machine.hasVectorOperator(reduction.reducer().operator(), type, type)
                || !loops.machine.hasVectorOperator(Operator.SELECT, type, type)
                || (type == DataType.BOOL && !isOutput)) {
            return 1;
        }
        int widest = Math.max(term.widestBytes(index), isOutput ? result.widestBytes(index) : 0);
        int lanes = term.lanes(index, widest, loops.machine);
        return isOutput ? Math.min(lanes, result.lanes(index, widest, loops.machine)) : lanes;
    }

    /** Roughly how many times faster than scalar code the terms are when this axis is vectorised. */
    private static double gain(Axis axis, int lanes, Dependence term) {
        double cost = 1;
        for (Access access : term.accesses()) {
            if (access.offset().uses(axis.index()) && !access.isContiguousAlong(axis.index())) {
                cost += STRIDED_COST;
            }
        }
        return (axis.extent().isConstant() ? Math.min(axis.extent().constant(), lanes) : lanes) / cost;
    }

    List<Value> accumulators(Nest.Reduction reduction, int lanes, int count) {
        Expr.Literal identity = reduction.reducer().identity(reduction.term().type());
        List<Value> accumulators = new ArrayList<>();
        for (int copy = 0; copy < count; copy++) {
            accumulators.add(builder.variable(builder.constant(identity.type(), lanes, identity.bits())));
        }
        return accumulators;
    }

    void accumulate(Nest.Reduction reduction, Dependence term, Pass pass, List<Value> totals) {
        accumulate(reduction, new Evaluator(loops, pass, term, nest.division()), pass, totals);
    }

    void accumulate(Nest.Reduction reduction, Evaluator evaluator, Pass pass, List<Value> totals) {
        Operator operator = reduction.reducer().operator();
        DataType type = reduction.term().type();
        List<Expr> factors = operator == Operator.ADD
                        && type.isFloat()
                        && !loops.machine.callsJava()
                        && reduction.term() instanceof Expr.Apply product
                        && product.operation() == Operator.MULTIPLY
                ? product.arguments()
                : List.of(reduction.term());
        // Lanes of the result that lie beyond its end are never stored, so they may take any terms.
        boolean isReduced = reduction.axes().stream().anyMatch(axis -> axis.index() == pass.index());
        List<Value> first = evaluator.vectors(factors.getFirst());
        List<Value> last = evaluator.vectors(factors.getLast());
        if (kept != null) {
            evaluator.store(kept.store(), kept.result());
        }
        for (int copy = 0; copy < pass.copies(); copy++) {
            Value total = totals.get(copy);
            Value next = factors.size() == 2
                    ? builder.compute(Operator.FMA, first.get(copy), last.get(copy), total)
                    : builder.compute(operator, total, first.get(copy));
            Value tail = isReduced ? pass.tail() : null;
            builder.add(new Statement.Assign(
                    total, tail == null ? next : builder.compute(Operator.SELECT, tail, next, total)));
        }
    }

    private void store(Pass pass, List<Value> totals) {
        new Evaluator(loops, pass, result, nest.division()).store(nest.store(), totals);
    }

    /** Loops over the ranges with the one of this index innermost: unrolled vectors first, then masked ones. */
    private void forEachPass(List<Range> ranges, int index, int lanes, int bodySize, Consumer<Pass> body) {
        if (lanes == 1) {
            loops.forEach(ranges, () -> body.accept(Pass.SCALAR));
            return;
        }
        Range inner = find(ranges, index);
        List<Range> outer = new ArrayList<>(ranges);
        outer.remove(inner);
        int copies = copies(inner, lanes, bodySize);
        loops.forEach(outer, () -> Pass.forEach(loops, inner, lanes, copies, body));
    }

    private int copies(Range range, int lanes, int bodySize) {
        boolean roomy = loops.machine.vectorBytes() >= 64 && !loops.machine.callsJava();
        int copies = bodySize > LONG_BODY ? 1 : bodySize <= SHORT_BODY || roomy ? MOST_COPIES : 2;
        if (loops.machine.callsJava()) {
            // The JIT stops inlining vector operations in a long method.
            copies /= 2;
        }
        copies = (int) loops.choose(Parameter.UNROLL, range.count().dividedBy(lanes), copies);
        return Math.clamp(
                range.count().isConstant() ? range.count().constant() / lanes : copies, 1, Math.max(copies, 1));
    }

    private static Range find(List<Range> ranges, int index) {
        for (Range range : ranges) {
            if (range.index() == index) {
                return range;
            }
        }
        throw new IllegalStateException("no range for i" + index);
    }
}
