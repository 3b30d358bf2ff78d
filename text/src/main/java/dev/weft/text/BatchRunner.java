package dev.weft.text;

import dev.weft.Model;
import dev.weft.profile.ExecutionObserver;
import dev.weft.tensor.Tensor;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.function.Function;

/** Runs a model on one batch of rows and reads their numbers. Thread-safe. */
final class BatchRunner {
    final Model model;
    final Feed feed;
    final Readout readout;

    /** Only a collection frees a tensor, and pooling makes little garbage on the heap, so outputs are used again. */
    private final Queue<Tensor> spareOutputs =
            new ArrayBlockingQueue<>(4 * Runtime.getRuntime().availableProcessors());

    private final boolean hasOneOutput;

    /** Runs the model once, on a row of two tokens or more, to see what it gives. */
    BatchRunner(Model model, Feed feed, Row sample, Function<Readout.Trial, Readout> chooser) {
        this.model = model;
        this.feed = feed;
        this.hasOneOutput = model.outputs().size() == 1;
        List<Row> rows = filled(List.of(sample));
        int length = Math.max(feed.fixedLength, sample.length());
        // The first run of a cold JVM is a part of loading, and must not be held to the timeout of a request.
        Map<String, Tensor> outputs = model.run(feed.fill(rows, length), ChronoUnit.FOREVER.getDuration());
        this.readout = chooser.apply(new Readout.Trial(outputs, rows.size(), length));
    }

    /** Copies of a row change no range that the model may take over the batch, and rows of padding might give NaN. */
    private List<Row> filled(List<Row> rows) {
        List<Row> filled = new ArrayList<>(rows);
        while (filled.size() < feed.fixedRows) {
            filled.add(rows.getFirst());
        }
        return filled;
    }

    float[] runAlone(Row row) {
        return run(List.of(row), row.length(), List.of())[0];
    }

    /** The numbers of each row, none of which is empty or longer than the length to pad to. */
    float[][] run(List<Row> rows, int padTo, List<ExecutionObserver> observers) {
        List<Row> filled = filled(rows);
        int length = Math.max(feed.fixedLength, padTo);
        Map<String, Tensor> inputs = feed.fill(filled, length);
        if (!hasOneOutput || !observers.isEmpty()) {
            return read(Objects.requireNonNull(model.run(inputs, observers).get(readout.output)), rows);
        }
        long[] shape = readout.shape(filled.size(), length);
        long count = Arrays.stream(shape).reduce(1, Math::multiplyExact);
        Tensor spare = spareOutputs.poll();
        if (spare == null || spare.elementCount() < count) {
            // Powers of two, so that growing batches drop few of them.
            spare = Tensor.zeros(readout.type, Long.highestOneBit(2 * count - 1));
        }
        try {
            Tensor output = spare.slice(0, count).reshape(shape);
            model.run(inputs, Map.of(readout.output, output));
            return read(output, rows);
        } finally {
            spareOutputs.offer(spare);
        }
    }

    private float[][] read(Tensor output, List<Row> rows) {
        float[][] numbers = new float[rows.size()][];
        Arrays.setAll(numbers, row -> readout.read(output, row, rows.get(row).length()));
        return numbers;
    }

    void close() {
        model.close();
        spareOutputs.clear();
    }
}
