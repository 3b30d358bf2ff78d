package dev.weft.text;

import dev.weft.Model;
import dev.weft.WeftException;
import dev.weft.profile.ExecutionObserver;
import dev.weft.tensor.Tensor;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.Function;

/** Runs a model on one batch of rows and reads their numbers. Thread-safe. */
final class BatchRunner {
    /** In elements. One huge text must not leave its output held for good, nor get it before the model has judged its size. */
    private static final long LARGEST_SPARE = 1 << 24;

    final Model model;
    final Feed feed;
    final Readout readout;

    /**
     * Only a collection frees a tensor, and pooling makes little garbage on the heap, so outputs are used again. Their
     * number is fixed, or each of thousands of virtual threads would hold one while it waits for its turn.
     */
    private final Deque<Tensor> spareOutputs = new ConcurrentLinkedDeque<>();

    /** Runs the model once, on a row of two tokens or more, to see what it gives. */
    BatchRunner(Model model, Feed feed, Row sample, Function<Readout.Trial, Readout> chooser) {
        this.model = model;
        this.feed = feed;
        List<Row> rows = filled(List.of(sample));
        int length = Math.max(feed.fixedLength, sample.length());
        Map<String, Tensor> outputs;
        try {
            outputs = runUntimed(rows, length);
        } catch (WeftException failure) {
            Trials.requireOfTheModel(failure);
            throw explained(failure, sample);
        }
        this.readout = chooser.apply(new Readout.Trial(outputs, rows.size(), length));
        if (model.outputs().size() == 1) {
            spareOutputs.addAll(
                    Collections.nCopies(4 * Runtime.getRuntime().availableProcessors(), Tensor.zeros(readout.type, 0)));
        }
    }

    /** Copies of a row change no range that the model may take over the batch, and rows of padding might give NaN. */
    private List<Row> filled(List<Row> rows) {
        List<Row> filled = new ArrayList<>(rows);
        while (filled.size() < feed.fixedRows) {
            filled.add(rows.getFirst());
        }
        return filled;
    }

    /** The first runs of a cold JVM are a part of loading, and must not be held to the timeout of a request. */
    private Map<String, Tensor> runUntimed(List<Row> rows, int length) {
        return model.run(feed.fill(rows, length), ChronoUnit.FOREVER.getDuration());
    }

    /** Blames the tokenizer if the model refuses a row, but takes one as long of the first token, which every table has. */
    WeftException explained(WeftException failure, Row suspect) {
        return takes(suspect) || !takes(new Row(new long[suspect.length()]))
                ? failure
                : new WeftException(
                        "the model does not know these tokens, so the tokenizer may be another model's: "
                                + failure.getMessage(),
                        failure);
    }

    private boolean takes(Row row) {
        return Trials.succeeds(() -> runUntimed(filled(List.of(row)), Math.max(feed.fixedLength, row.length())));
    }

    /** As {@link #run} does, for a trial at load. */
    float[][] runAtLoad(List<Row> rows, int padTo) {
        List<Row> filled = filled(rows);
        int length = Math.max(feed.fixedLength, padTo);
        return read(runUntimed(filled, length), readout.shape(filled.size(), length), rows);
    }

    float[] runAlone(Row row) {
        return run(List.of(row), row.length(), List.of())[0];
    }

    /** The numbers of each row, none of which is empty or longer than the length to pad to. */
    float[][] run(List<Row> rows, int padTo, List<ExecutionObserver> observers) {
        List<Row> filled = filled(rows);
        int length = Math.max(feed.fixedLength, padTo);
        Map<String, Tensor> inputs = feed.fill(filled, length);
        long[] shape = readout.shape(filled.size(), length);
        long count = Arrays.stream(shape).reduce(1, Math::multiplyExact);
        Tensor spare = observers.isEmpty() && count <= LARGEST_SPARE ? spareOutputs.poll() : null;
        if (spare == null) {
            return read(model.run(inputs, observers), shape, rows);
        }
        try {
            if (spare.elementCount() < count) {
                // Powers of two, so that growing batches drop few of them.
                spare = Tensor.zeros(readout.type, Long.highestOneBit(2 * count - 1));
            }
            Tensor output = spare.slice(0, count).reshape(shape);
            model.run(inputs, Map.of(readout.output, output));
            return read(output, rows);
        } finally {
            // At the front, so that one caller grows only one of them.
            spareOutputs.push(spare);
        }
    }

    private float[][] read(Map<String, Tensor> outputs, long[] shape, List<Row> rows) {
        Tensor output = Objects.requireNonNull(outputs.get(readout.output));
        if (!Arrays.equals(output.shape(), shape)) {
            throw new WeftException(
                    "output " + readout.output + " is " + output + ", but these texts need " + Arrays.toString(shape));
        }
        return read(output, rows);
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
