package dev.weft.proto;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;

/** In a file, elements of under 8 bits share bytes, the first in the lowest bits. In a tensor each has its own. */
public final class Packing {
    private Packing() {}

    /** How many bytes a numeric tensor has in a file. */
    public static long byteSize(TensorInfo info) {
        return isPacked(info.type()) ? Math.ceilDiv(info.elementCount(), perByte(info.type())) : info.byteSize();
    }

    public static boolean isPacked(DataType type) {
        return type.bits() < 8 * type.bytes();
    }

    /** A new numeric tensor, from a source that writes the bytes which the file has. */
    public static Tensor unpack(TensorInfo info, Consumer<MemorySegment> source) {
        Tensor tensor = Tensor.zeros(info.type(), info.shapeArray());
        source.accept(tensor.data().asSlice(0, byteSize(info)));
        spread(tensor);
        return tensor;
    }

    /** The elements of a small tensor as {@link #unpack} lays them out, in memory that costs the collector nothing. */
    public static MemorySegment unpack(TensorInfo info, Consumer<MemorySegment> source, Arena arena) {
        MemorySegment data = arena.allocate(info.byteSize(), Long.BYTES);
        source.accept(data.asSlice(0, byteSize(info)));
        spread(info.type(), data);
        return data;
    }

    /** Moves elements from the start of the tensor to their own bytes, last first so that none is overwritten. */
    static void spread(Tensor tensor) {
        spread(tensor.type(), tensor.data());
    }

    private static void spread(DataType type, MemorySegment data) {
        int unused = Integer.SIZE - type.bits();
        for (long i = isPacked(type) ? data.byteSize() - 1 : -1; i >= 0; i--) {
            int top = data.get(JAVA_BYTE, i / perByte(type)) >> (i % perByte(type) * type.bits()) << unused;
            data.set(JAVA_BYTE, i, (byte) (type.isInteger() && type.isSigned() ? top >> unused : top >>> unused));
        }
    }

    /** The bytes that a numeric tensor has in a file. */
    static MemorySegment pack(Tensor tensor) {
        DataType type = tensor.type();
        if (!isPacked(type)) {
            return tensor.data();
        }
        MemorySegment packed =
                Tensor.zeros(DataType.UINT8, byteSize(tensor.info())).data();
        for (long i = 0; i < tensor.elementCount(); i++) {
            long at = i / perByte(type);
            int code = tensor.data().get(JAVA_BYTE, i) & ((1 << type.bits()) - 1);
            packed.set(JAVA_BYTE, at, (byte) (packed.get(JAVA_BYTE, at) | code << (i % perByte(type) * type.bits())));
        }
        return packed;
    }

    private static int perByte(DataType type) {
        return Byte.SIZE / type.bits();
    }
}
