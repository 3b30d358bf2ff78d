package dev.weft.cli;

import dev.weft.Model;
import dev.weft.Tuning;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "tune",
        description = "Search schedules for this machine, and keep the winners in the --cache.",
        footer = TuneCommand.EXAMPLE)
final class TuneCommand extends ModelCommand {
    static final String EXAMPLE = "  weft tune model.onnx --size sequence_length=128 --budget 60s --cache model.tuning";

    private static final int LONGEST_ORIGIN = 60;

    @Option(names = "--budget", paramLabel = "TIME", description = "Such as 500ms, 90s, 5m or 1h. Default: 60s.")
    String budget = "60s";

    @Option(names = "--seed", paramLabel = "N", description = "For drawing candidates. Default: 0.")
    long seed;

    @Override
    public Integer call() {
        requireUsage(loadOptions.cache != null, "tune needs --cache FILE, to keep what it finds");
        Tuning tuning = Tuning.defaults()
                .withBudget(Durations.parse(commandLine(), "--budget", budget))
                .withSeed(seed);
        loadOptions.createsCache = true;
        try (Model model = load()) {
            Map<String, Tensor> inputs = givenInputs(model).makeUpMissing(err());
            try (Interruption interruption = new Interruption()) {
                List<Tuning.Kernel> kernels;
                boolean interrupted;
                try (TuningBar bar = new TuningBar(err(), tuning.budget())) {
                    kernels = model.tune(inputs, tuning.withProgress(bar::show));
                    interrupted = interruption.happened();
                }
                if (interrupted) {
                    err().println("interrupted; keeping the best so far");
                }
                print(kernels);
            }
        }
        return 0;
    }

    private void print(List<Tuning.Kernel> kernels) {
        Table table =
                new Table("lrrrrll").add("kernel", "launches", "time (us)", "tried", "speedup", "parameters", "from");
        List<Tuning.Kernel> searched =
                kernels.stream().filter(kernel -> kernel.candidates() > 0).toList();
        for (Tuning.Kernel kernel : searched) {
            String origin = Terminal.oneLine(kernel.origin());
            table.add(
                    Terminal.oneLine(kernel.name()),
                    Integer.toString(kernel.launches()),
                    String.format(Locale.ROOT, "%.1f", kernel.time().toNanos() / 1e3),
                    Integer.toString(kernel.candidates()),
                    String.format(Locale.ROOT, "%.2f", kernel.speedup()),
                    kernel.parameters(),
                    origin.length() > LONGEST_ORIGIN
                            ? "..." + origin.substring(origin.length() - LONGEST_ORIGIN)
                            : origin);
        }
        if (!searched.isEmpty()) {
            table.print(out(), "");
        }
        long faster = kernels.stream().filter(kernel -> kernel.speedup() > 1).count();
        out().println("searched " + searched.size() + " of " + kernels.size() + " kernels, " + faster
                + " faster than the default; saved " + loadOptions.cache);
        out().flush();
    }
}
