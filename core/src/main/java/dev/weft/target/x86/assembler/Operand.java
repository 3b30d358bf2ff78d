package dev.weft.target.x86.assembler;

import org.jspecify.annotations.Nullable;

/** What an instruction reads or writes. Its width is the instruction's. */
public sealed interface Operand permits Register, Operand.Memory, Operand.Immediate, Operand.Splat, Operand.Ramp {
    /**
     * {@code [base + index * scale + displacement]}.
     *
     * @param broadcast whether one element stands for every lane, which takes AVX-512
     */
    record Memory(Register base, @Nullable Register index, int scale, int displacement, boolean broadcast)
            implements Operand {
        public Memory(Register base, int displacement) {
            this(base, null, 1, displacement, false);
        }

        public Memory(Register base, Register index, int scale, int displacement) {
            this(base, index, scale, displacement, false);
        }

        public Memory plus(int bytes) {
            return new Memory(base, index, scale, displacement + bytes, broadcast);
        }

        public Memory broadcasting() {
            return new Memory(base, index, scale, displacement, true);
        }
    }

    /** A move to a register takes any value; other instructions take those that fit 32 bits. */
    record Immediate(long value) implements Operand {
        public boolean fitsInt() {
            return value == (int) value;
        }
    }

    /** The same 4 or 8 bytes in every lane, read from the constant pool. */
    record Splat(long bits, int elementBytes) implements Operand {}

    /** The integers 0, 1, 2 and so on, of 4 or 8 bytes each, read from the constant pool. */
    record Ramp(int elementBytes) implements Operand {}
}
