package dev.weft.onnx.file;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.weft.WeftException;
import dev.weft.graph.ConstantData;
import dev.weft.memory.Transfers;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.IdentityHashMap;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An open ONNX file, from which weights are read on demand. It is not mapped, since truncating a mapped file crashes
 * the process, and not read through a channel, which one interrupted thread would close for all.
 */
public final class ModelFile implements AutoCloseable {
    /** Small enough to stay in the second-level cache between its two copies. */
    private static final int PIECE_BYTES = 1 << 16;

    private final Path path;
    private final RandomAccessFile file;
    private final IdentityHashMap<TensorProto, ConstantData> constants = new IdentityHashMap<>();
    private long length;
    private @Nullable BasicFileAttributes opened;

    private ModelFile(Path path, RandomAccessFile file) {
        this.path = path;
        this.file = file;
    }

    public static ModelFile open(Path path) {
        if (!Files.isRegularFile(path)) {
            throw new WeftException(path + (Files.exists(path) ? ": not a regular file" : ": no such file"));
        }
        try {
            return new ModelFile(path, new RandomAccessFile(path.toFile(), "r"));
        } catch (IOException | UnsupportedOperationException e) {
            throw new WeftException(path + ": cannot be opened: " + e.getMessage(), e);
        }
    }

    /** Parses all but the weights. Called once; the caller adds the file's name to an error. */
    public ModelProto readModel() {
        try {
            length = file.length();
            opened = Files.readAttributes(path, BasicFileAttributes.class);
            if (length == 0) {
                throw new WeftException("the file is empty");
            }
            if (length > Integer.MAX_VALUE) {
                throw new WeftException("not an ONNX model: it passes protobuf's limit of 2 GiB");
            }
            // The stream shares the descriptor, and is closed with it.
            return ModelReader.read(new FileInputStream(file.getFD()), (int) length);
        } catch (InvalidProtocolBufferException e) {
            throw new WeftException("not an ONNX model, or a truncated one", e);
        } catch (IOException e) {
            throw new WeftException("cannot be read: " + e.getMessage(), e);
        }
    }

    /** The same object for the same tensor, so that graphs share their weights. Called by one thread at a time. */
    public ConstantData data(TensorProto tensor) {
        ConstantData data = constants.get(tensor);
        if (data == null) {
            data = new Stored(tensor);
            constants.put(tensor, data);
        }
        return data;
    }

    private final class Stored implements ConstantData {
        private final TensorProto tensor;

        Stored(TensorProto tensor) {
            this.tensor = tensor;
        }

        @Override
        public void copyTo(MemorySegment destination) {
            try {
                if (tensor.fileOffset() < 0) {
                    tensor.copyTo(destination, null);
                    return;
                }
                read(tensor.fileOffset(), destination);
                if (tensor.info().type() == DataType.BOOL) {
                    Transfers.normalizeBooleans(destination);
                }
            } catch (IOException e) {
                throw new WeftException(path + ": cannot read tensor \"" + tensor.name() + "\": " + e.getMessage(), e);
            }
        }
    }

    /** A file that was replaced or deleted is still whole behind the open descriptor; one written in place is not. */
    private boolean isRewritten() throws IOException {
        if (opened == null || !Files.exists(path)) {
            return false;
        }
        BasicFileAttributes now = Files.readAttributes(path, BasicFileAttributes.class);
        return Objects.equals(now.fileKey(), opened.fileKey())
                && !now.lastModifiedTime().equals(opened.lastModifiedTime());
    }

    private void read(long offset, MemorySegment destination) throws IOException {
        synchronized (file) {
            if (file.length() != length || isRewritten()) {
                throw new IOException("the file has changed since it was opened");
            }
        }
        byte[] piece = new byte[(int) Math.min(PIECE_BYTES, destination.byteSize())];
        for (long done = 0; done < destination.byteSize(); done += piece.length) {
            int count = (int) Math.min(piece.length, destination.byteSize() - done);
            synchronized (file) {
                file.seek(offset + done);
                file.readFully(piece, 0, count);
            }
            // Outside the lock, since faulting in the destination's pages is the slow part.
            MemorySegment.copy(piece, 0, destination, ValueLayout.JAVA_BYTE, done, count);
        }
    }

    @Override
    public void close() {
        synchronized (file) {
            try {
                file.close();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
