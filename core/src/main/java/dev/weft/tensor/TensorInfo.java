package dev.weft.tensor;

import java.util.ArrayList;
import java.util.List;

/**
 * A tensor's element type and shape, without its data.
 *
 * @param type the type of the elements
 * @param shape the size of each axis, outermost first
 */
public record TensorInfo(DataType type, List<Long> shape) {
    /** Refuses a negative size, and a shape whose bytes cannot be counted in a {@code long}. */
    public TensorInfo {
        shape = List.copyOf(shape);
        Tensor.byteSizeOf(type, toArray(shape));
    }

    public static TensorInfo of(DataType type, long... shape) {
        List<Long> sizes = new ArrayList<>(shape.length);
        for (long size : shape) {
            sizes.add(size);
        }
        return new TensorInfo(type, sizes);
    }

    public int rank() {
        return shape.size();
    }

    /** The shape, as {@link Tensor#zeros} takes it. */
    public long[] shapeArray() {
        return toArray(shape);
    }

    /** For each axis, how many elements lie between neighbours along it, in row-major order. */
    public List<Long> strides() {
        Long[] strides = new Long[rank()];
        long stride = 1;
        for (int axis = rank() - 1; axis >= 0; axis--) {
            strides[axis] = stride;
            stride *= shape.get(axis);
        }
        return List.of(strides);
    }

    public long elementCount() {
        return Tensor.elementCountOf(type, shapeArray());
    }

    public long byteSize() {
        return Tensor.byteSizeOf(type, shapeArray());
    }

    /** Such as {@code float32[1,128]}. */
    @Override
    public String toString() {
        return Tensor.describe(type, shapeArray());
    }

    private static long[] toArray(List<Long> shape) {
        long[] sizes = new long[shape.size()];
        for (int axis = 0; axis < sizes.length; axis++) {
            sizes[axis] = shape.get(axis);
        }
        return sizes;
    }
}
