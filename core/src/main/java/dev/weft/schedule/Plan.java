package dev.weft.schedule;

import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.TensorType;
import dev.weft.kernel.Kernel;
import java.util.List;
import java.util.Set;

/**
 * A kernel and what is needed to launch it. Its buffers are the routine's slots, then the packed constants.
 *
 * @param sizes the symbols that the kernel takes, and the only ones in these formulas
 * @param cycles a rough cost of all tiles, which decides how they are shared among threads
 * @param rough whether its loops may be scalar or wait for memory, and so take many times the cycles
 * @param buffers those that the kernel touches
 * @param failures what each status, counted from 1, means
 */
public record Plan(
        Kernel kernel,
        List<Atom> sizes,
        Formula tileCount,
        Formula scratchBytes,
        Formula cycles,
        boolean rough,
        Set<Integer> buffers,
        List<Failure> failures,
        List<Packing> packings) {
    /**
     * How to make a packed constant, once.
     *
     * @param sources the slots that it is made from
     * @param content equal for two packings that make the same bytes from the same sources
     */
    public record Packing(Plan plan, TensorType type, List<Integer> sources, List<?> content) {}
}
