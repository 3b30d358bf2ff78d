package dev.weft.cli.profile;

import dev.weft.cli.Table;
import dev.weft.cli.Terminal;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Prints a profile in lines of at most 120 characters. Numbers stay whole, and names get the room that is left. */
public final class ProfileTable {
    private static final int WIDTH = 120;
    private static final int GAP = 2;
    private static final int SHOWN_HOLDERS = 5;
    private static final int COUNTERS_PER_TABLE = 4;
    private static final int LONGEST_COUNTER_NAME = 20;

    private final Profile profile;
    private final @Nullable Profile baseline;
    private final PrintWriter out;

    private ProfileTable(Profile profile, @Nullable Profile baseline, PrintWriter out) {
        this.profile = profile;
        this.baseline = baseline;
        this.out = out;
    }

    public static void print(Profile profile, @Nullable Profile baseline, PrintWriter out) {
        ProfileTable table = new ProfileTable(profile, baseline, out);
        table.printMachine();
        table.printKernels();
        table.printCounters();
        table.printMemory();
        table.printWorst();
    }

    private void printMachine() {
        Row configuration = profile.configuration();
        printLine("Target " + configuration.text("Target") + ", threads "
                + format("%.0f", configuration.number("Number of threads")) + ". Measured limits: "
                + format("%.1f", configuration.number("Peak GFLOP/s")) + " GFLOP/s, "
                + format("%.1f", configuration.number("Cache GB/s")) + " GB/s from cache, "
                + format("%.1f", configuration.number("Memory GB/s")) + " GB/s from memory.");
        out.println();
    }

    private void printKernels() {
        List<List<String>> rows = new ArrayList<>();
        rows.add(withChange(
                List.of("#", "Origin", "Operators", "Count", "Time (us)", "Share", "GFLOP/s", "GB/s", "Roofline"),
                "Change (us)",
                ""));
        for (Comparison comparison : Comparison.of(profile, baseline)) {
            Kernel kernel = comparison.kernel();
            String operators = kernel.operators();
            List<String> cells = comparison.status() == Comparison.Status.GONE
                    ? List.of("", kernel.label(), operators, "", "", "", "", "", "")
                    : measures(String.valueOf(rows.size()), kernel.label(), operators, kernel);
            String relative = switch (comparison.status()) {
                case KEPT -> format("%+.0f%%", 100 * comparison.changeMicroseconds() / comparison.microsecondsBefore());
                case NEW -> "new";
                case GONE -> "gone";
            };
            rows.add(withChange(cells, format("%+,.1f", comparison.changeMicroseconds()), relative));
        }
        if (!profile.calls().isEmpty()) {
            rows.add(measures("", "Sum", "", profile.sum()));
        }
        double before = baseline == null ? Double.NaN : baseline.microseconds();
        double change = profile.microseconds() - before;
        rows.add(withChange(
                List.of("", "Total", "", "", time(profile.microseconds()), "", "", "", ""),
                format("%+,.1f", change),
                format("%+.0f%%", 100 * change / before)));
        printFitted(rows);
    }

    private List<String> measures(String number, String label, String operators, Kernel kernel) {
        return List.of(
                number,
                label,
                operators,
                String.valueOf(kernel.calls().size()),
                time(kernel.microseconds()),
                format("%.1f%%", 100 * kernel.microseconds() / profile.microseconds()),
                format("%.1f", kernel.gigaflopsPerSecond()),
                format("%.1f", kernel.gigabytesPerSecond()),
                format("%.0f%%", 100 * kernel.rooflineShare()));
    }

    private List<String> withChange(List<String> cells, String absolute, String relative) {
        List<String> row = new ArrayList<>(cells);
        if (baseline != null) {
            Collections.addAll(row, absolute, relative);
        }
        return row;
    }

    private void printCounters() {
        for (List<String> names : profile.counters().stream()
                .gather(Gatherers.windowFixed(COUNTERS_PER_TABLE))
                .toList()) {
            List<List<String>> rows = new ArrayList<>();
            rows.add(counterRow("#", "Origin", names, name -> keepStart(clean(name), LONGEST_COUNTER_NAME)));
            for (Kernel kernel : profile.kernels()) {
                rows.add(counterRow(
                        String.valueOf(rows.size()), kernel.label(), names, name -> count(kernel.merged(name))));
            }
            rows.add(
                    counterRow("", "Total", names, name -> count(profile.total().number(name))));
            out.println();
            printFitted(rows);
        }
    }

    private static List<String> counterRow(
            String number, String label, List<String> names, UnaryOperator<String> cell) {
        return Stream.concat(Stream.of(number, label, ""), names.stream().map(cell))
                .toList();
    }

    private void printMemory() {
        Row configuration = profile.configuration();
        out.println();
        printLine("Peak memory: " + bytes(configuration.number("Peak bytes")) + " of tensors, beside "
                + bytes(configuration.number("Weight bytes")) + " of weights.");
        List<Profile.Holder> holders = profile.peakHolders();
        List<List<String>> rows = new ArrayList<>();
        for (Profile.Holder holder : holders.subList(0, Math.min(SHOWN_HOLDERS, holders.size()))) {
            rows.add(List.of("", holder.label(), holder.type(), bytes(holder.bytes())));
        }
        if (holders.size() > SHOWN_HOLDERS) {
            double rest = holders.stream()
                    .skip(SHOWN_HOLDERS)
                    .mapToDouble(Profile.Holder::bytes)
                    .sum();
            rows.add(List.of("", (holders.size() - SHOWN_HOLDERS) + " more", "", bytes(rest)));
        }
        printFitted(rows);
    }

    private void printWorst() {
        List<List<String>> rows = new ArrayList<>();
        for (Kernel kernel : profile.worst()) {
            rows.add(List.of(
                    String.valueOf(profile.kernels().indexOf(kernel) + 1),
                    kernel.label(),
                    kernel.operators(),
                    time(kernel.lostMicroseconds()) + " us lost",
                    format("at %.0f%% of the roofline", 100 * kernel.rooflineShare())));
        }
        out.println();
        printLine(rows.isEmpty() ? "No kernel ran." : "Most time lost against the roofline:");
        printFitted(rows);
    }

    /** Each row is a number, a label, a description and then figures. */
    private void printFitted(List<List<String>> rows) {
        int columns = rows.stream().mapToInt(List::size).max().orElse(3);
        int[] widths = new int[columns];
        for (List<String> row : rows) {
            for (int column = 0; column < row.size(); column++) {
                widths[column] = Math.max(widths[column], row.get(column).length());
            }
        }
        int room = WIDTH - GAP * (columns - 1) - (Arrays.stream(widths).sum() - widths[1] - widths[2]);
        int labelWidth = Math.min(widths[1], Math.max(room - widths[2], room * 3 / 4));
        Table table = new Table("rll" + "r".repeat(columns - 3));
        for (List<String> row : rows) {
            String[] cells = row.toArray(String[]::new);
            cells[1] = keepEnd(clean(cells[1]), labelWidth);
            cells[2] = keepStart(clean(cells[2]), room - labelWidth);
            table.add(cells);
        }
        table.print(out, "");
    }

    private void printLine(String line) {
        out.println(keepStart(clean(line), WIDTH));
    }

    private static String clean(String name) {
        return Terminal.printable(name).replace('\n', ' ').replace('\t', ' ');
    }

    private static String keepStart(String text, int width) {
        if (text.length() <= width) {
            return text;
        }
        int end = Math.max(0, width - 1);
        return text.substring(0, Character.isLowSurrogate(text.charAt(end)) ? Math.max(0, end - 1) : end) + "…";
    }

    /** Paths share their beginnings, so whole segments go from there. */
    private static String keepEnd(String text, int width) {
        if (text.length() <= width) {
            return text;
        }
        int start = text.length() - Math.max(1, width - 1);
        int slash = text.indexOf('/', start);
        if (slash >= 0 && slash < start + width / 2) {
            start = slash;
        }
        return "…" + text.substring(Character.isLowSurrogate(text.charAt(start)) ? start + 1 : start);
    }

    private static String time(double microseconds) {
        return format("%,.1f", microseconds);
    }

    private static String count(double value) {
        return format(value == Math.rint(value) ? "%,.0f" : "%,.2f", value);
    }

    private static String bytes(double bytes) {
        if (bytes < 1024) {
            return format("%.0f B", bytes);
        }
        return bytes < 1 << 20 ? format("%.1f KiB", bytes / 1024) : format("%,.1f MiB", bytes / (1 << 20));
    }

    /** A missing number is blank. */
    private static String format(String pattern, double value) {
        return Double.isFinite(value) ? String.format(Locale.ROOT, pattern, value) : "";
    }
}
