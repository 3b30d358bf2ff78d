package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.graph.GraphSource;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.host.Guess;
import dev.weft.profile.ExecutionObserver;
import dev.weft.runtime.Engine;
import dev.weft.runtime.LaunchTotals;
import dev.weft.runtime.Listing;
import dev.weft.runtime.Runner;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Executable;
import dev.weft.vm.Tuple;
import dev.weft.vm.VirtualMachine;
import dev.weft.vm.internal.VmAccess;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A model as bytecode that calls regions and host operators. Any number of threads may run it at once. */
public final class Procedure implements Runner {
    private record Plan(VirtualMachine machine, Map<String, Region> regions) {}

    private final OnnxSource source;
    private final Engine engine;
    private final Values values;
    private final Partition partition;
    private final HostFunctions hosts;
    private volatile Plan plan;

    /** Compiles the regions whose inputs' types and ranks follow from the model's. */
    public Procedure(OnnxSource source, Engine engine) {
        this.source = source;
        this.engine = engine;
        this.values = new Values(source);
        this.hosts = new HostFunctions(source.file(), engine::forEach);
        try {
            this.partition = new Partition(source, engine, this::obstructed);
            this.plan = plan(Map.of());
        } catch (WeftException fault) {
            throw new WeftException(source.file().name() + ": " + fault.getMessage(), fault);
        }
    }

    private Plan plan(Map<String, Guess> seen) {
        List<String> inputs = new ArrayList<>();
        for (GraphSource.Port input : source.inputs()) {
            inputs.add(input.name());
        }
        if (!seen.isEmpty()) {
            forecast(partition.plan(), seen);
        }
        while (true) {
            int known = partition.obstacleCount();
            Block block = partition.plan();
            Forecast forecast = forecast(block, Map.of());
            if (forecast != null) {
                ProcedureGenerator generator = new ProcedureGenerator(forecast, hosts);
                Executable executable = generator.generate(inputs, block);
                return new Plan(VmAccess.sharing(executable, generator.functions, engine.working()), generator.regions);
            }
            if (partition.obstacleCount() == known) {
                throw new IllegalStateException("a new plan did not help");
            }
        }
    }

    /** Null if it met obstacles, which the partition then knows. */
    private @Nullable Forecast forecast(Block block, Map<String, Guess> seen) {
        try {
            Forecast forecast = new Forecast(source.inputs(), partition, block, seen);
            return forecast.obstructed ? null : forecast;
        } catch (Replan obstacle) {
            partition.learn(obstacle);
            return null;
        }
    }

    private void obstructed(Region region, Replan obstacle) {
        Plan current = plan;
        if (current.regions.containsValue(region)) {
            replace(current, obstacle);
        }
    }

    /** Unless another run has had that plan replaced meanwhile. Only for the compiler's thread. */
    private Plan replace(Plan failed, Replan obstacle) {
        if (plan.machine == failed.machine) {
            partition.learn(obstacle);
            plan = plan(obstacle.seen);
        }
        return plan;
    }

    @Override
    public List<Object> run(Map<String, ?> inputs, List<ExecutionObserver> observers) {
        @Nullable Object[] arguments = values.arguments(inputs);
        observers.forEach(engine.timeline()::tell);
        return engine.run(
                source.file().shortName(), Arrays.asList(arguments), observers, () -> invoke(arguments, observers));
    }

    private List<Object> invoke(@Nullable Object[] arguments, List<ExecutionObserver> observers) {
        while (true) {
            Plan current = plan;
            try {
                Object results = current.machine.invoke(observers, ProcedureGenerator.MAIN, arguments);
                return values.results((Tuple) Objects.requireNonNull(results), arguments, engine.working());
            } catch (Replan obstacle) {
                engine.compiling(() -> replace(current, obstacle));
            }
        }
    }

    /** The shapes are known only afterwards, so this copies. */
    @Override
    public void runInto(Map<String, Tensor> inputs, List<Tensor> outputs) {
        List<Object> results = run(inputs, List.of());
        for (int position = 0; position < outputs.size(); position++) {
            String name = source.outputs().get(position).name();
            Tensor result = Values.asTensor(name, results.get(position));
            Tensor output = outputs.get(position);
            if (!output.info().equals(result.info())) {
                throw new WeftException("output " + name + " must be " + result + ", but is " + output);
            }
            if (output.data().isReadOnly()) {
                throw new WeftException("output " + name + " is read-only");
            }
            Interrupts.copy(result.data(), output.data());
        }
    }

    /** Inputs are run, so that the regions which they reach are compiled. */
    @Override
    public String describe(String stage, Map<String, ?> inputs) {
        if (!inputs.isEmpty()) {
            run(inputs, List.of());
        }
        Plan current = plan;
        Executable own = current.machine.executable();
        StringBuilder text = new StringBuilder(
                switch (stage) {
                    case "python" -> own.asPython();
                    case "stats" -> own.stats();
                    case "bytecode", "graph", "optimized", "fused" -> own.asText();
                    case "kernels", "asm", "cuda", "opencl" -> "";
                    default -> throw Listing.unknown(stage);
                });
        current.regions.forEach((name, region) -> {
            Listing listing = region.listing();
            if (listing != null) {
                text.append("\n# " + name + "\n").append(listing.describe(stage, engine));
            } else if (!region.statements.isEmpty()) {
                text.append("\n# " + name + " is compiled when it is first reached\n");
            }
        });
        return text.toString().stripLeading();
    }

    @Override
    public boolean isGeneral() {
        return true;
    }

    @Override
    public Executable executable(Map<String, ?> inputs) {
        return ProcedureModule.executable(source, this, engine.tuned().toSave());
    }

    /** The branches and trips depend on the inputs, so this takes a run. */
    @Override
    public long floatOperations(Map<String, ?> inputs) {
        LaunchTotals totals = new LaunchTotals();
        run(inputs, List.of(totals));
        return totals.contractionOperations();
    }
}
