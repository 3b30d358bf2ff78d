package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/** Prints the text that {@link AssemblyParser} reads: declarations in table order, constants, bodies in code order. */
final class AssemblyPrinter {
    static final String HEADER = "weft_vm";
    static final int VERSION = 1;

    /** Base64 adds a third, and a string that is not all Latin-1 ends at 2^30 characters. */
    private static final long MAX_TENSOR_BYTES = 512L << 20;

    private AssemblyPrinter() {}

    static String print(Executable executable) {
        checkSize(executable.constants());
        Instruction[] instructions = executable.verifiedInstructions();
        List<FunctionInfo> functions = executable.functionTable();
        StringBuilder text = new StringBuilder(HEADER + " " + VERSION + "\n\n");
        for (FunctionInfo function : functions) {
            text.append("declare " + name(function.name()))
                    .append(function.kind() == FunctionInfo.Kind.PACKED ? " packed_func\n" : " vm_func\n");
        }
        for (int slot = 0; slot < executable.constants().size(); slot++) {
            text.append(slot == 0 ? "\n" : "").append("constant c[" + slot + "] ");
            text.append(constant(executable.constants().get(slot))).append('\n');
        }
        List<FunctionInfo> bodies = functions.stream()
                .filter(function -> function.kind() == FunctionInfo.Kind.VM_FUNCTION)
                .sorted(Comparator.comparingInt(FunctionInfo::start))
                .toList();
        for (FunctionInfo function : bodies) {
            text.append("\nfunction " + name(function.name()) + " inputs " + function.argumentCount());
            if (!function.parameterNames().isEmpty()) {
                text.append(function.parameterNames().stream()
                        .map(AssemblyPrinter::name)
                        .collect(Collectors.joining(", ", " (", ")")));
            }
            text.append(" registers " + function.registerCount() + "\n");
            for (int pc = function.start(); pc < function.end(); pc++) {
                text.append("  " + line(instructions[pc], functions) + "\n");
            }
            text.append("end\n");
        }
        return text.toString();
    }

    private static void checkSize(List<Object> constants) {
        long bytes = 0;
        for (Object constant : constants) {
            bytes += constant instanceof Tensor tensor ? tensor.byteSize() : 0;
        }
        if (bytes > MAX_TENSOR_BYTES) {
            throw new WeftException("the constants have " + bytes + " bytes, and text holds up to " + MAX_TENSOR_BYTES);
        }
    }

    private static String constant(Object constant) {
        return switch (constant) {
            case Tensor tensor ->
                "tensor " + tensor.type() + Arrays.toString(tensor.shape()) + " \""
                        + Base64.getEncoder().encodeToString(tensor.data().toArray(ValueLayout.JAVA_BYTE)) + '"';
            case DataType type -> "dtype " + type;
            case Shape shape -> "shape " + Arrays.toString(shape.sizes);
            case String string -> "string " + Disassembler.quoted(string);
            case Long integer -> "int " + integer;
            // Decimal digits tell all floats apart except the NaNs.
            case Double number ->
                number.isNaN() ? "float_bits " + Double.doubleToRawLongBits(number) : "float " + number;
            default -> throw new IllegalStateException("the pool holds " + Values.describe(constant));
        };
    }

    private static String line(Instruction instruction, List<FunctionInfo> functions) {
        return switch (instruction) {
            case Instruction.Call(long destination, long function, List<Argument> arguments) ->
                "call " + name(Disassembler.name(function, functions))
                        + arguments.stream()
                                .map(argument -> operand(argument, functions))
                                .collect(Collectors.joining(", ", "(", ")"))
                        + " dst " + Disassembler.register(destination);
            case Instruction.Ret(long register) -> "ret " + Disassembler.register(register);
            case Instruction.Goto(long offset) -> "goto " + offset;
            case Instruction.If(long register, long offset) -> "if " + Disassembler.register(register) + ", " + offset;
        };
    }

    private static String operand(Argument argument, List<FunctionInfo> functions) {
        return argument.kind() == Argument.Kind.FUNCTION
                ? "f[" + name(Disassembler.name(argument.value(), functions)) + "]"
                : Disassembler.operand(argument, functions);
    }

    private static String name(String name) {
        return !name.isEmpty() && name.chars().allMatch(AssemblyScanner::isWordPart) ? name : Disassembler.quoted(name);
    }
}
