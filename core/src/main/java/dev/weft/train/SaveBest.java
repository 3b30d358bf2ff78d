package dev.weft.train;

import dev.weft.training.Settings;
import java.nio.file.Files;
import java.nio.file.Path;

final class SaveBest extends PlateauCallback {
    static final String OBJECTIVE = "objective";

    private final Path file;
    private final String metric;
    private final boolean highest;

    SaveBest(Path file, String metric, boolean highest) {
        super("save_best", Settings.of("file", file, "metric", metric, "highest", highest));
        require(file.toString().matches("(?is).*\\.(onnx|weft)"), "file", "an .onnx or a .weft file");
        this.file = file;
        this.metric = metric;
        this.highest = highest;
    }

    /** What would fail after an epoch fails before the first step. */
    @Override
    public void setup(Training training) {
        require(Files.isDirectory(file.toAbsolutePath().resolveSibling("")), "file", "in a directory that exists");
        training.network().checkFormat(file);
        var metrics = training.context().metrics().keySet();
        require(metric.equals(OBJECTIVE) || metrics.contains(metric), "metric", OBJECTIVE + " or one of " + metrics);
    }

    @Override
    void judge(Training training) {
        ExecutionContext context = training.context();
        double score = metric.equals(OBJECTIVE) ? context.objective() : context.metric(metric);
        if (plateau.improves(highest ? -score : score)) {
            training.network().save(file);
        }
    }
}
