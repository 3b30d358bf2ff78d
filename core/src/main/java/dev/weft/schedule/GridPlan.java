package dev.weft.schedule;

import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.kernel.GridKernel;
import java.util.List;
import java.util.Set;

/**
 * A routine on a GPU: kernels that run in order. Each takes the routine's slots as its buffers, and the same sizes.
 *
 * @param sizes the symbols that the kernels take, and the only ones in these formulas
 * @param scratchBytes of one buffer that keeps its contents from pass to pass
 * @param buffers the slots that any pass touches
 * @param failures what each status, counted from 1, means in any pass
 */
public record GridPlan(
        List<Atom> sizes, List<Launch> passes, Formula scratchBytes, Set<Integer> buffers, List<Failure> failures) {
    /**
     * One pass.
     *
     * @param blocks exactly how many to launch. It is 0 for an empty tensor and for a kernel that is meant for other
     *     sizes, so a kernel is best built when it is first needed.
     * @param summary the same for a reader
     */
    public record Launch(GridKernel kernel, Formula blocks, String summary) {}
}
