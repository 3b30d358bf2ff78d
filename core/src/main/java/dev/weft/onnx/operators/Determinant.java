package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostNode;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.List;

/** Gaussian elimination in float64. Its pivots depend on the data, so it runs as plain Java. */
enum Determinant implements HostOperator {
    Det;

    @Override
    public String signatures() {
        return "11: X";
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        List<Formula> shape = inputs.getFirst().shape();
        return shape == null || shape.size() < 2
                ? List.of()
                : List.of(new Guess(inputs.getFirst().type(), shape.subList(0, shape.size() - 2), null));
    }

    @Override
    public Body prepare(HostNode node) {
        return call -> {
            Tensor x = call.tensor(0);
            int rank = x.rank();
            if (!x.type().isFloat() || rank < 2 || x.size(rank - 1) != x.size(rank - 2)) {
                throw new WeftException("X must be square matrices of floats, but is " + x);
            }
            long order = x.size(rank - 1);
            MemorySegment work = (x.type() == DataType.FLOAT64 ? x.copy() : x.to(DataType.FLOAT64)).data();
            Tensor result = Tensor.zeros(DataType.FLOAT64, Arrays.copyOf(x.shape(), rank - 2));
            for (long matrix = 0; matrix < result.elementCount(); matrix++) {
                double value = eliminate(work.asSlice(matrix * order * order * Double.BYTES), order);
                set(result.data(), matrix, value);
            }
            return List.of(result.to(x.type()));
        };
    }

    /** Overwrites the matrix. */
    private static double eliminate(MemorySegment matrix, long order) {
        double determinant = 1;
        for (long step = 0; step < order; step++) {
            Interrupts.check();
            long best = step;
            for (long row = step + 1; row < order; row++) {
                double candidate = Math.abs(get(matrix, row * order + step));
                best = Double.compare(candidate, Math.abs(get(matrix, best * order + step))) > 0 ? row : best;
            }
            for (long column = step; best != step && column < order; column++) {
                double displaced = get(matrix, step * order + column);
                set(matrix, step * order + column, get(matrix, best * order + column));
                set(matrix, best * order + column, displaced);
            }
            double pivot = get(matrix, step * order + step);
            if (pivot == 0) {
                return 0;
            }
            determinant *= best == step ? pivot : -pivot;
            for (long row = step + 1; row < order; row++) {
                double factor = get(matrix, row * order + step) / pivot;
                for (long column = step + 1; column < order; column++) {
                    long element = row * order + column;
                    set(matrix, element, get(matrix, element) - factor * get(matrix, step * order + column));
                }
            }
        }
        return determinant;
    }

    private static double get(MemorySegment matrix, long element) {
        return matrix.getAtIndex(ValueLayout.JAVA_DOUBLE_UNALIGNED, element);
    }

    private static void set(MemorySegment matrix, long element, double value) {
        matrix.setAtIndex(ValueLayout.JAVA_DOUBLE_UNALIGNED, element, value);
    }
}
