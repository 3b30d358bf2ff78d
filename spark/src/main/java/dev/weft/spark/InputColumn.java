package dev.weft.spark;

import static dev.weft.spark.Ports.FREE;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;
import scala.collection.Seq;

/**
 * Makes one of a model's inputs from a column.
 *
 * @param depth how deep the column's values are nested: 0 for a number, 1 for an array of numbers
 * @param batch the first extent of the input, whose rows are the column's values; null if a value is the whole input
 * @param cell the declared shape of what one value stands for
 */
record InputColumn(
        String column,
        int position,
        int depth,
        String input,
        DataType type,
        @Nullable Long batch,
        List<Long> cell) implements Serializable {

    static InputColumn of(StructField field, int position, Ports.Slot input) {
        int depth = 0;
        var element = field.dataType();
        for (; element instanceof ArrayType array; depth++) {
            element = array.elementType();
        }
        if (element instanceof BinaryType || element.equals(SQLDataTypes.VectorType())) {
            element = DataTypes.DoubleType;
            depth++;
        }
        List<Long> shape = Objects.requireNonNullElse(input.shape(), Collections.nCopies(depth + 1, FREE));
        boolean whole = depth == shape.size();
        List<Long> cell = List.copyOf(shape.subList(whole || shape.isEmpty() ? 0 : 1, shape.size()));
        boolean reshaped = depth <= 1 && depth < cell.size() && Collections.frequency(cell, FREE) <= 1;
        boolean typeFits = input.type() == DataType.STRING
                ? element instanceof StringType
                : element instanceof NumericType || element instanceof BooleanType;
        if (!typeFits || (depth != cell.size() && !reshaped)) {
            throw new WeftException(
                    "the column " + field.name() + " is " + field.dataType().simpleString()
                            + ", which does not fit the input " + input.name() + ", " + input.type() + describe(shape)
                            + (typeFits ? "; its values must be nested " + cell.size() + " deep" : ""));
        }
        return new InputColumn(
                field.name(), position, depth, input.name(), input.type(), whole ? null : shape.getFirst(), cell);
    }

    /** The shape of what this value stands for. */
    List<Long> shapeOf(Object value) {
        List<Long> given = nesting(value);
        List<Long> shape = given;
        if (depth < cell.size()) {
            long fixed = count(cell.stream().filter(extent -> extent != FREE).toList());
            long rest = count(given) / Math.max(fixed, 1);
            shape = cell.stream().map(extent -> extent == FREE ? rest : extent).toList();
        }
        boolean fits = count(shape) == count(given);
        for (int axis = 0; axis < cell.size(); axis++) {
            fits &= cell.get(axis) == FREE || cell.get(axis).equals(shape.get(axis));
        }
        if (!fits) {
            throw bad("a value has the shape " + describe(given) + ", but the input " + input + " takes "
                    + describe(cell));
        }
        return shape;
    }

    /** The values have one shape. There is one of them, unless they are the rows of a batch. */
    Tensor stack(List<Object> values) {
        List<Long> shape = Stream.concat(
                        batch == null ? Stream.empty() : Stream.of((long) values.size()),
                        shapeOf(values.getFirst()).stream())
                .toList();
        if (count(shape) > Integer.MAX_VALUE / 2) {
            throw bad("a batch of " + describe(shape) + " is too large; lower batchSize");
        }
        Elements elements = new Elements(type, (int) count(shape));
        try {
            for (Object value : values) {
                flatten(value, nesting(value), 0, elements);
            }
        } catch (WeftException failure) {
            throw bad(failure.getMessage());
        }
        return elements.tensor(shape.stream().mapToLong(Long::longValue).toArray());
    }

    /** Judged by the first element at each level. Below an empty array, the declaration decides. */
    private List<Long> nesting(Object value) {
        List<Long> sizes = new ArrayList<>(depth);
        for (Object part = value; sizes.size() < depth; ) {
            sizes.add(part == null ? Math.max(0, cell.get(sizes.size())) : size(part));
            part = part instanceof Seq<?> parts && !parts.isEmpty() ? parts.head() : null;
        }
        return sizes;
    }

    private static long size(Object values) {
        return switch (values) {
            case Vector vector -> vector.size();
            case byte[] bytes -> bytes.length;
            default -> ((Seq<?>) values).size();
        };
    }

    private void flatten(@Nullable Object value, List<Long> nesting, int level, Elements elements) {
        if (value == null) {
            throw new WeftException("an array holds a null");
        }
        if (level == depth) {
            elements.add(value);
            return;
        }
        if (size(value) != nesting.get(level)) {
            throw new WeftException("a value holds arrays of both " + nesting.get(level) + " and " + size(value)
                    + " elements, but a tensor's are equally long");
        }
        switch (value) {
            case Vector vector -> {
                for (double number : vector.toArray()) {
                    elements.addReal(number);
                }
            }
            case byte[] bytes -> {
                for (byte number : bytes) {
                    elements.addWhole(type == DataType.INT8 ? number : Byte.toUnsignedInt(number));
                }
            }
            default -> {
                for (Iterator<?> parts = ((Seq<?>) value).iterator(); parts.hasNext(); ) {
                    flatten(parts.next(), nesting, level + 1, elements);
                }
            }
        }
    }

    private WeftException bad(@Nullable String cause) {
        return new WeftException("column " + column + ": " + cause);
    }

    private static long count(List<Long> shape) {
        long count = 1;
        for (long extent : shape) {
            count *= extent;
        }
        return count;
    }

    private static String describe(List<Long> shape) {
        return shape.toString().replace(" ", "").replace(Long.toString(FREE), "?");
    }
}
