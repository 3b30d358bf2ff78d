package dev.weft.onnx.host;

import dev.weft.graph.Formula;
import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a tensor is expected to be before it exists; for a sequence or an optional, what it is expected to hold. Code is
 * compiled for guesses and each is checked before that code runs, so a wrong one costs only a compilation.
 *
 * @param shape null if the rank is unknown
 * @param elements null unless it is a few integers that follow from sizes
 */
public record Guess(
        @Nullable DataType type,
        @Nullable List<Formula> shape,
        @Nullable List<Formula> elements) {
    public static final Guess NOTHING = new Guess(null, null, null);

    /** Stands for an extent that only a run decides. Each use is a different one. */
    public static final Formula ANY = Formula.symbol("?");

    public static Guess of(@Nullable DataType type, Formula... shape) {
        return new Guess(type, List.of(shape), null);
    }

    /** The same shape with another type. */
    public Guess withType(@Nullable DataType other) {
        return new Guess(other, shape, null);
    }

    /** {@link #ANY} if the axis is not known to exist. */
    public Formula extent(int axis) {
        return shape == null || axis < 0 || axis >= shape.size() ? ANY : shape.get(axis);
    }
}
