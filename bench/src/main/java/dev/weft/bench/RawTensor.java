package dev.weft.bench;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;

/**
 * A tensor as plain Java arrays, its bytes little-endian. Tensors reach a worker in this form, so that no part of either
 * contender has been loaded or warmed when the clock starts.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record RawTensor(String name, DataType type, long[] shape, byte[] bytes) {
    static RawTensor of(String name, Tensor tensor) {
        return new RawTensor(name, tensor.type(), tensor.shape(), tensor.data().toArray(ValueLayout.JAVA_BYTE));
    }

    Tensor toTensor() {
        Tensor tensor = Tensor.zeros(type, shape);
        tensor.data().copyFrom(MemorySegment.ofArray(bytes));
        return tensor;
    }

    /** With another extent of the last axis, whose elements are cut off or repeated from its start. */
    RawTensor withLength(int length) {
        long[] resized = shape.clone();
        resized[shape.length - 1] = length;
        int oldLine = Math.toIntExact(shape[shape.length - 1] * type.bytes());
        int newLine = Math.multiplyExact(length, type.bytes());
        byte[] repeated = new byte[Math.multiplyExact(bytes.length / oldLine, newLine)];
        for (int position = 0; position < repeated.length; position++) {
            repeated[position] = bytes[position / newLine * oldLine + position % newLine % oldLine];
        }
        return new RawTensor(name, type, resized, repeated);
    }

    static void writeAll(DataOutput out, List<RawTensor> tensors) throws IOException {
        out.writeInt(tensors.size());
        for (RawTensor tensor : tensors) {
            out.writeUTF(tensor.name);
            out.writeUTF(tensor.type.name());
            out.writeInt(tensor.shape.length);
            for (long size : tensor.shape) {
                out.writeLong(size);
            }
            out.writeInt(tensor.bytes.length);
            out.write(tensor.bytes);
        }
    }

    static List<RawTensor> readAll(DataInput in) throws IOException {
        List<RawTensor> tensors = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            String name = in.readUTF();
            DataType type = DataType.valueOf(in.readUTF());
            long[] shape = new long[in.readInt()];
            for (int axis = 0; axis < shape.length; axis++) {
                shape[axis] = in.readLong();
            }
            byte[] bytes = new byte[in.readInt()];
            in.readFully(bytes);
            tensors.add(new RawTensor(name, type, shape, bytes));
        }
        return tensors;
    }
}
