package dev.weft.tensor;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.memory.Storage;
import dev.weft.proto.FloatFormat;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A dense, row-major, little-endian array off the heap. The garbage collector frees it. Its type and shape are fixed;
 * its elements can be written through {@link #data}. Tensors are compared by identity.
 *
 * <p>{@code Tensor.of(values)} makes a vector. An empty array passed as the shape means rank 0. A tensor of
 * a type that Java lacks is made from values with {@link #to}, or from bits with {@link #reinterpret}. A tensor of
 * strings holds them on the heap and cannot be changed.
 *
 * <p>The output of a model on a GPU stays there, so that another call can take it without a copy. Reading it fetches it.
 */
public final class Tensor {
    private static final ValueLayout.OfByte BYTE = ValueLayout.JAVA_BYTE;
    private static final ValueLayout.OfShort SHORT = ValueLayout.JAVA_SHORT_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfInt INT = ValueLayout.JAVA_INT_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfLong LONG = ValueLayout.JAVA_LONG_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfFloat FLOAT = ValueLayout.JAVA_FLOAT_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final ValueLayout.OfDouble DOUBLE = ValueLayout.JAVA_DOUBLE_UNALIGNED.withOrder(LITTLE_ENDIAN);
    private static final long[] NO_AXES = {};
    private static final Storage NO_BYTES = Storage.borrowed(MemorySegment.NULL);

    static {
        TensorAccess.grant(new TensorAccess.Members() {
            @Override
            public Tensor over(Storage storage, long byteOffset, DataType type, long[] shape) {
                return new Tensor(storage, byteOffset, type, shape.clone());
            }

            @Override
            public Storage storageOf(Tensor tensor) {
                return tensor.storage;
            }

            @Override
            public long offsetOf(Tensor tensor) {
                return tensor.byteOffset;
            }

            @Override
            public MemorySegment read(Tensor tensor) {
                return tensor.read();
            }
        });
    }

    private final Storage storage;
    private final long byteOffset;
    private final DataType type;
    private final long[] shape;
    private final long bytes;

    /** Empty if the storage is on a device. */
    private final MemorySegment data;

    private final String @Nullable [] strings;

    private Tensor(Storage storage, long byteOffset, DataType type, long[] shape) {
        this(storage, byteOffset, type, shape, null);
    }

    private Tensor(Storage storage, long byteOffset, DataType type, long[] shape, String @Nullable [] strings) {
        if (type == DataType.STRING && strings == null) {
            throw new WeftException(describe(type, shape) + " cannot be made from bytes");
        }
        long bytes = byteSizeOf(type, shape);
        if (byteOffset < 0 || bytes > storage.byteSize() - byteOffset) {
            throw new WeftException(describe(type, shape) + " needs " + bytes + " bytes at offset " + byteOffset
                    + ", but its storage has " + storage.byteSize());
        }
        this.storage = storage;
        this.byteOffset = byteOffset;
        this.type = type;
        this.shape = shape;
        this.strings = strings;
        this.bytes = bytes;
        this.data = storage.mirror() == null ? storage.segment().asSlice(byteOffset, bytes) : MemorySegment.NULL;
    }

    /** A tensor filled with zeros, or with empty strings. */
    public static Tensor zeros(DataType type, long... shape) {
        if (type == DataType.STRING) {
            String[] empty = new String[arrayLength(type, shape)];
            Arrays.fill(empty, "");
            return of(empty, shape);
        }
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

    /** A string vector with a copy of the values. */
    public static Tensor of(String[] values) {
        return of(values, values.length);
    }

    /** A string tensor with a copy of the values, in row-major order. None may be null. */
    public static Tensor of(String[] values, long... shape) {
        checkCount(values.length, DataType.STRING, shape);
        String[] copy = values.clone();
        int missing = Arrays.asList(copy).indexOf(null);
        if (missing >= 0) {
            throw new WeftException("element " + missing + " of " + describe(DataType.STRING, shape) + " is null");
        }
        return new Tensor(NO_BYTES, 0, DataType.STRING, shape.clone(), copy);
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

    public DataType type() {
        return type;
    }

    /** A copy of the size of each axis, outermost first. */
    public long[] shape() {
        return shape.clone();
    }

    /** The type and shape as a value, which can be compared. */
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

    /** The product of the sizes; 1 for rank 0. */
    public long elementCount() {
        return strings != null ? strings.length : bytes >> Integer.numberOfTrailingZeros(type.bytes());
    }

    /** The length of {@link #data}; 0 for strings. */
    public long byteSize() {
        return bytes;
    }

    /**
     * Exactly this tensor's bytes, not a copy. Strings have none to give. Since they may be written at any time, a tensor
     * on a GPU moves to the host for good; the other ways to read leave it there.
     */
    public MemorySegment data() {
        return storage.mirror() == null ? read() : storage.segment().asSlice(byteOffset, bytes);
    }

    private MemorySegment read() {
        if (strings != null) {
            throw notNumbers();
        }
        storage.checkLive();
        return storage.mirror() == null ? data : storage.peek().asSlice(byteOffset, bytes);
    }

    /** A view of the same elements under another shape. */
    public Tensor reshape(long... newShape) {
        if (elementCountOf(type, newShape) != elementCount()) {
            throw new WeftException("cannot reshape " + this + " to " + describe(type, newShape));
        }
        return new Tensor(storage, byteOffset, type, newShape.clone(), strings);
    }

    /** A view of the part from one index of the first axis up to, but without, another. Strings are copied. */
    public Tensor slice(long from, long to) {
        long rows = size(0);
        if (from < 0 || from > to || to > rows) {
            throw new WeftException(this + " has no slice from " + from + " to " + to);
        }
        long perRow = rows == 0 ? 0 : elementCount() / rows;
        long[] part = shape.clone();
        part[0] = to - from;
        return strings == null
                ? new Tensor(storage, byteOffset + from * perRow * type.bytes(), type, part)
                : of(Arrays.copyOfRange(strings, (int) (from * perRow), (int) (to * perRow)), part);
    }

    /** A view of an integer tensor's bits as the unsigned type of the same width. */
    public Tensor asUnsigned() {
        return reinterpret(
                switch (type) {
                    case INT8, UINT8 -> DataType.UINT8;
                    case INT16, UINT16 -> DataType.UINT16;
                    case INT32, UINT32 -> DataType.UINT32;
                    case INT64, UINT64 -> DataType.UINT64;
                    case INT4, UINT4 -> DataType.UINT4;
                    case INT2, UINT2 -> DataType.UINT2;
                    default -> throw new WeftException(type + " has no unsigned form");
                });
    }

    /** A view of the same bytes as another numeric type whose elements have as many, such as int16 as float16. */
    public Tensor reinterpret(DataType other) {
        if (other == type) {
            return this;
        }
        // Kernels count on a bool being 0 or 1.
        if (other.bytes() != type.bytes() || other == DataType.BOOL) {
            throw new WeftException("cannot reinterpret " + this + " as " + other);
        }
        return new Tensor(storage, byteOffset, other, shape);
    }

    /**
     * A copy in another numeric type. A float is the nearest one; what is too large becomes infinity, or NaN in a type
     * without that. An integer is the low bits of {@link #getLong}, and a bool says whether the element differs from 0.
     */
    public Tensor to(DataType other) {
        if (other == type) {
            return copy();
        }
        if (other == DataType.STRING || type == DataType.STRING) {
            throw new WeftException("cannot convert " + this + " to " + other);
        }
        Tensor result = zeros(other, shape);
        boolean stoppable = Storage.isForRun();
        for (long i = 0; i < elementCount(); i++) {
            if (stoppable) {
                Interrupts.pace(i);
            }
            switch (other) {
                case FLOAT32 -> result.data.setAtIndex(FLOAT, i, (float) getDouble(i));
                case FLOAT64 -> result.data.setAtIndex(DOUBLE, i, getDouble(i));
                case BOOL -> result.setBits(i, getDouble(i) != 0 ? 1 : 0);
                default ->
                    result.setBits(
                            i, other.isFloat() ? FloatFormat.of(other).encode(getDouble(i)) : wrap(other, getLong(i)));
            }
        }
        return result;
    }

    private void setBits(long flatIndex, long bits) {
        switch (type.bytes()) {
            case Byte.BYTES -> data.set(BYTE, flatIndex, (byte) bits);
            case Short.BYTES -> data.setAtIndex(SHORT, flatIndex, (short) bits);
            case Integer.BYTES -> data.setAtIndex(INT, flatIndex, (int) bits);
            default -> data.setAtIndex(LONG, flatIndex, bits);
        }
    }

    private static long wrap(DataType integer, long value) {
        int unused = Long.SIZE - integer.bits();
        return integer.isSigned() ? (value << unused) >> unused : (value << unused) >>> unused;
    }

    /** An equal tensor with memory of its own, on a GPU if this is. */
    public Tensor copy() {
        if (strings != null) {
            return of(strings, shape);
        }
        return new Tensor(storage.copy(byteOffset, bytes), 0, type, shape);
    }

    /** The element at a row-major position, as the nearest double. A bool is 0 or 1. */
    public double getDouble(long flatIndex) {
        checkIndex(flatIndex);
        if (type == DataType.FLOAT32) {
            return read().getAtIndex(FLOAT, flatIndex);
        }
        if (type == DataType.FLOAT64) {
            return read().getAtIndex(DOUBLE, flatIndex);
        }
        if (type.isFloat()) {
            int code = type.bytes() == 1 ? read().get(BYTE, flatIndex) : read().getAtIndex(SHORT, flatIndex);
            return FloatFormat.of(type).decode(code & ((1 << type.bits()) - 1));
        }
        long value = getLong(flatIndex);
        // Halving brings a uint64 into range; keeping its lowest bit keeps the rounding right.
        return type == DataType.UINT64 && value < 0 ? 2.0 * (double) (value >>> 1 | (value & 1)) : (double) value;
    }

    /** The element at a row-major position. A float is cast as in Java, a bool is 0 or 1, a uint64 keeps its bits. */
    public long getLong(long flatIndex) {
        checkIndex(flatIndex);
        return switch (type) {
            case BOOL -> read().get(BYTE, flatIndex) == 0 ? 0 : 1;
            case INT8 -> read().get(BYTE, flatIndex);
            case UINT8 -> Byte.toUnsignedLong(read().get(BYTE, flatIndex));
            case INT16 -> read().getAtIndex(SHORT, flatIndex);
            case UINT16 -> Short.toUnsignedLong(read().getAtIndex(SHORT, flatIndex));
            case INT32 -> read().getAtIndex(INT, flatIndex);
            case UINT32 -> Integer.toUnsignedLong(read().getAtIndex(INT, flatIndex));
            case INT64, UINT64 -> read().getAtIndex(LONG, flatIndex);
            case INT4, UINT4, INT2, UINT2 -> wrap(type, read().get(BYTE, flatIndex));
            case STRING -> throw notNumbers();
            default -> (long) getDouble(flatIndex);
        };
    }

    /** The element of a string tensor at a row-major position. */
    public String getString(long flatIndex) {
        checkIndex(flatIndex);
        return strings()[(int) flatIndex];
    }

    /** A copy of the elements of a string tensor. */
    public String[] toStringArray() {
        return strings().clone();
    }

    private String[] strings() {
        if (strings == null) {
            throw new WeftException(this + " holds numbers, not strings");
        }
        return strings;
    }

    private WeftException notNumbers() {
        return new WeftException(this + " holds strings, not numbers");
    }

    /** A copy of the elements, converted as by {@link #getDouble} and a cast. */
    public float[] toFloatArray() {
        float[] values = new float[arrayLength()];
        if (type == DataType.FLOAT32) {
            MemorySegment.copy(read(), FLOAT, 0, values, 0, values.length);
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
            MemorySegment.copy(read(), DOUBLE, 0, values, 0, values.length);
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
            MemorySegment.copy(read(), LONG, 0, values, 0, values.length);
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
            MemorySegment.copy(read(), INT, 0, values, 0, values.length);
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
            MemorySegment.copy(read(), SHORT, 0, values, 0, values.length);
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
            MemorySegment.copy(read(), BYTE, 0, values, 0, values.length);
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
    static long elementCountOf(DataType type, long[] shape) {
        int unit = Math.max(type.bytes(), 1);
        long bytes = unit;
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
        return empty ? 0 : bytes / unit;
    }

    static long byteSizeOf(DataType type, long[] shape) {
        return elementCountOf(type, shape) * type.bytes();
    }

    static String describe(DataType type, long[] shape) {
        StringBuilder text = new StringBuilder().append(type).append('[');
        for (int axis = 0; axis < shape.length; axis++) {
            text.append(axis == 0 ? "" : ",").append(shape[axis]);
        }
        return text.append(']').toString();
    }

    private static Tensor holding(int valueCount, DataType type, long[] shape) {
        checkCount(valueCount, type, shape);
        return zeros(type, shape);
    }

    private static void checkCount(int valueCount, DataType type, long[] shape) {
        long needed = elementCountOf(type, shape);
        if (needed != valueCount) {
            throw new WeftException(describe(type, shape) + " needs " + needed + " values, but got " + valueCount);
        }
    }

    private void checkIndex(long flatIndex) {
        if (flatIndex < 0 || flatIndex >= elementCount()) {
            throw new WeftException(this + " has no element " + flatIndex);
        }
    }

    private int arrayLength() {
        return arrayLength(type, shape);
    }

    private static int arrayLength(DataType type, long[] shape) {
        long count = elementCountOf(type, shape);
        // The JVM keeps a few words of the largest length for the array's header.
        if (count > Integer.MAX_VALUE - 8) {
            throw new WeftException(describe(type, shape) + " has too many elements for a Java array; use data()");
        }
        return (int) count;
    }
}
