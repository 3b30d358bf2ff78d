package dev.weft.target.x86;

import dev.weft.graph.Operator;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.TileShape;
import dev.weft.target.CompiledKernel;
import dev.weft.target.Target;
import dev.weft.target.x86.assembler.Assembler;
import dev.weft.tensor.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Runs kernels as x86-64 machine code of Weft's own making. */
public final class X86Target implements Target {
    /** The rows of the tile that is 1, 2, 3 or 4 vectors wide. A row of the right operand must fit beside the sums. */
    private static final int[] AVX512_TILE_ROWS = {12, 12, 8, 6};

    private static final int[] AVX2_TILE_ROWS = {12, 6};

    /** Without VNNI, a product of bytes needs registers for two rows of the right operand and four more. */
    private static final int[] AVX512_WIDENING_TILE_ROWS = {12, 8, 6, 4};

    private static final int[] AVX2_WIDENING_TILE_ROWS = {8, 4};

    /** Apart from the results, whose going would leave holes in the pages of weights. */
    private static final HugePages OWNED = new HugePages(Long.MAX_VALUE);

    private static final ResultMemory RESULTS =
            new ResultMemory(Runtime.getRuntime().maxMemory() / 4, System::gc, System::nanoTime);

    private final InstructionSet set;
    private final int registerLimit;
    private final boolean vnni;

    /** Tests lower the limit on allocated registers of each kind, to see every statement with spilled operands. */
    X86Target(InstructionSet set, int registerLimit) {
        this(set, registerLimit, Processor.hasVnniHere(set));
    }

    /** Tests also run the code for processors without VNNI on those that have it. */
    X86Target(InstructionSet set, int registerLimit, boolean vnni) {
        this.vnni = vnni;
        this.set = set;
        this.registerLimit = registerLimit;
    }

    /** Gives back the memory that waits for reuse. Until then it, and the collector's hold on it, outlive the class loader. */
    public static void rest() {
        OWNED.trim();
        RESULTS.rest();
    }

    /** Whether the platform would do, but the JVM denies native access. */
    public static boolean isDenied() {
        return Host.DENIED.equals(Host.obstacle());
    }

    public static X86Target avx2() {
        return new X86Target(InstructionSet.AVX2, Integer.MAX_VALUE);
    }

    public static X86Target avx512() {
        return new X86Target(InstructionSet.AVX512, Integer.MAX_VALUE);
    }

    @Override
    public String name() {
        return set == InstructionSet.AVX512 ? "avx512" : "avx2";
    }

    @Override
    public @Nullable String obstacle() {
        return Processor.obstacleHere(set);
    }

    @Override
    public String description() {
        return "x86-64 machine code with " + (set == InstructionSet.AVX512 ? "AVX-512" : "AVX2 and FMA")
                + (vnni ? ", and VNNI" : "");
    }

    @Override
    public CompiledKernel compile(Kernel kernel) {
        String obstacle = obstacle();
        if (obstacle != null) {
            throw new IllegalStateException("the " + name() + " target cannot run here: " + obstacle);
        }
        return new NativeKernel(
                kernel, stoppable -> KernelEmitter.emit(new Assembler(), kernel, set, registerLimit, vnni, stoppable));
    }

    @Override
    public MemorySegment allocate(Arena arena, long bytes) {
        MemorySegment pages = OWNED.allocate(arena, bytes);
        return pages == null ? Target.super.allocate(arena, bytes) : pages;
    }

    @Override
    public @Nullable MemorySegment allocateResult(long bytes) {
        return RESULTS.allocate(bytes);
    }

    /** A kernel's instructions, then {@code int3} padding and its constants. This runs nothing, so it works anywhere. */
    public byte[] machineCode(Kernel kernel) {
        return KernelEmitter.emit(new Assembler(), kernel, set, registerLimit, vnni, false);
    }

    @Override
    public String listing(Kernel kernel) {
        Assembler assembler = new Assembler(true);
        return assembler.listing(KernelEmitter.emit(assembler, kernel, set, registerLimit, vnni, false));
    }

    @Override
    public int vectorBytes() {
        return set.vectorBytes;
    }

    @Override
    public boolean hasVector(DataType type, int lanes) {
        return lanes == set.vectorBytes / 8 || lanes == set.vectorBytes / InstructionSet.laneBytes(type);
    }

    @Override
    public boolean hasVectorOperator(Operator operator, DataType from, DataType to) {
        if (operator == Operator.CAST) {
            return CastEmitter.hasVectorCast(set, from, to);
        }
        return operator.accepts(from) && !operator.isIntegerDivision();
    }

    @Override
    public boolean callsJava() {
        return false;
    }

    @Override
    public TileShape tile(DataType type, long columns) {
        int[] rows = set == InstructionSet.AVX512 ? AVX512_TILE_ROWS : AVX2_TILE_ROWS;
        if (type == DataType.INT32 && !vnni) {
            rows = set == InstructionSet.AVX512 ? AVX512_WIDENING_TILE_ROWS : AVX2_WIDENING_TILE_ROWS;
        }
        int lanes = set.vectorBytes / type.bytes();
        if (set == InstructionSet.AVX2 && type.isFloat() && columns / lanes == 3) {
            // It streams more of the right operand, so it is only for those who ask for just this width.
            return new TileShape(4, 3, lanes);
        }
        int vectors = Math.clamp(columns / lanes, 1, rows.length);
        return new TileShape(rows[vectors - 1], vectors, lanes);
    }

    @Override
    public boolean wantsGrades() {
        return !vnni;
    }

    @Override
    public int transposeSize(DataType type) {
        return TileTransposeEmitter.ROW_BYTES / type.bytes();
    }

    @Override
    public String toString() {
        return name();
    }
}
