package dev.weft.cli.profile;

import dev.weft.profile.Metric;
import dev.weft.profile.Report;
import java.util.Map;
import java.util.Set;

/** One call of a report, a total or the configuration. */
record Row(Map<String, Metric> metrics) {
    static final String NAME = Report.NAME;
    static final String DURATION = Report.DURATION;
    static final String SHAPES = Report.ARGUMENT_SHAPES;
    static final String HASH = Report.HASH;
    static final String ORIGINS = "Origins";
    static final String OPERATORS = "Operators";
    static final String FLOPS = "FLOPs";
    static final String BYTES = "Bytes";
    static final String ROOFLINE = "Roofline (us)";
    static final String START = "Start (us)";
    static final String LIVE_BYTES = "Live bytes";
    static final String INCLUSIVE = "Inclusive (us)";
    static final String COLOR = "Color";

    /** What a call has without collectors. */
    static final Set<String> STANDARD = Set.of(
            NAME,
            DURATION,
            SHAPES,
            HASH,
            ORIGINS,
            OPERATORS,
            FLOPS,
            BYTES,
            ROOFLINE,
            START,
            LIVE_BYTES,
            Report.PERCENT,
            Report.DEVICE,
            Report.COUNT,
            "GFLOP/s",
            "GB/s",
            "Roofline share");

    /** NaN if there is no such number. */
    double number(String name) {
        return switch (metrics.get(name)) {
            case Metric.Duration(double microseconds) -> microseconds;
            case Metric.Percent(double percent) -> percent;
            case Metric.Count(long count) -> (double) count;
            case Metric.Ratio(double ratio) -> ratio;
            case Metric.Text _ -> Double.NaN;
            case null -> Double.NaN;
        };
    }

    /** Empty if there is no such text. */
    String text(String name) {
        return metrics.get(name) instanceof Metric.Text(String text) ? text : "";
    }

    boolean isKernel() {
        return metrics.containsKey(HASH);
    }
}
