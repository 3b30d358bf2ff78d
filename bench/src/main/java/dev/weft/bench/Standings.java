package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.cli.Samples;
import dev.weft.cli.Table;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;

/** The rows of several models' races in one table. */
final class Standings {
    private final Table table = new Table("lrrrrr").add("model", "threads", "set", "Weft ms", "ORT ms", "ORT/Weft");
    private final List<Double> ratios = new ArrayList<>();

    void add(String model, int threads, int set, double weftSeconds, double peerSeconds) {
        ratios.add(peerSeconds / weftSeconds);
        table.add(
                model,
                Integer.toString(threads),
                Integer.toString(set),
                decimal(1e3 * weftSeconds, 2),
                decimal(1e3 * peerSeconds, 2),
                decimal(ratios.getLast(), 2));
    }

    void addFailure(String model) {
        table.add(model, "", "", "", "", "failed");
    }

    void print(PrintWriter out) {
        if (!ratios.isEmpty()) {
            table.add("geometric mean", "", "", "", "", decimal(new Samples(ratios).geometricMean(), 2));
        }
        out.println();
        out.println("All models:");
        table.print(out, "  ");
    }
}
