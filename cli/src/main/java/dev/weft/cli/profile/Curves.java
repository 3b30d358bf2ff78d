package dev.weft.cli.profile;

import dev.weft.train.Callback;
import dev.weft.train.ExecutionContext;
import dev.weft.train.Mode;
import dev.weft.train.Training;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Keeps the loss and the metrics of a run for its page. They are in its checkpoints, so a restart's page is whole. */
public final class Curves extends Callback {
    /** About one for each two pixels. Beyond it, neighbours are merged. */
    private static final int MOST_BATCH_POINTS = 400;

    /** The sums of the loss and of each metric over so many batches, or the means of a pass as if of one. */
    record Point(String kind, long epoch, long step, long count, List<Double> sums) {
        Point plus(Point later) {
            List<Double> added = IntStream.range(0, sums.size())
                    .mapToObj(measure -> sums.get(measure) + later.sums.get(measure))
                    .toList();
            return new Point(kind, later.epoch, later.step, count + later.count, added);
        }
    }

    final List<String> measures = new ArrayList<>(List.of("loss"));
    final List<Point> batches = new ArrayList<>();
    final List<Point> passes = new ArrayList<>();

    public Curves() {}

    public boolean isEmpty() {
        return batches.isEmpty();
    }

    @Override
    public String name() {
        return "curves";
    }

    @Override
    public void onSetupBegin(Training training) {
        measures.addAll(training.context().metrics().keySet());
    }

    @Override
    public void onBatchEnd(Training training) {
        ExecutionContext context = training.context();
        Point point = point(training, "batch", context.batchObjective(), context.batchMetrics());
        if (batches.size() > 1 && batches.getLast().count < batches.getFirst().count) {
            point = batches.removeLast().plus(point);
        } else if (batches.size() == MOST_BATCH_POINTS) {
            for (int at = 0; at < MOST_BATCH_POINTS / 2; at++) {
                batches.set(at, batches.get(at).plus(batches.remove(at + 1)));
            }
        }
        batches.add(point);
    }

    @Override
    public void onEpochEnd(Training training) {
        ExecutionContext context = training.context();
        passes.add(point(training, context.mode().toString(), context.objective(), context.metrics()));
    }

    @Override
    public void onValidationEnd(Training training) {
        onEpochEnd(training);
    }

    @Override
    public void onTestEnd(Training training) {
        onEpochEnd(training);
    }

    private static Point point(Training training, String kind, double loss, Map<String, Double> metrics) {
        List<Double> values = new ArrayList<>(metrics.values());
        values.addFirst(loss);
        ExecutionContext counters = training.context(Mode.TRAINING);
        return new Point(kind, counters.epoch(), counters.step(), 1, values);
    }

    @Override
    public void serialize(DataOutput out) throws IOException {
        super.serialize(out);
        for (List<Point> points : List.of(batches, passes)) {
            out.writeInt(points.size());
            for (Point point : points) {
                out.writeUTF(point.kind);
                out.writeLong(point.epoch);
                out.writeLong(point.step);
                out.writeLong(point.count);
                for (double sum : point.sums) {
                    out.writeDouble(sum);
                }
            }
        }
    }

    @Override
    public void deserialize(DataInput in) throws IOException {
        super.deserialize(in);
        for (List<Point> points : List.of(batches, passes)) {
            points.clear();
            for (int left = in.readInt(); left > 0; left--) {
                Point point = new Point(in.readUTF(), in.readLong(), in.readLong(), in.readLong(), new ArrayList<>());
                while (point.sums.size() < measures.size()) {
                    point.sums.add(in.readDouble());
                }
                points.add(point);
            }
        }
    }
}
