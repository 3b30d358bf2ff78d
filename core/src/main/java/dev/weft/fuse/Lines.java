package dev.weft.fuse;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The lines of an image that a stage reads for its own line {@code y}: from {@code step * y + first} to
 * {@code step * y + last}. The axes of an image whose extent is not 1 are its lines, pixels and channels, with at most a
 * batch before them.
 */
public record Lines(long step, long first, long last) {
    /** Bounds the scratch memory, and keeps the arithmetic far from overflow. */
    private static final long FURTHEST = 64;

    /** Null unless both are images, and the reader stays within its own image and skips no line of it. */
    public static @Nullable Lines read(Stage producer, Stage reader) {
        List<Integer> from = RowChain.looped(producer);
        List<Integer> to = RowChain.looped(reader);
        if (from.size() != to.size() || from.size() < 3 || from.size() > 4) {
            return null;
        }
        Lines all = null;
        for (Expr.Read read : reader.reads()) {
            if (read.operand() != producer.target()) {
                continue;
            }
            List<Formula> subscripts = read.formulas();
            if (subscripts == null || (from.size() == 4 && !staysInImage(read, producer, reader))) {
                return null;
            }
            Lines lines = of(subscripts.get(from.get(from.size() - 3)), to.get(to.size() - 3), reader);
            if (lines == null || (all != null && all.step != lines.step)) {
                return null;
            }
            all = all == null
                    ? lines
                    : new Lines(all.step, Math.min(all.first, lines.first), Math.max(all.last, lines.last));
        }
        return all != null && all.first <= 0 && all.last >= 0 && all.shared() >= 0 ? all : null;
    }

    private static boolean staysInImage(Expr.Read read, Stage producer, Stage reader) {
        int source = RowChain.looped(producer).getFirst();
        int batch = RowChain.looped(reader).getFirst();
        boolean stays = producer.shape().get(source).equals(reader.shape().get(batch));
        for (int axis = 0; axis < read.subscripts().size(); axis++) {
            Expr subscript = read.subscripts().get(axis);
            stays &= axis == source
                    ? Formula.index(batch).equals(subscript.asFormula())
                    : !Expressions.uses(subscript, batch);
        }
        return stays;
    }

    private static @Nullable Lines of(Formula subscript, int line, Stage reader) {
        List<Formula> domain = reader.domain();
        Formula rest = subscript;
        long step = 0;
        long below = 0;
        long above = 0;
        for (int index = 0; index < domain.size(); index++) {
            Formula stride = subscript.stride(index);
            if (stride == null || !isNear(stride)) {
                return null;
            }
            rest = rest.withIndex(index, Formula.ZERO);
            if (index == line) {
                step = stride.constant();
            } else if (!stride.is(0)) {
                if (!isNear(domain.get(index))) {
                    return null;
                }
                long reach = stride.constant() * (domain.get(index).constant() - 1);
                below += Math.min(reach, 0);
                above += Math.max(reach, 0);
            }
        }
        return step > 0 && isNear(rest) && above - below <= FURTHEST
                ? new Lines(step, rest.constant() + below, rest.constant() + above)
                : null;
    }

    private static boolean isNear(Formula formula) {
        return formula.isConstant() && formula.constant() >= -FURTHEST && formula.constant() <= FURTHEST;
    }

    /** For two neighbours in a routine that {@link Routine#passesLines}. */
    public static Lines between(Stage producer, Stage reader) {
        return Objects.requireNonNull(read(producer, reader));
    }

    /** How many lines two neighbouring lines of the reader both need. */
    public long shared() {
        return last - first + 1 - step;
    }
}
