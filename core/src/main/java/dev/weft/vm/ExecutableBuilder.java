package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.vm.FunctionInfo.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Writes an {@link Executable}, one function at a time. A function's inputs are registers 0 to n - 1; the others may
 * have any numbers, as {@link #get} renumbers them. Not thread-safe.
 *
 * {@snippet :
 * ExecutableBuilder b = new ExecutableBuilder();
 * b.beginFunction("main", 1, List.of("x"));
 * b.emitRet(b.call("my.add", b.r(0), b.imm(7)));
 * b.endFunction();
 * Executable executable = b.get();
 * }
 */
public final class ExecutableBuilder {
    private final List<FunctionInfo> functions = new ArrayList<>();
    private final Map<String, Integer> functionIndices = new HashMap<>();
    private final ConstantPool constants = new ConstantPool();
    private final Code code = new Code();
    private @Nullable FunctionInfo open;
    private long nextRegister;

    /** Starts with no functions. */
    public ExecutableBuilder() {}

    /** Adds a name to the function table. A VM function that is used before its body must be declared first. */
    public void declareFunction(String name, Kind kind) {
        Integer index = functionIndices.putIfAbsent(name, functions.size());
        if (index == null) {
            functions.add(FunctionInfo.declared(kind, name));
        } else if (functions.get(index).kind() != kind) {
            throw new WeftException("function " + name + " is already declared as "
                    + (kind == Kind.PACKED ? "a VM function" : "packed"));
        }
    }

    /** Begins the body of a VM function whose parameters have no names. */
    public void beginFunction(String name, int inputCount) {
        begin(name, inputCount, List.of());
    }

    /** Begins the body of a VM function, with a name for each input. */
    public void beginFunction(String name, int inputCount, List<String> parameterNames) {
        if (parameterNames.size() != inputCount) {
            throw new WeftException(
                    "function " + name + " has " + inputCount + " inputs, but " + parameterNames.size() + " names");
        }
        begin(name, inputCount, parameterNames);
    }

    /** Ends the body that was begun last. */
    public void endFunction() {
        FunctionInfo function = openFunction();
        // Until renumbering, any ordinary register may be used.
        functions.set(indexOf(function.name()), with(function, code.count(), Argument.VOID_REGISTER));
        open = null;
    }

    /** Emits a call and gives its index. A name that is not yet declared becomes a packed function. */
    public int emitCall(String function, List<Argument> arguments, Argument destination) {
        openFunction();
        long register = registerOf(destination, "a call's destination");
        if (!functionIndices.containsKey(function)) {
            declareFunction(function, Kind.PACKED);
        }
        if (!Argument.isSpecial(register)) {
            nextRegister = Math.max(nextRegister, register + 1);
        }
        return code.add(new Instruction.Call(register, indexOf(function), arguments));
    }

    /** Emits a call whose result is dropped, and gives its index. */
    public int emitCall(String function, List<Argument> arguments) {
        return emitCall(function, arguments, Argument.VOID);
    }

    /** Emits a call into a {@link #newRegister}, and gives that register. */
    public Argument call(String function, Argument... arguments) {
        return call(function, List.of(arguments));
    }

    /** Emits a call into a {@link #newRegister}, and gives that register. */
    public Argument call(String function, List<Argument> arguments) {
        Argument destination = newRegister();
        emitCall(function, arguments, destination);
        return destination;
    }

    /** Emits a return and gives its index. */
    public int emitRet(Argument result) {
        openFunction();
        return code.add(new Instruction.Ret(registerOf(result, "the operand of ret")));
    }

    /** Emits a jump and gives its index. The offset is word 1, for {@link #setInstructionData}. */
    public int emitGoto(long offset) {
        openFunction();
        return code.add(new Instruction.Goto(offset));
    }

    /** Emits a branch and gives its index. The offset is word 2, for {@link #setInstructionData}. */
    public int emitIf(Argument condition, long falseOffset) {
        openFunction();
        return code.add(new Instruction.If(registerOf(condition, "the operand of if"), falseOffset));
    }

    /** The index that the next instruction will have. */
    public int instructionCount() {
        return code.count();
    }

    /** Overwrites one word of an instruction, usually a jump's offset once its target is known. */
    public void setInstructionData(int instruction, int word, long value) {
        code.setWord(instruction, word, value);
    }

    /**
     * An immediate for an integer that fits one, and otherwise a slot of the constant pool, which equal values share.
     * A tensor is not copied, and must not be written afterwards.
     *
     * @param value a tensor, {@link dev.weft.tensor.DataType}, {@link Shape}, string, integer or float
     */
    public Argument convertConstant(Object value) {
        Object constant = Values.normalized(value);
        if (constant instanceof Long integer && integer <= Argument.LARGEST && integer >= -Argument.LARGEST) {
            return imm(integer);
        }
        return c(constants.slotOf(constant));
    }

    /** A register that the open function has neither as an input nor written so far. */
    public Argument newRegister() {
        openFunction();
        return r(nextRegister++);
    }

    /** A register. {@link Argument#VOID} and {@link Argument#VM} are the special ones. */
    public Argument r(long register) {
        return new Argument(Argument.Kind.REGISTER, register);
    }

    /** An immediate integer. */
    public Argument imm(long value) {
        return new Argument(Argument.Kind.IMMEDIATE, value);
    }

    /** A slot of the constant pool. */
    public Argument c(long index) {
        return new Argument(Argument.Kind.CONSTANT, index);
    }

    /** A declared function, as a value. */
    public Argument f(String name) {
        return new Argument(Argument.Kind.FUNCTION, indexOf(name));
    }

    /** Verifies what was emitted and renumbers the registers. The builder stays usable. */
    public Executable get() {
        if (open != null) {
            throw new WeftException("function " + open.name() + " was begun but not ended");
        }
        List<Object> pool = constants.toList();
        // Renumbering first could make an unwritten register an alias of a written one.
        Instruction[] instructions = Verifier.verify(functions, pool.size(), code);
        List<FunctionInfo> table = new ArrayList<>();
        for (FunctionInfo function : functions) {
            table.add(function.kind() == Kind.PACKED ? function : renumber(function, instructions));
        }
        return new Executable(table, pool, instructions);
    }

    private void begin(String name, int inputCount, List<String> parameterNames) {
        if (open != null) {
            throw new WeftException("cannot begin function " + name + " inside " + open.name());
        }
        if (inputCount < 0) {
            throw new WeftException("function " + name + " cannot have " + inputCount + " inputs");
        }
        declareFunction(name, Kind.VM_FUNCTION);
        if (functions.get(indexOf(name)).start() != FunctionInfo.NO_BODY) {
            throw new WeftException("function " + name + " already has a body");
        }
        open = new FunctionInfo(
                Kind.VM_FUNCTION, name, code.count(), FunctionInfo.NO_BODY, inputCount, 0, parameterNames);
        nextRegister = inputCount;
    }

    private FunctionInfo openFunction() {
        if (open == null) {
            throw new WeftException("no function is open; call beginFunction first");
        }
        return open;
    }

    private int indexOf(String name) {
        Integer index = functionIndices.get(name);
        if (index == null) {
            throw new WeftException("function " + name + " is not declared");
        }
        return index;
    }

    private static long registerOf(Argument argument, String role) {
        if (argument.kind() != Argument.Kind.REGISTER) {
            throw new WeftException(role + " must be a register, but is of kind " + argument.kind());
        }
        return argument.value();
    }

    private static FunctionInfo with(FunctionInfo function, int end, long registerCount) {
        return new FunctionInfo(
                function.kind(),
                function.name(),
                function.start(),
                end,
                function.argumentCount(),
                registerCount,
                function.parameterNames());
    }

    /** Rewrites the function's instructions in place, and gives its entry with the final register count. */
    private FunctionInfo renumber(FunctionInfo function, Instruction[] instructions) {
        RegisterNumbers numbers = new RegisterNumbers(function.argumentCount());
        for (int pc = function.start(); pc < function.end(); pc++) {
            if (instructions[pc] instanceof Instruction.Call call) {
                List<Argument> arguments = new ArrayList<>(call.arguments().size());
                for (Argument argument : call.arguments()) {
                    arguments.add(
                            argument.kind() == Argument.Kind.REGISTER ? r(numbers.of(argument.value())) : argument);
                }
                instructions[pc] = new Instruction.Call(numbers.write(call.destination()), call.function(), arguments);
            } else if (instructions[pc] instanceof Instruction.Ret ret) {
                instructions[pc] = new Instruction.Ret(numbers.of(ret.register()));
            } else if (instructions[pc] instanceof Instruction.If branch) {
                instructions[pc] = new Instruction.If(numbers.of(branch.register()), branch.falseOffset());
            }
        }
        return with(function, function.end(), numbers.count());
    }
}
