package dev.weft.target.x86;

import static dev.weft.target.x86.Emitter.V0;
import static dev.weft.target.x86.Emitter.V1;
import static dev.weft.target.x86.Emitter.V2;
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

/** Arithmetic on floats, scalar and vector alike. */
final class FloatEmitter {
    // The modes of vroundps, each with the bit that silences the inexact exception.
    private static final int TO_EVEN = 8;
    private static final int DOWN = 9;
    private static final int UP = 10;
    private static final int TO_ZERO = 11;

    private final Emitter emitter;
    private final VectorAssembler vectors;
    private final MaskEmitter masks;

    FloatEmitter(Emitter emitter, MaskEmitter masks) {
        this.emitter = emitter;
        this.vectors = emitter.vectors;
        this.masks = masks;
    }

    void compute(Value result, Operator operator, List<Value> arguments) {
        DataType type = result.type();
        int bytes = width(result);
        Register to = emitter.resultRegister(result);
        Value first = arguments.getFirst();
        Value last = arguments.getLast();
        boolean extreme = operator == Operator.MIN || operator == Operator.MAX;
        if (operator == Operator.FMA) {
            fuse(type, bytes, to, emitter.at(first), emitter.at(arguments.get(1)), emitter.at(last));
        } else if (arguments.size() == 1) {
            unary(operator, type, bytes, to, emitter.at(first));
        } else if (extreme && (isNumber(first) || isNumber(last))) {
            // The plain instruction passes a NaN in its second operand.
            boolean swap = !isNumber(first);
            Register number = emitter.inRegister(swap ? last : first, V1);
            vectors.binary(opcode(operator, type), bytes, to, number, emitter.at(swap ? first : last));
        } else {
            binary(operator, type, bytes, to, emitter.at(first), emitter.at(last));
        }
        emitter.define(result, to);
    }

    /** Combines the upper half with the lower until one lane is left. */
    void fold(Value result, Operator operator, Value vector) {
        DataType type = vector.type();
        Register partial = emitter.inRegister(vector, V0);
        for (int half = width(vector) / 2; half >= type.bytes(); half /= 2) {
            if (half >= 16) {
                vectors.extract(half == 32 ? Opcode.VEXTRACTF32X8 : Opcode.VEXTRACTF128, 2 * half, V1, partial, 1);
            } else {
                vectors.binary(Opcode.VSHUFPS, 16, V1, partial, partial, half == 8 ? 0b01_00_11_10 : 0b10_11_00_01);
            }
            binary(operator, type, Math.max(half, 16), V0, partial, V1);
            partial = V0;
        }
        emitter.define(result, V0);
    }

    private boolean isNumber(Value value) {
        return emitter.isConstant(value) && !Double.isNaN(Scalars.toDouble(value.type(), emitter.constantBits(value)));
    }

    private void unary(Operator operator, DataType type, int bytes, Register to, Operand a) {
        Opcode opcode = opcode(operator, type);
        long sign = 1L << (8 * type.bytes() - 1);
        switch (operator) {
            case NEGATE, ABS -> {
                Splat bits = new Splat(operator == Operator.NEGATE ? sign : ~sign, type.bytes());
                vectors.binary(opcode, bytes, to, emitter.inRegister(a, V1, bytes), bits);
            }
            case FLOOR -> vectors.unary(opcode, bytes, to, a, DOWN);
            case CEIL -> vectors.unary(opcode, bytes, to, a, UP);
            case TRUNCATE -> vectors.unary(opcode, bytes, to, a, TO_ZERO);
            case ROUND_EVEN -> vectors.unary(opcode, bytes, to, a, TO_EVEN);
            default -> vectors.unary(opcode, bytes, to, a);
        }
    }

    private void binary(Operator operator, DataType type, int bytes, Register to, Operand a, Operand b) {
        Opcode opcode = opcode(operator, type);
        boolean swap = (operator == Operator.ADD || operator == Operator.MULTIPLY) && !(a instanceof Register);
        Register left = emitter.inRegister(swap ? b : a, V1, bytes);
        Operand right = swap ? a : b;
        if (operator != Operator.MIN && operator != Operator.MAX) {
            vectors.binary(opcode, bytes, to, left, right);
            return;
        }
        // The instruction drops a NaN on its left.
        masks.compareLanes(Operator.NOT_EQUAL, type, bytes, masks.spare(), left, left);
        if (emitter.avx512) {
            vectors.binary(opcode, bytes, V2, left, right);
            masks.blend(type, bytes, to, masks.spare(), left, V2);
        } else {
            // A lane of all ones is a NaN.
            vectors.binary(opcode, bytes, to, left, right);
            vectors.binary(Opcode.VORPS, bytes, to, to, masks.spare());
        }
    }

    /** The instruction overwrites one of its operands. Its three forms let that be any, and let one other be memory. */
    private void fuse(DataType type, int bytes, Register to, Operand a, Operand b, Operand addend) {
        boolean wide = type.bytes() == 8;
        if (to != addend && (to == a || to == b)) {
            Operand factor = to == a ? b : a;
            if (factor instanceof Register register) {
                vectors.binary(wide ? Opcode.VFMADD213PD : Opcode.VFMADD213PS, bytes, to, register, addend);
            } else {
                Register register = emitter.inRegister(addend, V1, bytes);
                vectors.binary(wide ? Opcode.VFMADD132PD : Opcode.VFMADD132PS, bytes, to, register, factor);
            }
            return;
        }
        emitter.load(to, addend, bytes);
        boolean swap = !(a instanceof Register);
        Register factor = emitter.inRegister(swap ? b : a, V1, bytes);
        vectors.binary(wide ? Opcode.VFMADD231PD : Opcode.VFMADD231PS, bytes, to, factor, swap ? a : b);
    }

    private static Opcode opcode(Operator operator, DataType type) {
        boolean wide = type.bytes() == 8;
        return switch (operator) {
            case ADD -> wide ? Opcode.VADDPD : Opcode.VADDPS;
            case SUBTRACT -> wide ? Opcode.VSUBPD : Opcode.VSUBPS;
            case MULTIPLY -> wide ? Opcode.VMULPD : Opcode.VMULPS;
            case DIVIDE -> wide ? Opcode.VDIVPD : Opcode.VDIVPS;
            case MIN, LESSER -> wide ? Opcode.VMINPD : Opcode.VMINPS;
            case MAX, GREATER -> wide ? Opcode.VMAXPD : Opcode.VMAXPS;
            case NEGATE -> wide ? Opcode.VXORPD : Opcode.VXORPS;
            case ABS -> wide ? Opcode.VANDPD : Opcode.VANDPS;
            case SQRT -> wide ? Opcode.VSQRTPD : Opcode.VSQRTPS;
            case FLOOR, CEIL, TRUNCATE, ROUND_EVEN -> wide ? Opcode.VROUNDPD : Opcode.VROUNDPS;
            default -> throw new IllegalStateException(operator + " is not defined on " + type);
        };
    }
}
