package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.memory.Pool;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Executable} bound to host functions and a memory pool. Each invocation has its own registers, so many
 * threads may invoke at once if the host functions allow that. An exception leaves the VM usable.
 */
public final class VirtualMachine implements AutoCloseable {
    final Pool pool;
    final PackedFunction[] functions;
    final Step[] steps;
    private final Executable executable;
    private final boolean ownsPool;

    /**
     * Binds every packed name, to a host function if there is one and else to a builtin, with a pool of its own.
     *
     * @throws WeftException listing all the names that are neither
     */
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
        this.functions = new PackedFunction[executable.functionTable().size()];
        List<String> missing = new ArrayList<>();
        for (int i = 0; i < functions.length; i++) {
            FunctionInfo info = executable.functionTable().get(i);
            PackedFunction function = info.kind() == FunctionInfo.Kind.VM_FUNCTION
                    ? new BytecodeFunction(this, info)
                    : hostFunctions.containsKey(info.name())
                            ? hostFunctions.get(info.name())
                            : Builtin.named(info.name());
            if (function == null) {
                missing.add(info.name());
            } else {
                functions[i] = function;
            }
        }
        if (!missing.isEmpty()) {
            throw new WeftException("no host function is given for " + String.join(", ", missing));
        }
        this.steps = new Step[executable.instructionCount()];
        for (int pc = 0; pc < steps.length; pc++) {
            steps[pc] = Step.bind(executable.getInstruction(pc), this, functions, executable.constants());
        }
    }

    public Executable executable() {
        return executable;
    }

    /**
     * Calls a function of the executable. Tensors in the result belong to the caller: no later run overwrites them, and
     * they outlive the VM.
     */
    public @Nullable Object invoke(String function, @Nullable Object... arguments) {
        Integer index = executable.functionMap().get(function);
        if (index == null) {
            throw new WeftException("the executable has no function " + function);
        }
        return Invocation.run(this, functions[index], arguments);
    }

    /** Frees the memory of the VM's own pool. No invocation may be running. */
    @Override
    public void close() {
        if (ownsPool) {
            pool.close();
        }
    }

    /** A VM function as a value. The dispatch loop enters it directly; a call from Java starts an invocation. */
    record BytecodeFunction(VirtualMachine vm, FunctionInfo info) implements PackedFunction {
        @Override
        public @Nullable Object call(@Nullable Object[] arguments) {
            return Invocation.run(vm, this, arguments);
        }
    }
}
