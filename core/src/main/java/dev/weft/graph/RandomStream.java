package dev.weft.graph;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Random numbers by Matsumoto and Nishimura's MT19937, which the JDK lacks. ONNX's reference implementation draws from
 * the same generator, so a seeded node can be checked against it. Thread-safe.
 */
public final class RandomStream {
    private static final int WORDS = 624;
    private static final int MIDDLE = 397;

    private final int[] state = new int[WORDS];
    private final boolean normal;
    private int place;

    /** The polar method makes normal numbers in pairs. This is the second of one, or NaN. */
    private double spare = Double.NaN;

    RandomStream(int seed, boolean normal) {
        this.normal = normal;
        state[0] = seed;
        for (int word = 1; word < WORDS; word++) {
            state[word] = 1812433253 * (state[word - 1] ^ (state[word - 1] >>> 30)) + word;
        }
    }

    /** Draws the float64 elements from {@code first} up to {@code end}. */
    public synchronized void fill(MemorySegment destination, long first, long end) {
        for (long element = first; element < end; element++) {
            destination.setAtIndex(ValueLayout.JAVA_DOUBLE_UNALIGNED, element, normal ? nextNormal() : nextUniform());
        }
    }

    private double nextNormal() {
        double earlier = spare;
        spare = Double.NaN;
        while (Double.isNaN(earlier)) {
            double x = 2 * nextUniform() - 1;
            double y = 2 * nextUniform() - 1;
            double square = x * x + y * y;
            if (square > 0 && square < 1) {
                double factor = Math.sqrt(-2 * StrictMath.log(square) / square);
                spare = factor * x;
                earlier = factor * y;
            }
        }
        return earlier;
    }

    /** 27 bits of one word and 26 of the next. */
    private double nextUniform() {
        return (((long) (nextWord() >>> 5) << 26) + (nextWord() >>> 6)) * 0x1p-53;
    }

    private int nextWord() {
        int following = place + 1 == WORDS ? 0 : place + 1;
        int joined = (state[place] & Integer.MIN_VALUE) | (state[following] & Integer.MAX_VALUE);
        int word = state[(place + MIDDLE) % WORDS] ^ (joined >>> 1) ^ (-(joined & 1) & 0x9908B0DF);
        state[place] = word;
        place = following;
        word ^= word >>> 11;
        word ^= (word << 7) & 0x9D2C5680;
        word ^= (word << 15) & 0xEFC60000;
        return word ^ (word >>> 18);
    }
}
