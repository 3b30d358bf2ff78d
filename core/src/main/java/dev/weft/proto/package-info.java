/**
 * ONNX's element types, and its TensorProto on protobuf's wire, shared by tensor files and the importer. Wire bytes come in and tensors go
 * out, or the reverse. Nothing is allocated for a declared size until the data has been seen to be that long.
 */
@NullMarked
package dev.weft.proto;

import org.jspecify.annotations.NullMarked;
