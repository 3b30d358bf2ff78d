package dev.weft;

import dev.weft.runtime.Engine;
import dev.weft.runtime.FunctionModule;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tc.Definition;
import dev.weft.tc.Specialization;
import dev.weft.tc.Specialization.Signature;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import dev.weft.vm.VmModule;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * Holds defs of the Tensor Comprehensions language, compiles them for given sizes and runs them.
 *
 * {@snippet :
 * try (CompilationUnit unit = new CompilationUnit()) {
 *     unit.define("def matmul(float(M, K) A, float(K, N) B) -> (C) { C(m, n) +=! A(m, k) * B(k, n) }");
 *     int handle = unit.compile("matmul", List.of(a, b), MappingOptions.naive());
 *     List<Tensor> outputs = new ArrayList<>();
 *     unit.run("matmul", List.of(a, b), outputs, handle);
 * }
 * }
 *
 * <p>A unit is thread-safe, and one handle may run on many threads at once. A fault in a source, a tensor, a name or a
 * handle is a {@link WeftException}, after which the unit still works.
 */
public final class CompilationUnit implements AutoCloseable {
    private record Key(String name, Signature signature, MappingOptions options) {}

    private final Engine engine;
    private final Map<String, Definition> definitions = new ConcurrentSkipListMap<>();
    /** By handle. Runs read it without a lock, so they never wait for a compilation. */
    private final List<CompiledDefinition> compiled = new CopyOnWriteArrayList<>();

    private final Object lock = new Object();
    private final Map<Key, Integer> handles = new HashMap<>();
    private volatile boolean closed;

    /** A unit with the default options. */
    public CompilationUnit() {
        this(Options.defaults());
    }

    /** A unit that compiles for the options' target and runs on their number of threads. */
    public CompilationUnit(Options options) {
        this.engine = new Engine(options.target(), options.threads(), Long.MAX_VALUE, options.tf32());
        try {
            engine.target();
            engine.tuned().open(options.cache());
        } catch (WeftException unusable) {
            engine.close();
            throw unusable;
        }
    }

    /** Checks the source and adds all its defs, or none if it has a fault. Errors call it {@code <source>}. */
    public void define(String source) {
        define("<source>", source);
    }

    /** As {@link #define(String)}, with the name that errors give the source. */
    public void define(String fileName, String source) {
        List<Definition> added = Definition.parseAll(fileName, source);
        synchronized (lock) {
            requireOpen();
            for (Definition definition : added) {
                Definition earlier = definitions.get(definition.name());
                if (earlier != null) {
                    throw definition.clashWith(earlier);
                }
            }
            for (Definition definition : added) {
                definitions.put(definition.name(), definition);
            }
        }
    }

    /** The type, shape and strides of each result for inputs like these. Generates no code. */
    public List<TensorInfo> inferOutputTensorInfo(String name, List<Tensor> inputs) {
        Definition definition = definition(name);
        return new Specialization(definition, Signature.of(definition, inputs)).outputs();
    }

    /** Compiles with {@link MappingOptions#naive}, which leaves every choice to what was tuned, or to the compiler. */
    public int compile(String name, List<Tensor> inputs) {
        return compile(name, inputs, MappingOptions.naive());
    }

    /**
     * Compiles a def for the shapes of these inputs, and for the values of the integer scalars that its ranges depend
     * on. The same request gives the same handle without compiling again.
     */
    public int compile(String name, List<Tensor> inputs, MappingOptions options) {
        Definition definition = definition(name);
        Key key = new Key(name, Signature.of(definition, inputs), options);
        synchronized (lock) {
            requireOpen();
            Integer handle = handles.get(key);
            if (handle == null) {
                ScheduleHints hints = Mapping.of(engine).hintsOf(options);
                if (hints.isDefault() && !engine.tuned().cache().isEmpty()) {
                    hints = new DefinitionTuner(engine, definition, inputs).cached();
                }
                handle = compiled.size();
                compiled.add(new CompiledDefinition(definition, key.signature(), engine, hints));
                handles.put(key, handle);
            }
            return handle;
        }
    }

    /**
     * Searches mapping options for a def on these inputs. Unless options are held fixed, the winner goes to the {@linkplain
     * Options#withCache cache} and serves later calls of {@link #compile} that set no option. An interrupt ends the search,
     * keeps what it has found and stays pending. {@link #close} ends it with a {@link WeftException}, and nothing is saved.
     *
     * @return the best few sets, fastest first; empty only after an interrupt before anything was timed
     */
    public List<Tuning.Candidate> tune(String name, List<Tensor> inputs, Tuning tuning) {
        List<Tuning.Candidate> best = new DefinitionTuner(engine, definition(name), inputs).tune(tuning);
        synchronized (lock) {
            handles.keySet()
                    .removeIf(key -> key.name().equals(name)
                            && Mapping.of(engine).hintsOf(key.options()).isDefault());
        }
        return best;
    }

    /** Runs without timing; see {@link #run(String, List, List, int, boolean)}. */
    public Duration run(String name, List<Tensor> inputs, List<Tensor> outputs, int handle) {
        return run(name, inputs, outputs, handle, false);
    }

    /**
     * Runs a compiled def and waits for it.
     *
     * @param outputs if empty, it is filled with new tensors. Otherwise it has a tensor of the right type and rank for
     *     each result, which is written in place, or replaced in the list if its extents differ. None may overlap an
     *     input or another output. After a failed run their contents are unspecified.
     * @return with {@code profile}, the time of the run without its checks and the allocation of outputs; without, the
     *     largest {@code Duration}
     */
    public Duration run(String name, List<Tensor> inputs, List<Tensor> outputs, int handle, boolean profile) {
        Definition definition = definition(name);
        CompiledDefinition program = program(handle);
        if (!program.name().equals(definition.name())) {
            throw new WeftException("handle " + handle + " belongs to " + program.name() + ", not to " + name);
        }
        long nanoseconds = program.run(inputs, outputs);
        return profile ? Duration.ofNanos(nanoseconds) : ChronoUnit.FOREVER.getDuration();
    }

    /**
     * Runs into the given outputs, which must have exactly the compiled types and shapes. It never changes the list.
     * Tensors that do not fit are still refused, so that no call can corrupt memory.
     */
    public void uncheckedRun(List<Tensor> inputs, List<Tensor> outputs, int handle) {
        program(handle).runInto(inputs, outputs);
    }

    /** As {@link #module(int, String)}, under the def's name. */
    public VmModule module(int handle) {
        return module(handle, program(handle).name());
    }

    /**
     * A compiled def as a module with one function, for a program built by hand to import, call and save. Given the def's
     * inputs, the function returns its result, or a tuple of several. Given the outputs too, it fills those. It runs until
     * this unit closes. A reduction without {@code !} starts from its identity, never from what an output held.
     */
    public VmModule module(int handle, String functionName) {
        return FunctionModule.of(functionName, program(handle).standalone());
    }

    /** Waits for runs in flight and frees all compiled code. Output tensors stay valid. */
    @Override
    public void close() {
        synchronized (lock) {
            closed = true;
            engine.close();
        }
    }

    private Definition definition(String name) {
        requireOpen();
        Definition definition = definitions.get(name);
        if (definition == null) {
            throw new WeftException("no def is named " + name + "; this unit has " + definitions.keySet());
        }
        return definition;
    }

    CompiledDefinition program(int handle) {
        requireOpen();
        if (handle < 0 || handle >= compiled.size()) {
            throw new WeftException(handle + " is not a handle that compile returned for this unit");
        }
        return compiled.get(handle);
    }

    private void requireOpen() {
        if (closed) {
            throw new WeftException("the compilation unit is closed");
        }
    }
}
