package dev.weft.onnx.file;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.weft.WeftException;
import dev.weft.graph.ConstantData;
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
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.IdentityHashMap;

/** An open ONNX file and the files of its external data, from which weights are read on demand. */
public final class ModelFile implements AutoCloseable {
    private final OpenFile file;
    private final DataFiles dataFiles;
    private final IdentityHashMap<TensorProto, ConstantData> constants = new IdentityHashMap<>();

    private ModelFile(Path path, OpenFile file) {
        this.file = file;
        this.dataFiles = new DataFiles(path);
    }

    public static ModelFile open(Path path) {
        if (!Files.isRegularFile(path)) {
            throw new WeftException(path + (Files.exists(path) ? ": not a regular file" : ": no such file"));
        }
        try {
            return new ModelFile(path, new OpenFile(path));
        } catch (IOException | UnsupportedOperationException e) {
            throw new WeftException(path + ": cannot be opened: " + e.getMessage(), e);
        }
    }

    /** Parses all but the weights. Called once; the caller adds the file's name to an error. */
    public ModelProto readModel() {
        try {
            long length = file.length();
            if (length == 0) {
                throw new WeftException("the file is empty");
            }
            if (length > Integer.MAX_VALUE) {
                throw new WeftException("not an ONNX model: it passes protobuf's limit of 2 GiB");
            }
            return ModelReader.read(file.stream(), (int) length);
        } catch (InvalidProtocolBufferException e) {
            throw new WeftException("not an ONNX model, or a truncated one", e);
        } catch (IOException e) {
            throw new WeftException("cannot be read: " + e.getMessage(), e);
        }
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

    private Stored locate(TensorProto tensor) {
        ExternalData external = tensor.externalData();
        if (external == null) {
            return new Stored(tensor, file, tensor.fileOffset());
        }
        try {
            return new Stored(tensor, dataFiles.open(external), external.offsetBytes());
        } catch (IOException e) {
            throw tensor.externalFault(String.valueOf(e.getMessage()));
        }
    }

    private static final class Stored implements ConstantData {
        private final TensorProto tensor;
        private final OpenFile file;

        /** Negative if the elements were read with the model. */
        private final long offsetBytes;

        Stored(TensorProto tensor, OpenFile file, long offsetBytes) {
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
                        file.path() + ": cannot read tensor \"" + tensor.name() + "\": " + e.getMessage(), e);
            }
        }
    }

    @Override
    public void close() {
        file.close();
        dataFiles.close();
    }
}
