package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.flow.Statement.Repeat.Order;
import dev.weft.graph.Formula;
import dev.weft.memory.Storage;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostCall;
import dev.weft.onnx.host.Sequence;
import dev.weft.onnx.host.Slices;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.vm.internal.Caller;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Copies what a loop's trips give into one tensor as it comes, or keeps it as a sequence. */
final class Collector {
    private final Order order;

    /** How many rows the result has, whatever the number of trips; -1 if it has one for each. */
    private final long fixedRows;

    private Sequence sequence = Sequence.of(List.of());
    private @Nullable Slices rows;
    private long[] shape = {};
    private @Nullable Storage storage;
    private long capacity;
    private long count;

    Collector(Order order, long fixedRows) {
        this.order = order;
        this.fixedRows = fixedRows;
    }

    /** Gives the sequence or the storage of the rows, which the caller must keep in a register until they are finished. */
    @Nullable
    Object add(@Nullable Object value, Caller caller) {
        if (!(value instanceof Tensor part)) {
            throw new WeftException("it collects tensors, but its body gave " + HostCall.describe(value));
        }
        if (order == Order.SEQUENCE) {
            sequence = sequence.append(
                    TensorAccess.storageOf(part).isPooled() ? caller.makingTensors(() -> caller.copy(part)) : part);
            return sequence;
        }
        if (rows == null) {
            shape = part.shape();
        } else if (part.type() != rows.type() || !Arrays.equals(part.shape(), shape)) {
            throw new WeftException("its body gave " + part + " in trip " + count + ", but "
                    + TensorInfo.of(rows.type(), shape) + " before");
        }
        long size = part.elementCount();
        if (rows == null || count == capacity) {
            capacity = fixedRows >= 0 ? fixedRows : Math.max(4, 2 * capacity);
            Slices larger = allocate(part.type(), Math.multiplyExact(capacity, size), caller);
            if (rows != null) {
                larger.copy(0, rows.finish(count * size), 0, count * size);
            }
            rows = larger;
        }
        rows.copy((order == Order.FORWARD ? count : fixedRows - 1 - count) * size, part, 0, size);
        count++;
        return storage;
    }

    private Slices allocate(DataType type, long elements, Caller caller) {
        if (type == DataType.STRING) {
            return new Slices(type, elements);
        }
        storage = caller.allocate(Math.multiplyExact(elements, type.bytes()));
        return new Slices(TensorAccess.over(storage, 0, type, elements));
    }

    Object finish(Guess guess) {
        if (order == Order.SEQUENCE) {
            return sequence;
        }
        if (storage != null && count < fixedRows) {
            // Only a forward scan ends early, and the rest of its result is zero.
            storage.segment().asSlice(storage.byteSize() / fixedRows * count).fill((byte) 0);
        }
        List<Formula> guessed = Objects.requireNonNullElse(guess.shape(), List.of());
        long[] whole = new long[1 + (rows != null ? shape.length : guessed.size())];
        whole[0] = fixedRows >= 0 ? fixedRows : count;
        for (int axis = 1; axis < whole.length; axis++) {
            whole[axis] = rows != null
                    ? shape[axis - 1]
                    : guessed.get(axis - 1).isConstant() ? guessed.get(axis - 1).constant() : 0;
        }
        return rows != null
                ? rows.finish(whole)
                : Tensor.zeros(Objects.requireNonNullElse(guess.type(), DataType.FLOAT32), whole);
    }
}
