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
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** How to load a model. Immutable. */
public final class Options {
    private static final Options DEFAULTS = new Options(new Values());

    /** Set only on a new copy. The final field that then holds it makes it safe to share between threads. */
    private static final class Values {
        int threads = Runtime.getRuntime().availableProcessors();
        String target = Targets.AUTO;

        @Nullable
        String function;

        long memoryLimit = Long.MAX_VALUE;
        ImportOptions onnx = ImportOptions.NONE;

        @Nullable
        Path cache;

        List<String> gradients = List.of();
        boolean tf32;

        @Nullable
        Duration timeout;
    }

    private final Values values;

    private Options(Values values) {
        this.values = values;
    }

    private Options with(Consumer<Values> change) {
        Values copy = new Values();
        copy.threads = values.threads;
        copy.target = values.target;
        copy.function = values.function;
        copy.memoryLimit = values.memoryLimit;
        copy.onnx = values.onnx;
        copy.cache = values.cache;
        copy.gradients = values.gradients;
        copy.tf32 = values.tf32;
        copy.timeout = values.timeout;
        change.accept(copy);
        return new Options(copy);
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
        return with(copy -> copy.threads = threads);
    }

    /** Takes {@code auto} or a name from {@link Weft#devices}. Loading fails if that target cannot run here. */
    public Options withTarget(String target) {
        return with(copy -> copy.target = Objects.requireNonNull(target));
    }

    /** Names the def to run, in a {@code .tc} file that has several. */
    public Options withFunction(String function) {
        return with(copy -> copy.function = Objects.requireNonNull(function));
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
        return with(copy -> copy.onnx = new ImportOptions(outputs, copy.onnx.operators()));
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
        return with(copy -> copy.gradients = wanted);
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
        return with(copy -> copy.onnx = copy.onnx.with(operator));
    }

    /**
     * Caps the memory off the heap that a model uses at one time: its weights, and the workspaces and outputs of the runs
     * in flight, on the host and its GPU together. A load or a run that would pass it fails with a {@link WeftException}.
     */
    public Options withMemoryLimit(long bytes) {
        if (bytes < 1) {
            throw new WeftException("the memory limit must be at least 1 byte, not " + bytes);
        }
        return with(copy -> copy.memoryLimit = bytes);
    }

    /**
     * Names a tuning cache. Kernels take their parameters from it, and {@link Model#tune} and {@link CompilationUnit#tune}
     * add to it. A file that does not exist yet is an empty cache; a damaged one fails the load.
     */
    public Options withCache(Path file) {
        return with(copy -> copy.cache = Objects.requireNonNull(file));
    }

    /**
     * Lets the {@code cuda} target multiply float32 matrices on tensor cores, which round the operands to the 11
     * significant bits of TF32. Sums stay float32. Other targets, and cards before compute capability 8.0, ignore it.
     */
    public Options withTf32(boolean tf32) {
        return with(copy -> copy.tf32 = tf32);
    }

    /**
     * Ends every run of a {@link Model} that takes longer with a {@link RunStoppedException}. Waiting and compiling for a new
     * shape count; loading, tuning and training have no timeout.
     */
    public Options withTimeout(Duration timeout) {
        if (!timeout.isPositive()) {
            throw new WeftException("the timeout must be positive, not " + timeout);
        }
        return with(copy -> copy.timeout = timeout);
    }

    /** Null if runs may take any time. */
    public @Nullable Duration timeout() {
        return values.timeout;
    }

    /** See {@link #withTf32}; false by default. */
    public boolean tf32() {
        return values.tf32;
    }

    /** Null if there is no tuning cache. */
    public @Nullable Path cache() {
        return values.cache;
    }

    /** The most that one run may use. */
    public int threads() {
        return values.threads;
    }

    /** As it was given, so it may be {@code auto}; {@link Model#target} says which was chosen. */
    public String target() {
        return values.target;
    }

    /** Null if no def was named. */
    public @Nullable String function() {
        return values.function;
    }

    /** Empty if the model keeps its own. */
    public List<String> outputs() {
        return values.onnx.outputs();
    }

    /** The inputs and initialisers whose gradients are outputs. */
    public List<String> gradients() {
        return values.gradients;
    }

    /** The source of each {@linkplain #withOperator operator}, by its type after its domain and a dot if it has one. */
    public Map<String, String> operators() {
        Map<String, String> sources = new LinkedHashMap<>();
        values.onnx.operators().forEach(operator -> sources.put(operator.name(), operator.source()));
        return Collections.unmodifiableMap(sources);
    }

    /** In bytes; {@link Long#MAX_VALUE} if only the machine sets one. */
    public long memoryLimit() {
        return values.memoryLimit;
    }

    ImportOptions onnx() {
        return values.onnx;
    }

    @Override
    public String toString() {
        return "threads=" + threads() + " target=" + target() + (function() == null ? "" : " function=" + function())
                + (memoryLimit() == Long.MAX_VALUE ? "" : " memoryLimit=" + memoryLimit())
                + (outputs().isEmpty() ? "" : " outputs=" + outputs())
                + (gradients().isEmpty() ? "" : " gradients=" + gradients())
                + (cache() == null ? "" : " cache=" + cache())
                + (tf32() ? " tf32" : "") + (timeout() == null ? "" : " timeout=" + timeout());
    }
}
