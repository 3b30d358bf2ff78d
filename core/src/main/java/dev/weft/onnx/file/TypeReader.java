package dev.weft.onnx.file;

import static dev.weft.onnx.file.Wire.BYTES;
import static dev.weft.onnx.file.Wire.NUMBER;

import com.google.protobuf.CodedInputStream;
import dev.weft.WeftException;
import dev.weft.onnx.file.ValueType.Dimension;
import dev.weft.proto.TensorProto;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Parses declarations and their types. */
final class TypeReader {
    private final Wire wire;
    private final CodedInputStream in;

    TypeReader(Wire wire) {
        this.wire = wire;
        this.in = wire.in;
    }

    ValueInfo valueInfo() throws IOException {
        String name = "";
        ValueType type = ValueType.undeclared();
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> name = wire.text();
                case 2 << 3 | BYTES -> type = type(0);
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        return new ValueInfo(name, type);
    }

    ValueType type(int depth) throws IOException {
        Wire.checkNesting(depth, "types");
        ValueType type = ValueType.undeclared();
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> type = tensor();
                case 4 << 3 | BYTES -> type = new ValueType.SequenceOf(element(depth));
                case 5 << 3 | BYTES -> type = map(depth);
                case 9 << 3 | BYTES -> type = new ValueType.OptionalOf(element(depth));
                case 7 << 3 | BYTES, 8 << 3 | BYTES -> {
                    type = new ValueType.Other(tag >> 3 == 7 ? "opaque" : "sparse tensor");
                    wire.skip(tag);
                }
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        return type;
    }

    private ValueType element(int depth) throws IOException {
        ValueType element = ValueType.undeclared();
        int outer = wire.enter();
        while (wire.seek(1 << 3 | BYTES)) {
            element = type(depth + 1);
        }
        in.popLimit(outer);
        return element;
    }

    private ValueType map(int depth) throws IOException {
        int keyType = 0;
        ValueType value = ValueType.undeclared();
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | NUMBER -> keyType = in.readInt32();
                case 2 << 3 | BYTES -> value = type(depth + 1);
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        return new ValueType.MapOf(keyType, value);
    }

    private ValueType tensor() throws IOException {
        int elementType = 0;
        List<Dimension> shape = null;
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | NUMBER -> elementType = in.readInt32();
                case 2 << 3 | BYTES -> shape = shape();
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        return new ValueType.TensorOf(elementType, shape);
    }

    private List<Dimension> shape() throws IOException {
        List<Dimension> shape = new ArrayList<>();
        int outer = wire.enter();
        while (wire.seek(1 << 3 | BYTES)) {
            if (shape.size() == TensorProto.MAX_RANK) {
                throw new WeftException("a declared shape has more than " + TensorProto.MAX_RANK + " axes");
            }
            shape.add(dimension());
        }
        in.popLimit(outer);
        return List.copyOf(shape);
    }

    private Dimension dimension() throws IOException {
        long size = -1;
        String name = "";
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | NUMBER -> size = in.readInt64();
                case 2 << 3 | BYTES -> name = wire.text();
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        return new Dimension(size, name);
    }
}
