package dev.weft.target.x86.assembler;

import static dev.weft.target.x86.assembler.Transcript.text;

import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Operand.Memory;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Instructions on general registers, and control flow. Operands come in Intel's order, the destination first, and are
 * 64 bits wide unless a width is given.
 */
public final class Assembler {
    /** The two-operand instructions that share one encoding scheme. */
    public enum Arithmetic {
        ADD(0),
        OR(1),
        AND(4),
        SUB(5),
        XOR(6),
        CMP(7);

        private final int digit;

        Arithmetic(int digit) {
            this.digit = digit;
        }
    }

    /** The divisions take rdx:rax, and leave the quotient in rax and the remainder in rdx. */
    public enum Unary {
        NOT(2),
        NEG(3),
        DIV(6),
        IDIV(7);

        private final int digit;

        Unary(int digit) {
            this.digit = digit;
        }
    }

    /** Left, logically right and arithmetically right. */
    public enum Shift {
        SHL(4),
        SHR(5),
        SAR(7);

        private final int digit;

        Shift(int digit) {
            this.digit = digit;
        }
    }

    /** Instructions without operands. */
    public enum Plain {
        CQO(0x9948, 2),
        CPUID(0xA20F, 2),
        XGETBV(0xD0010F, 3),
        VZEROUPPER(0x77F8C5, 3),
        RET(0xC3, 1);

        private final int littleEndianBytes;
        private final int length;

        Plain(int littleEndianBytes, int length) {
            this.littleEndianBytes = littleEndianBytes;
            this.length = length;
        }
    }

    /** The no-ops of one to eight bytes that Intel and AMD recommend, least significant byte first. */
    private static final long[] NO_OPS = {0x90, 0x9066, 0x1F0F, 0x401F0F, 0x441F0F, 0x441F0F66, 0x801F0FL, 0x841F0FL};

    private static final int REX = 0x40;
    private static final int REX_WIDE = 0x48;

    private final CodeBuffer buffer = new CodeBuffer();
    private final @Nullable Transcript transcript;

    public Assembler() {
        this(false);
    }

    /** One that is listed keeps the text of each instruction as well. */
    public Assembler(boolean listed) {
        transcript = listed ? new Transcript(buffer) : null;
    }

    /** Writes vector instructions to the same code. Unless told that AVX-512 is there, it refuses what needs that. */
    public VectorAssembler vectors(boolean avx512) {
        return new VectorAssembler(buffer, transcript, avx512);
    }

    /** The bytes of instructions so far. */
    public int size() {
        return buffer.size();
    }

    /** The code and then its constants, to be placed at a multiple of 64. Call it once. */
    public byte[] finish() {
        return buffer.finish();
    }

    /** The text of the code that {@link #finish} gave. */
    public String listing(byte[] code) {
        if (transcript == null) {
            throw new IllegalStateException("this assembler keeps no listing");
        }
        return transcript.print(code);
    }

    /** Leaves the flags alone. */
    public void move(Register to, Operand from) {
        if (!(from instanceof Immediate immediate)) {
            if (to != from) {
                if (transcript != null) {
                    transcript.addWide("mov", to, from);
                }
                encode(REX_WIDE, 0x8B, to.number(), from);
            }
            return;
        }
        long value = immediate.value();
        if (transcript != null) {
            boolean narrow = value >>> 32 == 0;
            transcript.add(narrow || immediate.fitsInt() ? "mov" : "movabs", text(to, narrow ? 4 : 8), text(from, 8));
        }
        if (value < 0 && immediate.fitsInt()) {
            encode(REX_WIDE, 0xC7, 0, to);
            buffer.put(value, 4);
        } else {
            boolean wide = value >>> 32 != 0;
            encodeInOpcode(wide ? REX_WIDE : 0, 0xB8, to);
            buffer.put(value, wide ? 8 : 4);
        }
    }

    /** Extends the low 1, 2, 4 or 8 bytes of a register or of memory. */
    public void extend(Register to, Operand from, int bytes, boolean signed) {
        if (transcript != null && bytes < 8) {
            String mnemonic = bytes < 4 ? (signed ? "movsx" : "movzx") : signed ? "movsxd" : "mov";
            transcript.add(mnemonic, text(to, bytes == 4 && !signed ? 4 : 8), text(from, bytes));
        }
        switch (bytes) {
            case 1 -> encode(REX_WIDE, signed ? 0x0FBE : 0x0FB6, to.number(), from);
            case 2 -> encode(REX_WIDE, signed ? 0x0FBF : 0x0FB7, to.number(), from);
            case 4 -> encode(signed ? REX_WIDE : 0, signed ? 0x63 : 0x8B, to.number(), from);
            default -> move(to, from);
        }
    }

    public void store(Memory to, Register from, int bytes) {
        if (transcript != null) {
            transcript.add("mov", text(to, bytes), text(from, bytes));
        }
        if (bytes == 2) {
            buffer.put(0x66);
        }
        // Without a prefix, byte registers 4 to 7 would be ah to bh.
        encode(bytes == 8 ? REX_WIDE : bytes == 1 ? REX : 0, bytes == 1 ? 0x88 : 0x89, from.number(), to);
    }

    public void loadAddress(Register to, Memory address) {
        if (transcript != null) {
            transcript.add("lea", text(to, 8), Transcript.address(address));
        }
        encode(REX_WIDE, 0x8D, to.number(), address);
    }

    public void arithmetic(Arithmetic operation, Register to, Operand from) {
        if (from instanceof Immediate immediate) {
            arithmetic(operation, to, Math.toIntExact(immediate.value()));
        } else {
            if (transcript != null) {
                transcript.addWide(operation.name(), to, from);
            }
            encode(REX_WIDE, (operation.digit << 3) | 3, to.number(), from);
        }
    }

    public void arithmetic(Arithmetic operation, Operand to, int value) {
        if (transcript != null) {
            transcript.addWide(operation.name(), to, new Immediate(value));
        }
        boolean small = value == (byte) value;
        encode(REX_WIDE, small ? 0x83 : 0x81, operation.digit, to);
        buffer.put(value, small ? 1 : 4);
    }

    public void multiply(Register to, Operand from) {
        if (transcript != null) {
            transcript.addWide("imul", to, from);
        }
        encode(REX_WIDE, 0x0FAF, to.number(), from);
    }

    public void multiply(Register to, Operand from, int factor) {
        if (transcript != null) {
            transcript.addWide("imul", to, from, new Immediate(factor));
        }
        encode(REX_WIDE, 0x69, to.number(), from);
        buffer.put(factor, 4);
    }

    public void unary(Unary operation, Operand operand) {
        if (transcript != null) {
            transcript.addWide(operation.name(), operand);
        }
        encode(REX_WIDE, 0xF7, operation.digit, operand);
    }

    public void shift(Shift operation, Register register, int count) {
        if (transcript != null) {
            transcript.addWide(operation.name(), register, new Immediate(count));
        }
        encode(REX_WIDE, 0xC1, operation.digit, register);
        buffer.put(count);
    }

    /** By the low six bits of rcx. */
    public void shiftByRcx(Shift operation, Register register) {
        if (transcript != null) {
            transcript.add(operation.name(), text(register, 8), "cl");
        }
        encode(REX_WIDE, 0xD3, operation.digit, register);
    }

    public void test(Operand operand, int bits) {
        if (transcript != null) {
            transcript.addWide("test", operand, new Immediate(bits));
        }
        encode(REX_WIDE, 0xF7, 0, operand);
        buffer.put(bits, 4);
    }

    public void moveIf(Condition condition, Register to, Operand from) {
        if (transcript != null) {
            transcript.addWide("cmov" + condition.suffix, to, from);
        }
        encode(REX_WIDE, 0x0F40 | condition.code, to.number(), from);
    }

    /** Sets the low byte only. */
    public void set(Condition condition, Register to) {
        if (transcript != null) {
            transcript.add("set" + condition.suffix, text(to, 1));
        }
        encode(REX, 0x0F90 | condition.code, 0, to);
    }

    public void push(Register register) {
        if (transcript != null) {
            transcript.addWide("push", register);
        }
        encodeInOpcode(0, 0x50, register);
    }

    public void pop(Register register) {
        if (transcript != null) {
            transcript.addWide("pop", register);
        }
        encodeInOpcode(0, 0x58, register);
    }

    /** {@code prefetcht1}: into the second-level cache. */
    public void prefetch(Memory address) {
        if (transcript != null) {
            transcript.add("prefetcht1", text(address, 1));
        }
        encode(0, 0x0F18, 2, address);
    }

    public void plain(Plain instruction) {
        if (transcript != null) {
            transcript.add(instruction.name());
        }
        buffer.put(instruction.littleEndianBytes, instruction.length);
    }

    public void bind(Label label) {
        label.offset = buffer.size();
    }

    public void jump(Label label) {
        if (transcript != null) {
            transcript.add("jmp", List.of(Transcript.LABEL), label);
        }
        buffer.put(0xE9);
        buffer.putDistance(label, 0);
    }

    public void jumpIf(Condition condition, Label label) {
        if (transcript != null) {
            transcript.add("j" + condition.suffix, List.of(Transcript.LABEL), label);
        }
        int distance = label.offset - (buffer.size() + 2);
        if (label.offset != Label.UNBOUND && distance == (byte) distance) {
            buffer.put(0x70 | condition.code);
            buffer.put(distance);
        } else {
            buffer.put(0x0F);
            buffer.put(0x80 | condition.code);
            buffer.putDistance(label, 0);
        }
    }

    /** Pads with no-ops to a multiple of this power of two. */
    public void align(int bytes) {
        for (int left = -buffer.size() & (bytes - 1); left > 0; left -= NO_OPS.length) {
            int length = Math.min(left, NO_OPS.length);
            if (transcript != null) {
                transcript.add("nop");
            }
            buffer.put(NO_OPS[length - 1], length);
        }
    }

    /** [REX] [0F] opcode ModRM [SIB] [displacement]. */
    private void encode(int rex, int opcode, int field, Operand operand) {
        putPrefix(rex | CodeBuffer.extensionBits(field, operand));
        if (opcode > 0xFF) {
            buffer.put(opcode >> 8);
        }
        buffer.put(opcode);
        buffer.putOperands(field, operand, 1);
    }

    private void encodeInOpcode(int rex, int opcode, Register register) {
        putPrefix(rex | (register.number() >> 3));
        buffer.put(opcode | (register.number() & 7));
    }

    private void putPrefix(int rex) {
        if (rex != 0) {
            buffer.put(REX | rex);
        }
    }
}
