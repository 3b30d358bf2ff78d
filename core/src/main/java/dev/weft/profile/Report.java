package dev.weft.profile;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What a profile found. It is immutable, keeps the order of what it was given, and prints the same in every locale.
 *
 * @param calls a row of metrics for each call
 * @param deviceMetrics the totals, by device
 * @param configuration the circumstances of the run
 */
public record Report(
        List<Map<String, Metric>> calls,
        Map<String, Map<String, Metric>> deviceMetrics,
        Map<String, Metric> configuration) {
    public static final String NAME = "Name";
    public static final String DURATION = "Duration (us)";
    public static final String PERCENT = "Percent";
    public static final String DEVICE = "Device";
    public static final String COUNT = "Count";
    public static final String ARGUMENT_SHAPES = "Argument Shapes";

    /** Where calls have it, it takes the place of the name in deciding which are merged. */
    public static final String HASH = "Hash";

    /** In the configuration. */
    public static final String THREADS = "Number of threads";

    /** A count in the configuration, since other readers refuse further top-level keys. Without it a report is version 1. */
    public static final String FORMAT_VERSION = "Format version";

    /** Refuses a column that has metrics of two kinds. */
    public Report {
        Map<String, Metric> kinds = new HashMap<>();
        List<Map<String, Metric>> rows = new ArrayList<>(calls.size());
        for (Map<String, Metric> call : calls) {
            rows.add(checkedCopy(call, kinds));
        }
        Map<String, Map<String, Metric>> totals = new LinkedHashMap<>();
        for (Map.Entry<String, Map<String, Metric>> total : deviceMetrics.entrySet()) {
            totals.put(total.getKey(), checkedCopy(total.getValue(), kinds));
        }
        calls = List.copyOf(rows);
        deviceMetrics = Collections.unmodifiableMap(totals);
        configuration = checkedCopy(configuration, new HashMap<>());
    }

    /** Reads what {@link #asJson} wrote. A fault's message gives its line and column. */
    public static Report fromJson(String json) {
        return ReportJson.read(json);
    }

    /**
     * One report of several runs or processes. It has all their calls, in order, and for each device the merged totals.
     * A call's percentage is now of the longest of those. The configuration keeps what all the reports agree on.
     *
     * @throws WeftException if two of them have metrics of different kinds under one name
     */
    public static Report merge(List<Report> reports) {
        List<Map<String, Metric>> calls = new ArrayList<>();
        Map<String, List<Map<String, Metric>>> totalsByDevice = new LinkedHashMap<>();
        Map<String, Metric> agreed =
                new LinkedHashMap<>(reports.isEmpty() ? Map.of() : reports.getFirst().configuration);
        Map<String, Metric> kinds = new HashMap<>();
        for (Report report : reports) {
            report.calls.forEach(call -> calls.add(new LinkedHashMap<>(call)));
            report.deviceMetrics.forEach((device, total) -> totalsByDevice
                    .computeIfAbsent(device, _ -> new ArrayList<>())
                    .add(checkedCopy(total, kinds)));
            agreed.entrySet().retainAll(report.configuration.entrySet());
        }
        Map<String, Map<String, Metric>> totals = new LinkedHashMap<>();
        totalsByDevice.forEach((device, parts) -> totals.put(device, Metrics.merge(parts)));
        double longest = totals.values().stream()
                .mapToDouble(Metrics::microseconds)
                .max()
                .orElse(0);
        for (Map<String, Metric> call : calls) {
            call.replace(PERCENT, new Metric.Percent(longest == 0 ? 0 : 100 * Metrics.microseconds(call) / longest));
        }
        return new Report(calls, totals, agreed);
    }

    /**
     * The same report with one row for all calls that agree on hash (or name, without one), argument shapes and device,
     * in the order first seen.
     */
    public Report aggregated() {
        Map<List<?>, List<Map<String, Metric>>> groups = new LinkedHashMap<>();
        for (Map<String, Metric> call : calls) {
            String identity = call.containsKey(HASH) ? HASH : NAME;
            List<?> key =
                    Arrays.<Object>asList(identity, call.get(identity), call.get(ARGUMENT_SHAPES), call.get(DEVICE));
            groups.computeIfAbsent(key, first -> new ArrayList<>()).add(call);
        }
        return new Report(groups.values().stream().map(Metrics::merge).toList(), deviceMetrics, configuration);
    }

    /** Sorted, aggregated and with sums. */
    public String asTable() {
        return asTable(true, true, true);
    }

    /**
     * The calls, the totals and the configuration as text. Control characters in names are written as escapes.
     *
     * @param sort whether the longest row comes first
     * @param aggregate whether calls are {@linkplain #aggregated merged}
     * @param columnSums whether there is a row of sums
     */
    public String asTable(boolean sort, boolean aggregate, boolean columnSums) {
        return ReportTable.write(aggregate ? aggregated() : this, sort, columnSums);
    }

    /**
     * The calls alone, unmerged and in order. Text that a spreadsheet would take for a formula, or that starts with an
     * apostrophe, gets an apostrophe in front.
     */
    public String asCsv() {
        return ReportCsv.write(calls);
    }

    /** Everything, on one line of ASCII. */
    public String asJson() {
        return ReportJson.write(this);
    }

    /** The {@linkplain #asTable() table}. */
    @Override
    public String toString() {
        return asTable();
    }

    private static Map<String, Metric> checkedCopy(Map<String, Metric> row, Map<String, Metric> kinds) {
        Map<String, Metric> copy = new LinkedHashMap<>(row);
        for (Map.Entry<String, Metric> cell : copy.entrySet()) {
            if (cell.getKey() == null || cell.getValue() == null) {
                throw new WeftException("a metric needs a name and a value, but got " + cell);
            }
            Metric first = kinds.putIfAbsent(cell.getKey(), cell.getValue());
            if (first != null && first.getClass() != cell.getValue().getClass()) {
                throw new WeftException("the metric '" + cell.getKey() + "' has two kinds: " + Metrics.tag(first)
                        + " and " + Metrics.tag(cell.getValue()));
            }
        }
        return Collections.unmodifiableMap(copy);
    }
}
