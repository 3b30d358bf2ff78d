package dev.weft.graph;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;

/** The part of the {@link Interpreter} that defines the primitives. A random stream starts anew in each run. */
final class PrimitiveInterpreter {
    private PrimitiveInterpreter() {}

    /** Fills the result and returns it. */
    static Tensor evaluate(Primitive primitive, List<Tensor> operands, Tensor result) {
        switch (primitive) {
            case Primitive.Scan scan -> scan(scan, operands.getFirst(), result);
            case Primitive.Scatter scatter ->
                scatter(scatter, operands.get(0), operands.get(1), operands.get(2), result);
            case Primitive.Sort sort -> sort(sort, operands.getFirst(), result);
            case Primitive.Random random -> random.start().fill(result.data(), 0, result.elementCount());
        }
        return result;
    }

    private static void scan(Primitive.Scan scan, Tensor x, Tensor result) {
        DataType type = x.type();
        DataType wide = type.isFloat() ? DataType.FLOAT64 : type;
        for (long line = 0; line < lineCount(result); line++) {
            long total = scan.reducer().identity(wide).bits();
            for (long step = 0; step < x.size(1); step++) {
                long element = element(x, line, scan.reverse() ? x.size(1) - 1 - step : step);
                long before = total;
                long term = Scalars.cast(type, wide, load(x, element));
                total = Scalars.apply(scan.reducer().operator(), wide, wide, total, term);
                Scalars.store(
                        result.data(), type, element, Scalars.cast(wide, type, scan.exclusive() ? before : total));
            }
        }
    }

    private static void scatter(
            Primitive.Scatter scatter, Tensor data, Tensor positions, Tensor updates, Tensor result) {
        result.data().copyFrom(data.data());
        Reducer reducer = scatter.reducer();
        DataType type = data.type();
        long width = data.size(1);
        for (long update = 0; update < positions.elementCount(); update++) {
            long row = load(positions, update);
            if (row < 0 || row >= data.size(0)) {
                throw new WeftException(scatter.describeBadPosition(row, data.size(0)));
            }
            for (long column = 0; column < width; column++) {
                long value = load(updates, update * width + column);
                if (reducer != null) {
                    value = Scalars.apply(reducer.operator(), type, type, load(result, row * width + column), value);
                }
                Scalars.store(result.data(), type, row * width + column, value);
            }
        }
    }

    private static void sort(Primitive.Sort sort, Tensor x, Tensor result) {
        for (long line = 0; line < lineCount(result); line++) {
            long own = line;
            Comparator<Long> ascending =
                    (a, b) -> compare(x.type(), load(x, element(x, own, a)), load(x, element(x, own, b)));
            List<Long> order = LongStream.range(0, x.size(1))
                    .boxed()
                    .sorted(sort.descending() ? ascending.reversed() : ascending)
                    .toList();
            for (int place = 0; place < result.size(1); place++) {
                Scalars.store(result.data(), DataType.INT64, element(result, line, place), order.get(place));
            }
        }
    }

    private static int compare(DataType type, long a, long b) {
        if (type.isFloat()) {
            // Adding 0 turns -0 into +0.
            return Double.compare(Scalars.toDouble(type, a) + 0, Scalars.toDouble(type, b) + 0);
        }
        return type.isSigned() ? Long.compare(a, b) : Long.compareUnsigned(a, b);
    }

    /** A line runs along the middle axis. Empty ones do not count. */
    private static long lineCount(Tensor tensor) {
        return tensor.elementCount() == 0 ? 0 : tensor.size(0) * tensor.size(2);
    }

    private static long element(Tensor tensor, long line, long position) {
        long inner = tensor.size(2);
        return (line / inner * tensor.size(1) + position) * inner + line % inner;
    }

    private static long load(Tensor tensor, long element) {
        return Scalars.load(tensor.data(), tensor.type(), element);
    }
}
