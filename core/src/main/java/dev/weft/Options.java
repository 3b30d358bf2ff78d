package dev.weft;

import dev.weft.onnx.ImportOptions;
import dev.weft.runtime.Targets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How to load a model. Immutable. */
public final class Options {
    private static final Options DEFAULTS = new Options(
            Runtime.getRuntime().availableProcessors(),
            Targets.AUTO,
            null,
            Long.MAX_VALUE,
            ImportOptions.NONE,
            null,
            List.of(),
            false,
            null);

    private final int threads;
    private final String target;
    private final @Nullable String function;
    private final long memoryLimit;
    private final ImportOptions onnx;
    private final @Nullable Path cache;
    private final List<String> gradients;
    private final boolean tf32;
    private final @Nullable Duration timeout;

    private Options(
            int threads,
            String target,
            @Nullable String function,
            long memoryLimit,
            ImportOptions onnx,
            @Nullable Path cache,
            List<String> gradients,
            boolean tf32,
            @Nullable Duration timeout) {
        this.timeout = timeout;
        this.threads = threads;
        this.target = target;
        this.function = function;
        this.memoryLimit = memoryLimit;
        this.onnx = onnx;
        this.cache = cache;
        this.gradients = gradients;
        this.tf32 = tf32;
    }

    /** The best target of this machine, and all the processors and memory that the process may use. */
    public static Options defaults() {
        return DEFAULTS;
    }

    /**
     * Caps the threads of one run, the caller's among them. Results are the same bits for any number, unless tuned
     * parameters apply to one number and not to another.
     */
    public Options withThreads(int threads) {
        if (threads < 1) {
            throw new WeftException("the number of threads must be at least 1, not " + threads);
        }
        return new Options(threads, target, function, memoryLimit, onnx, cache, gradients, tf32, timeout);
    }

    /** Takes {@code auto} or a name from {@link Weft#devices}. Loading fails if that target cannot run here. */
    public Options withTarget(String target) {
        return new Options(
                threads, Objects.requireNonNull(target), function, memoryLimit, onnx, cache, gradients, tf32, timeout);
    }

    /** Names the def to run, in a {@code .tc} file that has several. */
    public Options withFunction(String function) {
        return new Options(
                threads, target, Objects.requireNonNull(function), memoryLimit, onnx, cache, gradients, tf32, timeout);
    }

    /**
     * Makes an ONNX model return these values, in this order, in place of its own outputs. Each may be any node's
     * output, an input or an initialiser. Nodes that they do not depend on are dropped.
     */
    public Options withOutputs(String... names) {
        List<String> outputs = List.of(names);
        if (outputs.isEmpty() || outputs.contains("")) {
            throw new WeftException("the outputs must be one or more names, none of them empty");
        }
        return new Options(
                threads,
                target,
                function,
                memoryLimit,
                new ImportOptions(outputs, onnx.operators()),
                cache,
                gradients,
                tf32,
                timeout);
    }

    /**
     * Adds an output {@code grad.NAME} for each of these inputs or initialisers: the gradient of the sum of the first
     * output. Loading, or the first run, fails if there is none, and names the node that is in the way.
     */
    public Options withGradients(String... names) {
        List<String> wanted = List.of(names).stream().distinct().toList();
        if (wanted.isEmpty() || wanted.contains("")) {
            throw new WeftException("the gradients must be for one or more names, none of them empty");
        }
        return new Options(threads, target, function, memoryLimit, onnx, cache, wanted, tf32, timeout);
    }

    /**
     * Defines an ONNX node type by a def in the Tensor Comprehensions language, in place of any meaning that Weft or the
     * model gives it. A parameter takes the node's attribute of its name if there is one, and otherwise the next input.
     *
     * @param domain empty, or {@code ai.onnx}, for the default domain
     * @param source one def, or several of which one is named as the type
     * @throws WeftException if the source has a fault
     */
    public Options withOperator(String domain, String type, String source) {
        ImportOptions.Operator operator = new ImportOptions.Operator(
                domain.equals("ai.onnx") ? "" : domain, Objects.requireNonNull(type), Objects.requireNonNull(source));
        return new Options(
                threads, target, function, memoryLimit, onnx.with(operator), cache, gradients, tf32, timeout);
    }

    /**
     * Caps the memory off the heap that a model uses at one time: its weights, and the workspaces and outputs of the runs
     * in flight, on the host and its GPU together. A load or a run that would pass it fails with a {@link WeftException}.
     */
    public Options withMemoryLimit(long bytes) {
        if (bytes < 1) {
            throw new WeftException("the memory limit must be at least 1 byte, not " + bytes);
        }
        return new Options(threads, target, function, bytes, onnx, cache, gradients, tf32, timeout);
    }

    /**
     * Names a tuning cache. Kernels take their parameters from it, and {@link Model#tune} and {@link CompilationUnit#tune}
     * add to it. A file that does not exist yet is an empty cache; a damaged one fails the load.
     */
    public Options withCache(Path file) {
        return new Options(
                threads, target, function, memoryLimit, onnx, Objects.requireNonNull(file), gradients, tf32, timeout);
    }

    /**
     * Lets the {@code cuda} target multiply float32 matrices on tensor cores, which round the operands to the 11
     * significant bits of TF32. Sums stay float32. Other targets, and cards before compute capability 8.0, ignore it.
     */
    public Options withTf32(boolean tf32) {
        return new Options(threads, target, function, memoryLimit, onnx, cache, gradients, tf32, timeout);
    }

    /**
     * Ends every run of a {@link Model} that takes longer with a {@link RunStoppedException}. Waiting and compiling for a new
     * shape count; loading, tuning and training have no timeout.
     */
    public Options withTimeout(Duration timeout) {
        if (!timeout.isPositive()) {
            throw new WeftException("the timeout must be positive, not " + timeout);
        }
        return new Options(threads, target, function, memoryLimit, onnx, cache, gradients, tf32, timeout);
    }

    /** Null if runs may take any time. */
    public @Nullable Duration timeout() {
        return timeout;
    }

    public boolean tf32() {
        return tf32;
    }

    public @Nullable Path cache() {
        return cache;
    }

    public int threads() {
        return threads;
    }

    public String target() {
        return target;
    }

    public @Nullable String function() {
        return function;
    }

    /** Empty if the model keeps its own. */
    public List<String> outputs() {
        return onnx.outputs();
    }

    /** The inputs and initialisers whose gradients are outputs. */
    public List<String> gradients() {
        return gradients;
    }

    /** The source of each {@linkplain #withOperator operator}, by its type after its domain and a dot if it has one. */
    public Map<String, String> operators() {
        Map<String, String> sources = new LinkedHashMap<>();
        onnx.operators().forEach(operator -> sources.put(operator.name(), operator.source()));
        return Collections.unmodifiableMap(sources);
    }

    /** In bytes; {@link Long#MAX_VALUE} if only the machine sets one. */
    public long memoryLimit() {
        return memoryLimit;
    }

    ImportOptions onnx() {
        return onnx;
    }

    @Override
    public String toString() {
        return "threads=" + threads + " target=" + target + (function == null ? "" : " function=" + function)
                + (memoryLimit == Long.MAX_VALUE ? "" : " memoryLimit=" + memoryLimit)
                + (outputs().isEmpty() ? "" : " outputs=" + outputs())
                + (gradients.isEmpty() ? "" : " gradients=" + gradients)
                + (cache == null ? "" : " cache=" + cache)
                + (tf32 ? " tf32" : "") + (timeout == null ? "" : " timeout=" + timeout);
    }
}
