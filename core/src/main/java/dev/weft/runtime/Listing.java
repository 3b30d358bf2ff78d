package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.blueprint.Blueprint;
import dev.weft.fuse.Group;
import dev.weft.fuse.GroupPrinter;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.KernelPrinter;
import dev.weft.vm.Executable;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A program at each stage of its compilation.
 *
 * @param kernels by the name under which the bytecode launches them
 */
public record Listing(
        @Nullable Stages stages, Blueprint blueprint, Map<String, Kernel> kernels, Executable executable) {
    /** What comes before the blueprint, and is not saved. */
    public record Stages(Graph source, Graph optimized, List<Group> groups) {}

    public String describe(String stage, Engine engine) {
        return switch (stage) {
            case "graph" -> unsaved(stage).source.toString();
            case "optimized" -> unsaved(stage).optimized.toString();
            case "fused" -> GroupPrinter.print(unsaved(stage).optimized, unsaved(stage).groups);
            case "kernels" -> engine.isOnGpu() ? DeviceListing.kernels(blueprint, engine) : printKernels();
            case "asm" ->
                engine.isOnGpu()
                        ? DeviceListing.source(blueprint, engine, engine.targetName())
                        : KernelListing.print(blueprint.launches(), kernels, engine.target());
            case "cuda", "opencl" -> DeviceListing.source(blueprint, engine, stage);
            case "python" -> executable.asPython();
            case "bytecode" -> executable.asText();
            case "stats" -> executable.stats();
            default -> throw unknown(stage);
        };
    }

    public static WeftException unknown(String stage) {
        return new WeftException("unknown stage \"" + stage
                + "\"; choose graph, optimized, fused, kernels, asm, bytecode, python or stats");
    }

    private Stages unsaved(String stage) {
        if (stages == null) {
            throw new WeftException(
                    "a saved executable does not keep the stage \"" + stage + "\"; it has the later ones");
        }
        return stages;
    }

    /** Multiplications and additions in the contractions of one run. */
    public Formula contractionOperations() {
        Formula operations = Formula.ZERO;
        for (Blueprint.Step launch : blueprint.launches()) {
            operations = operations.plus(launch.routine().contractionOperations());
        }
        return operations;
    }

    private String printKernels() {
        IdentityHashMap<Kernel, List<String>> users = new IdentityHashMap<>();
        kernels.forEach((name, kernel) ->
                users.computeIfAbsent(kernel, _ -> new ArrayList<>()).add(name));
        StringBuilder text = new StringBuilder();
        for (Kernel kernel : kernels.values()) {
            List<String> names = users.remove(kernel);
            if (names != null) {
                text.append("# launched as " + String.join(", ", names) + "\n").append(KernelPrinter.print(kernel));
            }
        }
        return text.toString();
    }
}
