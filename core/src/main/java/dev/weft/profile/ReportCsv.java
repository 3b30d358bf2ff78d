package dev.weft.profile;

import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.StringJoiner;
import java.util.TreeSet;

/** Writes calls as comma-separated values that a spreadsheet cannot take for formulas. */
final class ReportCsv {
    private ReportCsv() {}

    /** Every metric's name, in character-code order. */
    static SortedSet<String> columnsOf(List<Map<String, Metric>> rows) {
        SortedSet<String> columns = new TreeSet<>();
        rows.forEach(row -> columns.addAll(row.keySet()));
        return columns;
    }

    static String write(List<Map<String, Metric>> calls) {
        SortedSet<String> columns = columnsOf(calls);
        StringJoiner header = new StringJoiner(",", "", "\n");
        for (String column : columns) {
            boolean plain = !column.isEmpty()
                    && !needsApostrophe(column)
                    && column.chars().noneMatch(next -> ",;\"\t\r\n".indexOf(next) >= 0);
            header.add(plain ? column : quoted(column));
        }
        StringBuilder text = new StringBuilder(header.toString());
        for (Map<String, Metric> call : calls) {
            StringJoiner line = new StringJoiner(",", "", "\n");
            for (String column : columns) {
                Metric metric = call.get(column);
                line.add(metric == null ? "" : cell(metric));
            }
            text.append(line);
        }
        return text.toString();
    }

    private static String cell(Metric metric) {
        return switch (metric) {
            case Metric.Duration(double microseconds) -> Double.toString(microseconds);
            case Metric.Percent(double percent) -> Double.toString(percent);
            case Metric.Count(long count) -> Long.toString(count);
            case Metric.Ratio(double ratio) -> Double.toString(ratio);
            case Metric.Text(String text) -> quoted(text);
        };
    }

    private static String quoted(String text) {
        return (needsApostrophe(text) ? "\"'" : "\"") + text.replace("\"", "\"\"") + '"';
    }

    /** Text that starts with an apostrophe gets one too, so that a reader can always undo this by dropping one. */
    private static boolean needsApostrophe(String text) {
        String stripped = text.stripLeading();
        return (!text.isEmpty() && "'\t\r\n".indexOf(text.charAt(0)) >= 0)
                || (!stripped.isEmpty() && "=+-@".indexOf(stripped.charAt(0)) >= 0);
    }
}
