package dev.weft.tensor;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.weft.WeftException;
import dev.weft.io.AtomicFile;
import dev.weft.io.FileErrors;
import dev.weft.proto.TensorProto;
import dev.weft.proto.ValueProto;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * Reads and writes NumPy's .npy and .npz files and ONNX's .pb files. Every failure is a {@link WeftException} that
 * starts with the file's name. A file is replaced only once its new content is complete.
 */
public final class TensorFiles {
    private TensorFiles() {}

    /** Reads an ONNX TensorProto if the name ends in .pb, and otherwise a .npy file. */
    public static Tensor read(Path file) {
        try (FileChannel channel = FileChannel.open(regular(file))) {
            InputStream in = Channels.newInputStream(channel);
            return hasExtension(file, ".pb") ? readProto(in, channel) : Npy.read(in, channel.size());
        } catch (IOException | WeftException e) {
            throw FileErrors.of(file, e);
        }
    }

    /** Reads an ONNX SequenceProto. Its elements are tensors and maps, or lists and optionals of them. */
    public static List<Object> readSequence(Path file) {
        return readValue(file, "sequence", ValueProto::readSequence);
    }

    /** Reads an ONNX OptionalProto, which may hold a tensor or a sequence. */
    public static Optional<Object> readOptional(Path file) {
        return readValue(file, "optional", ValueProto::readOptional);
    }

    /** Reads an ONNX MapProto. Its keys are {@code Long}s or strings, and its values numbers or strings. */
    public static Map<Object, Object> readMap(Path file) {
        return readValue(file, "map", ValueProto::readMap);
    }

    private interface Parser<T> {
        T parse(CodedInputStream in) throws IOException;
    }

    private static <T> T readValue(Path file, String kind, Parser<T> parser) {
        try (FileChannel channel = FileChannel.open(regular(file))) {
            return parse(Channels.newInputStream(channel), channel.size(), kind, parser);
        } catch (IOException | WeftException e) {
            throw FileErrors.of(file, e);
        }
    }

    /** Reads the arrays of a .npz file by name, in the order of the file. */
    public static Map<String, Tensor> readAll(Path file) {
        try {
            return Npz.read(regular(file));
        } catch (IOException | WeftException e) {
            throw FileErrors.of(file, e);
        }
    }

    /** Writes an ONNX TensorProto if the name ends in .pb, and otherwise a .npy file. */
    public static void write(Path file, Tensor tensor) {
        try {
            if (hasExtension(file, ".npz")) {
                throw new WeftException("a .npz file holds named tensors; use writeAll");
            }
            checkRank(tensor);
            if (hasExtension(file, ".pb")) {
                AtomicFile.write(file, out -> TensorProto.write(out, "", tensor));
            } else {
                AtomicFile.write(file, out -> Npy.write(out, tensor));
            }
        } catch (IOException | WeftException e) {
            throw FileErrors.unwritable(file, e);
        }
    }

    /** Writes a .npz file without compression, in the order of the map. */
    public static void writeAll(Path file, Map<String, Tensor> tensors) {
        writeAll(file, tensors, false);
    }

    /** Writes a .npz file, in the order of the map. */
    public static void writeAll(Path file, Map<String, Tensor> tensors, boolean compressed) {
        try {
            tensors.values().forEach(TensorFiles::checkRank);
            AtomicFile.write(file, out -> Npz.write(out, tensors, compressed));
        } catch (IOException | WeftException e) {
            throw FileErrors.unwritable(file, e);
        }
    }

    private static Tensor readProto(InputStream stream, FileChannel channel) throws IOException {
        TensorProto proto = parse(stream, channel.size(), "tensor", TensorProto::read);
        if (proto.elementType() == 0) {
            throw new WeftException("not an ONNX tensor: it has no element type");
        }
        return proto.toTensor(channel);
    }

    private static <T> T parse(InputStream stream, long byteSize, String kind, Parser<T> parser) throws IOException {
        if (byteSize > Integer.MAX_VALUE) {
            throw new WeftException("not an ONNX " + kind + ": it passes protobuf's limit of 2 GiB");
        }
        try {
            CodedInputStream in = CodedInputStream.newInstance(stream);
            in.pushLimit((int) byteSize);
            return parser.parse(in);
        } catch (InvalidProtocolBufferException e) {
            throw new WeftException("truncated, or not an ONNX " + kind, e);
        }
    }

    /** Sizes are checked against the file's before anything is allocated, and a pipe or a folder has none. */
    private static Path regular(Path file) throws IOException {
        if (!Files.readAttributes(file, BasicFileAttributes.class).isRegularFile()) {
            throw new WeftException(FileErrors.whyNoFile(file));
        }
        return file;
    }

    private static void checkRank(Tensor tensor) {
        if (tensor.rank() > TensorProto.MAX_RANK) {
            throw new WeftException("a file cannot hold a tensor of more than " + TensorProto.MAX_RANK + " axes");
        }
    }

    private static boolean hasExtension(Path file, String extension) {
        return file.toString().toLowerCase(Locale.ROOT).endsWith(extension);
    }
}
