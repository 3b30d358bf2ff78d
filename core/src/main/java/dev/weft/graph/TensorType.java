package dev.weft.graph;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** An element type and a shape whose extents may be symbolic. */
public record TensorType(DataType element, List<Formula> shape) {
    public TensorType {
        shape = List.copyOf(shape);
    }

    public static TensorType of(Tensor tensor) {
        return new TensorType(tensor.type(), Formula.listOf(tensor.shape()));
    }

    public int rank() {
        return shape.size();
    }

    public Formula extent(int axis) {
        return shape.get(axis);
    }

    public Formula elementCount() {
        return Formula.product(shape);
    }

    /** The place in row-major order of the element whose subscripts are the first indices. */
    public Formula flatIndex() {
        Formula flat = Formula.ZERO;
        for (int axis = 0; axis < rank(); axis++) {
            flat = flat.times(extent(axis)).plus(Formula.index(axis));
        }
        return flat;
    }

    public Formula byteSize() {
        return elementCount().times(element.bytes());
    }

    public boolean isStatic() {
        return Formula.allConstant(shape);
    }

    public long[] evaluate(ToLongFunction<Atom> symbols) {
        long[] extents = new long[rank()];
        for (int axis = 0; axis < extents.length; axis++) {
            extents[axis] = extent(axis).evaluate(symbols);
        }
        return extents;
    }

    /** The extents of a type that {@link #isStatic}. */
    public long[] staticShape() {
        return evaluate(symbol -> {
            throw new IllegalStateException(this + " depends on " + symbol);
        });
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof TensorType that && element == that.element && shape.equals(that.shape);
    }

    @Override
    public int hashCode() {
        return shape.hashCode() * 31 + element.hashCode();
    }

    @Override
    public String toString() {
        StringJoiner text = new StringJoiner(",", element + "[", "]");
        for (Formula extent : shape) {
            text.add(extent.toString());
        }
        return text.toString();
    }
}
