package dev.weft.target.x86;

import static dev.weft.target.x86.Emitter.K0;
import static dev.weft.target.x86.Emitter.K7;
import static dev.weft.target.x86.Emitter.V0;
import static dev.weft.target.x86.Emitter.V1;
import static dev.weft.target.x86.Emitter.V2;
import static dev.weft.target.x86.InstructionSet.laneBytes;
import static dev.weft.target.x86.InstructionSet.width;
import static dev.weft.target.x86.assembler.Register.RAX;
import static dev.weft.target.x86.assembler.Register.RCX;

import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Value;
import dev.weft.target.x86.assembler.Assembler;
import dev.weft.target.x86.assembler.Assembler.Arithmetic;
import dev.weft.target.x86.assembler.Assembler.Shift;
import dev.weft.target.x86.assembler.Assembler.Unary;
import dev.weft.target.x86.assembler.Condition;
import dev.weft.target.x86.assembler.Opcode;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Operand.Splat;
import dev.weft.target.x86.assembler.Register;
import dev.weft.target.x86.assembler.VectorAssembler;
import dev.weft.tensor.DataType;
import java.util.List;

/**
 * Comparisons, selections and the logic of bool vectors: most of where AVX2 and AVX-512 differ.
 *
 * <p>A <i>lane mask</i> is what instructions on a given type produce and take. On AVX-512 that is a bool vector. On AVX2
 * it has the lanes of that type, so for 64-bit types it is narrowed to a bool vector and widened from one.
 */
final class MaskEmitter {
    // The predicates of vcmpps and vpcmpd.
    private static final int EQUAL = 0;
    private static final int LESS = 1;
    private static final int LESS_EQUAL = 2;
    private static final int NOT_EQUAL = 4;

    private static final Splat ALL_ONES = new Splat(-1, 4);

    private final Emitter emitter;
    private final Assembler assembler;
    private final VectorAssembler vectors;

    MaskEmitter(Emitter emitter) {
        this.emitter = emitter;
        this.assembler = emitter.assembler;
        this.vectors = emitter.vectors;
    }

    /** The register for a lane mask that is used at once: k7 or V2. */
    Register spare() {
        return emitter.avx512 ? K7 : V2;
    }

    /** Compares vectors of numbers, or scalar floats. */
    void compare(Value result, Operator operator, Value a, Operand b) {
        if (result.isVector()) {
            compareVectors(result, operator, a.type(), emitter.at(a), b);
        } else {
            compareScalars(result, operator, a.type(), emitter.at(a), b);
        }
    }

    void compareVectors(Value result, Operator operator, DataType type, Operand a, Operand b) {
        Register to = emitter.resultRegister(result);
        compareLanes(operator, type, result.lanes() * laneBytes(type), to, a, b);
        if (!emitter.avx512 && type.bytes() == 8) {
            narrow(to, to);
        }
        emitter.define(result, to);
    }

    private void compareScalars(Value result, Operator operator, DataType type, Operand a, Operand b) {
        // A NaN sets the flags as "below" and "equal" do, so ask whether b is above a.
        vectors.unary(type.bytes() == 8 ? Opcode.VUCOMISD : Opcode.VUCOMISS, 16, emitter.inRegister(b, V1, 16), a);
        if (operator == Operator.LESS || operator == Operator.LESS_EQUAL) {
            assembler.set(operator == Operator.LESS ? Condition.ABOVE : Condition.ABOVE_EQUAL, RAX);
        } else {
            boolean equal = operator == Operator.EQUAL;
            assembler.set(equal ? Condition.EQUAL : Condition.NOT_EQUAL, RAX);
            assembler.set(equal ? Condition.NO_PARITY : Condition.PARITY, RCX);
            assembler.arithmetic(equal ? Arithmetic.AND : Arithmetic.OR, RAX, RCX);
        }
        Register to = emitter.resultRegister(result);
        assembler.extend(to, RAX, 1, false);
        emitter.define(result, to);
    }

    /** Makes a lane mask. May use V1, and for unsigned integers V2. */
    void compareLanes(Operator operator, DataType type, int bytes, Register to, Operand a, Operand b) {
        boolean wide = type.bytes() == 8;
        if (type.isFloat() || emitter.avx512) {
            Opcode opcode = type.isFloat()
                    ? (wide ? Opcode.VCMPPD : Opcode.VCMPPS)
                    : type.isSigned()
                            ? (wide ? Opcode.VPCMPQ : Opcode.VPCMPD)
                            : (wide ? Opcode.VPCMPUQ : Opcode.VPCMPUD);
            vectors.binary(opcode, bytes, to, emitter.inRegister(a, V1, bytes), b, predicate(operator));
            return;
        }
        // AVX2 has only "equal" and a signed "greater".
        if (operator == Operator.EQUAL || operator == Operator.NOT_EQUAL) {
            vectors.binary(wide ? Opcode.VPCMPEQQ : Opcode.VPCMPEQD, bytes, to, emitter.inRegister(a, V1, bytes), b);
        } else {
            Register left = emitter.inRegister(operator == Operator.LESS ? b : a, V1, bytes);
            Operand right = operator == Operator.LESS ? a : b;
            if (!type.isSigned() && type.bytes() >= 4) {
                Splat sign = new Splat(1L << (8 * type.bytes() - 1), type.bytes());
                vectors.binary(Opcode.VXORPS, bytes, V1, left, sign);
                vectors.binary(Opcode.VXORPS, bytes, V2, emitter.inRegister(right, V2, bytes), sign);
                left = V1;
                right = V2;
            }
            vectors.binary(wide ? Opcode.VPCMPGTQ : Opcode.VPCMPGTD, bytes, to, left, right);
        }
        if (operator == Operator.NOT_EQUAL || operator == Operator.LESS_EQUAL) {
            not(bytes, to, to);
        }
    }

    private static int predicate(Operator operator) {
        return switch (operator) {
            case LESS -> LESS;
            case LESS_EQUAL -> LESS_EQUAL;
            case EQUAL -> EQUAL;
            default -> NOT_EQUAL;
        };
    }

    /** Keeps the low half of each 64-bit lane of a whole vector. May use V1, which {@code from} must not be. */
    void narrow(Register to, Register from) {
        if (emitter.avx512) {
            vectors.store(Opcode.VPMOVQD, 64, to, from);
        } else {
            vectors.extract(Opcode.VEXTRACTF128, 32, V1, from, 1);
            vectors.binary(Opcode.VSHUFPS, 16, to, from, V1, 0b10_00_10_00);
        }
    }

    /** A bool as a lane mask for this type, in its own register or the spare one. A scalar also takes rax and V0. */
    Register laneMask(Value bool, DataType type) {
        if (!bool.isVector()) {
            spread(spare(), bool, 16);
        } else if (!emitter.avx512 && type.bytes() == 8) {
            vectors.unary(Opcode.VPMOVSXDQ, 32, V2, emitter.at(bool));
        } else {
            return emitter.inRegister(bool, spare());
        }
        return spare();
    }

    /** Puts lane i of a bool vector in bit i of a general register. May use the spare register. */
    void toBits(Register to, Value bool) {
        Register mask = emitter.inRegister(bool, spare());
        vectors.unary(
                emitter.avx512 ? Opcode.KMOVW_TO_GENERAL : Opcode.VMOVMSKPS,
                emitter.avx512 ? 16 : width(bool),
                to,
                mask);
    }

    /** A scalar bool in every lane. */
    void spread(Register to, Value scalar, int bytes) {
        assembler.move(RAX, emitter.at(scalar));
        assembler.unary(Unary.NEG, RAX);
        if (emitter.avx512) {
            vectors.unary(Opcode.KMOVW_FROM_GENERAL, 16, to, RAX);
        } else {
            emitter.broadcast(to, RAX, 4, bytes);
        }
    }

    void firstLanes(Value result, Value count) {
        Register to = emitter.resultRegister(result);
        assembler.move(RCX, emitter.at(count));
        if (emitter.avx512) {
            assembler.move(RAX, new Immediate(1));
            assembler.shiftByRcx(Shift.SHL, RAX);
            assembler.arithmetic(Arithmetic.SUB, RAX, 1);
            vectors.unary(Opcode.KMOVW_FROM_GENERAL, 16, to, RAX);
        } else {
            emitter.broadcast(V0, RCX, 4, width(result));
            vectors.binary(Opcode.VPCMPGTD, width(result), to, V0, new Operand.Ramp(4));
        }
        emitter.define(result, to);
    }

    /** Chooses between vectors of numbers, or scalar floats. */
    void select(Value result, Value condition, Value ifTrue, Value ifFalse) {
        Register to = emitter.resultRegister(result);
        Register mask = laneMask(condition, result.type());
        blend(result.type(), width(result), to, mask, emitter.at(ifTrue), emitter.at(ifFalse));
        emitter.define(result, to);
    }

    /** May use V1. */
    void blend(DataType type, int bytes, Register to, Register laneMask, Operand ifTrue, Operand ifFalse) {
        boolean wide = type.bytes() == 8;
        Opcode opcode = emitter.avx512
                ? (wide ? Opcode.VBLENDMPD : Opcode.VBLENDMPS)
                : (wide ? Opcode.VBLENDVPD : Opcode.VBLENDVPS);
        vectors.blend(opcode, bytes, to, emitter.inRegister(ifFalse, V1, bytes), ifTrue, laneMask);
    }

    /** Ones and zeros of a number type. May use V1 and the spare register. */
    void toNumbers(Register to, Value bool, DataType type) {
        int laneBytes = laneBytes(type);
        int bytes = bool.lanes() * laneBytes;
        Splat one = new Splat(Scalars.cast(DataType.BOOL, type, 1), laneBytes);
        Register mask = laneMask(bool, type);
        if (emitter.avx512) {
            vectors.unaryMasked(laneBytes == 8 ? Opcode.VPBROADCASTQ : Opcode.VBROADCASTSS, bytes, to, one, mask);
        } else {
            vectors.binary(Opcode.VANDPS, bytes, to, mask, one);
        }
    }

    /** Any operator on bool vectors, false being less than true. */
    void logic(Value result, Operator operator, List<Value> arguments) {
        int bytes = width(result);
        Register to = emitter.resultRegister(result);
        Operand a = emitter.at(arguments.getFirst());
        Operand b = emitter.at(arguments.getLast());
        switch (operator) {
            case NOT -> not(bytes, to, a);
            case AND, MIN -> combine(Opcode.KANDW, Opcode.VANDPS, bytes, to, a, b);
            case OR, MAX -> combine(Opcode.KORW, Opcode.VORPS, bytes, to, a, b);
            case XOR, NOT_EQUAL, EQUAL -> combine(Opcode.KXORW, Opcode.VXORPS, bytes, to, a, b);
            case LESS -> combine(Opcode.KANDNW, Opcode.VANDNPS, bytes, to, a, b);
            case LESS_EQUAL -> combine(Opcode.KANDNW, Opcode.VANDNPS, bytes, to, b, a);
            case SELECT -> {
                // ((x ^ y) & condition) ^ y
                Register partial = emitter.avx512 ? K0 : V1;
                combine(Opcode.KXORW, Opcode.VXORPS, bytes, partial, emitter.at(arguments.get(1)), b);
                combine(Opcode.KANDW, Opcode.VANDPS, bytes, partial, partial, a);
                combine(Opcode.KXORW, Opcode.VXORPS, bytes, to, partial, b);
            }
            default -> throw new IllegalStateException(operator + " is not defined on bool");
        }
        if (operator == Operator.EQUAL || operator == Operator.LESS_EQUAL) {
            not(bytes, to, to);
        }
        emitter.define(result, to);
    }

    private void combine(Opcode onMasks, Opcode onVectors, int bytes, Register to, Operand a, Operand b) {
        if (emitter.avx512) {
            vectors.binary(onMasks, 32, to, emitter.inRegister(a, K0, bytes), emitter.inRegister(b, K7, bytes));
        } else {
            vectors.binary(onVectors, bytes, to, emitter.inRegister(a, V1, bytes), b);
        }
    }

    private void not(int bytes, Register to, Operand a) {
        if (emitter.avx512) {
            vectors.unary(Opcode.KNOTW, 16, to, emitter.inRegister(a, K0, bytes));
        } else {
            vectors.binary(Opcode.VXORPS, bytes, to, emitter.inRegister(a, V1, bytes), ALL_ONES);
        }
    }
}
