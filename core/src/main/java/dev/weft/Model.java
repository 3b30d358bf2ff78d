package dev.weft;

import dev.weft.flow.Values;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.MetricCollector;
import dev.weft.profile.Report;
import dev.weft.runtime.Engine;
import dev.weft.runtime.RunProfile;
import dev.weft.tensor.Tensor;
import dev.weft.threads.Admission;
import dev.weft.vm.Executable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A loaded model. Any number of threads may run it at once. Close it to free its weights and code. */
public final class Model implements AutoCloseable {
    private final GraphSource source;
    private final Engine engine;
    private final @Nullable Duration timeout;
    private final Admission admission = new Admission();

    /** Replaced when the model has been tuned. */
    private volatile Runners runners;

    Model(GraphSource source, Engine engine, @Nullable Duration timeout) {
        this.timeout = timeout;
        this.source = source;
        this.engine = engine;
        this.runners = new Runners(source, engine);
    }

    /**
     * Runs a model of tensors once. The output of a ZipMap is its matrix of values; for other sequences, and for maps and
     * optionals, see {@link #runValues}.
     *
     * @return the outputs by name, in the model's order; they belong to the caller and outlive the model
     * @throws WeftException if an input does not fit or an index in the data is out of bounds; the model stays usable
     * @throws RunStoppedException if the thread is interrupted or the {@linkplain Options#withTimeout timeout} passes
     */
    public Map<String, Tensor> run(Map<String, Tensor> inputs) {
        return run(inputs, List.of());
    }

    /**
     * Runs the model once, with this timeout in place of {@linkplain Options#withTimeout its own}.
     *
     * @param timeout from now; one that is not positive has already passed
     * @throws RunStoppedException if it passes, or the thread is interrupted; the model stays usable
     */
    public Map<String, Tensor> run(Map<String, Tensor> inputs, Duration timeout) {
        return run(inputs, List.of(), Objects.requireNonNull(timeout));
    }

    /**
     * Runs the model once under observers, such as a {@link dev.weft.profile.TracingObserver}. They see this call alone, and
     * once each the model's loading and compiling; other threads' calls go on unobserved.
     */
    public Map<String, Tensor> run(Map<String, Tensor> inputs, List<ExecutionObserver> observers) {
        return run(inputs, observers, timeout);
    }

    private Map<String, Tensor> run(
            Map<String, Tensor> inputs, List<ExecutionObserver> observers, @Nullable Duration limit) {
        requireTensorInputs();
        List<?> results = admission.run(
                limit, !observers.isEmpty(), () -> runners.serving(inputs).run(inputs, observers));
        Map<String, Tensor> outputs = new LinkedHashMap<>();
        for (int position = 0; position < results.size(); position++) {
            String name = source.outputs().get(position).name();
            outputs.put(
                    name,
                    results.get(position) instanceof Tensor tensor
                            ? tensor
                            : Values.asTensor(name, results.get(position)));
        }
        return Collections.unmodifiableMap(outputs);
    }

    private void requireTensorInputs() {
        for (GraphSource.Port input : source.inputs()) {
            if (!input.kind().equals(GraphSource.Port.TENSOR)) {
                throw new WeftException("input " + input.name() + " is not a tensor; use Model.runValues");
            }
        }
    }

    /**
     * Runs the model once, on values of any {@link Port.Kind}. An optional input may also be given as its content.
     *
     * @return the outputs by name, in the model's order; their lists and maps cannot be changed
     */
    public Map<String, Object> runValues(Map<String, ?> inputs) {
        List<?> results =
                admission.run(timeout, false, () -> runners.serving(inputs).run(inputs, List.of()));
        Map<String, Object> outputs = new LinkedHashMap<>();
        for (int position = 0; position < results.size(); position++) {
            outputs.put(source.outputs().get(position).name(), results.get(position));
        }
        return Collections.unmodifiableMap(outputs);
    }

    /**
     * Runs the model once into tensors of the caller's, such as the results of an earlier run on the same shapes. That
     * saves allocating them, which for a large output of a cheap model is most of the time.
     *
     * @param outputs one for each of the model's outputs, of exactly its type and shape, overlapping no other tensor; after
     *     a failure their contents are undefined
     */
    public void run(Map<String, Tensor> inputs, Map<String, Tensor> outputs) {
        requireTensorInputs();
        List<Tensor> destinations = new ArrayList<>();
        for (GraphSource.Port output : source.outputs()) {
            Tensor destination = outputs.get(output.name());
            if (destination == null) {
                throw new WeftException("no tensor was given for the output " + output.name());
            }
            destinations.add(destination);
        }
        admission.run(timeout, false, () -> {
            runners.serving(inputs).runInto(inputs, destinations);
            return destinations;
        });
    }

    /** Profiles one run, with no collectors or further observers. */
    public Report profile(Map<String, ?> inputs) {
        return profile(inputs, List.of(), List.of());
    }

    /**
     * Runs the model exactly once and reports where the time and memory went; warm it up first. Other threads' calls go on
     * unprofiled. The first profile of a process then spends a moment measuring the machine's limits.
     */
    public Report profile(Map<String, ?> inputs, List<MetricCollector> collectors, List<ExecutionObserver> others) {
        return RunProfile.measure(engine, runners.serving(inputs), inputs, collectors, others, timeout);
    }

    /**
     * Searches schedules for the kernels that a run on these inputs launches, giving each a part of the budget by its share
     * of the time. Later runs and executables use the winners, and so does the {@linkplain Options#withCache cache}. An
     * interrupt ends the search, keeps what it has found and stays pending. Other threads' calls go on, but disturb the timing.
     * {@link #close} ends it with a {@link WeftException}, and nothing is saved.
     *
     * @return each distinct kernel, the slowest first
     */
    public List<Tuning.Kernel> tune(Map<String, ?> inputs, Tuning tuning) {
        synchronized (engine.tuned().cache()) {
            List<Tuning.Kernel> kernels =
                    tuning.tune(engine, () -> runners.serving(inputs).run(inputs, List.of()));
            // Packing weights would notice a pending interrupt.
            boolean interrupted = Thread.interrupted();
            try {
                runners = new Runners(source, engine);
            } finally {
                if (interrupted) {
                    Thread.currentThread().interrupt();
                }
            }
            return kernels;
        }
    }

    /** What {@link #run} must be given. */
    public List<Port> inputs() {
        return ports(source.inputs());
    }

    /**
     * What {@link #run} may be given besides: the inputs of an ONNX model that have an initialiser as their default. The
     * first call that gives a new set of them compiles the model again.
     */
    public List<Port> overridableInputs() {
        return ports(runners.overridable);
    }

    /** What {@link #run} returns, in that order. */
    public List<Port> outputs() {
        return ports(source.outputs());
    }

    /** The name of the target that it runs on. */
    public String target() {
        return engine.targetName();
    }

    /** How often each operator or kind of statement occurs in the file, sorted by name. */
    public Map<String, Integer> operators() {
        return Collections.unmodifiableMap(source.operatorCounts());
    }

    /**
     * How many times it has been compiled. An ONNX model is normally compiled once, at load, for all sizes; one with
     * control flow, once for each run of dense nodes. Tensor
     * Comprehensions are compiled for each new set of sizes.
     */
    public int compilations() {
        return engine.compilations();
    }

    /**
     * The model at one stage of compilation, as text for people; its form may change between releases.
     *
     * @param stage {@code graph}, {@code optimized}, {@code fused}, {@code kernels}, {@code asm}, {@code bytecode},
     *     {@code python} or {@code stats}; or {@code cuda} or {@code opencl} for the source that those targets would
     *     compile, which needs no device
     * @param inputs those of a call; may be empty for a model that was compiled at load
     */
    public String describe(String stage, Map<String, ?> inputs) {
        return runners.serving(inputs).describe(stage, inputs);
    }

    /**
     * The executable that was compiled at load, to be saved or studied. Save it before closing the model.
     *
     * @throws WeftException if the model is compiled for each set of sizes; see {@link #executable(Map)}
     */
    public Executable executable() {
        if (!runners.usual.isGeneral()) {
            throw new WeftException("this model is compiled for each set of sizes, so its executable needs inputs");
        }
        return runners.usual.executable(Map.of());
    }

    /** The executable that serves a call with these inputs. Once saved, that of one graph serves only the sizes that it was compiled for. */
    public Executable executable(Map<String, ?> inputs) {
        for (GraphSource.Port port : runners.overridable) {
            if (inputs.containsKey(port.name())) {
                throw new WeftException(
                        "input " + port.name() + " cannot be overridden in an executable, which keeps the initialiser");
            }
        }
        return runners.usual.executable(inputs);
    }

    /** The multiplications and additions in the matrix products and other contractions of a run on these inputs. */
    public long floatOperations(Map<String, ?> inputs) {
        return runners.serving(inputs).floatOperations(inputs);
    }

    /** Waits for the runs in flight, then frees everything but the tensors that were returned. */
    @Override
    public void close() {
        engine.close();
        source.close();
    }

    private static List<Port> ports(List<GraphSource.Port> declared) {
        List<Port> ports = new ArrayList<>();
        for (GraphSource.Port port : declared) {
            List<Formula> shape = port.shape();
            ports.add(new Port(
                    port.name(),
                    port.type(),
                    shape == null ? null : shape.stream().map(Formula::toString).toList(),
                    Port.Kind.valueOf(port.kind().toUpperCase(Locale.ROOT))));
        }
        return List.copyOf(ports);
    }
}
