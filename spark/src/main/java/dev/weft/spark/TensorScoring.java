package dev.weft.spark;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.RunStoppedException;
import dev.weft.WeftException;
import dev.weft.profile.ExecutionObserver;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Runs a model on columns of tensors. Rows of equal shapes share a run; no row is ever made longer.
 *
 * @param fixedBatch the rows that each run must have, or {@link Ports#FREE}
 */
record TensorScoring(List<InputColumn> inputs, List<OutputColumn> outputs, long fixedBatch) implements Scoring<Model> {

    /** The columns on one side of the model, and the ports that they stand for. Either list may be left empty. */
    record Side(List<String> columns, List<String> ports) {
        private List<String> columnsOr(List<Ports.Slot> slots) {
            return !columns.isEmpty()
                    ? columns
                    : !ports.isEmpty()
                            ? ports
                            : slots.stream().map(Ports.Slot::name).toList();
        }
    }

    static TensorScoring of(StructType schema, Ports ports, Side read, Side written, boolean vectors) {
        List<String> inputColumns = read.columnsOr(ports.inputs());
        List<Ports.Slot> fed = Ports.choose("input", ports.inputs(), inputColumns, read.ports);
        for (Ports.Slot input : ports.inputs()) {
            if (fed.indexOf(input) < 0 || fed.indexOf(input) != fed.lastIndexOf(input)) {
                throw new WeftException((fed.contains(input) ? "more than one" : "no")
                        + " column is given for the model's input " + input.name());
            }
        }
        List<InputColumn> inputs = new ArrayList<>();
        for (String column : inputColumns) {
            int position = Columns.position(schema, column);
            inputs.add(InputColumn.of(schema.apply(position), position, fed.get(inputs.size())));
        }
        List<Long> batches = inputs.stream()
                .map(InputColumn::batch)
                .filter(Objects::nonNull)
                .distinct()
                .toList();
        List<Long> fixed = batches.stream().filter(batch -> batch != Ports.FREE).toList();
        if (fixed.size() > 1 || fixed.contains(0L)) {
            throw new WeftException("the first axes of the model's inputs have the sizes " + fixed
                    + ", so they cannot all be the rows of a batch");
        }

        List<String> outputColumns = written.columnsOr(ports.outputs());
        List<OutputColumn> outputs = new ArrayList<>();
        for (Ports.Slot output : Ports.choose("output", ports.outputs(), outputColumns, written.ports)) {
            outputs.add(OutputColumn.of(outputColumns.get(outputs.size()), output, !batches.isEmpty(), vectors));
        }
        return new TensorScoring(
                inputs, outputs, batches.isEmpty() ? 1 : fixed.isEmpty() ? Ports.FREE : fixed.getFirst());
    }

    @Override
    public List<Integer> inputPositions() {
        return inputs.stream().map(InputColumn::position).toList();
    }

    @Override
    public List<StructField> outputFields() {
        return outputs.stream().map(OutputColumn::field).toList();
    }

    @Override
    public int rowsAtOnce(int batchSize) {
        return fixedBatch == Ports.FREE ? batchSize : Math.toIntExact(Math.max(1, batchSize / fixedBatch) * fixedBatch);
    }

    @Override
    public Object loadKey() {
        return Model.class;
    }

    @Override
    public Model load(ModelBytes bytes, Options options) {
        return bytes.open(options);
    }

    @Override
    public List<List<Object>> score(Model model, List<Row> rows, List<ExecutionObserver> observers) {
        Map<List<Object>, List<Integer>> groups = new LinkedHashMap<>();
        List<List<Object>> results = new ArrayList<>(rows.size());
        for (Row row : rows) {
            groups.computeIfAbsent(likeness(row), _ -> new ArrayList<>()).add(results.size());
            results.add(new ArrayList<>(outputs.size()));
        }
        for (List<Integer> group : groups.values()) {
            int size = fixedBatch == Ports.FREE ? group.size() : (int) fixedBatch;
            for (int start = 0; start < group.size(); start += size) {
                List<Integer> members = group.subList(start, Math.min(start + size, group.size()));
                List<List<Object>> columns =
                        columns(model, members.stream().map(rows::get).toList(), size, observers);
                for (List<Object> values : columns) {
                    for (int member = 0; member < members.size(); member++) {
                        results.get(members.get(member)).add(values.get(member));
                    }
                }
            }
        }
        return results;
    }

    /** Each output's values for rows that are filled up to a size. */
    private List<List<Object>> columns(Model model, List<Row> rows, int size, List<ExecutionObserver> observers) {
        List<Row> batch = new ArrayList<>(rows);
        // A real row is the one padding that the model is sure to accept.
        while (batch.size() < size) {
            batch.add(batch.getLast());
        }
        try {
            Map<String, Tensor> tensors = run(model, batch, observers);
            return outputs.stream()
                    .map(output -> output.split(Objects.requireNonNull(tensors.get(output.output())), size))
                    .toList();
        } catch (WeftException failure) {
            if (size > 1 || fixedBatch != Ports.FREE || failure instanceof RunStoppedException) {
                throw failure;
            }
            // A Squeeze without axes, which is PyTorch's squeeze(), would take away a batch of one.
            try {
                return columns(model, rows, 2, observers);
            } catch (WeftException again) {
                failure.addSuppressed(again);
                throw failure;
            }
        }
    }

    /** Equal for rows that can share a run: they agree on the shapes that are stacked and on the values that are not. */
    private List<Object> likeness(Row row) {
        List<Object> likeness = new ArrayList<>(inputs.size());
        for (InputColumn input : inputs) {
            Object value = row.get(input.position());
            likeness.add(input.batch() == null ? value : input.shapeOf(value));
        }
        return likeness;
    }

    private Map<String, Tensor> run(Model model, List<Row> batch, List<ExecutionObserver> observers) {
        Map<String, Tensor> tensors = new HashMap<>();
        for (InputColumn input : inputs) {
            List<Row> sources = input.batch() == null ? batch.subList(0, 1) : batch;
            tensors.put(
                    input.input(),
                    input.stack(sources.stream()
                            .map(row -> row.get(input.position()))
                            .toList()));
        }
        try {
            return model.run(tensors, observers);
        } catch (RunStoppedException noFaultOfTheData) {
            throw noFaultOfTheData;
        } catch (WeftException failure) {
            String columns = inputs.stream().map(InputColumn::column).collect(Collectors.joining(", "));
            throw new WeftException(
                    (inputs.size() == 1 ? "column " : "columns ") + columns + ": " + failure.getMessage(), failure);
        }
    }
}
