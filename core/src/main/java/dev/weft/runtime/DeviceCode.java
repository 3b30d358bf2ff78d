package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.device.Gpu;
import dev.weft.fuse.Routine;
import dev.weft.graph.Formula;
import dev.weft.kernel.GridKernel;
import dev.weft.kernel.GridMachine;
import dev.weft.kernel.Kernel;
import dev.weft.schedule.GridPlan;
import dev.weft.schedule.GridScheduler;
import dev.weft.schedule.Plan;
import dev.weft.schedule.ScheduleHints;
import dev.weft.schedule.Scheduler;
import dev.weft.target.gpu.Convention;
import dev.weft.target.gpu.Dialect;
import dev.weft.target.gpu.Renderer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A routine's passes on a GPU. Each is built when it is first launched, since some serve only rare sizes. Thread-safe. */
final class DeviceCode {
    private static final long USUAL_SIZE = 8;

    final GridPlan plan;

    private final Accelerator device;
    private final Gpu.@Nullable Module[] modules;
    private final Gpu.@Nullable Function[] functions;

    DeviceCode(Accelerator device, GridMachine machine, Routine routine, ScheduleHints hints) {
        this.device = device;
        this.plan = new GridScheduler(routine).schedule(machine, hints);
        if (!device.gpu.limits().float64()
                && plan.passes().stream().anyMatch(pass -> Renderer.usesFloat64(pass.kernel()))) {
            throw new WeftException("the " + device.target + " device \"" + device.gpu.name()
                    + "\" has no float64; convert the model to float32, or choose another device or target");
        }
        this.modules = new Gpu.Module[plan.passes().size()];
        this.functions = new Gpu.Function[modules.length];
    }

    /** Primitives are Java, and so are the functions that have no expansion and that the device lacks. A routine of very many tensors may also have more parameters than a launch can pass. */
    static boolean needsHost(String target, Routine routine) {
        Dialect dialect = Accelerator.dialect(target);
        return routine.primitive() != null
                || !dialect.takes(routine.slots().size(), routine.symbols().size())
                || new Scheduler(routine).calls(dialect::lacks);
    }

    /** All the passes as one tile, for what works out sizes and tells of a launch. */
    Plan outline(Routine routine) {
        Kernel kernel = plan.passes().isEmpty()
                ? new Kernel(
                        routine.kind(), routine.slots().size(), plan.sizes().size(), 0, List.of())
                : plan.passes().getFirst().kernel().kernel();
        return new Plan(
                kernel,
                plan.sizes(),
                Formula.of(1),
                plan.scratchBytes(),
                Formula.ZERO,
                plan.buffers(),
                plan.failures(),
                List.of());
    }

    /** Builds the passes that moderate sizes need, which loading does on several threads and a run on one. */
    void buildUsual() {
        for (int pass = 0; pass < modules.length; pass++) {
            if (plan.passes().get(pass).blocks().evaluate(_ -> USUAL_SIZE) > 0) {
                function(pass);
            }
        }
    }

    synchronized Gpu.Function function(int pass) {
        Gpu.Function function = functions[pass];
        if (function == null) {
            GridKernel kernel = plan.passes().get(pass).kernel();
            Gpu.Module module = modules[pass];
            if (module == null) {
                module = device.gpu.build(Renderer.render(kernel, Accelerator.dialect(device.target)));
                modules[pass] = module;
            }
            function = module.function(Convention.ENTRY);
            if (function.threadsPerBlock() < kernel.threads()) {
                throw new WeftException("kernel " + kernel.kernel().name() + " has " + kernel.threads()
                        + " threads in a block, but " + device.gpu.name() + " can run it with at most "
                        + function.threadsPerBlock());
            }
            functions[pass] = function;
        }
        return function;
    }

    synchronized void close() {
        for (Gpu.Module module : modules) {
            if (module != null) {
                module.close();
            }
        }
    }
}
