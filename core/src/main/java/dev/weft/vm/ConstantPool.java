package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.memory.Storage;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Collects a builder's constants, giving those of equal content one slot. */
final class ConstantPool {
    private final List<Object> constants = new ArrayList<>();
    private final Map<Object, Integer> slots = new HashMap<>();

    int slotOf(@Nullable Object value) {
        if (!(value instanceof Tensor
                || value instanceof DataType
                || value instanceof Shape
                || value instanceof String
                || value instanceof Long
                || value instanceof Double)) {
            throw new WeftException("a constant is a tensor, dtype, shape, string, integer or float, but got "
                    + Values.describe(value));
        }
        Object constant = value instanceof Tensor tensor ? readOnly(tensor) : value;
        Object key = constant instanceof Tensor tensor ? new TensorContent(tensor) : constant;
        Integer slot = slots.putIfAbsent(key, constants.size());
        if (slot != null) {
            return slot;
        }
        constants.add(constant);
        return constants.size() - 1;
    }

    List<Object> toList() {
        return List.copyOf(constants);
    }

    /** A view, since a copy would double a model's weights. Only pooled memory is too short-lived for that. */
    static Tensor readOnly(Tensor tensor) {
        MemorySegment data = (TensorAccess.storageOf(tensor).isPooled() ? tensor.copy() : tensor).data();
        return TensorAccess.over(Storage.borrowed(data.asReadOnly()), 0, tensor.type(), tensor.shape());
    }

    private record TensorContent(Tensor tensor) {
        /** Hashing reads only a sample, so that adding a model's weights does not read them all. */
        private static final long SAMPLES = 256;

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof TensorContent content
                    && tensor.type() == content.tensor.type()
                    && Arrays.equals(tensor.shape(), content.tensor.shape())
                    && tensor.data().mismatch(content.tensor.data()) < 0;
        }

        @Override
        public int hashCode() {
            MemorySegment data = tensor.data();
            int hash = Arrays.hashCode(tensor.shape());
            // An odd step visits every byte position within the elements.
            long step = (data.byteSize() / SAMPLES) | 1;
            for (long i = 0; i < data.byteSize(); i += step) {
                hash = 31 * hash + data.get(ValueLayout.JAVA_BYTE, i);
            }
            return hash;
        }
    }
}
