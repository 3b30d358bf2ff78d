package dev.weft.onnx.file;

import static dev.weft.onnx.file.Wire.BYTES;
import static dev.weft.onnx.file.Wire.FLOAT;
import static dev.weft.onnx.file.Wire.NUMBER;

import com.google.protobuf.CodedInputStream;
import dev.weft.WeftException;
import dev.weft.proto.TensorProto;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Parses one attribute. */
final class AttributeReader {
    /** By the code of AttributeProto.AttributeType. */
    private static final String[] KINDS = ("undefined float int string tensor graph floats ints strings"
                    + " tensors graphs sparse_tensor sparse_tensors type_proto type_protos")
            .split(" ", -1);

    /** A boxed number and its place in a list. */
    private static final int NUMBER_BYTES = 24;

    private final ModelReader model;
    private final Wire wire;
    private final CodedInputStream in;
    private final List<Long> integers = new ArrayList<>();
    private final List<Float> floats = new ArrayList<>();
    private final List<String> texts = new ArrayList<>();
    private final List<TensorProto> tensors = new ArrayList<>();
    private final List<SparseTensor> sparseTensors = new ArrayList<>();
    private final List<GraphProto> graphs = new ArrayList<>();
    private final List<ValueType> types = new ArrayList<>();

    AttributeReader(ModelReader model, Wire wire) {
        this.model = model;
        this.wire = wire;
        this.in = wire.in;
    }

    Attribute read() throws IOException {
        String name = "";
        String reference = "";
        int declared = 0;
        // The first version of the format had no type field.
        int found = 0;
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> name = wire.text();
                case 20 << 3 | NUMBER -> declared = in.readEnum();
                case 21 << 3 | BYTES -> reference = wire.text();
                default -> found = Math.max(found, value(tag));
            }
        }
        in.popLimit(outer);
        String kind = KINDS[declared > 0 && declared < KINDS.length ? declared : found];
        // Some writers leave out a value that is protobuf's default.
        List<Long> keptIntegers = keep(kind, "int", integers.isEmpty() && kind.equals("int") ? List.of(0L) : integers);
        List<Float> keptFloats = keep(kind, "float", floats.isEmpty() && kind.equals("float") ? List.of(0f) : floats);
        List<String> keptTexts = keep(kind, "string", texts.isEmpty() && kind.equals("string") ? List.of("") : texts);
        boolean lacksValue = switch (kind) {
            case "tensor" -> tensors.isEmpty();
            case "sparse_tensor" -> sparseTensors.isEmpty();
            case "graph" -> graphs.isEmpty();
            case "type_proto" -> types.isEmpty();
            default -> false;
        };
        return new Attribute(
                name,
                lacksValue ? KINDS[0] : kind,
                keptIntegers,
                keptFloats,
                keptTexts,
                keep(kind, "tensor", tensors),
                keep(kind, "sparse_tensor", sparseTensors),
                keep(kind, "graph", graphs),
                keep(kind, "type_proto", types),
                reference);
    }

    /** The values if the attribute is of their kind, and of a single value the last, as protobuf has it. */
    private static <T> List<T> keep(String kind, String single, List<T> values) {
        if (values.isEmpty() || !kind.startsWith(single)) {
            return List.of();
        }
        return kind.equals(single) ? List.of(values.getLast()) : List.copyOf(values);
    }

    /** Reads a field, and returns the code of the kind that it holds, or 0. */
    private int value(int tag) throws IOException {
        wire.allowance.spend(NUMBER_BYTES);
        switch (tag) {
            case 2 << 3 | FLOAT, 7 << 3 | FLOAT -> floats.add(in.readFloat());
            case 3 << 3 | NUMBER, 8 << 3 | NUMBER -> integers.add(in.readInt64());
            case 4 << 3 | BYTES, 9 << 3 | BYTES -> texts.add(wire.text());
            case 5 << 3 | BYTES, 10 << 3 | BYTES -> tensors.add(wire.tensor());
            case 6 << 3 | BYTES, 11 << 3 | BYTES -> graphs.add(model.graph());
            case 14 << 3 | BYTES, 15 << 3 | BYTES -> types.add(new TypeReader(wire).type(0));
            case 22 << 3 | BYTES, 23 << 3 | BYTES -> sparseTensors.add(sparseTensor(wire));
            case 7 << 3 | BYTES, 8 << 3 | BYTES -> packed(tag >> 3 == 7);
            default -> {
                wire.skip(tag);
                return 0;
            }
        }
        int field = tag >> 3;
        return field < 22 ? field - 1 : field - 11;
    }

    private void packed(boolean ofFloats) throws IOException {
        int outer = wire.enter();
        while (in.getBytesUntilLimit() > 0) {
            wire.allowance.spend(NUMBER_BYTES);
            if (ofFloats) {
                floats.add(in.readFloat());
            } else {
                integers.add(in.readInt64());
            }
        }
        in.popLimit(outer);
    }

    static SparseTensor sparseTensor(Wire wire) throws IOException {
        CodedInputStream in = wire.in;
        TensorProto values = null;
        TensorProto indices = null;
        List<Long> shape = new ArrayList<>();
        int outer = wire.enter();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | BYTES -> values = wire.tensor();
                case 2 << 3 | BYTES -> indices = wire.tensor();
                case 3 << 3 | NUMBER -> addExtent(shape, in.readInt64());
                case 3 << 3 | BYTES -> {
                    int whole = wire.enter();
                    while (in.getBytesUntilLimit() > 0) {
                        addExtent(shape, in.readInt64());
                    }
                    in.popLimit(whole);
                }
                default -> wire.skip(tag);
            }
        }
        in.popLimit(outer);
        if (values == null || indices == null) {
            throw new WeftException("a sparse tensor lacks its " + (values == null ? "values" : "indices"));
        }
        return new SparseTensor(values, indices, List.copyOf(shape));
    }

    private static void addExtent(List<Long> shape, long extent) {
        if (shape.size() == TensorProto.MAX_RANK) {
            throw new WeftException("a sparse tensor has more than " + TensorProto.MAX_RANK + " axes");
        }
        shape.add(extent);
    }
}
