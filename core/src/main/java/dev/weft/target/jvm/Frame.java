package dev.weft.target.jvm;

import dev.weft.graph.Scalars;
import dev.weft.interrupt.Interrupts;
import dev.weft.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The state of one run, which generated methods share. Vectors pass between them through its arrays, since an argument
 * would be boxed.
 *
 * <p>Masked, strided and bool accesses go lane by lane through the same arrays. The Vector API's own forms are large to
 * compile, and box their vectors on processors that lack the instruction.
 */
final class Frame {
    /** The float32 lanes of the widest species there is. */
    static final int MAX_LANES = 64;

    /** Each array starts with the lanes of the access under way. The flags then have its mask. */
    static final int MASK_PLACE = MAX_LANES;

    static final int RESERVED = 2 * MAX_LANES;

    /** A check costs as much as a few short trips, and a long trip takes microseconds before the JIT has compiled it. */
    private static final int TRIPS_PER_CHECK = 256;

    static final int[] INT_RAMP = new int[MAX_LANES];
    static final long[] LONG_RAMP = new long[MAX_LANES];

    /** {@link #MAX_LANES} times true, then as often false. Every mask of the first lanes is a slice of it. */
    static final boolean[] EDGE = new boolean[2 * MAX_LANES];

    static {
        for (int lane = 0; lane < MAX_LANES; lane++) {
            INT_RAMP[lane] = lane;
            LONG_RAMP[lane] = lane;
        }
        Arrays.fill(EDGE, 0, MAX_LANES, true);
    }

    /** The scratch memory, then the buffers. */
    final MemorySegment[] memories;

    final long[] arguments;
    final float[] floats;
    final double[] doubles;
    final int[] ints;
    final long[] longs;
    final boolean[] flags;

    private @Nullable Frame tileFrame;
    private int trips;

    Frame(int bufferCount, int argumentCount, Map<Kind, Integer> lengths) {
        memories = new MemorySegment[1 + bufferCount];
        arguments = new long[argumentCount];
        floats = new float[RESERVED + lengths.getOrDefault(Kind.FLOAT, 0)];
        doubles = new double[RESERVED + lengths.getOrDefault(Kind.DOUBLE, 0)];
        ints = new int[RESERVED + lengths.getOrDefault(Kind.INT, 0)];
        longs = new long[RESERVED + lengths.getOrDefault(Kind.LONG, 0)];
        flags = new boolean[RESERVED + lengths.getOrDefault(Kind.MASK, 0)];
    }

    /** The frame that this run's tile products use. */
    Frame tileFrame() {
        if (tileFrame == null) {
            tileFrame = TileProducts.newFrame();
        }
        return tileFrame;
    }

    /** Sets a buffer. It is mostly the same as before, and storing a reference costs the collector's barrier. */
    @SuppressWarnings({"ReferenceEquality", "MemorySegmentReferenceEquality"})
    void hold(int buffer, MemorySegment memory) {
        if (memories[1 + buffer] != memory) {
            memories[1 + buffer] = memory;
        }
    }

    /** Fills the start of the type's array. The stride is in elements. */
    void gather(MemorySegment memory, long offsetBytes, long stride, DataType type, int lanes, boolean masked) {
        long at = offsetBytes;
        if (type == DataType.FLOAT32) {
            for (int lane = 0; lane < lanes; lane++, at += stride * Float.BYTES) {
                floats[lane] =
                        !masked || flags[MASK_PLACE + lane] ? memory.get(ValueLayout.JAVA_FLOAT_UNALIGNED, at) : 0;
            }
            return;
        }
        for (int lane = 0; lane < lanes; lane++, at += stride * type.bytes()) {
            boolean active = !masked || flags[MASK_PLACE + lane];
            if (type == DataType.FLOAT64) {
                doubles[lane] = active ? memory.get(ValueLayout.JAVA_DOUBLE_UNALIGNED, at) : 0;
            } else if (type == DataType.BOOL) {
                flags[lane] = active && memory.get(ValueLayout.JAVA_BYTE, at) != 0;
            } else if (type.bytes() < 4) {
                ints[lane] = active
                        ? (int) Scalars.wrap(
                                type,
                                type.bytes() == 1
                                        ? memory.get(ValueLayout.JAVA_BYTE, at)
                                        : memory.get(ValueLayout.JAVA_SHORT_UNALIGNED, at))
                        : 0;
            } else if (type.bytes() == 4) {
                ints[lane] = active ? memory.get(ValueLayout.JAVA_INT_UNALIGNED, at) : 0;
            } else {
                longs[lane] = active ? memory.get(ValueLayout.JAVA_LONG_UNALIGNED, at) : 0;
            }
        }
    }

    /** Writes out the start of the type's array. */
    void scatter(MemorySegment memory, long offsetBytes, DataType type, int lanes, boolean masked) {
        long at = offsetBytes;
        if (type == DataType.FLOAT32) {
            for (int lane = 0; lane < lanes; lane++, at += Float.BYTES) {
                if (!masked || flags[MASK_PLACE + lane]) {
                    memory.set(ValueLayout.JAVA_FLOAT_UNALIGNED, at, floats[lane]);
                }
            }
            return;
        }
        for (int lane = 0; lane < lanes; lane++, at += type.bytes()) {
            if (masked && !flags[MASK_PLACE + lane]) {
                continue;
            }
            if (type == DataType.FLOAT64) {
                memory.set(ValueLayout.JAVA_DOUBLE_UNALIGNED, at, doubles[lane]);
            } else if (type == DataType.BOOL) {
                memory.set(ValueLayout.JAVA_BYTE, at, (byte) (flags[lane] ? 1 : 0));
            } else if (type.bytes() == 1) {
                memory.set(ValueLayout.JAVA_BYTE, at, (byte) ints[lane]);
            } else if (type.bytes() == 2) {
                memory.set(ValueLayout.JAVA_SHORT_UNALIGNED, at, (short) ints[lane]);
            } else if (type.bytes() == 4) {
                memory.set(ValueLayout.JAVA_INT_UNALIGNED, at, ints[lane]);
            } else {
                memory.set(ValueLayout.JAVA_LONG_UNALIGNED, at, longs[lane]);
            }
        }
    }

    /** Stoppable code calls this in every trip of a loop. */
    void endTrip() {
        if (++trips % TRIPS_PER_CHECK == 0) {
            Interrupts.check();
        }
    }

    /** Records a failed check's detail. */
    void fail(long detail) {
        memories[0].set(ValueLayout.JAVA_LONG_UNALIGNED, 0, detail);
    }
}
