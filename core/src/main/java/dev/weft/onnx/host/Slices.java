package dev.weft.onnx.host;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A new tensor that is put together from runs of the elements of others, whether they are numbers or strings. */
public final class Slices {
    /** A few milliseconds' work if each is a run of its own, or lands on a new page. */
    private static final long ELEMENTS_PER_CHECK = 1 << 17;

    private final Tensor room;
    private final String @Nullable [] strings;
    private long untilCheck = ELEMENTS_PER_CHECK;

    /** Room for that many elements, which start as zeros or empty strings. */
    public Slices(DataType type, long count) {
        this(Tensor.zeros(type, count));
    }

    /** Fills that tensor, which must start where its storage does. */
    public Slices(Tensor room) {
        this.room = room;
        this.strings = room.type() == DataType.STRING ? room.toStringArray() : null;
    }

    public DataType type() {
        return room.type();
    }

    /** Positions and the count are in elements. The run may stop on the way. */
    public void copy(long position, Tensor source, long first, long count) {
        long done = 0;
        while (count - done > untilCheck) {
            copyAtOnce(position + done, source, first + done, untilCheck);
            done += untilCheck;
            untilCheck = ELEMENTS_PER_CHECK;
            Interrupts.check();
        }
        copyAtOnce(position + done, source, first + done, count - done);
        untilCheck -= count - done;
    }

    private void copyAtOnce(long position, Tensor source, long first, long count) {
        if (strings == null) {
            long bytes = type().bytes();
            MemorySegment.copy(source.data(), first * bytes, room.data(), position * bytes, count * bytes);
            return;
        }
        for (int element = 0; element < count; element++) {
            strings[(int) position + element] = source.getString(first + element);
        }
    }

    /** The first elements, as many as that shape has. */
    public Tensor finish(long... shape) {
        return strings == null
                ? TensorAccess.over(TensorAccess.storageOf(room), 0, type(), shape)
                : Tensor.of(Arrays.copyOf(strings, (int) product(shape, 0, shape.length)), shape);
    }

    /** One position along the first axis, without that axis. Numbers are not copied. */
    public static Tensor row(Tensor tensor, long position) {
        long[] shape = Arrays.copyOfRange(tensor.shape(), 1, tensor.rank());
        long size = product(shape, 0, shape.length);
        if (tensor.type() == DataType.STRING) {
            Slices row = new Slices(DataType.STRING, size);
            row.copy(0, tensor, position * size, size);
            return row.finish(shape);
        }
        long start = tensor.data().address()
                - TensorAccess.storageOf(tensor).segment().address();
        return TensorAccess.over(
                TensorAccess.storageOf(tensor),
                start + position * size * tensor.type().bytes(),
                tensor.type(),
                shape);
    }

    /** These positions along an axis, which must be in range. */
    public static Tensor take(Tensor tensor, int axis, long[] positions) {
        long[] shape = tensor.shape();
        long inner = product(shape, axis + 1, shape.length);
        long outer = inner == 0 || positions.length == 0 ? 0 : product(shape, 0, axis);
        Slices result = new Slices(tensor.type(), outer * positions.length * inner);
        for (long block = 0; block < outer; block++) {
            for (int first = 0, end = 1; first < positions.length; first = end++) {
                while (end < positions.length && positions[end] == positions[end - 1] + 1) {
                    Interrupts.pace(end);
                    end++;
                }
                result.copy(
                        (block * positions.length + first) * inner,
                        tensor,
                        (block * shape[axis] + positions[first]) * inner,
                        (end - first) * inner);
            }
        }
        shape[axis] = positions.length;
        return result.finish(shape);
    }

    /** Of the extents from the first up to the end. */
    public static long product(long[] shape, int first, int end) {
        long product = 1;
        for (int axis = first; axis < end; axis++) {
            product = Math.multiplyExact(product, shape[axis]);
        }
        return product;
    }

    /** A negative axis counts from the end. */
    public static int axis(long axis, int rank) {
        if (axis < -rank || axis >= rank) {
            throw new WeftException("axis " + axis + " is out of range for rank " + rank);
        }
        return (int) (axis < 0 ? axis + rank : axis);
    }
}
