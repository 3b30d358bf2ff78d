package dev.weft.onnx.ml;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A model's matrix of results, filled a row at a time. */
final class Scores {
    private final DataType type;
    private final PostTransform transform;
    private final Tensor matrix;
    private final MemorySegment data;

    Scores(DataType type, PostTransform transform, int rows, int columns) {
        this.type = type;
        this.transform = transform;
        this.matrix = Tensor.zeros(type == DataType.FLOAT64 ? type : DataType.FLOAT32, rows, columns);
        this.data = matrix.data();
    }

    /** How many rows a model's input has. A vector is one. */
    static int rows(Tensor input) {
        if (input.rank() < 1 || input.rank() > 2 || input.type() == DataType.STRING) {
            throw new WeftException("its input must be a vector or a matrix of numbers, but is " + input);
        }
        if (input.size(0) > Integer.MAX_VALUE - 8) {
            throw new WeftException("its input " + input + " has too many rows");
        }
        return input.rank() == 1 ? 1 : (int) input.size(0);
    }

    /** The first of the highest. */
    static int best(double[] scores) {
        int best = 0;
        for (int i = 1; i < scores.length; i++) {
            best = scores[i] > scores[best] ? i : best;
        }
        return best;
    }

    /** Transforms the scores in place, and stores them. */
    void set(int row, double[] scores) {
        transform.apply(scores);
        long first = (long) row * scores.length;
        for (int i = 0; i < scores.length; i++) {
            if (type == DataType.FLOAT64) {
                data.setAtIndex(ValueLayout.JAVA_DOUBLE, first + i, scores[i]);
            } else {
                data.setAtIndex(ValueLayout.JAVA_FLOAT, first + i, (float) scores[i]);
            }
        }
    }

    Tensor finish() {
        return matrix.type() == type ? matrix : matrix.to(type);
    }
}
