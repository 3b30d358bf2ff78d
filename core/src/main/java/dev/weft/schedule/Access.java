package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An element of a flat buffer. Inside a nest's expressions it is spelled as a read with three subscripts, so that the
 * graph's walks serve here too; only this record knows that spelling.
 *
 * @param gathered an int64 to add to the offset: the part that depends on data, or the literal 0
 * @param guarded whether it may be outside the buffer at points where an enclosing select does not choose it
 */
record Access(DataType type, int buffer, Formula offset, Expr gathered, boolean guarded) {
    private static final Expr NOTHING = Expr.of(Formula.ZERO);

    Access(DataType type, int buffer, Formula offset) {
        this(type, buffer, offset, NOTHING, false);
    }

    /** Null for anything else, and for the total of a reduction. */
    static @Nullable Access of(Expr expr) {
        if (!(expr instanceof Expr.Read(DataType type, int buffer, List<Expr> parts)) || parts.isEmpty()) {
            return null;
        }
        Formula offset = Objects.requireNonNull(parts.get(0).asFormula());
        return new Access(type, buffer, offset, parts.get(1), parts.get(2).equals(Expr.bool(true)));
    }

    Expr read() {
        return new Expr.Read(type, buffer, List.of(Expr.of(offset), gathered, Expr.bool(guarded)));
    }

    /** Another element of the same buffer. */
    Access at(DataType otherType, Formula otherOffset) {
        return new Access(otherType, buffer, otherOffset, gathered, guarded);
    }

    /** The same element after its tensor has been moved. */
    Access in(int otherBuffer, Formula otherOffset) {
        return new Access(type, otherBuffer, otherOffset, gathered, guarded);
    }

    boolean isGathered() {
        return !gathered.equals(NOTHING);
    }

    boolean isContiguousAlong(int index) {
        return Formula.ONE.equals(offset.stride(index));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Access that
                && type == that.type
                && buffer == that.buffer
                && offset.equals(that.offset)
                && gathered.equals(that.gathered)
                && guarded == that.guarded;
    }

    @Override
    public int hashCode() {
        return Objects.hash(type, buffer, offset, gathered, guarded);
    }
}
