package dev.weft.cli;

import dev.weft.Model;
import dev.weft.Port;
import dev.weft.Weft;
import dev.weft.vm.Executable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "inspect",
        description = "Show the inputs, outputs and operators, or what the compiler made of them.",
        footer = InspectCommand.EXAMPLE)
final class InspectCommand extends ModelCommand {
    static final String EXAMPLE = "  weft inspect examples/dense.tc --ir kernels --size B=8";
    private static final String STAGE_LABEL = "graph|optimized|fused|kernels|bytecode";
    private static final List<String> STAGES = List.of(STAGE_LABEL.split("\\|", -1));

    @Option(names = "--stats", description = "Show the executable's statistics.")
    boolean stats;

    @Option(names = "--text", description = "Show the VM's bytecode.")
    boolean text;

    @Option(names = "--python", description = "Show the VM's bytecode as Python.")
    boolean python;

    @Option(names = "--asm", description = "Show each kernel's generated code, and where it came from.")
    boolean assembly;

    @Option(names = "--ir", paramLabel = STAGE_LABEL, description = "Show the program at this stage.")
    @Nullable
    String stage;

    @Override
    public Integer call() {
        List<String> views = new ArrayList<>();
        if (stats) {
            views.add("stats");
        }
        if (text) {
            views.add("bytecode");
        }
        if (python) {
            views.add("python");
        }
        if (assembly && ("cuda".equals(loadOptions.target) || "opencl".equals(loadOptions.target)) && !hasDevice()) {
            // A blueprint is the same for every target, so a GPU's source can be shown without one.
            views.add(loadOptions.target);
            loadOptions.target = null;
        } else if (assembly) {
            views.add("asm");
        }
        if (stage != null) {
            requireUsage(
                    STAGES.contains(stage), "--ir has no stage '" + stage + "'; it has " + String.join(", ", STAGES));
            views.add(stage);
        }
        requireUsage(views.size() <= 1, "--stats, --text, --python, --asm and --ir exclude each other");
        if ((stats || text || python)
                && file.toString().toLowerCase(Locale.ROOT).endsWith(".weft")) {
            // This needs no target, and serves a program that was built by hand as well as a model.
            Executable executable = Executable.loadFromFile(file);
            out().println((stats ? executable.stats() : text ? executable.asText() : executable.asPython())
                    .stripTrailing());
            return 0;
        }
        try (Model model = load()) {
            if (views.isEmpty()) {
                printOverview(model);
            } else {
                out().println(model.describe(views.getFirst(), inputsToCompileFor(model))
                        .stripTrailing());
            }
        }
        return 0;
    }

    private boolean hasDevice() {
        return Weft.devices().stream()
                .anyMatch(device -> device.usable() && device.name().equals(loadOptions.target));
    }

    private void printOverview(Model model) {
        printPorts("inputs", model.inputs());
        if (!model.overridableInputs().isEmpty()) {
            printPorts("overridable inputs", model.overridableInputs());
        }
        printPorts("outputs", model.outputs());
        out().println("operators");
        Table operators = new Table("lr");
        model.operators().forEach((name, count) -> operators.add(name, count.toString()));
        operators.print(out(), "  ");
    }

    private void printPorts(String heading, List<Port> ports) {
        out().println(heading);
        Table table = new Table("ll");
        ports.forEach(port -> table.add(port.name(), Inputs.typeOf(port)));
        table.print(out(), "  ");
    }
}
