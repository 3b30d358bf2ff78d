package dev.weft.onnx.file;

import java.util.List;
import java.util.Map;

/**
 * An operator that a model defines for itself.
 *
 * @param defaults the attributes that a call may leave out
 * @param opsets those that its nodes are written in, by domain
 */
record FunctionProto(
        Key key,
        List<String> inputs,
        List<String> outputs,
        List<Attribute> defaults,
        Map<String, Long> opsets,
        List<NodeProto> nodes) {
    /** What a node calls a function by. */
    record Key(String domain, String name, String overload) {
        static Key of(NodeProto node) {
            return new Key(node.domain(), node.origin().operator(), node.overload());
        }

        @Override
        public String toString() {
            return (domain.isEmpty() ? "" : domain + ".") + name + (overload.isEmpty() ? "" : ":" + overload);
        }
    }
}
