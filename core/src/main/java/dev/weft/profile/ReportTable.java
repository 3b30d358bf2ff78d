package dev.weft.profile;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Lays a report out in columns. */
final class ReportTable {
    private static final List<String> FIRST_COLUMNS =
            List.of(Report.NAME, Report.DURATION, Report.PERCENT, Report.DEVICE, Report.COUNT, Report.ARGUMENT_SHAPES);

    private ReportTable() {}

    static String write(Report report, boolean sort, boolean columnSums) {
        List<Map<String, Metric>> rows = new ArrayList<>(report.calls());
        if (sort) {
            rows.sort(Comparator.comparingDouble(Metrics::microseconds).reversed());
        }
        if (columnSums) {
            Map<String, Metric> sums = Metrics.merge(rows);
            sums.values().removeIf(metric -> metric instanceof Metric.Ratio || metric instanceof Metric.Text);
            rows.add(named("-".repeat(10), Map.of()));
            rows.add(named("Sum", sums));
        }
        report.deviceMetrics().values().forEach(total -> rows.add(named("Total", total)));

        Set<String> columns = new LinkedHashSet<>(FIRST_COLUMNS);
        columns.addAll(ReportCsv.columnsOf(rows));
        List<List<String>> lines = new ArrayList<>();
        lines.add(columns.stream().map(ReportTable::visible).toList());
        for (Map<String, Metric> row : rows) {
            lines.add(columns.stream()
                    .map(row::get)
                    .map(metric -> metric == null ? "" : cell(metric))
                    .toList());
        }
        StringBuilder text = align(lines, columns.size()).append("\nConfiguration\n-------------\n");
        report.configuration().forEach((key, value) -> text.append(visible(key) + ": " + cell(value) + "\n"));
        return text.toString();
    }

    private static Map<String, Metric> named(String name, Map<String, Metric> metrics) {
        Map<String, Metric> row = new HashMap<>(metrics);
        row.put(Report.NAME, new Metric.Text(name));
        return row;
    }

    private static StringBuilder align(List<List<String>> lines, int columns) {
        int[] widths = new int[columns];
        for (List<String> line : lines) {
            for (int column = 0; column < columns; column++) {
                widths[column] = Math.max(widths[column], width(line.get(column)));
            }
        }
        StringBuilder text = new StringBuilder();
        for (List<String> line : lines) {
            for (int column = 0; column < columns; column++) {
                String cell = line.get(column);
                String padding = " ".repeat(widths[column] - width(cell));
                text.append(column == 0 ? cell + padding : padding + cell).append("  ");
            }
            text.append('\n');
        }
        return text;
    }

    private static int width(String cell) {
        return cell.codePointCount(0, cell.length());
    }

    private static String cell(Metric metric) {
        return switch (metric) {
            case Metric.Duration(double microseconds) -> String.format(Locale.ROOT, "%,.2f", microseconds);
            case Metric.Percent(double percent) -> String.format(Locale.ROOT, "%.2f", percent);
            case Metric.Count(long count) -> String.format(Locale.ROOT, "%,d", count);
            case Metric.Ratio(double ratio) -> twoDigits(ratio);
            case Metric.Text(String text) -> visible(text);
        };
    }

    private static String twoDigits(double value) {
        if (!Double.isFinite(value)) {
            return Double.toString(value);
        }
        BigDecimal rounded = BigDecimal.valueOf(value).round(new MathContext(2)).stripTrailingZeros();
        return Math.abs(rounded.scale()) < 9 ? rounded.toPlainString() : rounded.toString();
    }

    /** Names come from model files: they must neither break a row nor command the terminal. */
    private static String visible(String text) {
        StringBuilder escaped = new StringBuilder();
        for (int at = 0; at < text.length(); at++) {
            char next = text.charAt(at);
            int type = Character.getType(next);
            if (next == '\n' || next == '\r' || next == '\t') {
                escaped.append('\\').append(next == '\n' ? 'n' : next == '\r' ? 'r' : 't');
            } else if (type == Character.CONTROL
                    || type == Character.FORMAT
                    || type == Character.LINE_SEPARATOR
                    || type == Character.PARAGRAPH_SEPARATOR) {
                escaped.append("\\u").append(HexFormat.of().toHexDigits(next));
            } else {
                escaped.append(next);
            }
        }
        return escaped.toString();
    }
}
