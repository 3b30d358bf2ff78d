package dev.weft.primitive;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.fuse.Routine;
import dev.weft.graph.Formula;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import dev.weft.interrupt.Interrupts;
import dev.weft.schedule.Plan;
import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;

/** A tile scans neighbouring lines together, so that memory is read in order whichever axis the user chose. */
final class ScanKernel extends PrimitiveKernel {
    /** Their totals stay in L1. */
    private static final long LINES = 256;

    private final Primitive.Scan scan;

    ScanKernel(Routine routine, Primitive.Scan scan) {
        super(routine);
        this.scan = scan;
    }

    @Override
    public Plan plan() {
        Formula blocks = type(0).extent(2).dividedUp(LINES);
        Formula tiles = type(0).extent(0).times(blocks).times(type(0).extent(1).min(Formula.ONE));
        return plan(tiles, Formula.of(LINES * Long.BYTES), 4);
    }

    @Override
    public int run(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment totals) {
        long length = extent(0, 1, sizes);
        long inner = extent(0, 2, sizes);
        long blocks = Math.ceilDiv(inner, LINES);
        long stride = scan.reverse() ? -inner : inner;
        long identity = Elements.identity(scan.reducer(), type(0).element());
        for (long tile = firstTile; tile < endTile; tile++) {
            long firstLine = tile % blocks * LINES;
            long lines = Math.min(LINES, inner - firstLine);
            long start = (tile / blocks * length + (scan.reverse() ? length - 1 : 0)) * inner + firstLine;
            for (long line = 0; line < lines; line++) {
                totals.setAtIndex(JAVA_LONG, line, identity);
            }
            long portion = ELEMENTS_PER_CHECK / lines;
            for (long done = 0; done < length; done += portion) {
                Interrupts.check();
                advance(buffers, totals, (int) lines, start + done * stride, stride, Math.min(portion, length - done));
            }
        }
        return 0;
    }

    private void advance(
            MemorySegment[] buffers, MemorySegment totals, int lines, long start, long stride, long steps) {
        DataType type = type(0).element();
        Reducer reducer = scan.reducer();
        boolean exclusive = scan.exclusive();
        MemorySegment source = buffers[0];
        MemorySegment result = buffers[1];
        if (type == DataType.FLOAT32 && reducer == Reducer.SUM && !exclusive) {
            addFloats(source, result, totals, lines, start, stride, (int) steps);
            return;
        }
        for (long step = 0; step < steps; step++) {
            for (int line = 0; line < lines; line++) {
                long element = start + step * stride + line;
                long before = totals.getAtIndex(JAVA_LONG, line);
                long total = Elements.combine(reducer, type, before, Elements.load(source, type, element));
                totals.setAtIndex(JAVA_LONG, line, total);
                Elements.store(result, type, element, exclusive ? before : total);
            }
        }
    }

    /** The usual case, without a choice in the loop, and with a lone line's total in a register. */
    private static void addFloats(
            MemorySegment source,
            MemorySegment result,
            MemorySegment totals,
            int lines,
            long start,
            long stride,
            int steps) {
        if (lines == 1) {
            double total = totals.getAtIndex(JAVA_DOUBLE, 0);
            for (int step = 0; step < steps; step++) {
                total += source.getAtIndex(JAVA_FLOAT_UNALIGNED, start + step * stride);
                result.setAtIndex(JAVA_FLOAT_UNALIGNED, start + step * stride, (float) total);
            }
            totals.setAtIndex(JAVA_DOUBLE, 0, total);
            return;
        }
        for (int step = 0; step < steps; step++) {
            long first = start + step * stride;
            for (int line = 0; line < lines; line++) {
                double total =
                        totals.getAtIndex(JAVA_DOUBLE, line) + source.getAtIndex(JAVA_FLOAT_UNALIGNED, first + line);
                totals.setAtIndex(JAVA_DOUBLE, line, total);
                result.setAtIndex(JAVA_FLOAT_UNALIGNED, first + line, (float) total);
            }
        }
    }
}
