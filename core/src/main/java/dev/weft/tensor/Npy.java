package dev.weft.tensor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.weft.WeftException;
import dev.weft.memory.Transfers;
import dev.weft.proto.TensorProto;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** NumPy's .npy format: a magic string, a version, the length of a header, that Python dictionary, and the elements. */
final class Npy {
    private static final byte[] MAGIC = "\u0093NUMPY".getBytes(ISO_8859_1);
    private static final int HEADER_ALIGNMENT = 64;

    /** NumPy's own default limit is 10,000. */
    private static final int MAX_HEADER_BYTES = 1 << 16;

    /** A multiple of every element size. */
    private static final int PIECE_BYTES = 1 << 16;

    private static final Pattern DESCR =
            Pattern.compile("['\"]descr['\"]\\s*:\\s*(?:['\"]([<>|=]?)([!-&(-~]{1,20}?)['\"]|\\[)");
    private static final Pattern ORDER = Pattern.compile("['\"]fortran_order['\"]\\s*:\\s*(True|False)");
    private static final Pattern SHAPE = Pattern.compile("['\"]shape['\"]\\s*:\\s*\\(([^()]*)\\)");

    private Npy() {}

    /** Reads one array from a stream that is known to have no more than that many bytes. */
    static Tensor read(InputStream in, long availableBytes) throws IOException {
        byte[] start = in.readNBytes(MAGIC.length);
        if (!Arrays.equals(start, MAGIC)) {
            boolean isZip = new String(start, ISO_8859_1).startsWith("PK");
            throw new WeftException(isZip ? "not a .npy file, but an archive such as .npz" : "not a .npy file");
        }
        byte[] version = headerPart(in, 2);
        if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
            throw new WeftException("version " + (version[0] & 0xFF) + "." + (version[1] & 0xFF)
                    + " of the .npy format is not supported, only 1.0 to 3.0");
        }
        int lengthBytes = version[0] == 1 ? Short.BYTES : Integer.BYTES;
        long headerBytes = ByteBuffer.wrap(Arrays.copyOf(headerPart(in, lengthBytes), Long.BYTES))
                .order(ByteOrder.LITTLE_ENDIAN)
                .getLong();
        if (headerBytes > MAX_HEADER_BYTES) {
            throw new WeftException(
                    "the header claims " + headerBytes + " bytes, and the limit is " + MAX_HEADER_BYTES);
        }
        // Version 3 is in UTF-8, which matters only to the field names of structured types.
        String header = new String(headerPart(in, (int) headerBytes), ISO_8859_1);

        Matcher descr = find(DESCR, header, "descr");
        boolean fortranOrder = find(ORDER, header, "fortran_order").group(1).equals("True");
        long[] shape = shape(find(SHAPE, header, "shape").group(1));
        long dataBytes = availableBytes - MAGIC.length - version.length - lengthBytes - headerBytes;
        boolean bigEndian = ">".equals(descr.group(1));
        if (descr.group(2) != null
                && NpyStrings.TYPE_CODE.matcher(descr.group(2)).matches()) {
            return new NpyStrings(descr.group(2), bigEndian).read(in, dataBytes, shape, fortranOrder);
        }
        DataType type = dataType(descr);
        long neededBytes = Tensor.byteSizeOf(type, shape);
        if (neededBytes > dataBytes) {
            throw new WeftException("truncated: " + Tensor.describe(type, shape) + " needs " + neededBytes
                    + " bytes, but only " + dataBytes + " follow the header");
        }

        Tensor tensor = Tensor.zeros(type, shape);
        if (fortranOrder && shape.length > 1) {
            readColumnMajor(in, tensor);
        } else {
            Transfers.read(in, tensor.data());
        }
        if (type == DataType.BOOL) {
            Transfers.normalizeBooleans(tensor.data());
        } else if (bigEndian && type.bytes() > 1) {
            swapBytes(tensor);
        }
        return tensor;
    }

    /** Writes version 1.0, whose header has room for any shape within the limit on rank. Gives the byte count. */
    static long write(OutputStream out, Tensor given) throws IOException {
        boolean strings = given.type() == DataType.STRING;
        Tensor tensor = strings || isNumPys(given.type()) ? given : given.to(widened(given.type()));
        String code = strings ? NpyStrings.typeCode(tensor) : typeCode(tensor.type());
        StringJoiner shape = new StringJoiner(", ", "(", tensor.rank() == 1 ? ",)" : ")");
        for (long size : tensor.shape()) {
            shape.add(Long.toString(size));
        }
        String dictionary = "{'descr': '" + (tensor.type().bytes() == 1 ? '|' : '<') + code
                + "', 'fortran_order': False, 'shape': " + shape + ", }";
        int unpaddedBytes = MAGIC.length + 4 + dictionary.length() + 1;
        String header = dictionary + " ".repeat(Math.floorMod(-unpaddedBytes, HEADER_ALIGNMENT)) + "\n";
        out.write(MAGIC);
        out.write(new byte[] {1, 0, (byte) header.length(), (byte) (header.length() >> 8)});
        out.write(header.getBytes(ISO_8859_1));
        long headerBytes = MAGIC.length + 4L + header.length();
        if (strings) {
            return headerBytes + new NpyStrings(code, false).write(out, tensor);
        }
        Transfers.write(tensor.data(), out);
        return headerBytes + tensor.byteSize();
    }

    /** The type that holds every value of one that NumPy lacks. */
    private static DataType widened(DataType type) {
        return type.isFloat() ? DataType.FLOAT32 : type.isSigned() ? DataType.INT8 : DataType.UINT8;
    }

    private static byte[] headerPart(InputStream in, int count) throws IOException {
        byte[] bytes = in.readNBytes(count);
        if (bytes.length < count) {
            throw new WeftException("truncated inside the header");
        }
        return bytes;
    }

    private static Matcher find(Pattern pattern, String header, String key) {
        Matcher matcher = pattern.matcher(header);
        if (!matcher.find()) {
            throw new WeftException("the header has no valid '" + key + "'");
        }
        return matcher;
    }

    private static boolean isNumPys(DataType type) {
        return type.isArithmetic() || type == DataType.FLOAT16;
    }

    private static String typeCode(DataType type) {
        return (type == DataType.BOOL ? "b" : type.isFloat() ? "f" : type.isSigned() ? "i" : "u") + type.bytes();
    }

    private static DataType dataType(Matcher descr) {
        String code = descr.group(2);
        if (code == null) {
            throw new WeftException("structured dtypes are not supported");
        }
        for (DataType type : DataType.values()) {
            if (isNumPys(type) && typeCode(type).equals(code)) {
                return type;
            }
        }
        throw new WeftException(
                "dtype '" + descr.group(1) + code + "' is not supported; the supported ones are strings and "
                        + Arrays.stream(DataType.values()).filter(Npy::isNumPys).toList());
    }

    private static long[] shape(String text) {
        String[] sizes = text.split(",", -1);
        int rank = sizes[sizes.length - 1].isBlank() ? sizes.length - 1 : sizes.length;
        if (rank > TensorProto.MAX_RANK) {
            throw new WeftException("the shape has more than " + TensorProto.MAX_RANK + " axes");
        }
        long[] shape = new long[rank];
        try {
            for (int axis = 0; axis < rank; axis++) {
                // Python 2 wrote its long integers with a suffix.
                String size = sizes[axis].strip();
                shape[axis] = Long.parseLong(size.endsWith("L") ? size.substring(0, size.length() - 1) : size);
            }
        } catch (NumberFormatException e) {
            throw new WeftException("the header has no valid 'shape'", e);
        }
        return shape;
    }

    /** Scatters the elements as they arrive, first axis fastest, so that no second copy of the tensor is needed. */
    private static void readColumnMajor(InputStream in, Tensor tensor) throws IOException {
        int bytes = tensor.type().bytes();
        long[] shape = tensor.shape();
        List<Long> strides = tensor.info().strides();
        long[] index = new long[shape.length];
        long position = 0;
        MemorySegment data = tensor.data();
        MemorySegment buffer = MemorySegment.ofArray(new byte[PIECE_BYTES]);
        for (long done = 0; done < data.byteSize(); done += PIECE_BYTES) {
            MemorySegment piece = buffer.asSlice(0, Math.min(PIECE_BYTES, data.byteSize() - done));
            Transfers.read(in, piece);
            for (long offset = 0; offset < piece.byteSize(); offset += bytes) {
                MemorySegment.copy(piece, offset, data, position * bytes, bytes);
                for (int axis = 0; axis < shape.length; axis++) {
                    position += strides.get(axis);
                    if (++index[axis] < shape[axis]) {
                        break;
                    }
                    index[axis] = 0;
                    position -= shape[axis] * strides.get(axis);
                }
            }
        }
    }

    private static void swapBytes(Tensor tensor) {
        ValueLayout element = switch (tensor.type().bytes()) {
            case Short.BYTES -> ValueLayout.JAVA_SHORT;
            case Integer.BYTES -> ValueLayout.JAVA_INT;
            default -> ValueLayout.JAVA_LONG;
        };
        ValueLayout big = element.withOrder(ByteOrder.BIG_ENDIAN);
        ValueLayout little = element.withOrder(ByteOrder.LITTLE_ENDIAN);
        MemorySegment.copy(tensor.data(), big, 0, tensor.data(), little, 0, tensor.elementCount());
    }
}
