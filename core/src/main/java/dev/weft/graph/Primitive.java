package dev.weft.graph;

import dev.weft.tensor.DataType;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * An operation that no comprehension can say, but whose result has a shape that formulas can. Each takes tensors of one
 * fixed rank, to which a caller reshapes for free. Nothing fuses with one.
 */
public sealed interface Primitive extends Op {
    /** What its launches are named after. */
    String kind();

    /** Whether it makes such a result from such operands. Extents that must agree are the same formula. */
    boolean accepts(List<TensorType> operands, TensorType result);

    /**
     * Running totals along the middle axis of {@code [outer, length, inner]}. Floats accumulate in double.
     *
     * @param exclusive whether a total leaves out the element at its own place
     * @param reverse whether totals start from the end
     */
    record Scan(Reducer reducer, boolean exclusive, boolean reverse) implements Primitive {
        @Override
        public String kind() {
            return "scan";
        }

        @Override
        public boolean accepts(List<TensorType> operands, TensorType result) {
            return result.rank() == 3
                    && operands.equals(List.of(result))
                    && reducer.operator().accepts(result.element());
        }
    }

    /**
     * A copy of {@code data[rows, width]} in which, for each k in order, row {@code positions[k]} is combined with row k
     * of {@code updates[count, width]}. The positions are int64.
     *
     * @param reducer null if an update replaces the row
     * @param origin the place to name if a position is out of range
     */
    record Scatter(@Nullable Reducer reducer, Origin origin) implements Primitive {
        @Override
        public String kind() {
            return "scatter";
        }

        @Override
        public boolean accepts(List<TensorType> operands, TensorType result) {
            if (result.rank() != 2 || operands.size() != 3 || operands.get(1).rank() != 1) {
                return false;
            }
            Formula count = operands.get(1).extent(0);
            TensorType updates = new TensorType(result.element(), List.of(count, result.extent(1)));
            return operands.equals(List.of(result, new TensorType(DataType.INT64, List.of(count)), updates))
                    && (reducer == null || reducer.operator().accepts(result.element()));
        }

        public String describeBadPosition(long position, long rows) {
            return new Expr.Site(origin, "its data", 0).describe(Long.toString(position), rows);
        }
    }

    /**
     * The positions along the middle axis of {@code [outer, length, inner]} of the first {@code count} elements in order,
     * as {@code int64[outer, count, inner]}. Equal elements keep their order, the zeros are equal, and NaN is the largest.
     * The count must not exceed the length.
     */
    record Sort(boolean descending) implements Primitive {
        @Override
        public String kind() {
            return "sort";
        }

        @Override
        public boolean accepts(List<TensorType> operands, TensorType result) {
            return result.rank() == 3
                    && result.element() == DataType.INT64
                    && operands.size() == 1
                    && operands.getFirst().rank() == 3
                    && operands.getFirst().extent(0).equals(result.extent(0))
                    && operands.getFirst().extent(2).equals(result.extent(2));
        }
    }

    /**
     * The next {@code float64[count]} of a stream that lasts as long as the model. It has no operands, and is the one
     * node that is never merged with an equal one, folded, or computed at load.
     *
     * @param normal whether the distribution is the standard normal one, rather than uniform in [0, 1)
     * @param seed null for a stream that differs from load to load
     * @param origin tells apart the streams of nodes with the same seed
     */
    record Random(boolean normal, @Nullable Integer seed, Origin origin) implements Primitive {
        @Override
        public String kind() {
            return "random";
        }

        @Override
        public boolean accepts(List<TensorType> operands, TensorType result) {
            return operands.isEmpty() && result.rank() == 1 && result.element() == DataType.FLOAT64;
        }

        /** The stream from its start. */
        public RandomStream start() {
            return new RandomStream(
                    seed != null ? seed : ThreadLocalRandom.current().nextInt(), normal);
        }
    }
}
