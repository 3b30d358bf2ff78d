package dev.weft.schedule;

import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Value;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What one pass of an innermost loop covers: {@code copies} vectors of {@code lanes} consecutive values of an index.
 *
 * @param tail the lanes that are inside the range, or null if all are
 */
record Pass(int index, int lanes, int copies, @Nullable Value tail) {
    static final Pass SCALAR = new Pass(-1, 1, 1, null);

    /** Loops over a range: unrolled vectors first, then single ones, which are masked unless all are known to be full. */
    static void forEach(Loops loops, Range range, int lanes, int copies, Consumer<Pass> body) {
        if (lanes == 1) {
            loops.forEach(range, 1, () -> body.accept(SCALAR));
            return;
        }
        int step = lanes * copies;
        int index = range.index();
        boolean ragged = !range.count().modulo(Formula.of(lanes)).is(0);
        loops.forEach(range.wholeSteps(step), step, () -> body.accept(new Pass(index, lanes, copies, null)));
        loops.forEach(range.remainder(step), lanes, () -> {
            Value tail = null;
            if (ragged) {
                KernelBuilder builder = loops.builder;
                Value left = loops.value(range.end().minus(Formula.index(index)));
                tail = builder.firstLanes(builder.compute(Operator.MIN, left, builder.constant(lanes)), lanes);
            }
            body.accept(new Pass(index, lanes, 1, tail));
        });
    }
}
