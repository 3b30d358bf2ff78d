package dev.weft.tensor;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.weft.WeftException;
import dev.weft.memory.Storage;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * A dense, row-major, little-endian array off the heap. The garbage collector frees it. Its type and shape are fixed;
 * its elements can be written through {@link #data}. Tensors are compared by identity.
 *
 * <p>{@code Tensor.of(values)} makes a vector. An empty array passed as the shape means rank 0.
 */
public final class Tensor {
    private static final ValueLayout.OfByte BYTE = ValueLayout.JAVA_BYTE;
    private static final ValueLayout.OfShort SHORT = ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfInt INT = ValueLayout.JAVA_INT_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfFloat FLOAT = ValueLayout.JAVA_FLOAT_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfDouble DOUBLE = ValueLayout.JAVA_DOUBLE_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final long[] NO_AXES = {};

    private final Storage storage;
    private final long byteOffset;
    private final DataType type;
    private final long[] shape;
    private final MemorySegment data;

    private Tensor(Storage storage, long byteOffset, DataType type, long[] shape) {
        long bytes = byteSizeOf(type, shape);
        if (byteOffset < 0 || bytes > storage.byteSize() - byteOffset) {
            throw new WeftException(describe(type, shape) + " needs " + bytes + " bytes at offset " + byteOffset
                    + ", but its storage has " + storage.byteSize());
        }
        this.storage = storage;
        this.byteOffset = byteOffset;
        this.type = type;
        this.shape = shape;
        this.data = storage.segment().asSlice(byteOffset, bytes);
    }

    /** A tensor filled with zeros. */
    public static Tensor zeros(DataType type, long... shape) {
        return new Tensor(Storage.collected(byteSizeOf(type, shape)), 0, type, shape.clone());
    }

    /** A float32 vector with a copy of the values. */
    public static Tensor of(float[] values) {
        return of(values, values.length);
    }

    /** A float32 tensor with a copy of the values, in row-major order. */
    public static Tensor of(float[] values, long... shape) {
        Tensor tensor = holding(values.length, DataType.FLOAT32, shape);
        MemorySegment.copy(values, 0, tensor.data, FLOAT, 0, values.length);
        return tensor;
    }

    /** A float64 vector with a copy of the values. */
    public static Tensor of(double[] values) {
        return of(values, values.length);
    }

    /** A float64 tensor with a copy of the values, in row-major order. */
    public static Tensor of(double[] values, long... shape) {
        Tensor tensor = holding(values.length, DataType.FLOAT64, shape);
        MemorySegment.copy(values, 0, tensor.data, DOUBLE, 0, values.length);
        return tensor;
    }

    /** An int64 vector with a copy of the values. */
    public static Tensor of(long[] values) {
        return of(values, values.length);
    }

    /** An int64 tensor with a copy of the values, in row-major order. */
    public static Tensor of(long[] values, long... shape) {
        Tensor tensor = holding(values.length, DataType.INT64, shape);
        MemorySegment.copy(values, 0, tensor.data, LONG, 0, values.length);
        return tensor;
    }

    /** An int32 vector with a copy of the values. */
    public static Tensor of(int[] values) {
        return of(values, values.length);
    }

    /** An int32 tensor with a copy of the values, in row-major order. */
    public static Tensor of(int[] values, long... shape) {
        Tensor tensor = holding(values.length, DataType.INT32, shape);
        MemorySegment.copy(values, 0, tensor.data, INT, 0, values.length);
        return tensor;
    }

    /** An int16 vector with a copy of the values. */
    public static Tensor of(short[] values) {
        return of(values, values.length);
    }

    /** An int16 tensor with a copy of the values, in row-major order. */
    public static Tensor of(short[] values, long... shape) {
        Tensor tensor = holding(values.length, DataType.INT16, shape);
        MemorySegment.copy(values, 0, tensor.data, SHORT, 0, values.length);
        return tensor;
    }

    /** An int8 vector with a copy of the values. */
    public static Tensor of(byte[] values) {
        return of(values, values.length);
    }

    /** An int8 tensor with a copy of the values, in row-major order. */
    public static Tensor of(byte[] values, long... shape) {
        Tensor tensor = holding(values.length, DataType.INT8, shape);
        MemorySegment.copy(values, 0, tensor.data, BYTE, 0, values.length);
        return tensor;
    }

    /** A bool vector with a copy of the values. */
    public static Tensor of(boolean[] values) {
        return of(values, values.length);
    }

    /** A bool tensor with a copy of the values, in row-major order. */
    public static Tensor of(boolean[] values, long... shape) {
        Tensor tensor = holding(values.length, DataType.BOOL, shape);
        for (int i = 0; i < values.length; i++) {
            tensor.data.set(BYTE, i, (byte) (values[i] ? 1 : 0));
        }
        return tensor;
    }

    /** A float32 tensor of rank 0. */
    public static Tensor scalar(float value) {
        return of(new float[] {value}, NO_AXES);
    }

    /** A float64 tensor of rank 0. */
    public static Tensor scalar(double value) {
        return of(new double[] {value}, NO_AXES);
    }

    /** An int64 tensor of rank 0. */
    public static Tensor scalar(long value) {
        return of(new long[] {value}, NO_AXES);
    }

    /** An int32 tensor of rank 0. */
    public static Tensor scalar(int value) {
        return of(new int[] {value}, NO_AXES);
    }

    /** A bool tensor of rank 0. */
    public static Tensor scalar(boolean value) {
        return of(new boolean[] {value}, NO_AXES);
    }

    /** For Weft's own packages: a view of part of a storage. */
    @SuppressWarnings("exports")
    public static Tensor over(Storage storage, long byteOffset, DataType type, long... shape) {
        return new Tensor(storage, byteOffset, type, shape.clone());
    }

    /** For Weft's own packages: the storage that this tensor is a view of. */
    @SuppressWarnings("exports")
    public Storage storage() {
        return storage;
    }

    public DataType type() {
        return type;
    }

    /** A copy of the size of each axis, outermost first. */
    public long[] shape() {
        return shape.clone();
    }

    public TensorInfo info() {
        return TensorInfo.of(type, shape);
    }

    public int rank() {
        return shape.length;
    }

    /** The size of one axis, counted from 0. */
    public long size(int axis) {
        if (axis < 0 || axis >= shape.length) {
            throw new WeftException(this + " has no axis " + axis);
        }
        return shape[axis];
    }

    public long elementCount() {
        return data.byteSize() / type.bytes();
    }

    public long byteSize() {
        return data.byteSize();
    }

    /** Exactly this tensor's bytes, not a copy. */
    public MemorySegment data() {
        storage.checkLive();
        return data;
    }

    /** A view of the same elements under another shape. */
    public Tensor reshape(long... newShape) {
        if (byteSizeOf(type, newShape) != byteSize()) {
            throw new WeftException("cannot reshape " + this + " to " + describe(type, newShape));
        }
        return new Tensor(storage, byteOffset, type, newShape.clone());
    }

    /** A view of an integer tensor's bits as the unsigned type of the same width. */
    public Tensor asUnsigned() {
        DataType unsigned = switch (type) {
            case INT8, UINT8 -> DataType.UINT8;
            case INT16, UINT16 -> DataType.UINT16;
            case INT32, UINT32 -> DataType.UINT32;
            case INT64, UINT64 -> DataType.UINT64;
            case BOOL, FLOAT32, FLOAT64 -> throw new WeftException(type + " has no unsigned form");
        };
        return new Tensor(storage, byteOffset, unsigned, shape);
    }

    /** An equal tensor with memory of its own. */
    public Tensor copy() {
        Tensor copy = zeros(type, shape);
        copy.data.copyFrom(data());
        return copy;
    }

    /** The element at a row-major position, as the nearest double. A bool is 0 or 1. */
    public double getDouble(long flatIndex) {
        checkIndex(flatIndex);
        if (type == DataType.FLOAT32) {
            return data().getAtIndex(FLOAT, flatIndex);
        }
        if (type == DataType.FLOAT64) {
            return data().getAtIndex(DOUBLE, flatIndex);
        }
        long value = getLong(flatIndex);
        // Halving brings a uint64 into range; keeping its lowest bit keeps the rounding right.
        return type == DataType.UINT64 && value < 0 ? 2.0 * (double) (value >>> 1 | (value & 1)) : (double) value;
    }

    /** The element at a row-major position. A float is cast as in Java, a bool is 0 or 1, a uint64 keeps its bits. */
    public long getLong(long flatIndex) {
        checkIndex(flatIndex);
        return switch (type) {
            case BOOL -> data().get(BYTE, flatIndex) == 0 ? 0 : 1;
            case INT8 -> data().get(BYTE, flatIndex);
            case UINT8 -> Byte.toUnsignedLong(data().get(BYTE, flatIndex));
            case INT16 -> data().getAtIndex(SHORT, flatIndex);
            case UINT16 -> Short.toUnsignedLong(data().getAtIndex(SHORT, flatIndex));
            case INT32 -> data().getAtIndex(INT, flatIndex);
            case UINT32 -> Integer.toUnsignedLong(data().getAtIndex(INT, flatIndex));
            case INT64, UINT64 -> data().getAtIndex(LONG, flatIndex);
            case FLOAT32, FLOAT64 -> (long) getDouble(flatIndex);
        };
    }

    /** A copy of the elements, converted as by {@link #getDouble} and a cast. */
    public float[] toFloatArray() {
        float[] values = new float[arrayLength()];
        if (type == DataType.FLOAT32) {
            MemorySegment.copy(data(), FLOAT, 0, values, 0, values.length);
        } else {
            for (int i = 0; i < values.length; i++) {
                values[i] = (float) getDouble(i);
            }
        }
        return values;
    }

    /** A copy of the elements, converted as by {@link #getDouble}. */
    public double[] toDoubleArray() {
        double[] values = new double[arrayLength()];
        if (type == DataType.FLOAT64) {
            MemorySegment.copy(data(), DOUBLE, 0, values, 0, values.length);
        } else {
            for (int i = 0; i < values.length; i++) {
                values[i] = getDouble(i);
            }
        }
        return values;
    }

    /** A copy of the elements, converted as by {@link #getLong}. */
    public long[] toLongArray() {
        long[] values = new long[arrayLength()];
        if (type == DataType.INT64 || type == DataType.UINT64) {
            MemorySegment.copy(data(), LONG, 0, values, 0, values.length);
        } else {
            for (int i = 0; i < values.length; i++) {
                values[i] = getLong(i);
            }
        }
        return values;
    }

    /** A copy of the elements, converted as by {@link #getLong} and a cast. */
    public int[] toIntArray() {
        int[] values = new int[arrayLength()];
        if (type == DataType.INT32 || type == DataType.UINT32) {
            MemorySegment.copy(data(), INT, 0, values, 0, values.length);
        } else {
            for (int i = 0; i < values.length; i++) {
                values[i] = (int) getLong(i);
            }
        }
        return values;
    }

    /** A copy of the elements, converted as by {@link #getLong} and a cast. */
    public short[] toShortArray() {
        short[] values = new short[arrayLength()];
        if (type == DataType.INT16 || type == DataType.UINT16) {
            MemorySegment.copy(data(), SHORT, 0, values, 0, values.length);
        } else {
            for (int i = 0; i < values.length; i++) {
                values[i] = (short) getLong(i);
            }
        }
        return values;
    }

    /** A copy of the elements, converted as by {@link #getLong} and a cast. */
    public byte[] toByteArray() {
        byte[] values = new byte[arrayLength()];
        if (type == DataType.INT8 || type == DataType.UINT8) {
            MemorySegment.copy(data(), BYTE, 0, values, 0, values.length);
        } else {
            for (int i = 0; i < values.length; i++) {
                values[i] = (byte) getLong(i);
            }
        }
        return values;
    }

    /** For each element, whether it differs from zero. */
    public boolean[] toBooleanArray() {
        boolean[] values = new boolean[arrayLength()];
        for (int i = 0; i < values.length; i++) {
            values[i] = getDouble(i) != 0;
        }
        return values;
    }

    /** The type and shape, such as {@code float32[1,128]}. */
    @Override
    public String toString() {
        return describe(type, shape);
    }

    /** Empty axes are left out of the overflow check, so that the strides of an empty tensor fit a long too. */
    static long byteSizeOf(DataType type, long[] shape) {
        long bytes = type.bytes();
        boolean empty = false;
        for (long size : shape) {
            if (size < 0) {
                throw new WeftException(describe(type, shape) + " has a negative size");
            } else if (size == 0) {
                empty = true;
            } else if (Math.multiplyHigh(bytes, size) != 0 || bytes * size < 0) {
                throw new WeftException(describe(type, shape) + " is too large");
            } else {
                bytes *= size;
            }
        }
        return empty ? 0 : bytes;
    }

    static String describe(DataType type, long[] shape) {
        StringBuilder text = new StringBuilder().append(type).append('[');
        for (int axis = 0; axis < shape.length; axis++) {
            text.append(axis == 0 ? "" : ",").append(shape[axis]);
        }
        return text.append(']').toString();
    }

    private static Tensor holding(int valueCount, DataType type, long[] shape) {
        long needed = byteSizeOf(type, shape) / type.bytes();
        if (needed != valueCount) {
            throw new WeftException(describe(type, shape) + " needs " + needed + " values, but got " + valueCount);
        }
        return zeros(type, shape);
    }

    private void checkIndex(long flatIndex) {
        if (flatIndex < 0 || flatIndex >= data.byteSize() >> Integer.numberOfTrailingZeros(type.bytes())) {
            throw new WeftException(this + " has no element " + flatIndex);
        }
    }

    private int arrayLength() {
        // The JVM keeps a few words of the largest length for the array's header.
        if (elementCount() > Integer.MAX_VALUE - 8) {
            throw new WeftException(this + " has too many elements for a Java array; use data()");
        }
        return (int) elementCount();
    }
}
