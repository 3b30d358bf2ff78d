package dev.weft.target.x86;

import static dev.weft.target.x86.assembler.Register.RAX;
import static dev.weft.target.x86.assembler.Register.RBX;
import static dev.weft.target.x86.assembler.Register.RCX;
import static dev.weft.target.x86.assembler.Register.RDI;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weft.target.x86.assembler.Assembler;
import dev.weft.target.x86.assembler.Assembler.Arithmetic;
import dev.weft.target.x86.assembler.Assembler.Plain;
import dev.weft.target.x86.assembler.Condition;
import dev.weft.target.x86.assembler.Label;
import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Operand.Memory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * What the processor has and the system has switched on.
 *
 * @param basic ecx of cpuid's leaf 1
 * @param extended ebx of cpuid's leaf 7
 * @param further ecx of leaf 7
 * @param newest eax of leaf 7's second part
 * @param savedState XCR0: the registers that the system saves when it switches threads
 */
record Processor(int basic, int extended, int further, int newest, int savedState) {
    private static final int BASIC_FMA = 1 << 12;
    private static final int BASIC_OSXSAVE = 1 << 27;
    private static final int BASIC_AVX = 1 << 28;
    private static final int EXTENDED_AVX2 = 1 << 5;
    private static final int EXTENDED_AVX512_F_DQ_BW_VL = (1 << 16) | (1 << 17) | (1 << 30) | (1 << 31);
    private static final int FURTHER_AVX512_VNNI = 1 << 11;
    private static final int NEWEST_AVX_VNNI = 1 << 4;
    private static final int STATE_AVX = 0x06;
    private static final int STATE_AVX512 = 0xE6;

    /** Asks once, when first needed. */
    private static final class Here {
        static final @Nullable Processor PROCESSOR = detect();
    }

    /** Why code for this instruction set cannot run in this process, or null. */
    static @Nullable String obstacleHere(InstructionSet set) {
        if (Host.obstacle() != null) {
            return Host.obstacle();
        }
        return Here.PROCESSOR == null ? "the system refuses executable pages" : Here.PROCESSOR.obstacle(set);
    }

    @Nullable
    String obstacle(InstructionSet set) {
        boolean avx512 = set == InstructionSet.AVX512;
        if (!has(basic, BASIC_AVX | BASIC_FMA) || !has(extended, EXTENDED_AVX2)) {
            return "the processor lacks AVX2 with FMA";
        }
        if (avx512 && !has(extended, EXTENDED_AVX512_F_DQ_BW_VL)) {
            return "the processor lacks AVX-512 (F, BW, DQ and VL)";
        }
        return has(savedState, avx512 ? STATE_AVX512 : STATE_AVX)
                ? null
                : "the system has not enabled " + (avx512 ? "AVX-512" : "AVX");
    }

    /** Whether this processor has {@code vpdpbusd} in the instruction set's own encoding. */
    static boolean hasVnniHere(InstructionSet set) {
        return obstacleHere(set) == null && Here.PROCESSOR != null && Here.PROCESSOR.hasVnni(set);
    }

    boolean hasVnni(InstructionSet set) {
        return set == InstructionSet.AVX512 ? has(further, FURTHER_AVX512_VNNI) : has(newest, NEWEST_AVX_VNNI);
    }

    private static boolean has(int bits, int wanted) {
        return (bits & wanted) == wanted;
    }

    private static @Nullable Processor detect() {
        MemorySegment code = Host.map(probe());
        if (code == null) {
            return null;
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment words = arena.allocate(JAVA_INT, 5);
            Host.call(code, words.address(), 0);
            int[] found = words.toArray(JAVA_INT);
            return new Processor(found[0], found[1], found[2], found[3], found[4]);
        } finally {
            Host.unmap(code);
        }
    }

    /** Fills in five words, leaving zero where it may not ask. It runs on any x86-64. */
    private static byte[] probe() {
        Assembler assembler = new Assembler();
        Frame frame = new Frame("cpuid", 0);
        Label done = new Label();
        frame.open(assembler);
        assembler.move(RDI, Frame.ARGUMENT);
        identify(assembler, 0, 0);
        assembler.arithmetic(Arithmetic.CMP, RAX, 7);
        assembler.jumpIf(Condition.BELOW, done);
        identify(assembler, 7, 0);
        assembler.store(new Memory(RDI, 4), RBX, 4);
        assembler.store(new Memory(RDI, 8), RCX, 4);
        // A part of leaf 7 that the processor lacks reads as zeros.
        identify(assembler, 7, 1);
        assembler.store(new Memory(RDI, 12), RAX, 4);
        identify(assembler, 1, 0);
        assembler.store(new Memory(RDI, 0), RCX, 4);
        assembler.test(RCX, BASIC_OSXSAVE);
        assembler.jumpIf(Condition.EQUAL, done);
        assembler.move(RCX, new Immediate(0));
        assembler.plain(Plain.XGETBV);
        assembler.store(new Memory(RDI, 16), RAX, 4);
        assembler.bind(done);
        frame.close(assembler);
        return assembler.finish();
    }

    private static void identify(Assembler assembler, int leaf, int part) {
        assembler.move(RAX, new Immediate(leaf));
        assembler.move(RCX, new Immediate(part));
        assembler.plain(Plain.CPUID);
    }
}
