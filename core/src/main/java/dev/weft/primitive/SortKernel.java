package dev.weft.primitive;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.weft.WeftException;
import dev.weft.fuse.Routine;
import dev.weft.graph.Formula;
import dev.weft.graph.Primitive;
import dev.weft.interrupt.Interrupts;
import dev.weft.schedule.Plan;
import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;

/**
 * A tile is one line. The best elements so far are a binary heap in scratch memory with the worst of them on top, so
 * when few of many are wanted, nearly every element costs one comparison. When many are, the whole line is sorted. An
 * entry is a rank and then a position.
 */
final class SortKernel extends PrimitiveKernel {
    /** A line is sorted whole if more than this many of its elements are wanted, and at least one in this many. */
    private static final long MANY = 32;

    private final DataType type;

    /** All ones if ranks are complemented, which reverses their order. */
    private final long flip;

    SortKernel(Routine routine, Primitive.Sort sort) {
        super(routine);
        this.type = type(0).element();
        this.flip = sort.descending() ? -1 : 0;
    }

    @Override
    public Plan plan() {
        Formula count = type(1).extent(1);
        Formula lines = type(1).extent(0).times(type(1).extent(2));
        Formula entries = type(0).extent(1).min(count.times(MANY)).times(2);
        return plan(lines.times(count.min(Formula.ONE)), entries.times(RadixSort.ENTRY_BYTES), 8);
    }

    @Override
    public int run(MemorySegment[] buffers, long[] sizes, long firstTile, long endTile, MemorySegment heap) {
        long length = extent(0, 1, sizes);
        long inner = extent(0, 2, sizes);
        long count = extent(1, 1, sizes);
        if (count > length) {
            throw new WeftException("a sort cannot give " + count + " of " + length + " positions");
        }
        for (long line = firstTile; line < endTile; line++) {
            long source = line / inner * length * inner + line % inner;
            long start = line / inner * count * inner + line % inner;
            if (count > MANY && length <= count * MANY) {
                MemorySegment sorted = sortWhole(buffers[0], source, inner, length, heap);
                for (long place = 0; place < count; place++) {
                    buffers[1].setAtIndex(JAVA_LONG_UNALIGNED, start + place * inner, position(sorted, place));
                    Interrupts.pace(place);
                }
                continue;
            }
            select(buffers[0], source, inner, length, heap, count);
            for (long last = count - 1; last >= 0; last--) {
                buffers[1].setAtIndex(JAVA_LONG_UNALIGNED, start + last * inner, position(heap, 0));
                sink(heap, last, 0, rank(heap, last), position(heap, last));
                Interrupts.pace(last);
            }
        }
        return 0;
    }

    private MemorySegment sortWhole(MemorySegment data, long start, long stride, long length, MemorySegment entries) {
        long first = load(data, start);
        long varying = 0;
        for (long position = 0; position < length; position++) {
            long rank = load(data, start + position * stride);
            put(entries, position, rank, position);
            varying |= rank ^ first;
            Interrupts.pace(position);
        }
        return RadixSort.sort(entries, length, varying);
    }

    private void select(MemorySegment data, long start, long stride, long length, MemorySegment heap, long count) {
        for (long position = count - 1; position >= 0; position--) {
            sink(heap, count, position, load(data, start + position * stride), position);
            Interrupts.pace(position);
        }
        boolean skims = type == DataType.FLOAT32 && stride == 1;
        for (long first = count; first < length; first += ELEMENTS_PER_CHECK) {
            Interrupts.check();
            long end = Math.min(length, first + ELEMENTS_PER_CHECK);
            for (long position = first; position < end; position++) {
                if (skims) {
                    float worst = data.getAtIndex(JAVA_FLOAT_UNALIGNED, start + position(heap, 0));
                    position += skim(data, start + position, (int) (end - 1 - position), worst);
                }
                long rank = load(data, start + position * stride);
                if (rank < rank(heap, 0)) {
                    sink(heap, count, 0, rank, position);
                }
            }
        }
    }

    /** How many floats in a row, up to the limit, are plainly no better than the worst. A NaN is never plain. */
    private int skim(MemorySegment data, long start, int limit, float worst) {
        MemorySegment rest = data.asSlice(start * Float.BYTES);
        float sign = flip == 0 ? 1 : -1;
        float bound = sign * worst;
        for (int passed = 0; passed < limit; passed++) {
            if (!(sign * rest.getAtIndex(JAVA_FLOAT_UNALIGNED, passed) >= bound)) {
                return passed;
            }
        }
        return limit;
    }

    private long load(MemorySegment data, long element) {
        if (type == DataType.FLOAT32) {
            // As Elements.rank, but in 32 bits, which halves the passes of a whole sort.
            int bits = Float.floatToIntBits(data.getAtIndex(JAVA_FLOAT_UNALIGNED, element) + 0);
            return ((long) (bits ^ ((bits >> 31) >>> 1)) << Integer.SIZE) ^ flip;
        }
        return Elements.rank(type, Elements.load(data, type, element)) ^ flip;
    }

    /** Puts an entry in the vacant place, or below it if worse ones are there. */
    private static void sink(MemorySegment heap, long size, long vacant, long rank, long position) {
        long place = vacant;
        for (long child = 2 * place + 1; child < size; child = 2 * place + 1) {
            if (child + 1 < size && isWorse(heap, child + 1, rank(heap, child), position(heap, child))) {
                child++;
            }
            if (!isWorse(heap, child, rank, position)) {
                break;
            }
            put(heap, place, rank(heap, child), position(heap, child));
            place = child;
        }
        put(heap, place, rank, position);
    }

    private static boolean isWorse(MemorySegment heap, long entry, long rank, long position) {
        long own = rank(heap, entry);
        return own == rank ? position(heap, entry) > position : own > rank;
    }

    private static long rank(MemorySegment heap, long entry) {
        return heap.getAtIndex(JAVA_LONG, 2 * entry);
    }

    private static long position(MemorySegment heap, long entry) {
        return heap.getAtIndex(JAVA_LONG, 2 * entry + 1);
    }

    private static void put(MemorySegment heap, long entry, long rank, long position) {
        heap.setAtIndex(JAVA_LONG, 2 * entry, rank);
        heap.setAtIndex(JAVA_LONG, 2 * entry + 1, position);
    }
}
