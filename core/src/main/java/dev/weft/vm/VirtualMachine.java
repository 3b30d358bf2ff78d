package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.memory.Pool;
import dev.weft.profile.ExecutionObserver;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Executable} bound to host functions and a memory pool. Each invocation has its own registers, so many
 * threads may invoke at once if the host functions allow that. An exception leaves the VM usable.
 *
 * <p>Stored inputs and outputs, saved functions and the instrument belong to the VM, so all its threads share them.
 */
public sealed class VirtualMachine implements VmModule, AutoCloseable permits ProfilingVirtualMachine {
    private static final AtomicInteger SESSIONS = new AtomicInteger();

    volatile Pool pool;
    final PackedFunction[] functions;
    final Step[] steps;
    volatile @Nullable Instrument instrument;
    final StatefulCalls stateful = new StatefulCalls();
    private final Map<String, PackedFunction> saved = new ConcurrentHashMap<>();
    private final Executable executable;
    private final boolean ownsPool;
    private boolean closed;
    private final int session;
    private final Imports imports = new Imports();
    private final Map<ExecutionObserver.Type, ExecutionObserver> installed = new LinkedHashMap<>();

    /**
     * Takes over the executable's imports and binds every packed name, to an import or else to the {@link Registry}.
     * The VM has a pool of its own.
     *
     * @throws WeftException listing all the names that neither has
     */
    public VirtualMachine(Executable executable) {
        this(executable, Map.of());
    }

    /** As {@link #VirtualMachine(Executable)}, with these functions as an import ahead of the executable's. */
    public VirtualMachine(Executable executable, Map<String, ? extends PackedFunction> hostFunctions) {
        this(executable, hostFunctions, new Pool(), true);
    }

    VirtualMachine(
            Executable executable, Map<String, ? extends PackedFunction> hostFunctions, Pool pool, boolean ownsPool) {
        this.executable = executable;
        this.pool = pool;
        this.ownsPool = ownsPool;
        if (!hostFunctions.isEmpty()) {
            imports.append(this, VmModule.of(hostFunctions));
        }
        for (VmModule module : executable.imports()) {
            imports.append(this, module);
        }
        this.functions = bindFunctions();
        Instruction[] instructions = executable.verifiedInstructions();
        this.steps = new Step[instructions.length];
        for (int pc = 0; pc < steps.length; pc++) {
            steps[pc] = Step.bind(instructions[pc], this, functions, executable.constants());
        }
        this.session = SESSIONS.getAndIncrement();
    }

    private PackedFunction[] bindFunctions() {
        PackedFunction[] bound = new PackedFunction[executable.functionTable().size()];
        List<String> missing = new ArrayList<>();
        for (int i = 0; i < bound.length; i++) {
            FunctionInfo info = executable.functionTable().get(i);
            PackedFunction function = info.kind() == FunctionInfo.Kind.VM_FUNCTION
                    ? new BytecodeFunction(this, i, info)
                    : imports.findInEnvironment(info.name());
            if (function == null) {
                missing.add(info.name());
            } else {
                bound[i] = function;
            }
        }
        if (!missing.isEmpty()) {
            throw new WeftException("no host function is given for " + String.join(", ", missing));
        }
        return bound;
    }

    public Executable executable() {
        return executable;
    }

    /** The number under which observers know this VM, counted from 0 in this process. */
    public int session() {
        return session;
    }

    @Override
    public final String typeKey() {
        return "weft.VirtualMachine";
    }

    /** A control function such as {@code set_input}, else a saved function, else a function of the executable. */
    @Override
    public @Nullable PackedFunction getFunction(String name) {
        PackedFunction control = ControlFunctions.of(this, name);
        return control != null ? control : callable(name);
    }

    @Override
    public Imports imports() {
        return imports;
    }

    /**
     * Calls a saved function or one of the executable. Tensors in the result belong to the caller: no later run
     * overwrites them, and they outlive the VM.
     */
    public @Nullable Object invoke(String function, @Nullable Object... arguments) {
        return invoke(List.of(), function, arguments);
    }

    /**
     * Calls a function while the observers watch, and they watch this call only. They see a subgraph for each bytecode
     * function that is entered and a job for each Call instruction.
     */
    public @Nullable Object invoke(List<ExecutionObserver> observers, String function, @Nullable Object... arguments) {
        PackedFunction callee = callable(function);
        if (callee == null) {
            throw new WeftException("the executable has no function " + function);
        }
        return Invocation.run(this, observers, callee, arguments);
    }

    /**
     * Calls a function while the installed observers of these types watch, in the order of their installation.
     *
     * @throws WeftException if one of the types is not installed
     */
    public @Nullable Object invoke(Set<ExecutionObserver.Type> types, String function, @Nullable Object... arguments) {
        List<ExecutionObserver> chosen = new ArrayList<>();
        synchronized (installed) {
            for (ExecutionObserver.Type type : ExecutionObserver.Type.values()) {
                if (types.contains(type) && !installed.containsKey(type)) {
                    throw new WeftException("no observer of type " + type + " is installed");
                }
            }
            for (ExecutionObserver observer : installed.values()) {
                if (types.contains(observer.type())) {
                    chosen.add(observer);
                }
            }
        }
        return invoke(chosen, function, arguments);
    }

    /** Installs an observer in place of any of its type. It watches only the calls that ask for that type. */
    public void addObserver(ExecutionObserver observer) {
        synchronized (installed) {
            installed.put(observer.type(), observer);
        }
    }

    /** Says whether one of that type was installed. */
    public boolean removeObserver(ExecutionObserver.Type type) {
        synchronized (installed) {
            return installed.remove(type) != null;
        }
    }

    /** Sets the hook for the invocations that start from now on. Null removes it. */
    public void setInstrument(@Nullable Instrument hook) {
        instrument = hook;
    }

    /** Sets as the hook what a function of the {@link Registry} returns: an {@link Instrument} or a packed function. */
    public void setInstrumentFromFactory(String factory, @Nullable Object... arguments) {
        setInstrument(PackedInstrument.from(Registry.require(factory).call(Values.normalized(arguments))));
    }

    /** Calls a closure, or any other function that bytecode has returned. */
    public @Nullable Object invokeClosure(PackedFunction closure, @Nullable Object... arguments) {
        return Invocation.run(this, List.of(), closure, arguments);
    }

    /** Stores the arguments for {@link #invokeStateful}. Tensors are not copied. */
    public void setInput(String function, @Nullable Object... arguments) {
        setInputByName(function, Map.of(), arguments);
    }

    /** Stores arguments by the names of their parameters. The others fill, in order, the places that are left. */
    public void setInputByName(
            String function, Map<String, ? extends @Nullable Object> named, @Nullable Object... others) {
        stateful.setInputs(function, StatefulCalls.arrange(bytecode(function).info(), named, others));
    }

    /** Stores the arguments and, as the last one, what the module's {@code get_params} returns. */
    public void setInputWithParamModule(String function, VmModule parameters, @Nullable Object... arguments) {
        PackedFunction getParameters = parameters.getFunction("get_params");
        if (getParameters == null) {
            throw new WeftException("module " + parameters.typeKey() + " has no function get_params");
        }
        @Nullable Object[] all = Arrays.copyOf(arguments, arguments.length + 1, Object[].class);
        all[arguments.length] = getParameters.call(new Object[0]);
        setInput(function, all);
    }

    /** Runs a function on its stored inputs, which stay, and stores the result. A run that fails leaves no result. */
    public void invokeStateful(String function) {
        stateful.run(function, bytecode(function));
    }

    /** The length of the tuple at that path of indices into the stored result, or -1 if something else is there. */
    public int getOutputArity(String function, long... path) {
        return stateful.outputArity(function, path);
    }

    /** The value at that path of indices into the stored result. It must not be a tuple. */
    public @Nullable Object getOutput(String function, long... path) {
        return stateful.output(function, path);
    }

    /** The whole stored result, with a {@link List} for each tuple, up to 200 deep. */
    public @Nullable Object getOutputs(String function) {
        return stateful.outputs(function);
    }

    public int getFunctionArity(String function) {
        return bytecode(function).info().argumentCount();
    }

    /**
     * The name of a parameter.
     *
     * @throws WeftException if there is no such parameter, or the function was built without names
     */
    public String getFunctionParamName(String function, long index) {
        List<String> names = bytecode(function).info().parameterNames();
        if (index < 0 || index >= names.size()) {
            throw new WeftException("function " + function + " has no name for parameter " + index + " among " + names);
        }
        return names.get((int) index);
    }

    /**
     * Binds the arguments, so that {@link #invoke} and {@link #getFunction} find a function without any under the new
     * name.
     *
     * @param includeReturn false makes it return null
     */
    public void saveFunction(String function, String savedName, boolean includeReturn, @Nullable Object... arguments) {
        BytecodeFunction callee = bytecode(function);
        callee.info().checkArgumentCount(arguments.length);
        saved.put(savedName, new SavedFunction(savedName, callee, arguments, includeReturn));
    }

    /** Replaces the host's allocator, which starts as {@link AllocatorKind#POOLED}. No invocation may be running. */
    public synchronized void initialize(AllocatorKind allocator) {
        Pool old = pool;
        if (!ownsPool || closed || old.liveBytes() > 0) {
            throw new WeftException("cannot replace the allocator: its memory is shared, in use or closed");
        }
        pool = allocator.newPool();
        old.close();
    }

    /** What the allocator holds now. Results and KV caches belong to the garbage collector, and are not counted. */
    public MemoryUse memoryUse() {
        Pool current = pool;
        // The pool's own lock, so that the three numbers are of one moment.
        synchronized (current) {
            return new MemoryUse(current.liveBytes(), current.idleBytes(), current.peakBytes());
        }
    }

    /** Frees the memory that is kept for reuse. */
    public void clearIdleMemory() {
        pool.clear();
    }

    /** Frees the memory of the VM's own pool. No invocation may be running. */
    @Override
    public synchronized void close() {
        closed = true;
        if (ownsPool) {
            pool.close();
        }
    }

    private @Nullable PackedFunction callable(String name) {
        PackedFunction function = saved.get(name);
        Integer index = executable.functionMap().get(name);
        return function != null || index == null ? function : functions[index];
    }

    BytecodeFunction bytecode(String name) {
        Integer index = executable.functionMap().get(name);
        if (index == null || executable.functionTable().get(index).kind() != FunctionInfo.Kind.VM_FUNCTION) {
            throw new WeftException("the executable has no VM function " + name);
        }
        return (BytecodeFunction) functions[index];
    }

    /** A VM function as a value. The dispatch loop enters it directly; a call from Java starts an invocation. */
    record BytecodeFunction(VirtualMachine vm, int index, FunctionInfo info) implements PackedFunction {
        @Override
        public @Nullable Object call(@Nullable Object[] arguments) {
            return Invocation.callBack(vm, this, arguments);
        }
    }
}
