package dev.weft.vm;

import dev.weft.WeftException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Verified bytecode with its function table and constants. Any number of VMs and threads may share one. */
public final class Executable implements VmModule {
    private final List<FunctionInfo> functionTable;
    private final Map<String, Integer> functionMap = new LinkedHashMap<>();
    private final List<Object> constants;
    private final List<Instruction> instructions;
    private final Imports imports = new Imports();

    /** The instructions must have passed the {@link Verifier}. */
    Executable(List<FunctionInfo> functionTable, List<Object> constants, Instruction[] instructions) {
        this.functionTable = List.copyOf(functionTable);
        this.constants = List.copyOf(constants);
        this.instructions = List.of(instructions);
        for (FunctionInfo function : functionTable) {
            functionMap.put(function.name(), functionMap.size());
        }
    }

    @Override
    public String typeKey() {
        return "weft.Executable";
    }

    @Override
    public int getPropertyMask() {
        return BINARY_SERIALIZABLE;
    }

    /** The executable's methods by name. The functions of its table need a VM. */
    @Override
    public @Nullable PackedFunction getFunction(String name) {
        return switch (name) {
            case "stats" -> _ -> stats();
            case "as_text" -> _ -> asText();
            default -> null;
        };
    }

    @Override
    public Imports imports() {
        return imports;
    }

    public List<FunctionInfo> functionTable() {
        return functionTable;
    }

    /** For each name, its index in the function table. */
    public Map<String, Integer> functionMap() {
        return Collections.unmodifiableMap(functionMap);
    }

    /** Whether the table has the name, as bytecode or as a packed function. */
    public boolean hasFunction(String name) {
        return functionMap.containsKey(name);
    }

    /** The constant pool. Its tensors are read-only. */
    public List<Object> constants() {
        return constants;
    }

    public int instructionCount() {
        return instructions.size();
    }

    /** An instruction, numbered across all functions. */
    public Instruction getInstruction(int index) {
        if (index < 0 || index >= instructions.size()) {
            throw new WeftException("there is no instruction " + index + " among " + instructions.size());
        }
        return instructions.get(index);
    }

    /** A copy of the words of all instructions. */
    public long[] instructionData() {
        return encode().words();
    }

    /** For each instruction, the index of its first word. */
    public long[] instructionOffsets() {
        return encode().offsets();
    }

    /** The disassembly of every function, in the order of the table. */
    public String asText() {
        return Disassembler.text(this);
    }

    /** Three lines that list the constants and the functions. */
    public String stats() {
        return Disassembler.stats(this);
    }

    private Code encode() {
        Code code = new Code();
        for (Instruction instruction : instructions) {
            code.add(instruction);
        }
        return code;
    }
}
