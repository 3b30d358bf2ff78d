package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.vm.FunctionInfo.Kind;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Reads what {@link AssemblyPrinter} prints. It does not go through the builder, which would renumber registers and
 * merge constants, so that even a patched executable comes back word for word.
 */
final class AssemblyParser {
    private final AssemblyScanner in;
    private final List<FunctionInfo> functions = new ArrayList<>();
    private final Map<String, Integer> functionIndices = new HashMap<>();
    private final List<Object> constants = new ArrayList<>();
    private final Code code = new Code();

    // Where each was written, for faults that are found later.
    private final List<Integer> declarationPlaces = new ArrayList<>();
    private final List<Integer> instructionPlaces = new ArrayList<>();

    private AssemblyParser(String text) {
        this.in = new AssemblyScanner(text);
    }

    static Executable parse(String text) {
        return new AssemblyParser(text).executable();
    }

    private Executable executable() {
        in.expect(AssemblyPrinter.HEADER);
        long version = in.integer();
        if (version != AssemblyPrinter.VERSION) {
            throw in.fault("found version " + version + ", but version " + AssemblyPrinter.VERSION + " is supported");
        }
        while (!in.atEnd()) {
            if (in.accept("declare")) {
                declaration();
            } else if (in.accept("constant")) {
                if (constantIndex() != constants.size()) {
                    throw in.fault("the next constant is c[" + constants.size() + "]");
                }
                constants.add(constant());
            } else if (in.accept("function")) {
                body();
            } else {
                throw in.expected("'declare', 'constant' or 'function'");
            }
        }
        for (int i = 0; i < functions.size(); i++) {
            if (lacksBody(functions.get(i))) {
                throw in.faultAt(
                        declarationPlaces.get(i), "function " + functions.get(i).name() + " has no body");
            }
        }
        Instruction[] instructions =
                Verifier.verify(functions, constants.size(), code, pc -> in.describe(instructionPlaces.get(pc)));
        return new Executable(functions, constants, instructions);
    }

    private void declaration() {
        declarationPlaces.add(in.next());
        String name = in.name();
        if (functionIndices.putIfAbsent(name, functions.size()) != null) {
            throw in.fault("function " + name + " is declared twice");
        }
        if (in.accept("packed_func")) {
            functions.add(FunctionInfo.declared(Kind.PACKED, name));
        } else if (in.accept("vm_func")) {
            functions.add(FunctionInfo.declared(Kind.VM_FUNCTION, name));
        } else {
            throw in.expected("'packed_func' or 'vm_func'");
        }
    }

    private Object constant() {
        return switch (in.word("a kind of constant")) {
            case "tensor" -> tensor();
            case "dtype" -> dataType();
            case "shape" -> new Shape(sizes());
            case "string" -> in.string();
            case "int" -> in.integer();
            case "float" -> decimal();
            case "float_bits" -> Double.longBitsToDouble(in.integer());
            default -> throw in.expected("a kind of constant");
        };
    }

    private double decimal() {
        try {
            return Double.parseDouble(in.word("a float"));
        } catch (NumberFormatException _) {
            throw in.expected("a float");
        }
    }

    private DataType dataType() {
        for (DataType type : DataType.values()) {
            if (in.accept(type.toString())) {
                return type;
            }
        }
        throw in.expected("a dtype");
    }

    private long[] sizes() {
        in.expect('[');
        return listUpTo(']', in::integer).stream().mapToLong(Long::longValue).toArray();
    }

    private Tensor tensor() {
        DataType type = dataType();
        long[] shape = sizes();
        byte[] bytes;
        try {
            bytes = Base64.getDecoder().decode(in.string());
        } catch (IllegalArgumentException _) {
            throw in.fault("the tensor's bytes are not in Base64");
        }
        // Checked first, so that a short text cannot ask for much memory. Anything past an int is too much.
        long expected = type.bytes();
        for (long size : shape) {
            expected = Math.min(expected * Math.clamp(size, 0, 1L << 31), 1L << 31);
        }
        if (expected != bytes.length) {
            throw in.fault(bytes.length + " bytes do not fit " + type + Arrays.toString(shape));
        }
        for (int i = 0; type == DataType.BOOL && i < bytes.length; i++) {
            if (bytes[i] != 0 && bytes[i] != 1) {
                throw in.fault("a bool is 0 or 1, but element " + i + " is " + bytes[i]);
            }
        }
        Tensor tensor = atLastToken(() -> Tensor.zeros(type, shape));
        tensor.data().copyFrom(MemorySegment.ofArray(bytes));
        return ConstantPool.readOnly(tensor);
    }

    private void body() {
        int index = functionIndex();
        String name = functions.get(index).name();
        if (!lacksBody(functions.get(index))) {
            throw in.fault("function " + name + " is packed or has a body already");
        }
        in.expect("inputs");
        long inputs = in.integer();
        if (inputs < 0 || inputs > Integer.MAX_VALUE) {
            throw in.fault("function " + name + " cannot have " + inputs + " inputs");
        }
        List<String> names = in.accept('(') ? listUpTo(')', in::name) : List.of();
        if (!names.isEmpty() && names.size() != inputs) {
            throw in.fault("function " + name + " has " + inputs + " inputs, but " + names.size() + " names");
        }
        in.expect("registers");
        int registersPlace = in.next();
        long registers = in.integer();
        int start = code.count();
        do {
            instructionPlaces.add(in.next());
            code.add(instruction());
        } while (!in.accept("end"));
        // An instruction writes one register at most, so more would only waste memory on each call.
        long most = inputs + code.count() - start;
        if (registers < inputs || registers > most) {
            throw in.faultAt(registersPlace, "function " + name + " can use " + inputs + " to " + most + " registers");
        }
        functions.set(
                index, new FunctionInfo(Kind.VM_FUNCTION, name, start, code.count(), (int) inputs, registers, names));
    }

    private Instruction instruction() {
        if (in.accept("call")) {
            int function = functionIndex();
            in.expect('(');
            List<Argument> arguments = listUpTo(')', this::argument);
            in.expect("dst");
            return new Instruction.Call(register(), function, arguments);
        } else if (in.accept("ret")) {
            return new Instruction.Ret(register());
        } else if (in.accept("goto")) {
            return new Instruction.Goto(in.integer());
        } else if (in.accept("if")) {
            long condition = register();
            in.expect(',');
            return new Instruction.If(condition, in.integer());
        }
        throw in.expected("an instruction");
    }

    private Argument argument() {
        if (in.accept('%')) {
            return argument(Argument.Kind.REGISTER, registerNumber());
        } else if (in.accept('i')) {
            return argument(Argument.Kind.IMMEDIATE, in.integer());
        } else if (in.accept("c")) {
            return argument(Argument.Kind.CONSTANT, bracketedIndex());
        } else if (in.accept("f")) {
            in.expect('[');
            int function = functionIndex();
            in.expect(']');
            return argument(Argument.Kind.FUNCTION, function);
        }
        throw in.expected("an argument");
    }

    private Argument argument(Argument.Kind kind, long value) {
        return atLastToken(() -> new Argument(kind, value));
    }

    private long register() {
        in.expect('%');
        return registerNumber();
    }

    private long registerNumber() {
        return in.accept("void") ? Argument.VOID_REGISTER : in.accept("vm") ? Argument.VM_REGISTER : in.integer();
    }

    private long constantIndex() {
        in.expect("c");
        return bracketedIndex();
    }

    private long bracketedIndex() {
        in.expect('[');
        long index = in.integer();
        in.expect(']');
        return index;
    }

    private int functionIndex() {
        String name = in.name();
        Integer index = functionIndices.get(name);
        if (index == null) {
            throw in.fault("function " + name + " is not declared");
        }
        return index;
    }

    private <T> List<T> listUpTo(char close, Supplier<T> item) {
        List<T> items = new ArrayList<>();
        if (!in.accept(close)) {
            do {
                items.add(item.get());
            } while (in.accept(','));
            in.expect(close);
        }
        return items;
    }

    /** Adds the place to the refusal of a constructor that knows nothing of text. */
    private <T> T atLastToken(Supplier<T> constructor) {
        try {
            return constructor.get();
        } catch (WeftException e) {
            throw in.fault(String.valueOf(e.getMessage()));
        }
    }

    private static boolean lacksBody(FunctionInfo function) {
        return function.kind() == Kind.VM_FUNCTION && function.start() == FunctionInfo.NO_BODY;
    }
}
