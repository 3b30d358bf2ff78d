package dev.weft.training;

import dev.weft.profile.DeviceId;
import dev.weft.profile.Metric;
import dev.weft.profile.Region;
import dev.weft.profile.Report;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Sums the time of regions as they end. A {@code Profiler} keeps every call, which a long run cannot afford. */
public final class RegionTotals {
    public static final String INCLUSIVE = "Inclusive (us)";
    public static final String COLOR = "Color";

    private static final class Sum {
        final String color;
        long count;
        long nanos;
        long nanosInside;

        Sum(String color) {
            this.color = color;
        }
    }

    private record Open(Sum sum, long startNanos) {}

    private final Map<String, Sum> sums = new LinkedHashMap<>();
    private final Deque<Open> open = new ArrayDeque<>();
    private long totalNanos;

    /** Regions that are begun for the same row are summed. */
    public void begin(String row, Region region) {
        open.push(new Open(sums.computeIfAbsent(row, _ -> new Sum(region.colorText())), System.nanoTime()));
    }

    public void end() {
        Open ended = open.pop();
        long nanos = System.nanoTime() - ended.startNanos;
        ended.sum.count++;
        ended.sum.nanos += nanos;
        if (open.isEmpty()) {
            totalNanos += nanos;
        } else {
            open.getFirst().sum.nanosInside += nanos;
        }
    }

    public boolean isEmpty() {
        return sums.isEmpty();
    }

    /** A row's duration leaves out the regions inside it, so the rows add up to the total. */
    public Report report() {
        List<Map<String, Metric>> rows = new ArrayList<>();
        sums.forEach((name, sum) -> {
            if (sum.count > 0) {
                Map<String, Metric> row = row(name, Math.max(0, sum.nanos - sum.nanosInside), sum.count);
                row.put(INCLUSIVE, new Metric.Duration(sum.nanos / 1e3));
                row.put(COLOR, new Metric.Text(sum.color));
                rows.add(row);
            }
        });
        return new Report(
                rows,
                Map.of(DeviceId.CPU.toString(), row("Total", totalNanos, 1)),
                Map.of(Report.FORMAT_VERSION, new Metric.Count(1)));
    }

    private Map<String, Metric> row(String name, long nanos, long count) {
        Map<String, Metric> row = new LinkedHashMap<>();
        row.put(Report.NAME, new Metric.Text(name));
        row.put(Report.DURATION, new Metric.Duration(nanos / 1e3));
        row.put(Report.PERCENT, new Metric.Percent(totalNanos == 0 ? 0 : 100.0 * nanos / totalNanos));
        row.put(Report.COUNT, new Metric.Count(count));
        row.put(Report.DEVICE, new Metric.Text(DeviceId.CPU.toString()));
        return row;
    }
}
