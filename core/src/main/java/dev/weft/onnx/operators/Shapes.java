package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import java.util.List;

/** Refuses arguments of the wrong shape, by name. */
final class Shapes {
    private Shapes() {}

    static Value require(Call call, String name, Value value, List<Formula> shape) {
        requireRank(call, name, value, shape.size());
        for (int axis = 0; axis < shape.size(); axis++) {
            call.equate(value.extent(axis), shape.get(axis), "take " + name + " as of shape " + shape);
        }
        return value;
    }

    static Value requireRank(Call call, String name, Value value, int rank) {
        if (value.rank() != rank) {
            throw call.fail(name + " must have " + rank + (rank == 1 ? " axis" : " axes"));
        }
        return value;
    }

    static Value requireRankFrom(Call call, String name, Value value, int least) {
        if (value.rank() < least) {
            throw call.fail(name + " must have at least " + least + (least == 1 ? " axis" : " axes"));
        }
        return value;
    }
}
