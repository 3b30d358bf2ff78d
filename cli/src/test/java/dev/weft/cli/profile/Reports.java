package dev.weft.cli.profile;

import dev.weft.profile.Metric;
import dev.weft.profile.Report;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Profiles with known numbers. */
final class Reports {
    static final String HOSTILE =
            "</script><img src=x onerror=\"throw 1\"><!--<script> '$1' \\ /*scripts*/\n\u001b[2J\u009b\u202e\u2028=1|,";

    private Reports() {}

    static String node(String name) {
        return "node 1 \"" + name + "\" (MatMul)";
    }

    /** It does two million operations on a million bytes. */
    static Map<String, Metric> call(String hash, String origins, double start, double time, double roofline) {
        Map<String, Metric> call = new HashMap<>();
        call.put("Name", new Metric.Text("kernel_" + hash));
        call.put("Hash", new Metric.Text(hash));
        call.put("Argument Shapes", new Metric.Text("float32[2, 3]"));
        call.put("Origins", new Metric.Text(origins));
        call.put("Operators", new Metric.Text("MatMul"));
        call.put("Start (us)", new Metric.Ratio(start));
        call.put("Duration (us)", new Metric.Duration(time));
        call.put("Roofline (us)", new Metric.Duration(roofline));
        call.put("FLOPs", new Metric.Count(2_000_000));
        call.put("Bytes", new Metric.Count(1_000_000));
        call.put("Live bytes", new Metric.Ratio(3072));
        return call;
    }

    static Profile profile(double total, List<Map<String, Metric>> calls) {
        return new Profile(new Report(
                calls,
                Map.of("cpu0", Map.of("Duration (us)", new Metric.Duration(total))),
                Map.of(
                        "Target", new Metric.Text("avx2"),
                        "Number of threads", new Metric.Count(2),
                        "Peak GFLOP/s", new Metric.Ratio(100),
                        "Cache GB/s", new Metric.Ratio(80),
                        "Memory GB/s", new Metric.Ratio(20),
                        "Weight bytes", new Metric.Count(3 << 20),
                        "Peak bytes", new Metric.Count(3072),
                        "Peak tensors",
                                new Metric.Text("1024\tint64[128]\tinput ids\n2048\tfloat32[512]\t" + HOSTILE))));
    }
}
