package dev.weft.runtime;

import dev.weft.blueprint.Blueprint;
import dev.weft.graph.Origin;
import dev.weft.kernel.Kernel;
import dev.weft.schedule.Scheduler;
import dev.weft.target.Target;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The generated code of a program: each distinct kernel once, headed by its launches and where those came from. */
final class KernelListing {
    private KernelListing() {}

    /** The kernels are by the names of their launches. */
    static String print(List<Blueprint.Step> launches, Map<String, Kernel> kernels, Target preferred) {
        IdentityHashMap<Kernel, StringBuilder> headings = new IdentityHashMap<>();
        IdentityHashMap<Kernel, Target> targets = new IdentityHashMap<>();
        StringBuilder primitives = new StringBuilder();
        for (Blueprint.Step launch : launches) {
            if (launch.routine().primitive() != null) {
                primitives.append(comment(launch.name() + " has no generated code: " + launch.origins()));
                continue;
            }
            Kernel kernel = Objects.requireNonNull(kernels.get(launch.name()));
            targets.computeIfAbsent(kernel, _ -> HostCode.targetFor(new Scheduler(launch.routine()), preferred));
            headings.computeIfAbsent(kernel, _ -> new StringBuilder()).append(heading("#", launch));
        }
        StringBuilder text = new StringBuilder();
        for (Kernel kernel : kernels.values()) {
            Target target = targets.remove(kernel);
            if (target != null) {
                text.append(comment("kernel " + kernel.name() + " for " + target.name()))
                        .append(headings.get(kernel))
                        .append(target.listing(kernel))
                        .append('\n');
            }
        }
        return text.append(primitives).toString();
    }

    /** Comments that name a launch and what it came from. */
    static String heading(String mark, Blueprint.Step launch) {
        StringBuilder text = new StringBuilder(comment(mark, "launched as " + launch.name()));
        for (Origin origin : launch.origins()) {
            String line = origin instanceof Origin.Source source
                    ? ": " + source.text().strip()
                    : "";
            text.append(comment(mark, "  " + origin + line));
        }
        return text.toString();
    }

    private static String comment(String text) {
        return comment("#", text);
    }

    /** One line, whatever a node's name holds. */
    static String comment(String mark, String text) {
        return mark + " " + text.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", " ") + "\n";
    }
}
