package dev.weft.proto;

import static com.google.protobuf.WireFormat.WIRETYPE_FIXED32;
import static com.google.protobuf.WireFormat.WIRETYPE_FIXED64;
import static com.google.protobuf.WireFormat.WIRETYPE_LENGTH_DELIMITED;
import static com.google.protobuf.WireFormat.WIRETYPE_VARINT;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import dev.weft.WeftException;
import dev.weft.memory.Transfers;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One parsed TensorProto. Parsing accepts what Weft cannot use, so that an importer can list every {@link #unsupported}
 * part at once. Long {@code raw_data} is skipped and later read from the file straight to where it is wanted.
 *
 * <p>Broken wire data is an {@link IOException}. Fields that contradict each other are a {@link WeftException} that
 * names the tensor, to which the caller adds the file.
 */
public final class TensorProto {
    /** NumPy's limit, and far above any model's. */
    public static final int MAX_RANK = 64;

    /** Shapes, axes and scalars fit, so using them costs no second read of the file. */
    private static final int INLINE_RAW_BYTES = 1024;

    private static final int DIMS = 1;
    private static final int DATA_TYPE = 2;
    private static final int SEGMENT = 3;
    private static final int FLOAT_DATA = 4;
    private static final int INT32_DATA = 5;
    private static final int STRING_DATA = 6;
    private static final int INT64_DATA = 7;
    private static final int NAME = 8;
    private static final int RAW_DATA = 9;
    private static final int DOUBLE_DATA = 10;
    private static final int UINT64_DATA = 11;
    private static final int EXTERNAL_DATA = 13;
    private static final int DATA_LOCATION = 14;

    private final List<Long> shape = new ArrayList<>();
    private final List<String> strings = new ArrayList<>();
    private String name = "";
    private int elementType;
    private boolean segmented;
    private boolean external;

    // The entries of external_data, which count only if the tensor is marked as external.
    private String location = "";
    private String offset = "0";
    private @Nullable String length;

    /** The field that holds the elements, or 0 for none. */
    private int dataField;

    /** The elements read so far, little-endian, each as wide as its field's type. */
    private ByteBuffer values = ByteBuffer.allocate(0);

    private long fileOffset = -1;
    private int skippedBytes;

    private TensorProto() {}

    /**
     * Reads fields up to the stream's current limit, noting where long raw data lies. The stream must have started at
     * the file's first byte, with a limit no further than its last: skipping does not notice the end of a file.
     */
    public static TensorProto read(CodedInputStream in) throws IOException {
        return read(in, INLINE_RAW_BYTES);
    }

    /** Reads fields up to the stream's current limit, with all the data, so that no file is needed afterwards. */
    public static TensorProto readWhole(CodedInputStream in) throws IOException {
        return read(in, Integer.MAX_VALUE);
    }

    /** Writes the fields of a message, with numbers as raw data. */
    public static void write(OutputStream stream, String name, Tensor tensor) throws IOException {
        // What precedes the data is a few hundred bytes at most, beside the name.
        if (tensor.byteSize() > Integer.MAX_VALUE - 1024L - 3L * name.length()) {
            throw new WeftException(tensor + " passes protobuf's limit of 2 GiB");
        }
        CodedOutputStream out = CodedOutputStream.newInstance(stream);
        for (long size : tensor.shape()) {
            out.writeInt64(DIMS, size);
        }
        out.writeInt32(DATA_TYPE, ElementTypes.code(tensor.type()));
        if (!name.isEmpty()) {
            out.writeString(NAME, name);
        }
        if (tensor.type() == DataType.STRING) {
            for (String element : tensor.toStringArray()) {
                out.writeString(STRING_DATA, element);
            }
            out.flush();
            return;
        }
        MemorySegment data = Packing.pack(tensor);
        out.writeTag(RAW_DATA, WIRETYPE_LENGTH_DELIMITED);
        out.writeUInt32NoTag((int) data.byteSize());
        out.flush();
        Transfers.write(data, stream);
    }

    /** Often empty, except for initialisers. */
    public String name() {
        return name;
    }

    /** The code, as {@link ElementTypes} knows them. */
    public int elementType() {
        return elementType;
    }

    /** What Weft cannot use, such as "element type complex64"; null if it can use all of it. */
    public @Nullable String unsupported() {
        if (ElementTypes.dataType(elementType) == null) {
            return "element type " + ElementTypes.name(elementType);
        }
        return segmented ? "data in segments" : null;
    }

    /** The type and shape, once the tensor is known to be supported and to have as much data as they call for. */
    public TensorInfo info() {
        DataType type = ElementTypes.dataType(elementType);
        if (type == null || unsupported() != null) {
            throw fault(unsupported() + " is not supported");
        }
        TensorInfo info;
        try {
            info = new TensorInfo(type, shape);
        } catch (WeftException e) {
            throw fault(String.valueOf(e.getMessage()));
        }
        if (type == DataType.STRING && (external || dataField == RAW_DATA)) {
            throw fault("strings cannot be raw or external data");
        } else if (external) {
            checkExternal(info);
        } else if (dataField == RAW_DATA) {
            long bytes = fileOffset >= 0 ? skippedBytes : values.position();
            if (bytes != Packing.byteSize(info)) {
                throw fault(info + " needs " + Packing.byteSize(info) + " bytes, but has " + bytes);
            }
        } else if (dataField != 0 && dataField != typedField(type)) {
            throw fault("its values are in a field that is not for " + type);
        } else {
            long needed = Packing.isPacked(type) ? Packing.byteSize(info) : info.elementCount();
            long given = strings.size() + (long) values.position() / valueBytes();
            if (given != needed) {
                throw fault(info + " needs " + needed + " values, but has " + given);
            }
        }
        return info;
    }

    private void checkExternal(TensorInfo info) {
        if (location.isEmpty()) {
            throw fault("its external data has no location");
        }
        if (dataField != 0) {
            throw externalFault("its values are given twice");
        }
        long needed = Packing.byteSize(info);
        long bytes = length == null ? needed : byteCount("length", length);
        if (bytes != needed) {
            throw externalFault(info + " needs " + needed + " bytes, but the length is " + bytes);
        }
    }

    private long byteCount(String key, String text) {
        long count;
        try {
            count = Long.parseLong(text);
        } catch (NumberFormatException e) {
            count = -1;
        }
        if (count < 0) {
            throw externalFault("the " + key + " \"" + text + "\" is not a number of bytes");
        }
        return count;
    }

    /** Where the elements are, if in another file. The caller must then read them: {@link #copyTo} cannot. */
    public @Nullable ExternalData externalData() {
        if (!external) {
            return null;
        }
        long lengthBytes = Packing.byteSize(info());
        return new ExternalData(location, byteCount("offset", offset), lengthBytes);
    }

    /** An error that names this tensor and the file of its external data. */
    public WeftException externalFault(String cause) {
        return fault("external data \"" + location + "\": " + cause);
    }

    private TensorInfo internalInfo() {
        if (external) {
            throw fault("external data is not supported outside a model");
        }
        return info();
    }

    /** Where in the file the skipped little-endian elements start, or -1 if they were read and no file is needed. */
    public long fileOffset() {
        return fileOffset;
    }

    /** A new tensor with the elements. The file may be null if {@link #fileOffset} is -1. */
    public Tensor toTensor(@Nullable FileChannel file) throws IOException {
        TensorInfo info = internalInfo();
        if (info.type() == DataType.STRING) {
            return strings();
        }
        Tensor tensor = Tensor.zeros(info.type(), info.shapeArray());
        copyTo(tensor.data(), file);
        Packing.spread(tensor);
        return tensor;
    }

    /** The elements of a tensor of strings, which need no file. */
    public Tensor strings() {
        return Tensor.of(strings.toArray(new String[0]), info().shapeArray());
    }

    /** Puts numbers at the start of the destination, with their {@link Packing}. The file may be null if {@link #fileOffset} is -1. */
    public void copyTo(MemorySegment destination, @Nullable FileChannel file) throws IOException {
        TensorInfo info = internalInfo();
        MemorySegment data = destination.asSlice(0, Packing.byteSize(info));
        int bytes = info.type().bytes();
        MemorySegment source = MemorySegment.ofArray(values.array());
        if (fileOffset >= 0) {
            if (file == null) {
                throw new IllegalStateException("the data of tensor \"" + name + "\" is still in its file");
            }
            Transfers.read(file, fileOffset, data);
        } else if (dataField == RAW_DATA || bytes == valueBytes()) {
            MemorySegment.copy(source, 0, data, 0, data.byteSize());
        } else {
            // The low bytes of a little-endian integer come first.
            byte[] wide = values.array();
            byte[] narrow = new byte[(int) data.byteSize()];
            for (int from = 0, to = 0, step = valueBytes(); to < narrow.length; from += step, to += bytes) {
                System.arraycopy(wide, from, narrow, to, bytes);
            }
            data.copyFrom(MemorySegment.ofArray(narrow));
        }
        if (info.type() == DataType.BOOL) {
            Transfers.normalizeBooleans(data);
        }
    }

    private static TensorProto read(CodedInputStream in, int inlineRawBytes) throws IOException {
        TensorProto proto = new TensorProto();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            int field = WireFormat.getTagFieldNumber(tag);
            switch (field) {
                case DIMS, INT32_DATA, INT64_DATA, UINT64_DATA -> proto.readIntegers(in, tag);
                case FLOAT_DATA -> proto.readFloats(in, tag, WIRETYPE_FIXED32);
                case DOUBLE_DATA -> proto.readFloats(in, tag, WIRETYPE_FIXED64);
                case RAW_DATA -> proto.readRaw(expect(in, tag, WIRETYPE_LENGTH_DELIMITED), inlineRawBytes);
                case STRING_DATA -> {
                    proto.roomFor(STRING_DATA, 0);
                    proto.strings.add(expect(in, tag, WIRETYPE_LENGTH_DELIMITED).readString());
                }
                case NAME ->
                    proto.name = expect(in, tag, WIRETYPE_LENGTH_DELIMITED).readString();
                case DATA_TYPE ->
                    proto.elementType = expect(in, tag, WIRETYPE_VARINT).readInt32();
                case EXTERNAL_DATA -> proto.readExternalEntry(expect(in, tag, WIRETYPE_LENGTH_DELIMITED));
                case DATA_LOCATION ->
                    proto.external = expect(in, tag, WIRETYPE_VARINT).readEnum() != 0;
                default -> {
                    proto.segmented |= field == SEGMENT;
                    skip(in, tag);
                }
            }
        }
        return proto;
    }

    private void readExternalEntry(CodedInputStream in) throws IOException {
        String key = "";
        String value = "";
        int outerLimit = in.pushLimit(in.readRawVarint32());
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            switch (tag) {
                case 1 << 3 | WIRETYPE_LENGTH_DELIMITED -> key = in.readString();
                case 2 << 3 | WIRETYPE_LENGTH_DELIMITED -> value = in.readString();
                default -> skip(in, tag);
            }
        }
        in.popLimit(outerLimit);
        switch (key) {
            case "location" -> location = value;
            case "offset" -> offset = value;
            case "length" -> length = value;
            default -> {
                // A checksum would cost a pass over all the weights, and a "basepath" would undo their confinement.
            }
        }
    }

    private static void skip(CodedInputStream in, int tag) throws IOException {
        if (!in.skipField(tag)) {
            throw new InvalidProtocolBufferException("a group ends that never began");
        }
    }

    private static CodedInputStream expect(CodedInputStream in, int tag, int wireType) throws IOException {
        if (WireFormat.getTagWireType(tag) != wireType) {
            throw new InvalidProtocolBufferException(
                    "field " + WireFormat.getTagFieldNumber(tag) + " of a tensor has the wrong wire type");
        }
        return in;
    }

    private void readIntegers(CodedInputStream in, int tag) throws IOException {
        int field = WireFormat.getTagFieldNumber(tag);
        if (WireFormat.getTagWireType(tag) == WIRETYPE_LENGTH_DELIMITED) {
            int outerLimit = in.pushLimit(in.readRawVarint32());
            while (in.getBytesUntilLimit() > 0) {
                addInteger(field, in.readInt64());
            }
            in.popLimit(outerLimit);
        } else {
            addInteger(field, expect(in, tag, WIRETYPE_VARINT).readInt64());
        }
    }

    private void addInteger(int field, long value) {
        if (field == DIMS) {
            if (shape.size() == MAX_RANK) {
                throw fault("it has more than " + MAX_RANK + " axes");
            }
            shape.add(value);
        } else if (field == INT32_DATA) {
            roomFor(field, Integer.BYTES).putInt((int) value);
        } else {
            roomFor(field, Long.BYTES).putLong(value);
        }
    }

    /** Floats are little-endian on the wire already, one to a field or packed. */
    private void readFloats(CodedInputStream in, int tag, int singleWireType) throws IOException {
        int width = singleWireType == WIRETYPE_FIXED32 ? Float.BYTES : Double.BYTES;
        byte[] bytes = WireFormat.getTagWireType(tag) == WIRETYPE_LENGTH_DELIMITED
                ? in.readByteArray()
                : expect(in, tag, singleWireType).readRawBytes(width);
        if (bytes.length % width != 0) {
            throw new InvalidProtocolBufferException("a list of floats ends inside one");
        }
        if (bytes.length > 0) {
            roomFor(WireFormat.getTagFieldNumber(tag), bytes.length).put(bytes);
        }
    }

    private void readRaw(CodedInputStream in, int inlineRawBytes) throws IOException {
        int length = in.readRawVarint32();
        if (length == 0) {
            return;
        }
        if (dataField != 0) {
            throw fault("its values are given twice");
        }
        dataField = RAW_DATA;
        if (length <= inlineRawBytes) {
            values = ByteBuffer.wrap(in.readRawBytes(length)).position(length);
        } else {
            fileOffset = in.getTotalBytesRead();
            skippedBytes = length;
            in.skipRawBytes(length);
        }
    }

    private ByteBuffer roomFor(int field, int bytes) {
        if (dataField != 0 && dataField != field) {
            throw fault("its values are given twice");
        }
        dataField = field;
        if (values.remaining() < bytes) {
            long needed = (long) values.position() + bytes;
            int largestArray = Integer.MAX_VALUE - 8;
            if (needed > largestArray) {
                throw fault("its values pass 2 GiB");
            }
            int capacity = (int) Math.min(Math.max(needed, 2L * values.capacity()), largestArray);
            values =
                    ByteBuffer.allocate(capacity).order(ByteOrder.LITTLE_ENDIAN).put(values.flip());
        }
        return values;
    }

    private int valueBytes() {
        return dataField == FLOAT_DATA || dataField == INT32_DATA ? Integer.BYTES : Long.BYTES;
    }

    private static int typedField(DataType type) {
        return switch (type) {
            case FLOAT32 -> FLOAT_DATA;
            case FLOAT64 -> DOUBLE_DATA;
            case INT64 -> INT64_DATA;
            case UINT32, UINT64 -> UINT64_DATA;
            case STRING -> STRING_DATA;
            default -> INT32_DATA;
        };
    }

    private WeftException fault(String cause) {
        return new WeftException(name.isEmpty() ? cause : "tensor \"" + name + "\": " + cause);
    }
}
