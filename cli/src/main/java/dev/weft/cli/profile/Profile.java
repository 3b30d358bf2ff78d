package dev.weft.cli.profile;

import static java.util.Comparator.comparingDouble;

import dev.weft.WeftException;
import dev.weft.io.FileErrors;
import dev.weft.profile.Report;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The report of one run, with its calls merged into kernels. */
public final class Profile {
    /** Some 300,000 calls. */
    private static final int LARGEST_FILE_BYTES = 256 << 20;

    private static final int WORST_KERNELS = 3;

    /** A tensor that is live at the peak. */
    record Holder(double bytes, String type, String origin) {
        String label() {
            return Labels.of(List.of(origin));
        }
    }

    private final List<Row> calls;
    private final List<Kernel> kernels;
    private final Row total;
    private final Row configuration;

    public Profile(Report report) {
        calls = report.calls().stream().map(Row::new).toList();
        kernels = Kernel.merge(calls);
        total = totalOf(report);
        configuration = new Row(report.configuration());
    }

    /** Reads what {@code weft profile --format json} printed. */
    public static Profile read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(LARGEST_FILE_BYTES + 1);
            if (bytes.length > LARGEST_FILE_BYTES) {
                throw new WeftException("a report may have " + (LARGEST_FILE_BYTES >> 20) + " MiB at most");
            }
            Profile profile = new Profile(Report.fromJson(new String(bytes, StandardCharsets.UTF_8)));
            if (!Double.isFinite(profile.microseconds())) {
                throw new WeftException("it has no total time");
            }
            return profile;
        } catch (IOException e) {
            throw new WeftException("cannot read the baseline " + file + ": " + FileErrors.reason(e), e);
        } catch (WeftException e) {
            throw new WeftException(
                    "the baseline " + file + " is not what weft profile --format json prints: " + e.getMessage(), e);
        }
    }

    /** The time of the whole run. */
    public static double microseconds(Report report) {
        return totalOf(report).number(Row.DURATION);
    }

    private static Row totalOf(Report report) {
        return report.deviceMetrics().values().stream()
                .map(Row::new)
                .max(comparingDouble(total -> total.number(Row.DURATION)))
                .orElse(new Row(Map.of()));
    }

    double microseconds() {
        return total.number(Row.DURATION);
    }

    List<Row> calls() {
        return calls;
    }

    /** The longest comes first. */
    List<Kernel> kernels() {
        return kernels;
    }

    Row total() {
        return total;
    }

    Row configuration() {
        return configuration;
    }

    /** All calls as one. */
    Kernel sum() {
        return new Kernel(calls);
    }

    /** The metrics that collectors added. */
    List<String> counters() {
        return calls.stream()
                .flatMap(call -> call.metrics().keySet().stream().filter(name -> Double.isFinite(call.number(name))))
                .filter(name -> !Row.STANDARD.contains(name))
                .distinct()
                .sorted()
                .toList();
    }

    /** The kernels that lose most time against the roofline, the worst first. */
    List<Kernel> worst() {
        return kernels.stream()
                .filter(kernel -> Double.isFinite(kernel.lostMicroseconds()))
                .sorted(comparingDouble(Kernel::lostMicroseconds).reversed())
                .limit(WORST_KERNELS)
                .toList();
    }

    /** The largest comes first. */
    List<Holder> peakHolders() {
        List<Holder> holders = new ArrayList<>();
        for (String line : configuration.text("Peak tensors").split("\n", -1)) {
            String[] fields = line.split("\t", 3);
            // Anything else is the rest of a name with a line break.
            if (fields.length == 3 && fields[0].matches("[0-9]+")) {
                holders.add(new Holder(Double.parseDouble(fields[0]), fields[1], fields[2]));
            }
        }
        holders.sort(comparingDouble(Holder::bytes).reversed());
        return holders;
    }
}
