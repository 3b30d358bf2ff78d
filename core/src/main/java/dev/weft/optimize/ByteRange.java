package dev.weft.optimize;

import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** The values that a tensor of integers may hold, both ends included. */
record ByteRange(long lowest, long highest) {
    /** Bytes this close to zero are multiplied fastest. */
    static final int SMALL = 64;

    /** Few zero points are more, and signed weights lie about zero without being looked at. */
    private static final int MOST_SIGNED_BYTES = 1 << 16;

    private static final int CHUNK_BYTES = 1 << 14;

    static ByteRange of(DataType type) {
        return new ByteRange(Scalars.lowest(type), Scalars.highest(type));
    }

    /**
     * That of the node's type, unless it is a constant. Those of bytes are read only until they prove too far apart to be
     * small.
     */
    static ByteRange of(Node node) {
        DataType type = node.type().element();
        if (!(node.op() instanceof Op.Constant constant)
                || node.type().elementCount().is(0)
                || (type == DataType.INT8 && node.type().elementCount().constant() > MOST_SIGNED_BYTES)) {
            return of(type);
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment data = arena.allocate(node.type().byteSize().constant(), Long.BYTES);
            constant.data().copyTo(data);
            return type.bytes() == 1 ? ofBytes(data, type) : ofElements(data, type);
        }
    }

    private static ByteRange ofBytes(MemorySegment data, DataType type) {
        // An array is many times faster than a segment until the JIT has run.
        byte[] chunk = new byte[(int) Math.min(CHUNK_BYTES, data.byteSize())];
        int mask = type.isSigned() ? -1 : 0xFF;
        int lowest = Integer.MAX_VALUE;
        int highest = Integer.MIN_VALUE;
        for (long start = 0; start < data.byteSize(); start += chunk.length) {
            int count = (int) Math.min(chunk.length, data.byteSize() - start);
            MemorySegment.copy(data, ValueLayout.JAVA_BYTE, start, chunk, 0, count);
            for (int at = 0; at < count; at++) {
                lowest = Math.min(lowest, chunk[at] & mask);
                highest = Math.max(highest, chunk[at] & mask);
            }
            if (highest - lowest > 2 * SMALL) {
                return of(type);
            }
        }
        return new ByteRange(lowest, highest);
    }

    private static ByteRange ofElements(MemorySegment data, DataType type) {
        long first = Scalars.load(data, type, 0);
        ByteRange range = new ByteRange(first, first);
        for (long element = 1; element < data.byteSize() / type.bytes() && range.fitsByte(); element++) {
            range = range.including(Scalars.load(data, type, element));
        }
        return range.fitsByte() ? range : of(type);
    }

    ByteRange including(long value) {
        return new ByteRange(Math.min(lowest, value), Math.max(highest, value));
    }

    /** Whether it has at most 256 values. */
    boolean fitsByte() {
        return highest - lowest <= 0xFF;
    }

    /** Whether all its values, less the offset, lie between these two. */
    boolean fits(long offset, long low, long high) {
        return lowest - offset >= low && highest - offset <= high;
    }
}
