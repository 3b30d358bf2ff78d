package dev.weft.onnx.host;

import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.ModelFile;
import dev.weft.onnx.file.NodeProto;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** A node that fits its signature, with the version of its domain and the file that holds its tensors. */
public record HostNode(NodeProto proto, long opset, ModelFile file) {
    /** The elements of a tensor attribute, or null if the node lacks it. */
    public @Nullable Tensor tensor(String name) {
        Attribute attribute = proto.attribute(name);
        TensorProto stored = attribute == null ? null : attribute.tensor();
        if (stored == null) {
            return null;
        }
        return file.tensor(stored);
    }
}
