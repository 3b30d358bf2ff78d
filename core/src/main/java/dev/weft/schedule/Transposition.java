package dev.weft.schedule;

import dev.weft.graph.Formula;
import dev.weft.kernel.Statement;
import java.util.ArrayList;
import java.util.List;

/** Copies that read along one index and write along another, done in squares that are transposed in registers. */
final class Transposition {
    private Transposition() {}

    /** False, with nothing emitted, if the nest is not such a copy. */
    static boolean emit(Loops loops, Nest nest, List<Range> box) {
        Access from = Access.of(nest.result());
        Access to = nest.store();
        int size = to.type().isFloat() ? loops.machine.transposeSize(to.type()) : 0;
        if (from == null || from.isGathered() || size == 0) {
            return false;
        }
        for (Range read : box) {
            for (Range written : box) {
                Formula fromStride = from.offset().stride(written.index());
                Formula toStride = to.offset().stride(read.index());
                if (read.index() == written.index()
                        || !from.isContiguousAlong(read.index())
                        || !to.isContiguousAlong(written.index())
                        || fromStride == null
                        || toStride == null
                        || fromStride.is(0)
                        || fromStride.is(1)) {
                    continue;
                }
                List<Range> outer = new ArrayList<>(box);
                outer.removeAll(List.of(read, written));
                Runnable square = () -> loops.builder.add(new Statement.TileTranspose(
                        size,
                        loops.pointer(from.type(), from.buffer(), from.offset()),
                        loops.value(fromStride),
                        loops.pointer(to.type(), to.buffer(), to.offset()),
                        loops.value(toStride)));
                loops.forEach(outer, () -> {
                    loops.forEach(
                            written.wholeSteps(size), size, () -> loops.forEach(read.wholeSteps(size), size, square));
                    NestLoops.emitPlainly(loops, nest, List.of(read.remainder(size), written.wholeSteps(size)));
                    NestLoops.emitPlainly(loops, nest, List.of(read, written.remainder(size)));
                });
                return true;
            }
        }
        return false;
    }
}
