package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.vm.internal.SaveableModule;
import dev.weft.vm.internal.VmAccess;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Bytecode with its function table and constants, and as imports the modules that it calls. Any number of VMs and
 * threads may share one.
 */
public final class Executable implements VmModule, AutoCloseable {
    static {
        VmAccess.grant((executable, functions, pool) -> new VirtualMachine(executable, functions, pool, false));
    }

    private final List<FunctionInfo> functionTable;
    private final Map<String, Integer> functionMap = new LinkedHashMap<>();
    private final List<Object> constants;
    private final int instructionCount;
    private final Imports imports = new Imports();

    // Both guarded by this. The array is replaced, never written, so VMs and callers may keep it.
    private Instruction[] verified;

    /** The words, from a patch until they have passed the verifier again. */
    private @Nullable Code patched;

    /** The instructions must have passed the {@link Verifier}. */
    Executable(List<FunctionInfo> functionTable, List<Object> constants, Instruction[] instructions) {
        this.functionTable = List.copyOf(functionTable);
        this.constants = List.copyOf(constants);
        this.instructionCount = instructions.length;
        this.verified = instructions.clone();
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
        return ControlFunctions.of(this, name);
    }

    @Override
    public Imports imports() {
        return imports;
    }

    /**
     * Writes the executable in the .weft format, with its imports, and leaves the stream open. Equal programs give equal
     * bytes. Modules of Java code are left out, so a VM of the loaded executable must be given their functions again.
     */
    public void saveToBinary(OutputStream out) {
        ModuleFiles.save(this, out);
    }

    /** Writes the bytes of {@link #saveToBinary}, replacing the file atomically. */
    public void saveToFile(Path file) {
        ModuleFiles.save(this, file);
    }

    /**
     * Reads and verifies exactly the bytes that {@link #saveToBinary} wrote. The weights are kept in memory.
     *
     * @throws WeftException naming the part, if the bytes are foreign, damaged, malformed or of a later version
     */
    public static Executable loadFromBinary(InputStream in) {
        return ModuleFiles.load(in);
    }

    /**
     * As {@link #loadFromBinary}, but the weights of kernels are read when they are needed. If there are kernels, the file
     * therefore stays open until the executable is closed or is garbage.
     */
    public static Executable loadFromFile(Path file) {
        return ModuleFiles.load(file);
    }

    /**
     * Frees the code, weights and file of the kernels that were loaded with it, after their runs in flight; calling them
     * later is an error. Kernels that belong to a model or a compilation unit are left to their owner. Without this they
     * are freed once they are garbage.
     */
    @Override
    public void close() {
        for (VmModule module : imports.reachable()) {
            if (module instanceof SaveableModule loaded) {
                loaded.release();
            }
        }
    }

    /** Call instructions name functions by their places here. */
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

    /** Across all functions. */
    public int instructionCount() {
        return instructionCount;
    }

    /** An instruction, numbered across all functions. */
    public synchronized Instruction getInstruction(int index) {
        if (index < 0 || index >= instructionCount) {
            throw new WeftException("there is no instruction " + index + " among " + instructionCount);
        }
        return patched == null ? verified[index] : patched.get(index);
    }

    /**
     * Overwrites one word of an instruction; word 0 is the opcode. Existing VMs keep their code. The next VM to be made
     * verifies the new code first, so it may be invalid between two patches.
     */
    public synchronized void setInstructionData(int instruction, int word, long value) {
        Code code = encode();
        code.setWord(instruction, word, value);
        patched = code;
    }

    /** One word of an instruction. */
    public synchronized long getInstructionData(int instruction, int word) {
        if (patched != null) {
            return patched.word(instruction, word);
        }
        Code one = new Code();
        one.add(getInstruction(instruction));
        long[] words = one.words();
        Code.checkWord(instruction, word, words.length);
        return words[word];
    }

    /** A new VM with a pool of its own. See {@link VirtualMachine#VirtualMachine(Executable)}. */
    public VirtualMachine vmLoadExecutable() {
        return new VirtualMachine(this);
    }

    /** The same, for a VM that can also {@linkplain ProfilingVirtualMachine#profile profile}. */
    public ProfilingVirtualMachine vmProfilerLoadExecutable() {
        return new ProfilingVirtualMachine(this);
    }

    /** A copy of the words of all instructions. */
    public synchronized long[] instructionData() {
        return encode().words();
    }

    /** For each instruction, the index of its first word. */
    public synchronized long[] instructionOffsets() {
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

    /** The VM functions as calls to a builder in Python. Constants and declarations are left out. */
    public String asPython() {
        return PythonText.of(this);
    }

    /** All but the imports, as text that {@link #fromAssembly} reads back exactly. Holds up to 512 MiB of tensors. */
    public String asAssembly() {
        return AssemblyPrinter.print(this);
    }

    /**
     * Parses and verifies the text of {@link #asAssembly}.
     *
     * @throws WeftException with the line and column of the first fault
     */
    public static Executable fromAssembly(String text) {
        return AssemblyParser.parse(text);
    }

    /** The only way to code that may run. The caller must not write to the array. */
    synchronized Instruction[] verifiedInstructions() {
        if (patched != null) {
            verified = Verifier.verify(functionTable, constants.size(), patched);
            patched = null;
        }
        return verified;
    }

    private Code encode() {
        if (patched != null) {
            return patched;
        }
        Code code = new Code();
        for (Instruction instruction : verified) {
            code.add(instruction);
        }
        return code;
    }
}
