package dev.weft.spark;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoder;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Finds and adds columns. Names match as in Spark SQL, which by default ignores case. */
final class Columns {
    private Columns() {}

    static int position(StructType schema, String name) {
        List<Integer> found = positions(schema, name);
        if (found.size() != 1) {
            throw new WeftException("there is " + (found.isEmpty() ? "no column " : "more than one column ") + name
                    + "; the columns are " + String.join(", ", schema.fieldNames()));
        }
        return found.getFirst();
    }

    static StructType append(StructType schema, List<StructField> fields) {
        StructType longer = schema;
        for (StructField field : fields) {
            if (!positions(longer, field.name()).isEmpty()) {
                throw new WeftException("the output column " + field.name() + " already exists");
            }
            longer = longer.add(field);
        }
        return longer;
    }

    /**
     * Maps the rows to those of a longer schema. Spark's encoders find columns by name and lose their metadata, so the
     * columns go through under their numbers, and then get back their names, which may repeat, and the rest.
     */
    static Dataset<Row> mapPartitions(Dataset<?> dataset, MapPartitionsFunction<Row, Row> function, StructType schema) {
        StructType numbered = new StructType();
        Column[] restored = new Column[schema.size()];
        for (int position = 0; position < restored.length; position++) {
            StructField field = schema.apply(position);
            numbered = numbered.add("_" + position, field.dataType(), field.nullable());
            restored[position] = new Column("_" + position).as(field.name(), field.metadata());
        }
        Dataset<Row> rows = dataset.toDF(
                Arrays.copyOf(numbered.fieldNames(), dataset.schema().size()));
        return rows.as(exactEncoder(rows.schema()))
                .mapPartitions(function, exactEncoder(numbered))
                .select(restored);
    }

    /** By default dates become java.sql's, which lack some days of 1582 and need a package of the JDK to be opened. */
    private static Encoder<Row> exactEncoder(StructType schema) {
        SQLConf settings = SQLConf.get().clone();
        settings.setConfString("spark.sql.datetime.java8API.enabled", "true");
        return SQLConf.withExistingConf(settings, () -> Encoders.row(schema));
    }

    private static List<Integer> positions(StructType schema, String name) {
        boolean exact = SQLConf.get().caseSensitiveAnalysis();
        String[] names = schema.fieldNames();
        List<Integer> found = new ArrayList<>();
        for (int position = 0; position < names.length; position++) {
            if (exact ? names[position].equals(name) : names[position].equalsIgnoreCase(name)) {
                found.add(position);
            }
        }
        return found;
    }
}
