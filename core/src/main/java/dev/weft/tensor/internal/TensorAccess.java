package dev.weft.tensor.internal;

import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The one way to a tensor's storage. {@link Tensor} hands its private members over as it is initialised, so that none of
 * its public signatures names an unexported type. There is one implementation, which the JIT inlines.
 */
public final class TensorAccess {
    /** What {@link Tensor} implements. */
    public interface Members {
        Tensor over(Storage storage, long byteOffset, DataType type, long[] shape);

        Storage storageOf(Tensor tensor);

        long offsetOf(Tensor tensor);

        MemorySegment read(Tensor tensor);
    }

    /** Not set by an initialiser of this class, which could deadlock with that of {@link Tensor}. */
    private static @Nullable Members members;

    private TensorAccess() {}

    /** For {@link Tensor} alone. */
    public static void grant(Members granted) {
        members = granted;
    }

    private static Members members() {
        if (members == null) {
            try {
                MethodHandles.lookup().ensureInitialized(Tensor.class);
            } catch (IllegalAccessException e) {
                throw new AssertionError("Tensor is public", e);
            }
        }
        return Objects.requireNonNull(members);
    }

    /** A view of part of a storage. */
    public static Tensor over(Storage storage, long byteOffset, DataType type, long... shape) {
        return members().over(storage, byteOffset, type, shape);
    }

    /** The storage that the tensor is a view of. */
    public static Storage storageOf(Tensor tensor) {
        return members().storageOf(tensor);
    }

    /** As {@link Tensor#copy}, for a run with that pool, which may be stopped on the way. */
    public static Tensor copy(Tensor tensor, Pool pool) {
        if (tensor.type() == DataType.STRING) {
            return tensor.copy();
        }
        Storage copy = pool.copyResult(storageOf(tensor), offsetOf(tensor), tensor.byteSize());
        return over(copy, 0, tensor.type(), tensor.shape());
    }

    /** Where the tensor starts in its storage, in bytes. */
    public static long offsetOf(Tensor tensor) {
        return members().offsetOf(tensor);
    }

    /** The tensor's bytes, only to be read, and at once. Unlike {@link Tensor#data}, this leaves a GPU its copy. */
    public static MemorySegment read(Tensor tensor) {
        return members().read(tensor);
    }
}
