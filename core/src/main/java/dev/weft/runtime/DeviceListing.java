package dev.weft.runtime;

import dev.weft.blueprint.Blueprint;
import dev.weft.fuse.Routine;
import dev.weft.kernel.GridKernel;
import dev.weft.kernel.KernelPrinter;
import dev.weft.schedule.GridPlan;
import dev.weft.schedule.GridScheduler;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.gpu.Renderer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** The passes of a program on a GPU: each distinct routine once, headed by its launches. It needs no device. */
final class DeviceListing {
    private DeviceListing() {}

    static String source(Blueprint blueprint, Engine engine, String target) {
        return print(blueprint, engine, target, "//", kernel -> Renderer.render(kernel, Accelerator.dialect(target)));
    }

    static String kernels(Blueprint blueprint, Engine engine) {
        return print(blueprint, engine, engine.targetName(), "#", kernel -> KernelPrinter.print(kernel.kernel()));
    }

    private static String print(
            Blueprint blueprint, Engine engine, String target, String mark, Function<GridKernel, String> printer) {
        Map<Routine, List<Blueprint.Step>> users = new LinkedHashMap<>();
        for (Blueprint.Step launch : blueprint.launches()) {
            users.computeIfAbsent(launch.routine(), _ -> new ArrayList<>()).add(launch);
        }
        StringBuilder text = new StringBuilder();
        users.forEach((routine, launches) -> {
            for (Blueprint.Step launch : launches) {
                text.append(KernelListing.heading(mark, launch));
            }
            if (DeviceCode.needsHost(target, routine)) {
                text.append(KernelListing.comment(mark, "runs on the host")).append('\n');
                return;
            }
            ScheduleHints given = blueprint.hints();
            // What was tuned on the engine's target says nothing of another.
            ScheduleHints hints =
                    target.equals(engine.targetName()) ? engine.tuned().hintsFor(routine, given) : given;
            GridPlan plan = new GridScheduler(routine).schedule(engine.machine(target), hints);
            for (GridPlan.Launch pass : plan.passes()) {
                GridKernel kernel = pass.kernel();
                text.append(KernelListing.comment(
                                mark, "kernel " + kernel.kernel().name() + " for " + target + ": " + pass.summary()))
                        .append(printer.apply(kernel))
                        .append('\n');
            }
        });
        return text.toString();
    }
}
