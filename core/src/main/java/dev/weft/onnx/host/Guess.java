package dev.weft.onnx.host;

import dev.weft.graph.Formula;
import dev.weft.onnx.file.ValueType;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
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

    /** Of the tensor that a value of that type is or holds. */
    public static Guess declared(ValueType type) {
        if (!(type.innermost() instanceof ValueType.TensorOf tensor)) {
            return NOTHING;
        }
        List<ValueType.Dimension> sizes = tensor.shape();
        return new Guess(
                ElementTypes.dataType(tensor.elementType()),
                sizes == null
                        ? null
                        : sizes.stream()
                                .map(size -> size.size() < 0 ? ANY : Formula.of(size.size()))
                                .toList(),
                null);
    }

    /** What holds for both, as far as anything is known of each. */
    public Guess or(Guess other) {
        if (type == null || other.type == null) {
            return type == null ? other.withType(other.type) : withType(type);
        }
        if (shape == null || other.shape == null || shape.size() != other.shape.size()) {
            return new Guess(type, null, null);
        }
        List<Formula> common = new ArrayList<>();
        for (Formula extent : shape) {
            common.add(extent.equals(other.extent(common.size())) ? extent : ANY);
        }
        return new Guess(type, common, null);
    }

    /** For one element of a sequence, which need not have the same sizes as another. */
    public Guess anyOfItsKind() {
        return new Guess(
                type,
                shape == null
                        ? null
                        : shape.stream()
                                .map(size -> size.isConstant() ? size : ANY)
                                .toList(),
                null);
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
