package dev.weft.onnx.file;

import dev.weft.proto.TensorProto;
import java.util.List;
import java.util.Map;

/**
 * A model's one graph.
 *
 * @param opsets the version of each domain; the default domain's name is empty
 * @param inputs those that are not initialisers too
 * @param nodes each after those that define its inputs
 */
public record ModelProto(
        Map<String, Long> opsets,
        List<ValueInfo> inputs,
        List<ValueInfo> outputs,
        List<TensorProto> initializers,
        List<String> sparseInitializers,
        List<NodeProto> nodes) {}
