package dev.weft.schedule;

import dev.weft.fuse.Stage;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Statement.Place.Coordinate;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One pass of a {@link Grid} under construction: the program of a thread, which finds its share of a block's tile. */
final class GridLoops {
    private static final int SHARED_ALIGNMENT = 16;

    final Loops loops;
    final KernelBuilder builder;
    final int threads;

    private final Grid grid;
    private final Formula thread;
    private Formula blocks = Formula.ZERO;
    private long sharedBytes;

    GridLoops(Grid grid, Loops loops, int threads) {
        this.grid = grid;
        this.loops = loops;
        this.builder = loops.builder;
        this.threads = threads;
        this.thread = threads == 1 ? Formula.ZERO : loops.name(builder.place(Coordinate.THREAD));
    }

    /** The number of the running thread within its block. */
    Formula thread() {
        return thread;
    }

    Formula blocks() {
        return blocks;
    }

    long sharedBytes() {
        return sharedBytes;
    }

    /** Reserves elements of the block's shared memory, and gives the offset of the first. */
    long shared(DataType type, long elements) {
        long offset = sharedBytes / type.bytes();
        sharedBytes += sharedBytes(type, elements);
        return offset;
    }

    /** What {@link #shared} takes for these elements. */
    static long sharedBytes(DataType type, long elements) {
        return Math.ceilDiv(elements * type.bytes(), SHARED_ALIGNMENT) * SHARED_ALIGNMENT;
    }

    void barrier() {
        builder.barrier();
    }

    /**
     * The kernel's outermost loop, in which all threads of a block take each tile together. There is a tile for each point
     * of the axes and each of the further counts, the last varying fastest. The body sees the axes bound, and is given its
     * position in each count. A barrier keeps one tile's use of shared memory from the next one's.
     */
    void forEachTile(List<Axis> axes, List<Formula> counts, Consumer<List<Formula>> body) {
        List<Axis> all = new ArrayList<>(axes);
        counts.forEach(count -> all.add(loops.newAxis(count)));
        Formula tiles = Nest.points(all);
        long most = grid.mostBlocks(tiles);
        blocks = tiles.min(Formula.of(most));
        boolean once = tiles.isConstant() && tiles.constant() <= most;
        Value block = builder.place(Coordinate.BLOCK);
        // A second round happens only if the most blocks were launched, so the step is a constant.
        bind(all, loops.name(once ? block : builder.beginLoop(block, loops.value(tiles), most)));
        builder.fence();
        body.accept(all.subList(axes.size(), all.size()).stream()
                .map(axis -> axis.extent().is(1) ? Formula.ZERO : axis.position())
                .toList());
        if (!once) {
            if (sharedBytes > 0) {
                barrier();
            }
            builder.end();
        }
    }

    /** Binds the axes to the point with this row-major position, in terms whose ranges {@link Narrowing} can see. */
    void bind(List<Axis> axes, Formula position) {
        Formula rest = loops.named(position);
        boolean fixed = true;
        for (Axis axis : axes.reversed()) {
            Formula extent = loops.named(axis.extent());
            if (axis.equals(axes.getFirst())) {
                loops.bind(List.of(axis), fixed ? rest : rest.min(extent));
            } else {
                loops.bind(List.of(axis), rest.modulo(extent));
                rest = loops.named(rest.dividedBy(extent));
                fixed &= extent.isConstant();
            }
        }
    }

    /** Shares the positions below a count among the block's threads, neighbours taking neighbours. No barrier may be inside. */
    void forEachOfThread(Formula count, Consumer<Formula> body) {
        forEach(thread, count, threads, body);
    }

    /** A loop from which no load moves out. */
    void forEach(Formula begin, Formula end, long step, Consumer<Formula> body) {
        Formula position = loops.name(builder.beginLoop(loops.value(begin), loops.value(end), step));
        builder.fence();
        body.accept(position);
        builder.end();
    }

    /** The same with several copies of the body in each round, and a second loop for what is left. */
    void forEach(Formula begin, Formula end, long step, int copies, Consumer<Formula> body) {
        Formula rest = begin;
        if (copies > 1) {
            Formula last = end.plus(-(copies - 1) * step);
            forEach(begin, last, copies * step, first -> {
                for (int copy = 0; copy < copies; copy++) {
                    body.accept(first.plus(copy * step));
                }
            });
            Formula rounds = loops.named(last.minus(begin).max(Formula.ZERO)).dividedUp(copies * step);
            rest = begin.plus(rounds.times(copies * step));
        }
        forEach(rest, end, step, body);
    }

    /** The condition {@code left < right}, or null if it always holds. */
    @Nullable
    Value below(Formula left, Formula right) {
        return Bounds.isAtMost(left.plus(1), right) ? null : loops.less(left, right);
    }

    /** Of conditions, where null is true. */
    @Nullable
    Value both(@Nullable Value first, @Nullable Value second) {
        return first == null ? second : second == null ? first : builder.compute(Operator.AND, first, second);
    }

    /** Runs the body unless the condition is false. No barrier may be inside. */
    void when(@Nullable Value condition, Runnable body) {
        if (condition == null) {
            body.run();
        } else {
            builder.beginIf(condition);
            body.run();
            builder.end();
        }
    }

    /** An evaluator of one of the nest's expressions, at the point to which its axes are bound. */
    Evaluator evaluator(Nest nest, Expr root, Map<Expr, Value> registers) {
        Evaluator evaluator = new Evaluator(loops, Pass.SCALAR, new Dependence(root), nest.division());
        registers.forEach(evaluator::know);
        return evaluator;
    }

    /**
     * The nest's result at the point to which its axes are bound.
     *
     * @param total of its reduction, if it has one
     * @param registers reads that need no load
     */
    Value result(Nest nest, @Nullable Value total, Map<Expr, Value> registers) {
        Evaluator evaluator = evaluator(nest, nest.result(), registers);
        if (total != null) {
            evaluator.know(new Expr.Read(total.type(), Stage.TOTAL, List.of()), total);
        }
        return evaluator.vectors(nest.result()).getFirst();
    }

    Value load(Access source) {
        return builder.load(loops.address(source.type(), source.buffer(), source.offset(), null), 1, null, null);
    }

    void store(Access target, Value value, @Nullable Value mask) {
        builder.add(
                new Statement.Store(loops.address(target.type(), target.buffer(), target.offset(), null), value, mask));
    }
}
