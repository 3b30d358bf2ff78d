package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.cli.Table;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** How the time to load, answer once and close grows from a graph to one with ten times the nodes. */
record LoadRace(int nodes, List<LargeGraph> shapes, String target) {
    private static final int FACTOR = 10;

    /** A cold JIT would slow the small graph most, and so flatter the ratio. */
    private static final int WARM_UP_LOADS = 2;

    void run(PrintWriter out) throws IOException {
        Table table = new Table("lrrr").add("graph", nodes / FACTOR + " nodes, s", nodes + " nodes, s", "ratio");
        Path file = Files.createTempFile("graph", ".onnx");
        try {
            for (LargeGraph shape : shapes) {
                Files.write(file, shape.model(nodes / FACTOR).toByteArray());
                for (int load = 0; load < WARM_UP_LOADS; load++) {
                    seconds(file);
                }
                double small = seconds(file);
                Files.write(file, shape.model(nodes).toByteArray());
                double large = seconds(file);
                table.add(
                        shape.name().toLowerCase(Locale.ROOT),
                        decimal(small, 2),
                        decimal(large, 2),
                        decimal(large / small, 1));
            }
        } finally {
            Files.delete(file);
        }
        table.print(out, "");
    }

    private double seconds(Path file) {
        long start = System.nanoTime();
        try (Model model = Weft.load(file, Options.defaults().withTarget(target))) {
            model.run(Map.of("x", Tensor.zeros(DataType.FLOAT32, 2, LargeGraph.WIDTH)));
        }
        return (System.nanoTime() - start) / 1e9;
    }
}
