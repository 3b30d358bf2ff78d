package dev.weft.primitive;

import dev.weft.WeftException;
import dev.weft.fuse.Routine;
import dev.weft.graph.Formula;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.interrupt.Interrupts;
import dev.weft.schedule.Plan;
import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * A tile owns a range of the result's rows and applies, in order, the updates that fall there. So threads never meet,
 * and the result does not depend on their number.
 */
final class ScatterKernel extends PrimitiveKernel {
    /** Each tile reads all positions, which is cheap only beside this many bytes of rows for each of them. */
    private static final long BYTES_PER_POSITION = 256;

    private static final long MAXIMUM_TILES = 8;

    private final Primitive.Scatter scatter;
    private final Formula tileCount;

    ScatterKernel(Routine routine, Primitive.Scatter scatter) {
        super(routine);
        this.scatter = scatter;
        Formula rowBytes = type(0).extent(1).times(type(0).element().bytes());
        this.tileCount = rowBytes.dividedBy(BYTES_PER_POSITION).plus(1).min(Formula.of(MAXIMUM_TILES));
    }

    @Override
    public Plan plan() {
        return plan(tileCount, Formula.ZERO, 1);
    }

    @Override
    public int run(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment scratch) {
        long rows = extent(0, 0, sizes);
        long width = extent(0, 1, sizes);
        long count = extent(1, 0, sizes);
        long rowBytes = width * type(0).element().bytes();
        long share = Math.ceilDiv(rows, evaluate(tileCount, sizes));
        long firstRow = Math.min(rows, firstTile * share);
        long endRow = Math.min(rows, endTile * share);
        long offset = firstRow * rowBytes;
        Interrupts.copy(buffers[0].asSlice(offset, (endRow - firstRow) * rowBytes), buffers[3].asSlice(offset));
        long portion = ELEMENTS_PER_CHECK / (width + 1) + 1;
        for (long first = 0; first < count; first += portion) {
            Interrupts.check();
            for (long update = first; update < Math.min(count, first + portion); update++) {
                long row = buffers[1].getAtIndex(ValueLayout.JAVA_LONG_UNALIGNED, update);
                if (row >= firstRow && row < endRow) {
                    apply(buffers[2], update * width, buffers[3], row * width, width);
                } else if (row < 0 || row >= rows) {
                    throw new WeftException(scatter.describeBadPosition(row, rows));
                }
            }
        }
        return 0;
    }

    private static void addFloat(MemorySegment updates, long from, MemorySegment result, long to) {
        float old = result.getAtIndex(ValueLayout.JAVA_FLOAT_UNALIGNED, to);
        result.setAtIndex(
                ValueLayout.JAVA_FLOAT_UNALIGNED, to, old + updates.getAtIndex(ValueLayout.JAVA_FLOAT_UNALIGNED, from));
    }

    private void apply(MemorySegment updates, long from, MemorySegment result, long to, long width) {
        DataType type = type(0).element();
        Reducer reducer = scatter.reducer();
        boolean addsFloats = reducer == Reducer.SUM && type == DataType.FLOAT32;
        if (addsFloats && width == 1) {
            // Entering a compiled loop costs more than one addition.
            addFloat(updates, from, result, to);
        } else if (addsFloats) {
            for (long column = 0; column < width; column++) {
                addFloat(updates, from + column, result, to + column);
            }
        } else if (reducer != null) {
            for (long column = 0; column < width; column++) {
                long old = Elements.load(result, type, to + column);
                long update = Elements.load(updates, type, from + column);
                Elements.store(result, type, to + column, Elements.combine(reducer, type, old, update));
            }
        } else if (width == 1) {
            Scalars.store(result, type, to, Scalars.load(updates, type, from));
        } else {
            MemorySegment.copy(updates, from * type.bytes(), result, to * type.bytes(), width * type.bytes());
        }
    }
}
