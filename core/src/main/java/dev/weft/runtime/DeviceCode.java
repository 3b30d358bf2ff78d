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
final class DeviceCode implements Binary {
    private static final long USUAL_SIZE = 8;

    final GridPlan grid;

    private final Accelerator device;
    private final Plan outline;
    private final Gpu.@Nullable Module[] modules;
    private final Gpu.@Nullable Function[] functions;

    DeviceCode(Accelerator device, GridMachine machine, Routine routine, ScheduleHints hints) {
        this.device = device;
        this.grid = new GridScheduler(routine).schedule(machine, hints);
        if (!device.gpu.limits().float64()
                && grid.passes().stream().anyMatch(pass -> Renderer.usesFloat64(pass.kernel()))) {
            throw new WeftException("the " + device.target + " device \"" + device.gpu.name()
                    + "\" has no float64; convert the model to float32, or choose another device or target");
        }
        this.outline = outline(grid, routine);
        this.modules = new Gpu.Module[grid.passes().size()];
        this.functions = new Gpu.Function[modules.length];
    }

    /** Primitives are Java, and so are the functions that have no expansion and that the device lacks. A routine of very many tensors may also have more parameters than a launch can pass. */
    static boolean needsHost(String target, Routine routine) {
        Dialect dialect = Accelerator.dialect(target);
        return routine.primitive() != null
                || !dialect.takes(routine.slots().size(), routine.symbols().size())
                || new Scheduler(routine).calls(dialect::lacks);
    }

    @Override
    public String target() {
        return device.target;
    }

    /** All the passes as one tile, for what works out sizes and tells of a launch. */
    @Override
    public Plan plan() {
        return outline;
    }

    @Override
    public List<HostCode> packers() {
        return List.of();
    }

    private static Plan outline(GridPlan grid, Routine routine) {
        Kernel kernel = grid.passes().isEmpty()
                ? new Kernel(
                        routine.kind(), routine.slots().size(), grid.sizes().size(), 0, List.of())
                : grid.passes().getFirst().kernel().kernel();
        return new Plan(
                kernel,
                grid.sizes(),
                Formula.of(1),
                grid.scratchBytes(),
                Formula.ZERO,
                false,
                grid.buffers(),
                grid.failures(),
                List.of());
    }

    /** Builds the passes that moderate sizes need, which loading does on several threads and a run on one. */
    void buildUsual() {
        for (int pass = 0; pass < modules.length; pass++) {
            if (grid.passes().get(pass).blocks().evaluate(_ -> USUAL_SIZE) > 0) {
                function(pass);
            }
        }
    }

    Gpu.Function function(int pass) {
        // The array is the lock, since the closer may hold nothing else.
        synchronized (modules) {
            return built(pass);
        }
    }

    private Gpu.Function built(int pass) {
        Gpu.Function function = functions[pass];
        if (function == null) {
            GridKernel kernel = grid.passes().get(pass).kernel();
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

    @Override
    public Runnable closer() {
        Gpu.@Nullable Module[] built = modules;
        return () -> {
            synchronized (built) {
                for (Gpu.Module module : built) {
                    if (module != null) {
                        module.close();
                    }
                }
            }
        };
    }
}
