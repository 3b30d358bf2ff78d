package dev.weft.spark;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.Serializable;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.linalg.DenseVector;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructField;

/**
 * Makes a column from one of a model's outputs.
 *
 * @param batched whether the output's first axis has the rows; if not, all of it is one row's value
 * @param depth the rank of one row's value
 */
record OutputColumn(StructField field, String output, DataType type, boolean batched, int depth, boolean isVector)
        implements Serializable {

    static OutputColumn of(String column, Ports.Slot output, boolean batched, boolean vectors) {
        List<Long> shape = Objects.requireNonNull(output.shape());
        if (batched && shape.isEmpty()) {
            throw new WeftException("the output " + output.name() + " is one value for a whole batch of rows");
        }
        List<Long> cell = shape.subList(batched ? 1 : 0, shape.size());
        boolean isVector = vectors && output.type().isFloat() && !cell.isEmpty();
        return new OutputColumn(
                isVector ? vectorField(column, cell) : arrayField(column, output.type(), cell.size()),
                output.name(),
                output.type(),
                batched,
                cell.size(),
                isVector);
    }

    /** With its size where that is known, which later stages would otherwise take from a first row. */
    static StructField vectorField(String column, List<Long> cell) {
        long size = cell.contains(Ports.FREE) ? 0 : cell.stream().reduce(1L, Math::multiplyExact);
        Metadata metadata = size == 0 ? Metadata.empty() : new AttributeGroup(column, (int) size).toMetadata();
        return new StructField(column, SQLDataTypes.VectorType(), true, metadata);
    }

    static StructField arrayField(String column, DataType type, int depth) {
        var nested = switch (widened(type)) {
            case BOOL -> DataTypes.BooleanType;
            case INT8 -> DataTypes.ByteType;
            case INT16 -> DataTypes.ShortType;
            case INT32 -> DataTypes.IntegerType;
            case INT64 -> DataTypes.LongType;
            case FLOAT64 -> DataTypes.DoubleType;
            case STRING -> DataTypes.StringType;
            default -> DataTypes.FloatType;
        };
        for (int level = 0; level < depth; level++) {
            nested = DataTypes.createArrayType(nested, false);
        }
        return DataTypes.createStructField(column, nested, true);
    }

    /** The narrowest of Spark's types that holds all of this one's values. A uint64 keeps its bits. */
    private static DataType widened(DataType type) {
        return switch (type) {
            case BOOL, STRING, FLOAT64, INT8, INT16, INT32, INT64 -> type;
            case UINT8 -> DataType.INT16;
            case UINT16 -> DataType.INT32;
            case UINT32, UINT64 -> DataType.INT64;
            default -> type.isFloat() ? DataType.FLOAT32 : DataType.INT8;
        };
    }

    /** The value of each row of a run. */
    List<Object> split(Tensor tensor, int rows) {
        if (batched && (tensor.rank() == 0 || tensor.size(0) != rows)) {
            throw new WeftException("column " + field.name() + ": the output " + output + " is " + tensor
                    + ", but its first axis must have the " + rows + " rows of the batch");
        }
        long[] cell = Arrays.copyOfRange(tensor.shape(), batched ? 1 : 0, tensor.rank());
        Object flat = flat(tensor);
        int size = Array.getLength(flat) / rows;
        if (isVector || (depth == 1 && cell.length != 1)) {
            cell = new long[] {size};
        } else if (depth == 0 && size == 1) {
            cell = new long[0];
        } else if (cell.length != depth) {
            throw new WeftException("column " + field.name() + ": the output " + output + " is " + tensor
                    + ", which is not the rank that the model declares");
        }
        List<Object> values = new ArrayList<>(rows);
        for (int row = 0; row < rows; row++) {
            Object value = nest(flat, row * size, size, cell, 0);
            values.add(isVector ? new DenseVector((double[]) value) : value);
        }
        return values;
    }

    private Object flat(Tensor tensor) {
        return switch (isVector ? DataType.FLOAT64 : widened(type)) {
            case BOOL -> tensor.toBooleanArray();
            case INT8 -> tensor.toByteArray();
            case INT16 -> tensor.toShortArray();
            case INT32 -> tensor.toIntArray();
            case INT64 -> tensor.toLongArray();
            case FLOAT64 -> tensor.toDoubleArray();
            case STRING -> tensor.toStringArray();
            default -> tensor.toFloatArray();
        };
    }

    /** The innermost arrays are primitive, which Spark copies without boxing. */
    private static Object nest(Object flat, int start, int size, long[] cell, int axis) {
        if (axis == cell.length) {
            return Array.get(flat, start);
        }
        if (axis == cell.length - 1) {
            Object line = Array.newInstance(flat.getClass().componentType(), size);
            System.arraycopy(flat, start, line, 0, size);
            return line;
        }
        Object[] parts = new Object[(int) cell[axis]];
        int step = size / Math.max(parts.length, 1);
        Arrays.setAll(parts, part -> nest(flat, start + part * step, step, cell, axis + 1));
        return parts;
    }
}
