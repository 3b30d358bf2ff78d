package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.fuse.Group;
import dev.weft.fuse.GroupPrinter;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.KernelPrinter;
import dev.weft.target.Target;
import dev.weft.vm.Executable;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * A program at each stage of its compilation.
 *
 * @param kernels by the name under which the bytecode launches them
 */
public record Listing(
        Graph source, Graph optimized, List<Group> groups, Map<String, Kernel> kernels, Executable executable) {
    public String describe(String stage, Target target) {
        return switch (stage) {
            case "graph" -> source.toString();
            case "optimized" -> optimized.toString();
            case "fused" -> GroupPrinter.print(optimized, groups);
            case "kernels" -> printKernels();
            case "asm" -> KernelListing.print(groups, kernels, target);
            case "python" -> executable.asPython();
            case "bytecode" -> executable.asText();
            case "stats" -> executable.stats();
            default ->
                throw new WeftException(
                        "unknown stage \"" + stage + "\"; choose graph, optimized, fused, kernels, asm, bytecode, python or stats");
        };
    }

    /** Multiplications and additions in the contractions of one run. */
    public Formula contractionOperations() {
        Formula operations = Formula.ZERO;
        for (Group group : groups) {
            operations = group.constant()
                    ? operations
                    : operations.plus(group.routine().contractionOperations());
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
