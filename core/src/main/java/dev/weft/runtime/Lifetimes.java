package dev.weft.runtime;

import dev.weft.tensor.TensorInfo;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The life of each tensor in one run, worked out from what the launches read and wrote: from the launch that writes it to
 * the last that reads it. Inputs and outputs live from the start or to the end.
 */
final class Lifetimes {
    /** A tensor between two writes to its memory. */
    static final class Life {
        final TensorInfo tensor;
        final String origin;
        private final int first;
        private int last;

        private Life(TensorInfo tensor, String origin, int first) {
            this.tensor = tensor;
            this.origin = origin;
            this.first = first;
            this.last = first;
        }
    }

    private final List<Life> lives = new ArrayList<>();
    private final Map<Object, Life> byAddress = new HashMap<>();

    /** From this step on, the memory at the address holds a new tensor. */
    void begin(Object address, TensorInfo tensor, String origin, int step) {
        lives.add(new Life(tensor, origin, step));
        byAddress.put(address, lives.getLast());
    }

    /** Memory that is used for one step only. */
    void borrow(TensorInfo tensor, String origin, int step) {
        lives.add(new Life(tensor, origin, step));
    }

    void use(Object address, int step) {
        Life life = byAddress.get(address);
        if (life != null) {
            life.last = Math.max(life.last, step);
        }
    }

    /** For each of the steps. */
    long[] liveBytes(int steps) {
        long[] bytes = new long[steps + 1];
        for (Life life : lives) {
            bytes[life.first] += life.tensor.byteSize();
            bytes[Math.min(life.last + 1, steps)] -= life.tensor.byteSize();
        }
        for (int step = 1; step < steps; step++) {
            bytes[step] += bytes[step - 1];
        }
        return bytes;
    }

    /** The largest first. */
    List<Life> liveAt(int step) {
        return lives.stream()
                .filter(life -> life.first <= step && step <= life.last)
                .sorted(Comparator.comparingLong((Life life) -> life.tensor.byteSize())
                        .reversed())
                .toList();
    }
}
