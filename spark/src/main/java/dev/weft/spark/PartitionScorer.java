package dev.weft.spark;

import dev.weft.Options;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/** What a task runs: it streams a partition through the executor's model, holding one batch of rows at a time. */
final class PartitionScorer<M extends AutoCloseable> implements MapPartitionsFunction<Row, Row> {
    private static final long serialVersionUID = 1L;

    private final String id = UUID.randomUUID().toString();
    private final Scoring<M> scoring;
    private final Shipment.Sent sent;
    private final int batchSize;
    private final long idleMillis;
    private final @Nullable ProfileAccumulator profiles;

    PartitionScorer(
            Scoring<M> scoring,
            Shipment.Sent sent,
            int batchSize,
            long idleMillis,
            @Nullable ProfileAccumulator profiles) {
        this.scoring = scoring;
        this.sent = sent;
        this.batchSize = scoring.rowsAtOnce(batchSize);
        this.idleMillis = idleMillis;
        this.profiles = profiles;
    }

    @Override
    public Iterator<Row> call(Iterator<Row> rows) {
        TaskContext task = TaskContext.get();
        int threads = ExecutorCores.threads(task);
        LoadedModels.Entry entry = LoadedModels.hold(List.of(sent.id(), scoring.loadKey(), threads), sent.name());
        TaskProfile profile = new TaskProfile(threads);
        // A task may end before its rows do.
        task.addTaskCompletionListener((TaskCompletionListener) ended -> {
            entry.release(idleMillis);
            if (profiles != null) {
                profile.deliver(profiles, id, ended);
            }
        });
        return new ScoredRows(rows, entry, threads, profile);
    }

    private final class ScoredRows implements Iterator<Row> {
        private final List<Integer> read = scoring.inputPositions();
        private final int added = scoring.outputFields().size();
        private final Iterator<Row> rows;
        private final LoadedModels.Entry entry;
        private final int threads;
        private final TaskProfile profile;
        private Iterator<Row> ready = Collections.emptyIterator();

        ScoredRows(Iterator<Row> rows, LoadedModels.Entry entry, int threads, TaskProfile profile) {
            this.rows = rows;
            this.entry = entry;
            this.threads = threads;
            this.profile = profile;
        }

        @Override
        public boolean hasNext() {
            return ready.hasNext() || rows.hasNext();
        }

        @Override
        public Row next() {
            if (!ready.hasNext()) {
                ready = nextBatch().iterator();
            }
            return ready.next();
        }

        private List<Row> nextBatch() {
            List<Row> batch = new ArrayList<>();
            while (batch.size() < batchSize && rows.hasNext()) {
                batch.add(rows.next());
            }
            Iterator<List<Object>> results =
                    score(batch.stream().filter(this::isComplete).toList()).iterator();
            batch.replaceAll(row -> extended(row, isComplete(row) ? results.next() : List.of()));
            return batch;
        }

        private boolean isComplete(Row row) {
            for (int position : read) {
                if (row.isNullAt(position)) {
                    return false;
                }
            }
            return true;
        }

        private List<List<Object>> score(List<Row> batch) {
            if (batch.isEmpty()) {
                return List.of();
            }
            M model = entry.model(
                    () -> scoring.load(sent.fetch(), Options.defaults().withThreads(threads)));
            return profiles == null
                    ? scoring.score(model, batch, List.of())
                    : profile.measure(batch.size(), observers -> scoring.score(model, batch, observers));
        }

        /** Without results, the new columns are null. */
        private Row extended(Row row, List<Object> results) {
            Object[] values = new Object[row.length() + added];
            for (int position = 0; position < row.length() + results.size(); position++) {
                values[position] = position < row.length() ? row.get(position) : results.get(position - row.length());
            }
            return RowFactory.create(values);
        }
    }
}
