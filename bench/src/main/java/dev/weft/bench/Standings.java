package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.cli.Table;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The rows of several models' races in one table. */
final class Standings {
    /** Times are the seconds of a run. The least is what the roofline allows, or NaN if that is not known. */
    record Row(String model, int threads, int set, String input, double weft, double peer, double least) {
        double ratio() {
            return peer / weft;
        }

        String rooflineShare() {
            return Double.isNaN(least) ? "-" : decimal(100 * least / weft, 0) + "%";
        }
    }

    private final Table table =
            new Table("lrrrrrr").add("model", "threads", "set", "Weft ms", "ORT ms", "ORT/Weft", "roofline");
    private final List<Row> rows = new ArrayList<>();

    void add(Row row) {
        rows.add(row);
        table.add(
                row.model(),
                Integer.toString(row.threads()),
                Integer.toString(row.set()),
                decimal(1e3 * row.weft(), 2),
                decimal(1e3 * row.peer(), 2),
                decimal(row.ratio(), 2),
                row.rooflineShare());
    }

    void addFailure(String model) {
        table.add(model, "", "", "", "", "failed");
    }

    List<Row> rows() {
        return List.copyOf(rows);
    }

    void print(PrintWriter out) {
        rows.stream()
                .collect(Collectors.groupingBy(
                        Row::threads, TreeMap::new, Collectors.mapping(Row::ratio, Collectors.toList())))
                .forEach((threads, values) -> {
                    Samples ratios = new Samples(values);
                    table.add("geometric mean", threads.toString(), "", "", "", decimal(ratios.geometricMean(), 2));
                    table.add("lowest", threads.toString(), "", "", "", decimal(ratios.min(), 2));
                });
        out.println();
        out.println("All models:");
        table.print(out, "  ");
    }
}
