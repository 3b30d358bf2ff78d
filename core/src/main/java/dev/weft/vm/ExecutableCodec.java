package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.format.Block;
import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.memory.Storage;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The saved form of an executable's function table, constants and code. */
final class ExecutableCodec {
    private static final int PACKED = 0;
    private static final int VM_FUNCTION = 1;

    private static final int TENSOR = 0;
    private static final int DATA_TYPE = 1;
    private static final int SHAPE = 2;
    private static final int STRING = 3;
    private static final int INTEGER = 4;
    private static final int FLOAT = 5;

    /** Nothing else in a file vouches for this count, and every frame allocates it. */
    private static final int MAXIMUM_ARGUMENTS = 1 << 20;

    private record TensorBytes(Tensor tensor) implements Block {
        @Override
        public long byteSize() {
            return tensor.byteSize();
        }

        @Override
        public void copyTo(MemorySegment destination) {
            destination.copyFrom(tensor.data());
        }
    }

    private ExecutableCodec() {}

    static void write(Encoder out, Executable executable) {
        out.number(executable.functionTable().size());
        for (FunctionInfo function : executable.functionTable()) {
            out.number(function.kind() == FunctionInfo.Kind.PACKED ? PACKED : VM_FUNCTION);
            out.string(function.name());
            out.number(function.start());
            out.number(function.end());
            out.number(function.argumentCount());
            out.number(function.registerCount());
            out.number(function.parameterNames().size());
            for (String name : function.parameterNames()) {
                out.string(name);
            }
        }
        out.number(executable.constants().size());
        for (Object constant : executable.constants()) {
            writeConstant(out, constant);
        }
        out.numbers(executable.instructionOffsets());
        out.numbers(executable.instructionData());
    }

    private static void writeConstant(Encoder out, Object constant) {
        switch (constant) {
            case Tensor tensor -> {
                out.number(TENSOR);
                out.name(tensor.type());
                out.numbers(tensor.shape());
                out.block(new TensorBytes(tensor));
            }
            case DataType type -> {
                out.number(DATA_TYPE);
                out.name(type);
            }
            case Shape shape -> {
                out.number(SHAPE);
                out.numbers(shape.sizes);
            }
            case String text -> {
                out.number(STRING);
                out.string(text);
            }
            case Long integer -> {
                out.number(INTEGER);
                out.number(integer);
            }
            case Double number -> {
                out.number(FLOAT);
                out.number(Double.doubleToRawLongBits(number));
            }
            default -> throw new IllegalStateException("not a constant: " + constant);
        }
    }

    static Executable read(Decoder in) {
        String part = "Global Section";
        try {
            List<FunctionInfo> functions = readFunctions(in);
            List<Object> constants = new ArrayList<>();
            part = "constant";
            for (int left = in.count(); left > 0; left--) {
                part = "constant " + constants.size();
                constants.add(readConstant(in));
            }
            part = "instr offset";
            long[] offsets = in.numbers();
            part = "instr data";
            long[] words = in.numbers();
            part = "instr offset";
            Code code = Code.of(offsets, words);
            part = "Global Section";
            checkBodies(functions, offsets.length);
            part = "instr data";
            return new Executable(functions, constants, Verifier.verify(functions, constants.size(), code));
        } catch (WeftException fault) {
            throw Decoder.within(part, fault);
        }
    }

    private static List<FunctionInfo> readFunctions(Decoder in) {
        List<FunctionInfo> functions = new ArrayList<>();
        Set<String> names = new HashSet<>();
        for (int left = in.count(); left > 0; left--) {
            boolean packed = in.integer("a function's kind", PACKED, VM_FUNCTION) == PACKED;
            String name = in.string();
            Decoder.require(names.add(name), "two functions have one name");
            int start = in.integer("a function's start");
            int end = in.integer("a function's end");
            int argumentCount = in.integer("an argument count", packed ? -2 : 0, packed ? -2 : MAXIMUM_ARGUMENTS);
            long registerCount = in.number();
            List<String> parameters = new ArrayList<>();
            for (int more = in.count(); more > 0; more--) {
                parameters.add(in.string());
            }
            Decoder.require(
                    parameters.isEmpty() || parameters.size() == argumentCount,
                    "a function's parameter names do not match its argument count");
            FunctionInfo.Kind kind = packed ? FunctionInfo.Kind.PACKED : FunctionInfo.Kind.VM_FUNCTION;
            functions.add(new FunctionInfo(kind, name, start, end, argumentCount, registerCount, parameters));
        }
        return functions;
    }

    /** Each instruction belongs to one function, so that all are verified, and each of them once. */
    private static void checkBodies(List<FunctionInfo> functions, int instructionCount) {
        boolean[] owned = new boolean[instructionCount];
        int ownedCount = 0;
        for (FunctionInfo function : functions) {
            if (function.kind() == FunctionInfo.Kind.PACKED) {
                continue;
            }
            long locals = function.registerCount() - function.argumentCount();
            Decoder.require(
                    function.start() >= 0 && function.start() < function.end() && function.end() <= instructionCount,
                    "a function's body lies outside the code");
            Decoder.require(
                    locals >= 0 && locals <= function.end() - function.start(),
                    "a function has fewer registers than arguments, or more than it could write");
            for (int pc = function.start(); pc < function.end(); pc++) {
                Decoder.require(!owned[pc], "two functions share an instruction");
                owned[pc] = true;
                ownedCount++;
            }
        }
        Decoder.require(ownedCount == instructionCount, "an instruction belongs to no function");
    }

    private static Object readConstant(Decoder in) {
        return switch (in.integer("its tag", TENSOR, FLOAT)) {
            case TENSOR -> readTensor(in);
            case DATA_TYPE -> in.dataType();
            case SHAPE -> new Shape(in.numbers());
            case STRING -> in.string();
            case INTEGER -> Long.valueOf(in.number());
            default -> Double.valueOf(Double.longBitsToDouble(in.number()));
        };
    }

    private static Tensor readTensor(Decoder in) {
        DataType type = in.dataType();
        long[] shape = in.numbers();
        Block block = in.block();
        MemorySegment data = Storage.collected(block.byteSize()).segment();
        Tensor tensor = TensorAccess.over(Storage.borrowed(data.asReadOnly()), 0, type, shape);
        Decoder.require(tensor.byteSize() == block.byteSize(), "its data is longer than its shape");
        block.copyTo(data);
        return tensor;
    }
}
