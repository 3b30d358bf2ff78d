package dev.weft.onnx.file;

import dev.weft.proto.TensorProto;
import java.util.List;

/**
 * A model's graph, or the body of a node such as Loop. A name that it defines hides that name in the graphs around it.
 *
 * @param inputs those that are not initialisers too
 * @param defaults the declarations of the inputs that are initialisers too
 * @param initializers the dense ones; a sparse one has become a Constant node
 * @param nodes each after those that define what it reads
 * @param captures the names from the graphs around it that it reads, in its own subgraphs or as outputs too, each once
 */
public record GraphProto(
        List<ValueInfo> inputs,
        List<ValueInfo> defaults,
        List<ValueInfo> outputs,
        List<TensorProto> initializers,
        List<NodeProto> nodes,
        List<String> captures) {}
