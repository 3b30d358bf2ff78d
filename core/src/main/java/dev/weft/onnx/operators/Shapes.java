package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/** Takes arguments that must have a certain shape, and refuses others by name. */
final class Shapes {
    private Shapes() {}

    static Value require(Call call, String name, Value value, List<Formula> shape) {
        requireRank(call, name, value, shape.size());
        for (int axis = 0; axis < shape.size(); axis++) {
            call.equate(value.extent(axis), shape.get(axis), "take " + name + " as of shape " + shape);
        }
        return value;
    }

    /** An argument that is one size. */
    static Formula size(Call call, String name) throws Underdetermined {
        return sizes(call, name, 1).getFirst();
    }

    static List<Formula> sizes(Call call, String name, int count) throws Underdetermined {
        return counted(call, name, call.extents(name), count);
    }

    /** An argument that is one integer, which is needed now. */
    static long integer(Call call, String name) throws Underdetermined {
        return counted(call, name, call.integers(name), 1).getFirst();
    }

    static <T> List<T> counted(Call call, String name, List<T> entries, int count) {
        if (entries.size() != count) {
            throw call.fail(
                    name + " must have " + count + (count == 1 ? " entry" : " entries") + ", not " + entries.size());
        }
        return entries;
    }

    /** An argument that holds positions. */
    static Value indices(Call call, String name) {
        Value indices = call.get(name);
        return call.require(indices, indices.logical() == DataType.INT64 || indices.logical() == DataType.INT32);
    }

    /** The quotient of sizes, which must leave nothing over. */
    static Formula divide(Call call, String what, Formula size, Formula divisor) {
        Formula quotient = size.dividedBy(divisor.max(Formula.ONE));
        call.equate(size, quotient.times(divisor), "divide " + what + " by " + divisor);
        return quotient;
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
