package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.memory.Pool;
import dev.weft.profile.ExecutionObserver;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Executable} bound to host functions and a memory pool. Each invocation has its own registers, so many
 * threads may invoke at once if the host functions allow that. An exception leaves the VM usable.
 */
public final class VirtualMachine implements VmModule, AutoCloseable {
    private static final AtomicInteger SESSIONS = new AtomicInteger();

    final Pool pool;
    final PackedFunction[] functions;
    final Step[] steps;
    volatile @Nullable Instrument instrument;
    private final Executable executable;
    private final boolean ownsPool;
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

    /** For Weft's own packages: uses a pool that may be shared, and that the caller closes. */
    @SuppressWarnings("exports")
    public VirtualMachine(Executable executable, Map<String, ? extends PackedFunction> hostFunctions, Pool pool) {
        this(executable, hostFunctions, pool, false);
    }

    private VirtualMachine(
            Executable executable, Map<String, ? extends PackedFunction> hostFunctions, Pool pool, boolean ownsPool) {
        this.executable = executable;
        this.pool = pool;
        this.ownsPool = ownsPool;
        if (!hostFunctions.isEmpty()) {
            importModule(VmModule.of(hostFunctions));
        }
        for (VmModule module : executable.imports()) {
            importModule(module);
        }
        this.functions = bindFunctions();
        this.steps = new Step[executable.instructionCount()];
        for (int pc = 0; pc < steps.length; pc++) {
            steps[pc] = Step.bind(executable.getInstruction(pc), this, functions, executable.constants());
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
    public String typeKey() {
        return "weft.VirtualMachine";
    }

    @Override
    public @Nullable PackedFunction getFunction(String name) {
        Integer index = executable.functionMap().get(name);
        return index == null ? null : functions[index];
    }

    @Override
    public Imports imports() {
        return imports;
    }

    /**
     * Calls a function of the executable. Tensors in the result belong to the caller: no later run overwrites them, and
     * they outlive the VM.
     */
    public @Nullable Object invoke(String function, @Nullable Object... arguments) {
        return invoke(List.of(), function, arguments);
    }

    /**
     * Calls a function while the observers watch, and they watch this call only. They see a subgraph for each bytecode
     * function that is entered and a job for each Call instruction.
     */
    public @Nullable Object invoke(List<ExecutionObserver> observers, String function, @Nullable Object... arguments) {
        Integer index = executable.functionMap().get(function);
        if (index == null) {
            throw new WeftException("the executable has no function " + function);
        }
        return Invocation.run(this, observers, functions[index], arguments);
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

    /** Frees the memory of the VM's own pool. No invocation may be running. */
    @Override
    public void close() {
        if (ownsPool) {
            pool.close();
        }
    }

    /** A VM function as a value. The dispatch loop enters it directly; a call from Java starts an invocation. */
    record BytecodeFunction(VirtualMachine vm, int index, FunctionInfo info) implements PackedFunction {
        @Override
        public @Nullable Object call(@Nullable Object[] arguments) {
            return Invocation.callBack(vm, this, arguments);
        }
    }
}
