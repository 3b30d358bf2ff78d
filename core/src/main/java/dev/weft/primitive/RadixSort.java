package dev.weft.primitive;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.interrupt.Interrupts;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Sorts entries of a rank and a position by one byte of the rank at a time, which keeps equal ones in order. The JDK's
 * sorts would need the heap, and could not notice an interrupt.
 */
final class RadixSort {
    static final long ENTRY_BYTES = 2 * Long.BYTES;

    private RadixSort() {}

    /**
     * Returns the half of the memory that holds the sorted entries.
     *
     * @param memory the entries, and then room for as many
     * @param varying the bits in which any two ranks differ
     */
    static MemorySegment sort(MemorySegment memory, long length, long varying) {
        MemorySegment from = memory.asSlice(0, length * ENTRY_BYTES);
        MemorySegment to = memory.asSlice(length * ENTRY_BYTES, length * ENTRY_BYTES);
        long[] places = new long[1 << Byte.SIZE];
        for (int shift = 0; shift < Long.SIZE; shift += Byte.SIZE) {
            if (((varying >>> shift) & 0xFF) != 0) {
                distribute(from, to, length, shift, places);
                MemorySegment emptied = from;
                from = to;
                to = emptied;
            }
        }
        return from;
    }

    private static void distribute(MemorySegment from, MemorySegment to, long length, int shift, long[] places) {
        Arrays.fill(places, 0);
        for (long entry = 0; entry < length; entry++) {
            places[digit(from.getAtIndex(JAVA_LONG, 2 * entry), shift)]++;
            Interrupts.pace(entry);
        }
        long total = 0;
        for (int digit = 0; digit < places.length; digit++) {
            total += places[digit];
            places[digit] = total - places[digit];
        }
        for (long entry = 0; entry < length; entry++) {
            long rank = from.getAtIndex(JAVA_LONG, 2 * entry);
            long place = places[digit(rank, shift)]++;
            to.setAtIndex(JAVA_LONG, 2 * place, rank);
            to.setAtIndex(JAVA_LONG, 2 * place + 1, from.getAtIndex(JAVA_LONG, 2 * entry + 1));
            Interrupts.pace(entry);
        }
    }

    /** Ranks are signed. */
    private static int digit(long rank, int shift) {
        return (int) ((rank ^ Long.MIN_VALUE) >>> shift) & 0xFF;
    }
}
