package dev.weft.schedule;

import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A tile of sums in the registers of a GPU's block. The sides come through two stages in shared memory: while one depth
 * block is multiplied, the next is on its way into registers, and goes into the other stage before the next barrier.
 *
 * <p>A stage has a line for each depth, however the side lies in its own memory. A lane owns runs of four neighbouring
 * places, so it reads 16 bytes at once and neighbouring lanes read neighbouring banks.
 *
 * <p>The steps that use the shared memory expect that no thread still reads it, and end with a barrier that makes it so again.
 */
final class BlockProduct {
    /** The elements of a side, by place within the tile and by depth. */
    record Side(boolean liesAlongDepth, BiFunction<Formula, Formula, Value> element) {}

    /** An element on its way to an offset within a stage. */
    private record Staged(
            Formula offset, Value element, @Nullable Value mask) {}

    private static final int RUN = 4;

    /** So many threads read neighbouring depths: a sector of 32 bytes. A warp then stores to 32 banks. */
    private static final int DEPTH_RUN = 8;

    /** A short epilogue is repeated this often in its loop, so that the latencies of its loads overlap. */
    private static final int EPILOGUE_COPIES = 4;

    private static final int SHORT_EPILOGUE = 32;

    private final GridLoops block;
    private final Loops loops;
    private final KernelBuilder builder;
    private final BlockShape shape;
    private final DataType type;
    private final long shared;
    private final boolean onWarps;
    private final Formula rowLane;
    private final Formula columnLane;

    /** On tensor cores, a thread's number among the four that share a row. */
    private final Formula quad;

    private final Value[][] sums;

    /**
     * Starts the sums at zero.
     *
     * @param shared where {@link BlockShape#sharedElements} are reserved
     */
    BlockProduct(GridLoops block, BlockShape shape, DataType type, long shared) {
        this.block = block;
        this.loops = block.loops;
        this.builder = block.builder;
        this.shape = shape;
        this.type = type;
        this.shared = shared;
        this.onWarps = shape.arithmetic() != Arithmetic.SCALAR;
        Formula thread = block.thread();
        this.quad = remainder(thread, 4);
        if (onWarps) {
            int across = shape.columnLanes() / BlockShape.FRAGMENT;
            Formula warp = thread.dividedBy(Grid.WARP);
            Formula group = remainder(thread.dividedBy(4), BlockShape.FRAGMENT);
            this.rowLane = loops.named(
                    warp.dividedBy(across).times(BlockShape.FRAGMENT).plus(group));
            this.columnLane = loops.named(
                    remainder(warp, across).times(BlockShape.FRAGMENT).plus(group));
        } else {
            this.rowLane = loops.named(thread.dividedBy(shape.columnLanes()));
            this.columnLane = remainder(thread, shape.columnLanes());
        }
        this.sums = new Value[shape.rows() / shape.rowLanes()][columnsOfLane() * (onWarps ? 2 : 1)];
        for (Value[] row : sums) {
            for (int column = 0; column < row.length; column++) {
                row[column] = builder.variable(builder.constant(type, 1, 0));
            }
        }
    }

    /** Whether {@link #add} asks its sides for depths beyond this count, where they must give 0 and read nothing. */
    static boolean overruns(Formula count, BlockShape shape) {
        return !count.isConstant() || count.is(0) || !Operand.isWhole(count, shape.depth());
    }

    /** Adds the terms of a tile of these matrices. */
    void add(Matrices matrices, Formula firstRow, Formula firstColumn, boolean prefetches) {
        boolean overruns = overruns(matrices.depth(), shape);
        add(
                side(matrices.left(), firstRow, shape.rows(), overruns),
                side(matrices.right(), firstColumn, shape.columns(), overruns),
                matrices.depth(),
                prefetches);
    }

    private Side side(Operand operand, Formula first, int places, boolean overruns) {
        return new Side(
                operand.liesAlongDepth(),
                (place, depth) -> operand.at(block, first.plus(place), places, depth, overruns));
    }

    /** Adds the terms of the depths below a count. */
    void add(Side left, Side right, Formula count, boolean prefetches) {
        int depth = shape.depth();
        boolean ahead = prefetches && !(count.isConstant() && count.constant() <= depth);
        List<Staged> held = (ahead ? fetch(left, right, Formula.ZERO) : List.<Staged>of())
                .stream()
                        .map(first -> new Staged(first.offset, builder.variable(first.element), first.mask))
                        .toList();
        block.forEach(Formula.ZERO, count, depth, start -> {
            Formula stage = remainder(start.dividedBy(depth), 2);
            for (Staged staged : ahead ? held : fetch(left, right, start)) {
                store(leftLines(stage).plus(staged.offset), staged.element, staged.mask);
            }
            // The last round fetches in vain, which costs less than a branch. The loads come before the barrier since
            // ptxas would otherwise move them behind the arithmetic, to save their registers.
            Formula next = start.plus(depth);
            List<Staged> coming = ahead
                    ? fetch(left, right, loops.named(overruns(count, shape) ? next : next.min(count.plus(-depth))))
                    : List.of();
            block.barrier();
            multiply(stage);
            for (int position = 0; position < coming.size(); position++) {
                assign(held.get(position).element, coming.get(position).element);
            }
        });
        block.barrier();
    }

    /** Loads the thread's share of a depth block. */
    private List<Staged> fetch(Side left, Side right, Formula start) {
        List<Staged> share = fetch(left, shape.rows(), start, 0);
        share.addAll(fetch(right, shape.columns(), start, shape.depth() * BlockShape.stride(shape.rows())));
        return share;
    }

    /** Neighbouring threads go the way in which the side lies, called the fast one. */
    private List<Staged> fetch(Side side, int places, Formula start, int lines) {
        int threads = shape.threads();
        boolean deep = side.liesAlongDepth();
        int fastExtent = deep ? shape.depth() : places;
        int slowExtent = deep ? places : shape.depth();
        int wished = deep ? Math.max(DEPTH_RUN, threads / slowExtent) : threads;
        int fastThreads = Math.min(Math.min(wished, fastExtent), threads);
        int slowThreads = threads / fastThreads;
        Formula fast = remainder(block.thread(), fastThreads);
        Formula slow = loops.named(block.thread().dividedBy(fastThreads));
        Value hasShare = slowThreads > slowExtent ? block.below(slow, Formula.of(slowExtent)) : null;
        slow = hasShare == null ? slow : remainder(slow, slowExtent);
        List<Staged> share = new ArrayList<>();
        for (int slowStep = 0; slowStep < slowExtent; slowStep += slowThreads) {
            for (int fastStep = 0; fastStep < fastExtent; fastStep += fastThreads) {
                Formula place = deep ? slow.plus(slowStep) : fast.plus(fastStep);
                Formula depth = deep ? fast.plus(fastStep) : slow.plus(slowStep);
                Value element = side.element().apply(place, start.plus(depth));
                share.add(new Staged(
                        depth.times(BlockShape.stride(places)).plus(place).plus(lines), element, hasShare));
            }
        }
        return share;
    }

    private Formula leftLines(Formula stage) {
        return stage.times(shape.stagedElements()).plus(shared);
    }

    private Formula rightLines(Formula stage) {
        return leftLines(stage).plus((long) shape.depth() * BlockShape.stride(shape.rows()));
    }

    private void multiply(Formula stage) {
        for (int depth = 0; depth < shape.depth(); depth += onWarps ? BlockShape.FRAGMENT : 1) {
            if (onWarps) {
                // The order of the terms is free. Taking depths 2t and 2t + 1 for t and t + 4 parts the banks.
                Formula even = quad.times(2).plus(depth);
                multiplyOnWarps(
                        left(stage, even), left(stage, even.plus(1)), right(stage, even), right(stage, even.plus(1)));
            } else {
                multiplyAlone(left(stage, Formula.of(depth)), right(stage, Formula.of(depth)));
            }
        }
    }

    private void multiplyAlone(List<Value> left, List<Value> right) {
        for (int row = 0; row < sums.length; row++) {
            for (int column = 0; column < right.size(); column++) {
                Value sum = sums[row][column];
                assign(sum, Arithmetic.multiplyAdd(builder, left.get(row), right.get(column), sum));
            }
        }
    }

    /** Two of a lane's rows stand for the rows g and g + 8 of a warp's product. */
    private void multiplyOnWarps(List<Value> left, List<Value> laterLeft, List<Value> right, List<Value> laterRight) {
        DataType operand = type.isFloat() ? type : DataType.UINT8;
        for (int row = 0; row < sums.length; row += 2) {
            List<Value> rows = List.of(left.get(row), left.get(row + 1), laterLeft.get(row), laterLeft.get(row + 1));
            for (int column = 0; column < right.size(); column++) {
                List<Value> columns = List.of(right.get(column), laterRight.get(column));
                int odd = column + right.size();
                List<Value> four =
                        List.of(sums[row][column], sums[row][odd], sums[row + 1][column], sums[row + 1][odd]);
                for (List<Value> first : terms(rows, Arithmetic.SPLIT_LEFT)) {
                    for (List<Value> second : terms(columns, Arithmetic.SPLIT_RIGHT)) {
                        builder.add(new Statement.WarpProduct(operand, four, first, second));
                    }
                }
            }
        }
    }

    /** Fragments that add up to this one. */
    private List<List<Value>> terms(List<Value> fragment, Arithmetic splitting) {
        if (shape.arithmetic() != splitting) {
            return List.of(fragment);
        }
        List<List<Value>> parts =
                fragment.stream().map(value -> Arithmetic.split(builder, value)).toList();
        return List.of(
                parts.stream().map(List::getLast).toList(),
                parts.stream().map(List::getFirst).toList());
    }

    private List<Value> left(Formula stage, Formula depth) {
        return owned(leftLines(stage), depth, rowLane, shape.rowLanes(), shape.rows());
    }

    private List<Value> right(Formula stage, Formula depth) {
        return owned(rightLines(stage), depth, columnLane, shape.columnLanes(), shape.columns());
    }

    private List<Value> owned(Formula lines, Formula depth, Formula lane, int lanes, int places) {
        Formula line = lines.plus(depth.times(BlockShape.stride(places)));
        List<Value> values = new ArrayList<>();
        for (int own = 0; own < places / lanes; own++) {
            values.add(load(line.plus(place(lane, lanes, places, Formula.of(own)))));
        }
        return values;
    }

    /** Which of the places is a lane's first, second and so on. */
    private static Formula place(Formula lane, int lanes, int places, Formula own) {
        int run = Math.min(RUN, places / lanes);
        return lane.times(run)
                .plus(own.modulo(Formula.of(run)))
                .plus(own.dividedBy(run).times((long) run * lanes));
    }

    private int columnsOfLane() {
        return shape.columns() / shape.columnLanes();
    }

    private Formula rowOf(int own) {
        return place(rowLane, shape.rowLanes(), shape.rows(), Formula.of(own));
    }

    /** On tensor cores, a thread gets the sums of the columns that the lanes 2t and 2t + 1 of its warp loaded. */
    private Formula columnOf(int own) {
        Formula lane = onWarps
                ? loops.named(columnLane.dividedBy(BlockShape.FRAGMENT))
                        .times(BlockShape.FRAGMENT)
                        .plus(quad.times(2))
                        .plus(own / columnsOfLane())
                : columnLane;
        return place(lane, shape.columnLanes(), shape.columns(), Formula.of(own % columnsOfLane()));
    }

    /** Multiplies each row of sums by a factor, which is given the row within the tile. */
    void scale(Function<Formula, Value> factors) {
        for (int row = 0; row < sums.length; row++) {
            Value factor = factors.apply(rowOf(row));
            for (Value sum : sums[row]) {
                assign(sum, builder.compute(Operator.MULTIPLY, sum, factor));
            }
        }
    }

    /** Writes all the sums to other shared memory, without a barrier. */
    void write(long start, int rowStride) {
        for (int row = 0; row < sums.length; row++) {
            write(row, rowOf(row).times(rowStride).plus(start));
        }
    }

    private void write(int row, Formula line) {
        for (int column = 0; column < sums[row].length; column++) {
            store(line.plus(columnOf(column)), sums[row][column], null);
        }
    }

    /**
     * Applies the epilogue and stores the results. The sums pass through shared memory, one row from each lane at a time,
     * so that the epilogue is a loop and not a copy for each register, and neighbouring threads store neighbours.
     */
    void finish(Matrices matrices, Formula firstRow, Formula firstColumn) {
        int stride = BlockShape.stride(shape.columns());
        int count = sums[0].length;
        boolean isShort = new Dependence(matrices.epilogue().result()).size() <= SHORT_EPILOGUE;
        int copies = Math.min(count, isShort ? EPILOGUE_COPIES : 1);
        block.forEach(Formula.ZERO, Formula.of(sums.length), 1, own -> {
            write(0, rowLane.times(stride).plus(shared));
            for (int row = 1; row < sums.length; row++) {
                for (int column = 0; column < count; column++) {
                    assign(sums[row - 1][column], sums[row][column]);
                }
            }
            block.barrier();
            block.forEach(Formula.ZERO, Formula.of(count), copies, first -> {
                List<Runnable> stores = new ArrayList<>();
                for (int copy = 0; copy < copies; copy++) {
                    Formula element = first.plus(copy).times(shape.threads()).plus(block.thread());
                    Formula lane = loops.named(element.dividedBy(shape.columns()));
                    Formula column = remainder(element, shape.columns());
                    stores.add(matrices.finish(
                            block,
                            firstRow.plus(place(lane, shape.rowLanes(), shape.rows(), own)),
                            firstColumn.plus(column),
                            shape.rows(),
                            shape.columns(),
                            load(lane.times(stride).plus(column).plus(shared))));
                }
                stores.forEach(Runnable::run);
            });
            block.barrier();
        });
    }

    private Formula remainder(Formula dividend, int divisor) {
        return loops.named(dividend.modulo(Formula.of(divisor)));
    }

    private void assign(Value variable, Value source) {
        builder.add(new Statement.Assign(variable, source));
    }

    private Value load(Formula offset) {
        return block.load(new Access(type, Pointer.SHARED, offset));
    }

    private void store(Formula offset, Value value, @Nullable Value mask) {
        block.store(new Access(type, Pointer.SHARED, offset), value, mask);
    }
}
