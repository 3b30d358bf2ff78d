package dev.weft.target.x86.assembler;

import dev.weft.target.x86.assembler.Operand.Memory;
import dev.weft.target.x86.assembler.Operand.Ramp;
import dev.weft.target.x86.assembler.Operand.Splat;
import org.jspecify.annotations.Nullable;

/**
 * Vector and mask instructions. Each takes the shorter VEX encoding unless something in it needs EVEX, so code for AVX2
 * only has to keep to AVX2's opcodes, widths and registers. {@code bytes} is the width of the widest vector operand.
 */
public final class VectorAssembler {
    private static final int NO_IMMEDIATE = -1;

    private final CodeBuffer buffer;
    private final @Nullable Transcript transcript;
    private final boolean avx512;

    VectorAssembler(CodeBuffer buffer, @Nullable Transcript transcript, boolean avx512) {
        this.buffer = buffer;
        this.transcript = transcript;
        this.avx512 = avx512;
    }

    public void unary(Opcode opcode, int bytes, Register to, Operand from) {
        encode(opcode, bytes, to, null, from, NO_IMMEDIATE, null, false);
    }

    public void unary(Opcode opcode, int bytes, Register to, Operand from, int immediate) {
        if (opcode.digit == Opcode.NO_DIGIT) {
            encode(opcode, bytes, to, null, from, immediate, null, false);
        } else {
            encode(opcode, bytes, Register.general(opcode.digit), to, from, immediate, null, false);
        }
    }

    /** The lanes that the mask register leaves out become zero. */
    public void unaryMasked(Opcode opcode, int bytes, Register to, Operand from, @Nullable Register mask) {
        encode(opcode, bytes, to, null, from, NO_IMMEDIATE, mask, mask != null);
    }

    public void binary(Opcode opcode, int bytes, Register to, Register left, Operand right) {
        encode(opcode, bytes, to, left, right, NO_IMMEDIATE, null, false);
    }

    public void binary(Opcode opcode, int bytes, Register to, Register left, Operand right, int immediate) {
        encode(opcode, bytes, to, left, right, immediate, null, false);
    }

    /** The mask is a mask register for {@code vblendm} and a vector for {@code vblendv}. */
    public void blend(Opcode opcode, int bytes, Register to, Register ifClear, Operand ifSet, Register mask) {
        if (mask.kind() == Register.Kind.MASK) {
            encode(opcode, bytes, to, ifClear, ifSet, NO_IMMEDIATE, mask, false);
        } else {
            encode(opcode, bytes, to, ifClear, ifSet, mask.number() << 4, null, false);
        }
    }

    /** For the opcodes whose destination may be memory. */
    public void store(Opcode opcode, int bytes, Operand to, Register from) {
        storeMasked(opcode, bytes, to, from, null);
    }

    /** The mask is a vector for {@code vmaskmov}, and otherwise a mask register. */
    public void storeMasked(Opcode opcode, int bytes, Operand to, Register from, @Nullable Register mask) {
        boolean inVector = mask != null && mask.kind() == Register.Kind.VECTOR;
        encode(opcode, bytes, from, inVector ? mask : null, to, NO_IMMEDIATE, inVector ? null : mask, false);
    }

    public void extract(Opcode opcode, int bytes, Operand to, Register from, int part) {
        encode(opcode, bytes, from, null, to, part, null, false);
    }

    /**
     * <pre>
     * VEX   C5 [R vvvv L pp]                                  opcode ModRM ...
     *       C4 [R X B mmmmm]   [W vvvv L pp]
     * EVEX  62 [R X B R' 0mmm] [W vvvv 1 pp] [z L'L b V' aaa]
     * </pre>
     *
     * R, X, B, R', V' and vvvv are stored inverted.
     */
    private void encode(
            Opcode opcode,
            int bytes,
            Register first,
            @Nullable Register second,
            Operand last,
            int immediate,
            @Nullable Register mask,
            boolean zeroing) {
        int field = first.number();
        int source = second == null ? 0 : second.number();
        boolean broadcast = last instanceof Memory memory && memory.broadcast();
        boolean evex = !opcode.hasVex()
                || bytes == 64
                || mask != null
                || broadcast
                || (field | source | (last instanceof Register register ? register.number() : 0)) >= 16
                || (first.kind() == Register.Kind.MASK && opcode.hasEvex());
        if (!avx512 && (evex || opcode.isOnMasks())) {
            throw new IllegalStateException(opcode + " of " + first + ", " + second + ", " + last + " needs AVX-512");
        }
        if ((evex && !opcode.hasEvex()) || (broadcast && !opcode.broadcasts()) || mask == Register.mask(0)) {
            throw new IllegalStateException(opcode + " cannot take " + first + ", " + second + ", " + last);
        }
        broadcast |= evex
                && opcode.broadcasts()
                && last instanceof Splat splat
                && splat.elementBytes() == opcode.elementBytes();
        int memoryBytes = broadcast ? opcode.elementBytes() : opcode.memoryBytes(bytes);
        Label constant = last instanceof Splat splat
                ? pool(splat.bits(), 0, splat.elementBytes(), memoryBytes)
                : last instanceof Ramp ramp ? pool(0, 1, ramp.elementBytes(), memoryBytes) : null;
        if (transcript != null) {
            new VectorSyntax(opcode, bytes, evex, first, second, last, broadcast, immediate)
                    .addTo(transcript, mask, zeroing, constant);
        }

        int extension = CodeBuffer.extensionBits(field, last);
        int common = ((~source & 15) << 3) | opcode.prefix;
        int length = bytes >> 5;
        if (evex) {
            buffer.put(0x62);
            buffer.put(((~extension & 7) << 5) | (~field & 16) | opcode.map);
            buffer.put((opcode.evexWide() ? 0x80 : 0) | common | 4);
            buffer.put((zeroing ? 0x80 : 0)
                    | (length << 5)
                    | (broadcast ? 0x10 : 0)
                    | ((~source & 16) >> 1)
                    | (mask == null ? 0 : mask.number()));
        } else if ((extension & 3) == 0 && opcode.map == 1 && !opcode.vexWide()) {
            buffer.put(0xC5);
            buffer.put(((~extension & 4) << 5) | common | (length << 2));
        } else {
            buffer.put(0xC4);
            buffer.put(((~extension & 7) << 5) | opcode.map);
            buffer.put((opcode.vexWide() ? 0x80 : 0) | common | (length << 2));
        }
        buffer.put(opcode.code);

        if (constant != null) {
            putPooled(field, constant, immediate);
        } else {
            buffer.putOperands(field, last, evex ? memoryBytes : 1);
        }
        if (immediate != NO_IMMEDIATE) {
            buffer.put(immediate);
        }
    }

    private Label pool(long first, long step, int elementBytes, int totalBytes) {
        Label constant = buffer.constant(first, step, elementBytes, totalBytes);
        if (transcript != null) {
            transcript.addConstant(constant, elementBytes, totalBytes);
        }
        return constant;
    }

    /** An operand relative to the instruction pointer. */
    private void putPooled(int field, Label constant, int immediate) {
        buffer.put(((field & 7) << 3) | 5);
        buffer.putDistance(constant, immediate == NO_IMMEDIATE ? 0 : 1);
    }
}
