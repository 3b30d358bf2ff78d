package dev.weft.spark;

import dev.weft.Options;
import dev.weft.profile.ExecutionObserver;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;

/**
 * How rows of one schema get their new columns. The driver makes it, having checked the schema, and tasks carry it out.
 *
 * @param <M> what an executor loads
 */
interface Scoring<M extends AutoCloseable> extends Serializable {
    /** The positions of the columns that are read. */
    List<Integer> inputPositions();

    List<StructField> outputFields();

    /** The most rows to pass to {@link #score}, if the user asks for batches of this size. */
    default int rowsAtOnce(int batchSize) {
        return batchSize;
    }

    /** Equal for scorings that can share what {@link #load} made from the same bytes. */
    Object loadKey();

    M load(ModelBytes bytes, Options options);

    /** For each row, a value for each output field. None of the columns that are read is null. */
    List<List<Object>> score(M model, List<Row> rows, List<ExecutionObserver> observers);
}
