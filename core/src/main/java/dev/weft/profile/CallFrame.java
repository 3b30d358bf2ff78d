package dev.weft.profile;

import dev.weft.tensor.DataType;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One call of a profile. It only keeps references while the clock runs; {@link #row} does the work, afterwards. */
final class CallFrame {
    final String name;
    final DeviceId device;
    final Timer timer;

    /** Also covers a job's collectors, whose time is not its caller's own either. */
    @Nullable
    Timer withCollectors;

    /** The call that this one is directly inside. */
    @Nullable
    CallFrame parent;

    /** One for each collector, while the call is open. */
    @Nullable
    Object @Nullable [] tokens;

    /** Only while the call is open, because a job holds tensors. */
    @Nullable
    Job job;

    @Nullable
    Region region;

    /** For a job's call: the type and then the sizes of each tensor argument. Unused places are null. */
    @Nullable
    Object @Nullable [] typesAndShapes;

    Map<String, Metric> startExtra = Map.of();
    Map<String, Metric> stopExtra = Map.of();
    Map<String, Metric> collected = Map.of();

    CallFrame(String name, DeviceId device, Timer timer) {
        this.name = name;
        this.device = device;
        this.timer = timer;
    }

    boolean isJob() {
        return typesAndShapes != null;
    }

    /** The row, given its time and what the collectors found. */
    Map<String, Metric> row(long nanos, Map<String, Metric> fromCollectors) {
        Map<String, Metric> row = new LinkedHashMap<>();
        row.put(Report.NAME, new Metric.Text(name));
        row.put(Report.DURATION, new Metric.Duration(nanos / 1e3));
        row.put(Report.COUNT, new Metric.Count(1));
        row.put(Report.DEVICE, new Metric.Text(device.toString()));
        if (typesAndShapes != null) {
            StringBuilder text = new StringBuilder();
            for (int at = 0; at < typesAndShapes.length; at += 2) {
                if (typesAndShapes[at] instanceof DataType type && typesAndShapes[at + 1] instanceof long[] shape) {
                    text.append(text.isEmpty() ? "" : ", ").append(ShapeStrings.of(type, shape));
                }
            }
            row.put(Report.ARGUMENT_SHAPES, new Metric.Text(text.toString()));
        }
        row.putAll(startExtra);
        row.putAll(stopExtra);
        row.putAll(fromCollectors);
        return row;
    }
}
