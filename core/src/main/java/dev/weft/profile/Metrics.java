package dev.weft.profile;

import dev.weft.profile.Metric.Count;
import dev.weft.profile.Metric.Duration;
import dev.weft.profile.Metric.Percent;
import dev.weft.profile.Metric.Ratio;
import dev.weft.profile.Metric.Text;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Arithmetic on rows. A {@link Report} has made sure that each name has one kind. */
final class Metrics {
    private Metrics() {}

    /** The row's duration, or 0 without one. */
    static double microseconds(Map<String, Metric> row) {
        return row.get(Report.DURATION) instanceof Duration duration ? duration.microseconds() : 0;
    }

    /** One row for all these. Only rows that have a metric take part in it. */
    static Map<String, Metric> merge(List<Map<String, Metric>> rows) {
        Map<String, Metric> merged = new LinkedHashMap<>();
        Map<String, Integer> ratios = new HashMap<>();
        for (Map<String, Metric> row : rows) {
            row.forEach((name, metric) -> {
                merged.merge(name, metric, Metrics::add);
                if (metric instanceof Ratio) {
                    ratios.merge(name, 1, Integer::sum);
                }
            });
        }
        merged.replaceAll((name, metric) ->
                metric instanceof Ratio sum ? new Ratio(sum.ratio() / ratios.getOrDefault(name, 1)) : metric);
        return merged;
    }

    private static Metric add(Metric left, Metric right) {
        return switch (left) {
            case Duration(double microseconds) -> new Duration(microseconds + ((Duration) right).microseconds());
            case Percent(double percent) -> new Percent(percent + ((Percent) right).percent());
            case Count(long count) -> new Count(count + ((Count) right).count());
            case Ratio(double ratio) -> new Ratio(ratio + ((Ratio) right).ratio());
            case Text text -> text.equals(right) ? text : new Text("");
        };
    }

    /** What is left of a count or a duration without a part. A negative count marks a failed counter, and stays. */
    static Metric without(Metric whole, Metric part) {
        if (whole instanceof Count(long all) && part instanceof Count(long some) && all >= 0 && some >= 0) {
            return new Count(Math.max(0, all - some));
        }
        if (whole instanceof Duration(double all) && part instanceof Duration(double some)) {
            return new Duration(Math.max(0, all - some));
        }
        return whole;
    }

    /** The kind's name in JSON and in messages. */
    static String tag(Metric metric) {
        return switch (metric) {
            case Duration _ -> "microseconds";
            case Percent _ -> "percent";
            case Count _ -> "count";
            case Ratio _ -> "ratio";
            case Text _ -> "string";
        };
    }
}
