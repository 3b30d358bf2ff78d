package dev.weft.vm;

import java.util.List;
import java.util.stream.Collectors;

/** Prints the VM functions as calls to a builder, in the notation of TVM's Python one. */
final class PythonText {
    private PythonText() {}

    static String of(Executable executable) {
        StringBuilder text = new StringBuilder("ib = rx.Builder()\n");
        List<FunctionInfo> functions = executable.functionTable();
        for (FunctionInfo function : functions) {
            if (function.kind() == FunctionInfo.Kind.VM_FUNCTION) {
                text.append("with ib.function(" + Disassembler.quoted(function.name()))
                        .append(", num_inputs=" + function.argumentCount() + "):\n");
                for (int pc = function.start(); pc < function.end(); pc++) {
                    text.append("    " + statement(executable.getInstruction(pc), functions) + "\n");
                }
            }
        }
        return text.toString();
    }

    private static String statement(Instruction instruction, List<FunctionInfo> functions) {
        return switch (instruction) {
            case Instruction.Call(long destination, long function, List<Argument> arguments) ->
                "ib.emit_call(" + Disassembler.quoted(Disassembler.name(function, functions))
                        + arguments.stream()
                                .map(argument -> operand(argument, functions))
                                .collect(Collectors.joining(", ", ", args=[", "]"))
                        + (destination == Argument.VOID_REGISTER ? ")" : ", dst=" + register(destination) + ")");
            case Instruction.Ret(long register) -> "ib.emit_ret(" + register(register) + ")";
            case Instruction.Goto(long offset) -> "ib.emit_goto(" + offset + ")";
            case Instruction.If(long register, long offset) -> "ib.emit_if(" + register(register) + ", " + offset + ")";
        };
    }

    private static String operand(Argument argument, List<FunctionInfo> functions) {
        return switch (argument.kind()) {
            case REGISTER -> register(argument.value());
            case IMMEDIATE -> "ib.imm(" + argument.value() + ")";
            case CONSTANT -> "ib.c(" + argument.value() + ")";
            case FUNCTION -> "ib.f(" + Disassembler.quoted(Disassembler.name(argument.value(), functions)) + ")";
        };
    }

    private static String register(long number) {
        return number == Argument.VM_REGISTER ? "ib.r(vm)" : "ib.r(" + number + ")";
    }
}
