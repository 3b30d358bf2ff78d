package dev.weft.onnx.file;

import dev.weft.WeftException;
import dev.weft.graph.ConstantData;
import dev.weft.tensor.DataType;
import dev.weft.tensor.TensorInfo;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;

/** The dense bytes of a sparse tensor. */
final class SparseData implements ConstantData {
    private final SparseTensor tensor;
    private final ConstantData values;
    private final ConstantData indices;
    private final long count;

    /** The extents that each value's entries in the indices range over. */
    private final List<Long> extents;

    /** Refuses parts that do not fit each other, and indices that are out of range. */
    SparseData(SparseTensor tensor, ConstantData values, ConstantData indices) {
        this.tensor = tensor;
        this.values = values;
        this.indices = indices;
        TensorInfo listed = tensor.values().info();
        TensorInfo places = tensor.indices().info();
        if (listed.type().bits() < Byte.SIZE || listed.type() == DataType.FLOAT8E8M0) {
            throw new WeftException("sparse tensors of " + listed.type() + " are not supported");
        }
        this.count = listed.elementCount();
        this.extents = places.rank() == 1 ? List.of(tensor.info().elementCount()) : tensor.shape();
        List<Long> wanted = places.rank() == 1 ? List.of(count) : List.of(count, (long) extents.size());
        if (listed.rank() != 1
                || places.type() != DataType.INT64
                || !places.shape().equals(wanted)) {
            throw new WeftException("the indices " + places + " and values " + listed
                    + " do not make a sparse tensor of shape " + tensor.shape());
        }
        try (Arena arena = Arena.ofConfined()) {
            positions(arena);
        }
    }

    /** For each value, its position in row-major order. */
    private MemorySegment positions(Arena arena) {
        MemorySegment entries = arena.allocate(tensor.indices().info().byteSize(), Long.BYTES);
        MemorySegment positions = arena.allocate(ValueLayout.JAVA_LONG, count);
        indices.copyTo(entries);
        for (long value = 0; value < count; value++) {
            long position = 0;
            for (int axis = 0; axis < extents.size(); axis++) {
                long index = entries.getAtIndex(ValueLayout.JAVA_LONG, value * extents.size() + axis);
                if (index < 0 || index >= extents.get(axis)) {
                    throw new WeftException(
                            "index " + index + " is out of bounds for a sparse tensor of shape " + tensor.shape());
                }
                position = position * extents.get(axis) + index;
            }
            positions.setAtIndex(ValueLayout.JAVA_LONG, value, position);
        }
        return positions;
    }

    @Override
    public void copyTo(MemorySegment destination) {
        try (Arena arena = Arena.ofConfined()) {
            int bytes = tensor.info().type().bytes();
            MemorySegment listed = arena.allocate(count * bytes, Long.BYTES);
            values.copyTo(listed);
            MemorySegment positions = positions(arena);
            destination.fill((byte) 0);
            for (long value = 0; value < count; value++) {
                long position = positions.getAtIndex(ValueLayout.JAVA_LONG, value);
                MemorySegment.copy(listed, value * bytes, destination, position * bytes, bytes);
            }
        }
    }
}
