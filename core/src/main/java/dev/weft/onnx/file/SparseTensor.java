package dev.weft.onnx.file;

import dev.weft.proto.TensorProto;
import dev.weft.tensor.TensorInfo;
import java.util.List;

/**
 * A tensor that is zero except at the listed places.
 *
 * @param indices for each value, a position in row-major order or a row of coordinates
 */
public record SparseTensor(TensorProto values, TensorProto indices, List<Long> shape) {
    /** The type and shape of the dense tensor. */
    public TensorInfo info() {
        return new TensorInfo(values.info().type(), shape);
    }
}
