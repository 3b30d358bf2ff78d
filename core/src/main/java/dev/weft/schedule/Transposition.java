package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.kernel.Statement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Copies that read along one index and write along another, done in squares that are transposed in registers. */
final class Transposition {
    private Transposition() {}

    /**
     * The read that a map steps through along another of these indices than its store, if it has just one. Computing on
     * it after it has been copied to the result's place is faster than loading it lane by lane.
     */
    static @Nullable Access source(Nest nest, List<Integer> indices) {
        Access store = nest.store();
        List<Access> found = new ArrayList<>();
        for (Access access : new Dependence(nest.result()).accesses()) {
            if (indices.stream()
                            .anyMatch(index -> store.isContiguousAlong(index)
                                    && access.offset().uses(index)
                                    && !access.isContiguousAlong(index))
                    && indices.stream().anyMatch(access::isContiguousAlong)) {
                found.add(access);
            }
        }
        boolean plain = found.size() == 1
                && found.getFirst().type() == store.type()
                && !found.getFirst().guarded()
                && !found.getFirst().isGathered();
        return plain && nest.reduction() == null ? found.getFirst() : null;
    }

    /** False, with nothing emitted, if the nest is not such a copy or a map of one. */
    static boolean emit(Loops loops, Nest nest, List<Range> box) {
        Access from = source(nest, box.stream().map(Range::index).toList());
        // A map that works in place has no room there for the copy.
        if (from == null || new Dependence(nest.result()).accesses().contains(nest.store())) {
            return false;
        }
        Expr read = from.read();
        if (nest.result().equals(read)) {
            return emitCopy(loops, nest, from, box);
        }
        if (!emitCopy(loops, new Nest(nest.outputs(), null, read, nest.store(), null), from, box)) {
            return false;
        }
        NestLoops.emitPlainly(
                loops, nest.rewrite(part -> part.equals(read) ? nest.store().read() : part), box);
        return true;
    }

    private static boolean emitCopy(Loops loops, Nest nest, Access from, List<Range> box) {
        Access to = nest.store();
        int size = to.type().isFloat() ? loops.machine.transposeSize(to.type()) : 0;
        if (size == 0) {
            return false;
        }
        for (Range read : box) {
            for (Range written : box) {
                Formula fromStride = from.offset().stride(written.index());
                Formula toStride = to.offset().stride(read.index());
                if (read.index() == written.index()
                        || !from.isContiguousAlong(read.index())
                        || !to.isContiguousAlong(written.index())
                        || isShorter(read, size)
                        || isShorter(written, size)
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
                Range squareRead = unlessShorter(loops, read, size);
                Range squareWritten = unlessShorter(loops, written, size);
                loops.forEach(outer, () -> {
                    forEachSquare(loops, squareWritten, size, () -> forEachSquare(loops, squareRead, size, square));
                    NestLoops.emitPlainly(loops, nest, List.of(rest(read, squareRead), squareWritten));
                    NestLoops.emitPlainly(loops, nest, List.of(read, rest(written, squareWritten)));
                });
                return true;
            }
        }
        return false;
    }

    /** The range, or none of it if it is shorter than a square. */
    private static Range unlessShorter(Loops loops, Range range, int size) {
        if (range.count().modulo(Formula.of(size)).is(0)) {
            return range;
        }
        Formula isEnough = loops.named(range.count().dividedBy(size).min(Formula.ONE));
        return new Range(range.index(), range.begin(), range.count().times(isEnough));
    }

    private static Range rest(Range range, Range taken) {
        return new Range(range.index(), range.begin(), range.count().minus(taken.count()));
    }

    /** The last square moves back to overlap the one before. */
    private static void forEachSquare(Loops loops, Range range, int size, Runnable body) {
        if (range.count().modulo(Formula.of(size)).is(0)) {
            loops.forEach(range, size, body);
            return;
        }
        loops.forEachBlock(range, size, block -> {
            Formula start = block.begin().min(range.end().plus(-size));
            loops.forEach(new Range(range.index(), start, Formula.ONE), 1, body);
        });
    }

    private static boolean isShorter(Range range, int size) {
        return range.count().isConstant() && range.count().constant() < size;
    }
}
