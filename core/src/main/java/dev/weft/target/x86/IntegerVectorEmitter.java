package dev.weft.target.x86;

import static dev.weft.target.x86.Emitter.V0;
import static dev.weft.target.x86.Emitter.V1;
import static dev.weft.target.x86.Emitter.V2;
import static dev.weft.target.x86.InstructionSet.laneBytes;
import static dev.weft.target.x86.InstructionSet.width;

import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Value;
import dev.weft.target.x86.assembler.Opcode;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Operand.Splat;
import dev.weft.target.x86.assembler.Register;
import dev.weft.target.x86.assembler.VectorAssembler;
import dev.weft.tensor.DataType;
import java.util.List;

/** Arithmetic on vectors of integers, including the 64-bit operations that AVX2 must piece together. */
final class IntegerVectorEmitter {
    private final Emitter emitter;
    private final VectorAssembler vectors;
    private final MaskEmitter masks;

    IntegerVectorEmitter(Emitter emitter, MaskEmitter masks) {
        this.emitter = emitter;
        this.vectors = emitter.vectors;
        this.masks = masks;
    }

    void compute(Value result, Operator operator, List<Value> arguments) {
        DataType type = result.type();
        int bytes = width(result);
        Register to = emitter.resultRegister(result);
        Operand a = emitter.at(arguments.getFirst());
        Operand b = emitter.at(arguments.getLast());
        switch (operator) {
            case NEGATE -> binary(Operator.SUBTRACT, type, bytes, to, new Splat(0, laneBytes(type)), a);
            case NOT -> binary(Operator.XOR, type, bytes, to, a, new Splat(Scalars.wrap(type, -1), laneBytes(type)));
            case ABS -> absolute(type, bytes, to, a);
            case SHIFT_LEFT, SHIFT_RIGHT -> shift(operator, type, bytes, to, a, arguments.getLast());
            default -> binary(operator, type, bytes, to, a, b);
        }
        if (IntegerEmitter.mayOverflow(operator) || operator == Operator.NEGATE || operator == Operator.ABS) {
            wrap(type, bytes, to);
        }
        emitter.define(result, to);
    }

    /** Extends the bits that a narrow type has to its four-byte lanes. */
    void wrap(DataType type, int bytes, Register register) {
        int unused = 32 - 8 * type.bytes();
        if (unused > 0 && type.isSigned()) {
            vectors.unary(Opcode.VPSLLD, bytes, register, register, unused);
            vectors.unary(Opcode.VPSRAD, bytes, register, register, unused);
        } else if (unused > 0) {
            vectors.binary(Opcode.VANDPS, bytes, register, register, new Splat(Scalars.highest(type), 4));
        }
    }

    private void binary(Operator operator, DataType type, int bytes, Register to, Operand a, Operand b) {
        Opcode opcode = opcode(operator, type);
        if (emitter.avx512 || opcode.hasVex()) {
            boolean swap = operator != Operator.SUBTRACT && !(a instanceof Register);
            vectors.binary(opcode, bytes, to, emitter.inRegister(swap ? b : a, V1, bytes), swap ? a : b);
        } else if (operator == Operator.MULTIPLY) {
            multiplyInHalves(bytes, to, a, b);
        } else {
            boolean minimum = operator == Operator.MIN;
            masks.compareLanes(Operator.LESS, type, bytes, V2, a, b);
            masks.blend(type, bytes, to, V2, minimum ? a : b, minimum ? b : a);
        }
    }

    /** low(a) * low(b) + ((high(a) * low(b) + high(b) * low(a)) << 32). */
    private void multiplyInHalves(int bytes, Register to, Operand a, Operand b) {
        vectors.unary(Opcode.VPSRLQ, bytes, V1, emitter.inRegister(a, V1, bytes), 32);
        vectors.binary(Opcode.VPMULUDQ, bytes, V1, V1, b);
        vectors.unary(Opcode.VPSRLQ, bytes, V2, emitter.inRegister(b, V2, bytes), 32);
        vectors.binary(Opcode.VPMULUDQ, bytes, V2, V2, a);
        vectors.binary(Opcode.VPADDQ, bytes, V1, V1, V2);
        vectors.unary(Opcode.VPSLLQ, bytes, V1, V1, 32);
        vectors.binary(Opcode.VPMULUDQ, bytes, V2, emitter.inRegister(a, V2, bytes), b);
        vectors.binary(Opcode.VPADDQ, bytes, to, V1, V2);
    }

    private void absolute(DataType type, int bytes, Register to, Operand a) {
        if (!type.isSigned()) {
            emitter.load(to, a, bytes);
        } else if (emitter.avx512 || type.bytes() < 8) {
            vectors.unary(type.bytes() == 8 ? Opcode.VPABSQ : Opcode.VPABSD, bytes, to, a);
        } else {
            complementNegatives(bytes, a);
            vectors.binary(Opcode.VPSUBQ, bytes, to, V0, V1);
        }
    }

    /** Leaves all ones in V1 for the negative 64-bit lanes, and {@code a ^ V1} in V0. */
    private void complementNegatives(int bytes, Operand a) {
        emitter.zero(V1);
        vectors.binary(Opcode.VPCMPGTQ, bytes, V1, V1, a);
        vectors.binary(Opcode.VXORPS, bytes, V0, V1, a);
    }

    private void shift(Operator operator, DataType type, int bytes, Register to, Operand a, Value count) {
        if (operator == Operator.SHIFT_RIGHT && type == DataType.INT64 && !emitter.avx512) {
            complementNegatives(bytes, a);
            shift(operator, DataType.UINT64, bytes, V0, V0, count);
            vectors.binary(Opcode.VXORPS, bytes, to, V0, V1);
            return;
        }
        boolean wide = type.bytes() == 8;
        boolean left = operator == Operator.SHIFT_LEFT;
        int countMask = 8 * type.bytes() - 1;
        Register source = emitter.inRegister(a, V1, bytes);
        if (emitter.isConstant(count)) {
            Opcode opcode = left
                    ? (wide ? Opcode.VPSLLQ : Opcode.VPSLLD)
                    : type.isSigned() ? (wide ? Opcode.VPSRAQ : Opcode.VPSRAD) : (wide ? Opcode.VPSRLQ : Opcode.VPSRLD);
            vectors.unary(opcode, bytes, to, source, (int) emitter.constantBits(count) & countMask);
        } else {
            Opcode opcode = left
                    ? (wide ? Opcode.VPSLLVQ : Opcode.VPSLLVD)
                    : type.isSigned()
                            ? (wide ? Opcode.VPSRAVQ : Opcode.VPSRAVD)
                            : (wide ? Opcode.VPSRLVQ : Opcode.VPSRLVD);
            Splat limit = new Splat(countMask, laneBytes(type));
            vectors.binary(opcode(Operator.AND, type), bytes, V2, emitter.inRegister(count, V2), limit);
            vectors.binary(opcode, bytes, to, source, V2);
        }
    }

    private static Opcode opcode(Operator operator, DataType type) {
        boolean wide = type.bytes() == 8;
        boolean signed = type.isSigned();
        return switch (operator) {
            case ADD -> wide ? Opcode.VPADDQ : Opcode.VPADDD;
            case SUBTRACT -> wide ? Opcode.VPSUBQ : Opcode.VPSUBD;
            case MULTIPLY -> wide ? Opcode.VPMULLQ : Opcode.VPMULLD;
            case MIN -> signed ? (wide ? Opcode.VPMINSQ : Opcode.VPMINSD) : (wide ? Opcode.VPMINUQ : Opcode.VPMINUD);
            case MAX -> signed ? (wide ? Opcode.VPMAXSQ : Opcode.VPMAXSD) : (wide ? Opcode.VPMAXUQ : Opcode.VPMAXUD);
            case AND -> wide ? Opcode.VANDPD : Opcode.VANDPS;
            case OR -> wide ? Opcode.VORPD : Opcode.VORPS;
            case XOR -> wide ? Opcode.VXORPD : Opcode.VXORPS;
            default -> throw new IllegalStateException("there is no " + operator + " on vectors of " + type);
        };
    }
}
