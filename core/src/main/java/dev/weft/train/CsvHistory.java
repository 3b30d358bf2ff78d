package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.io.AtomicFile;
import dev.weft.io.FileErrors;
import dev.weft.training.Settings;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;

/**
 * The rows are its state, and the file follows them. So a restart drops the rows that were written after its
 * checkpoint, and brings back any that the file has lost.
 */
final class CsvHistory extends StandardCallback {
    private final Path file;
    private final List<String> rows = new ArrayList<>();

    /** That of the latest step. By the end of an epoch a schedule may have set the next. */
    private double learningRate = Double.NaN;

    private boolean fileMatches;

    CsvHistory(Path file) {
        super("history", Settings.of("file", file));
        // A slip must not replace a model or a data set.
        require(file.toString().matches("(?is).*\\.csv"), "file", "a .csv file");
        this.file = file;
    }

    @Override
    public void onSetupEnd(Training training) {
        write(training);
    }

    @Override
    public void onBatchEnd(Training training) {
        learningRate = training.learningRate();
    }

    @Override
    public void onEpochEnd(Training training) {
        addRow(training);
    }

    @Override
    public void onValidationEnd(Training training) {
        addRow(training);
    }

    @Override
    public void onTestEnd(Training training) {
        addRow(training);
    }

    private void addRow(Training training) {
        ExecutionContext context = training.context();
        ExecutionContext counters = training.context(Mode.TRAINING);
        StringBuilder row = new StringBuilder(context.mode() + "," + counters.epoch() + "," + counters.step() + ",");
        row.append(context.mode() == Mode.TRAINING ? Double.toString(learningRate) : "");
        row.append(',').append(context.objective());
        context.metrics().values().forEach(value -> row.append(',').append(value));
        rows.add(row.append('\n').toString());
        write(training);
    }

    private void write(Training training) {
        boolean appends = fileMatches && !rows.isEmpty() && Files.exists(file);
        fileMatches = false;
        try {
            if (appends) {
                Files.writeString(file, rows.getLast(), StandardOpenOption.APPEND);
            } else {
                StringBuilder text = new StringBuilder("mode,epoch,step,learning_rate,objective");
                training.context()
                        .metrics()
                        .keySet()
                        .forEach(name -> text.append(',').append(name));
                text.append('\n').append(String.join("", rows));
                AtomicFile.write(file, out -> out.write(text.toString().getBytes(StandardCharsets.UTF_8)));
            }
        } catch (IOException | WeftException e) {
            throw new WeftException("cannot write the history " + file + ": " + FileErrors.reason(e), e);
        }
        fileMatches = true;
    }

    @Override
    public void serialize(DataOutput out) throws IOException {
        super.serialize(out);
        out.writeDouble(learningRate);
        out.writeInt(rows.size());
        for (String row : rows) {
            out.writeUTF(row);
        }
    }

    @Override
    public void deserialize(DataInput in) throws IOException {
        super.deserialize(in);
        fileMatches = false;
        learningRate = in.readDouble();
        rows.clear();
        for (int left = in.readInt(); left > 0; left--) {
            rows.add(in.readUTF());
        }
    }
}
