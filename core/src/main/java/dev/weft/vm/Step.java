package dev.weft.vm;

import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An instruction bound to one VM, with everything looked up that does not change from run to run. */
final class Step {
    /** Stands for both special registers as a destination, and for void as a source. */
    static final int NO_REGISTER = -1;

    /** Stands for the vm register as the source of a Ret or an If. */
    static final int VM_REGISTER = -2;

    final int opcode;

    /** A Call's destination, or the source of a Ret or an If. */
    final int register;

    /** A Call's index in the function table, or the offset of a Goto or an If. */
    final int operand;

    /** A Call's arguments, with null where a register is to be read. */
    private final @Nullable Object[] fixedArguments;

    /** Pairs of a position among the arguments and the register that goes there. */
    private final int[] reads;

    private Step(int opcode, int register, long operand, @Nullable Object[] fixedArguments, int[] reads) {
        this.opcode = opcode;
        this.register = register;
        this.operand = (int) operand;
        this.fixedArguments = fixedArguments;
        this.reads = reads;
    }

    static Step bind(Instruction instruction, VirtualMachine vm, PackedFunction[] functions, List<Object> constants) {
        if (instruction instanceof Instruction.Ret ret) {
            return control(Instruction.Ret.OPCODE, ret.register(), 0);
        } else if (instruction instanceof Instruction.Goto jump) {
            return control(Instruction.Goto.OPCODE, Argument.VOID_REGISTER, jump.offset());
        } else if (instruction instanceof Instruction.If branch) {
            return control(Instruction.If.OPCODE, branch.register(), branch.falseOffset());
        }
        Instruction.Call call = (Instruction.Call) instruction;
        @Nullable Object[] fixed = new Object[call.arguments().size()];
        int[] reads = new int[2 * fixed.length];
        int readsEnd = 0;
        for (int position = 0; position < fixed.length; position++) {
            Argument.Kind kind = call.arguments().get(position).kind();
            long value = call.arguments().get(position).value();
            if (kind == Argument.Kind.IMMEDIATE) {
                fixed[position] = value;
            } else if (kind == Argument.Kind.CONSTANT) {
                fixed[position] = constants.get((int) value);
            } else if (kind == Argument.Kind.FUNCTION) {
                fixed[position] = functions[(int) value];
            } else if (value == Argument.VM_REGISTER) {
                fixed[position] = vm;
            } else if (value != Argument.VOID_REGISTER) {
                reads[readsEnd++] = position;
                reads[readsEnd++] = (int) value;
            }
        }
        int destination = Argument.isSpecial(call.destination()) ? NO_REGISTER : (int) call.destination();
        return new Step(Instruction.Call.OPCODE, destination, call.function(), fixed, Arrays.copyOf(reads, readsEnd));
    }

    /** A new array, which the callee may keep or change. */
    @Nullable
    Object[] arguments(@Nullable Object[] registers) {
        @Nullable Object[] arguments = new Object[fixedArguments.length];
        System.arraycopy(fixedArguments, 0, arguments, 0, arguments.length);
        for (int i = 0; i < reads.length; i += 2) {
            arguments[reads[i]] = registers[reads[i + 1]];
        }
        return arguments;
    }

    private static Step control(int opcode, long register, long offset) {
        int source = register == Argument.VM_REGISTER
                ? VM_REGISTER
                : Argument.isSpecial(register) ? NO_REGISTER : (int) register;
        return new Step(opcode, source, offset, new Object[0], new int[0]);
    }
}
