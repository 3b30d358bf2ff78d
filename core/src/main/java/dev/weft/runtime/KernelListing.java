package dev.weft.runtime;

import dev.weft.fuse.Group;
import dev.weft.graph.Origin;
import dev.weft.kernel.Kernel;
import dev.weft.schedule.Scheduler;
import dev.weft.target.Target;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/** The generated code of a program: each distinct kernel once, headed by its launches and where those came from. */
final class KernelListing {
    private KernelListing() {}

    /** The kernels are by the names of their launches, in the order of the groups that are not constant. */
    static String print(List<Group> groups, Map<String, Kernel> kernels, Target preferred) {
        Map<Kernel, StringBuilder> headings = new IdentityHashMap<>();
        Map<Kernel, Target> targets = new IdentityHashMap<>();
        Iterator<Group> steps = groups.stream().filter(group -> !group.constant()).iterator();
        kernels.forEach((launch, kernel) -> {
            Group group = steps.next();
            targets.computeIfAbsent(kernel, _ -> Binary.targetFor(new Scheduler(group.routine()), preferred));
            StringBuilder heading = headings.computeIfAbsent(kernel, _ -> new StringBuilder());
            heading.append(comment("launched as " + launch));
            for (Origin origin : group.origins()) {
                String line = origin instanceof Origin.Source source ? ": " + source.text().strip() : "";
                heading.append(comment("  " + origin + line));
            }
        });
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
        return text.toString();
    }

    /** One line, whatever a node's name holds. */
    private static String comment(String text) {
        return "# " + text.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", " ") + "\n";
    }
}
