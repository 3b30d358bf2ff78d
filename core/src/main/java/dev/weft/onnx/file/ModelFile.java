package dev.weft.onnx.file;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.weft.WeftException;
import dev.weft.graph.ConstantData;
import dev.weft.io.ByteSource;
import dev.weft.io.FileErrors;
import dev.weft.io.OpenFile;
import dev.weft.memory.Transfers;
import dev.weft.proto.ExternalData;
import dev.weft.proto.Packing;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/** An open ONNX file and the files of its external data, from which weights are read on demand. */
public final class ModelFile implements AutoCloseable {
    /** How the files of a repository start if it was cloned without Git LFS. */
    private static final byte[] LFS_POINTER = "version https://git-lfs.".getBytes(StandardCharsets.US_ASCII);

    private final ByteSource file;
    private final ExternalFiles dataFiles;
    private final IdentityHashMap<Object, ConstantData> constants = new IdentityHashMap<>();

    private final SortedMap<String, ByteSource> opened = new TreeMap<>();

    private ModelFile(ByteSource file, ExternalFiles dataFiles) {
        this.file = file;
        this.dataFiles = dataFiles;
    }

    public static ModelFile open(Path path) {
        FileErrors.requireFile(path);
        try {
            return new ModelFile(new OpenFile(path), new DataFiles(path));
        } catch (IOException | UnsupportedOperationException e) {
            throw new WeftException(path + ": cannot be opened: " + e.getMessage(), e);
        }
    }

    /** Closing the result closes both. */
    public static ModelFile open(ByteSource model, ExternalFiles data) {
        return new ModelFile(model, data);
    }

    /** What errors call the model. */
    public String name() {
        return file.name();
    }

    public ByteSource bytes() {
        return file;
    }

    /** The files of external data that have been opened, by their locations. */
    public SortedMap<String, ByteSource> externalBytes() {
        return Collections.unmodifiableSortedMap(opened);
    }

    /** Any file of its external data. */
    public synchronized ByteSource external(String location) throws IOException {
        return dataFiles.open(location);
    }

    /** The name without its folders. */
    public String shortName() {
        return name().substring(Math.max(name().lastIndexOf('/'), name().lastIndexOf('\\')) + 1);
    }

    /**
     * Parses all but the weights, and expands the model's functions. Called once; the caller adds the file's name to an
     * error.
     *
     * @param defined operators, as {@link NodeProto#operator} spells them, that are not expanded
     */
    public ModelProto readModel(Set<String> defined) {
        try {
            long length = file.length();
            if (length == 0) {
                throw new WeftException("the file is empty");
            }
            if (length > Integer.MAX_VALUE) {
                throw new WeftException("not an ONNX model: it passes protobuf's limit of 2 GiB");
            }
            return ModelReader.read(file.stream(), (int) length, defined);
        } catch (InvalidProtocolBufferException e) {
            throw new WeftException(
                    isLfsPointer()
                            ? "not an ONNX model but Git LFS's pointer to one; run git lfs pull"
                            : "not an ONNX model, or a truncated one; export a model of another format to ONNX,"
                                    + " and give index notation a name that ends in .tc",
                    e);
        } catch (IOException e) {
            throw new WeftException("cannot be read: " + e.getMessage(), e);
        }
    }

    private boolean isLfsPointer() {
        byte[] start = new byte[(int) Math.min(file.length(), LFS_POINTER.length)];
        try {
            file.read(0, MemorySegment.ofArray(start));
        } catch (IOException _) {
            return false;
        }
        return Arrays.equals(start, LFS_POINTER);
    }

    /**
     * Opens every file that the model's tensors name, so that a bad one is refused at load. The tensors must be of
     * supported types; the caller adds the model's name to an error.
     */
    public void openExternalData(ModelProto model) {
        openExternalData(model.graph());
    }

    private void openExternalData(GraphProto graph) {
        for (TensorProto initializer : graph.initializers()) {
            data(initializer);
        }
        for (NodeProto node : graph.nodes()) {
            try {
                for (Attribute attribute : node.attributes()) {
                    for (TensorProto tensor : attribute.tensors()) {
                        data(tensor);
                    }
                    for (SparseTensor tensor : attribute.sparseTensors()) {
                        data(tensor);
                    }
                    for (GraphProto body : attribute.graphs()) {
                        openExternalData(body);
                    }
                }
            } catch (WeftException e) {
                throw new WeftException(node.origin().describe(String.valueOf(e.getMessage())), e);
            }
        }
    }

    /** The same object for the same tensor, so that graphs share their weights. Called by one thread at a time. */
    public ConstantData data(TensorProto tensor) {
        ConstantData data = constants.get(tensor);
        if (data == null) {
            data = locate(tensor);
            constants.put(tensor, data);
        }
        return data;
    }

    /** A new tensor with the elements, of any type. */
    public Tensor tensor(TensorProto tensor) {
        TensorInfo info = tensor.info();
        return info.type() == DataType.STRING ? tensor.strings() : Packing.unpack(info, data(tensor)::copyTo);
    }

    /** As {@link #data(TensorProto)}, with the zeros filled in. */
    public ConstantData data(SparseTensor tensor) {
        ConstantData data = constants.get(tensor);
        if (data == null) {
            data = new SparseData(tensor, data(tensor.values()), data(tensor.indices()));
            constants.put(tensor, data);
        }
        return data;
    }

    private Stored locate(TensorProto tensor) {
        ExternalData external = tensor.externalData();
        if (external == null) {
            return new Stored(tensor, file, tensor.fileOffset());
        }
        try {
            ByteSource data = dataFiles.open(external.location());
            opened.put(external.location(), data);
            // A difference, since the sum may overflow.
            if (external.lengthBytes() > data.length() - external.offsetBytes()) {
                throw tensor.externalFault("the file has " + data.length() + " bytes, too few for "
                        + external.lengthBytes() + " at offset " + external.offsetBytes());
            }
            return new Stored(tensor, data, external.offsetBytes());
        } catch (IOException e) {
            throw tensor.externalFault(String.valueOf(e.getMessage()));
        }
    }

    private static final class Stored implements ConstantData {
        private final TensorProto tensor;
        private final ByteSource file;

        /** Negative if the elements were read with the model. */
        private final long offsetBytes;

        Stored(TensorProto tensor, ByteSource file, long offsetBytes) {
            this.tensor = tensor;
            this.file = file;
            this.offsetBytes = offsetBytes;
        }

        @Override
        public void copyTo(MemorySegment destination) {
            try {
                if (offsetBytes < 0) {
                    tensor.copyTo(destination, null);
                    return;
                }
                file.read(offsetBytes, destination);
                if (tensor.info().type() == DataType.BOOL) {
                    Transfers.normalizeBooleans(destination);
                }
            } catch (IOException e) {
                throw new WeftException(
                        file.name() + ": cannot read tensor \"" + tensor.name() + "\": " + e.getMessage(), e);
            }
        }
    }

    @Override
    public void close() {
        file.close();
        dataFiles.close();
    }
}
