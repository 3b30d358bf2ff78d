package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The builtins that check what kind of value argument 0 is. Their last argument may be a context string. */
final class KindChecks {
    private static final int ANY_RANK = -1;

    private KindChecks() {}

    static @Nullable Object checkTensor(Operands in) {
        long rank = in.integer(1);
        boolean hasType = in.get(2) != null && (in.count() == 4 || !(in.get(2) instanceof String));
        DataType type = hasType ? in.dataType(2) : null;
        if (in.get(0) instanceof Tensor tensor
                && (rank == ANY_RANK || tensor.rank() == rank)
                && (type == null || tensor.type() == type)) {
            return null;
        }
        String expected = "a tensor" + (type == null ? "" : " of " + type);
        throw unexpected(in, rank == ANY_RANK ? expected : expected + " with rank " + rank);
    }

    static @Nullable Object checkShape(Operands in) {
        long rank = in.integer(1);
        if (in.get(0) instanceof Shape shape && (rank == ANY_RANK || shape.rank() == rank)) {
            return null;
        }
        throw unexpected(in, rank == ANY_RANK ? "a shape" : "a shape with rank " + rank);
    }

    static @Nullable Object checkTuple(Operands in) {
        long size = in.integer(1);
        if (in.get(0) instanceof Tuple tuple && tuple.size() == size) {
            return null;
        }
        throw unexpected(in, "a tuple of " + size);
    }

    static @Nullable Object checkPrimValue(Operands in) {
        DataType type = in.dataType(1);
        Object value = in.get(0);
        if (type.isFloat()
                ? value instanceof Double
                : type.isInteger() ? value instanceof Long : value instanceof Boolean) {
            return null;
        }
        throw unexpected(in, "a value of " + type);
    }

    static @Nullable Object checkFunction(Operands in) {
        if (in.get(0) instanceof PackedFunction) {
            return null;
        }
        throw unexpected(in, "a function");
    }

    private static WeftException unexpected(Operands in, String expected) {
        String cause = "expected " + expected + ", but got " + Values.describe(in.get(0));
        return in.count() > 1 ? in.mismatch(in.count() - 1, cause) : in.fault(cause);
    }
}
