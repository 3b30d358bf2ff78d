package dev.weft.target.x86;

import dev.weft.kernel.Value;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Register;
import dev.weft.tensor.DataType;

/** The two levels of x86-64 that the emitter writes for, and how each holds values. */
enum InstructionSet {
    AVX2(32, 16),
    AVX512(64, 32);

    final int vectorBytes;
    final int vectorRegisters;

    InstructionSet(int vectorBytes, int vectorRegisters) {
        this.vectorBytes = vectorBytes;
        this.vectorRegisters = vectorRegisters;
    }

    static int laneBytes(DataType type) {
        return Math.max(4, type.bytes());
    }

    /** The width of the instructions that work on a vector or a scalar float. */
    static int width(Value value) {
        return Math.max(16, value.lanes() * laneBytes(value.type()));
    }

    Register.Kind kind(Value value) {
        if (!value.isVector()) {
            return value.type().isFloat() ? Register.Kind.VECTOR : Register.Kind.GENERAL;
        }
        return this == AVX512 && value.type() == DataType.BOOL ? Register.Kind.MASK : Register.Kind.VECTOR;
    }

    /** The operand that stands for a value whose every lane has these bits. */
    Operand constant(Value value, long bits) {
        if (kind(value) == Register.Kind.GENERAL) {
            return new Operand.Immediate(bits);
        }
        return new Operand.Splat(value.type() == DataType.BOOL ? -bits : bits, laneBytes(value.type()));
    }
}
