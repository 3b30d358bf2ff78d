package dev.weft.vm;

import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;

/** The text views of an executable. They do not depend on the locale, and print a bad index rather than fail. */
final class Disassembler {
    private Disassembler() {}

    static String text(Executable executable) {
        StringBuilder text = new StringBuilder();
        for (FunctionInfo function : executable.functionTable()) {
            text.append('@').append(function.name());
            text.append(function.kind() == FunctionInfo.Kind.PACKED ? " packed_func;\n" : ":\n");
            for (int pc = function.start(); pc < function.end(); pc++) {
                text.append("  ")
                        .append(line(executable.getInstruction(pc), executable.functionTable()))
                        .append('\n');
            }
            text.append('\n');
        }
        return text.toString();
    }

    static String stats(Executable executable) {
        List<String> constants =
                executable.constants().stream().map(Disassembler::constant).toList();
        List<String> names =
                executable.functionTable().stream().map(FunctionInfo::name).toList();
        return "Weft VM executable statistics:\n  Constant pool (# " + constants.size() + "): " + constants
                + "\n  Globals (#" + names.size() + "): " + names + "\n";
    }

    static String line(Instruction instruction, List<FunctionInfo> functions) {
        return switch (instruction) {
            case Instruction.Call(long destination, long function, List<Argument> arguments) -> {
                String operands = arguments.stream()
                        .map(argument -> operand(argument, functions))
                        .collect(Collectors.joining(", "));
                yield "call  " + padded(name(function, functions), 16) + " in: " + padded(operands, 12) + " dst: "
                        + register(destination);
            }
            case Instruction.Ret(long register) -> "ret   " + register(register);
            case Instruction.Goto(long offset) -> "goto  " + offset;
            case Instruction.If(long register, long falseOffset) -> "If    " + register(register) + ", " + falseOffset;
        };
    }

    static String operand(Argument argument, List<FunctionInfo> functions) {
        return switch (argument.kind()) {
            case REGISTER -> register(argument.value());
            case IMMEDIATE -> "i" + argument.value();
            case CONSTANT -> "c[" + argument.value() + "]";
            case FUNCTION -> "f[" + name(argument.value(), functions) + "]";
        };
    }

    static String register(long number) {
        return number == Argument.VOID_REGISTER ? "%void" : number == Argument.VM_REGISTER ? "%vm" : "%" + number;
    }

    static String name(long index, List<FunctionInfo> functions) {
        return index >= 0 && index < functions.size()
                ? functions.get((int) index).name()
                : "unknown_func_index(" + index + ")";
    }

    private static String constant(Object constant) {
        return switch (constant) {
            case Tensor tensor -> tensor.rank() == 0 ? "scalar" : Arrays.toString(tensor.shape());
            case String string -> quoted(string);
            default -> constant.toString();
        };
    }

    /** A literal that fits one line and survives UTF-8, with escapes that Java and Python share. */
    static String quoted(String string) {
        StringBuilder text = new StringBuilder("\"");
        string.codePoints().forEach(character -> {
            int simple = "\"\\\n\r\t".indexOf(character);
            if (simple >= 0) {
                text.append('\\').append("\"\\nrt".charAt(simple));
            } else if (Character.isISOControl(character) || Character.getType(character) == Character.SURROGATE) {
                text.append("\\u").append(HexFormat.of().toHexDigits((char) character));
            } else {
                text.appendCodePoint(character);
            }
        });
        return text.append('"').toString();
    }

    private static String padded(String text, int width) {
        return text + " ".repeat(Math.max(0, width - text.length()));
    }
}
