package dev.weft.target.x86;

import static dev.weft.target.x86.Emitter.V0;
import static dev.weft.target.x86.Emitter.V1;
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
import dev.weft.target.x86.assembler.Condition;
import dev.weft.target.x86.assembler.Label;
import dev.weft.target.x86.assembler.Opcode;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Operand.Memory;
import dev.weft.target.x86.assembler.Operand.Splat;
import dev.weft.target.x86.assembler.Register;
import dev.weft.target.x86.assembler.VectorAssembler;
import dev.weft.tensor.DataType;

/** Casts and reinterpretations. The processor's conversions from floats do not saturate, so most of this makes them. */
final class CastEmitter {
    private final Emitter emitter;
    private final Assembler assembler;
    private final VectorAssembler vectors;
    private final IntegerEmitter integers;
    private final IntegerVectorEmitter integerVectors;
    private final MaskEmitter masks;

    CastEmitter(Emitter emitter, IntegerEmitter integers, IntegerVectorEmitter integerVectors, MaskEmitter masks) {
        this.emitter = emitter;
        this.assembler = emitter.assembler;
        this.vectors = emitter.vectors;
        this.integers = integers;
        this.integerVectors = integerVectors;
        this.masks = masks;
    }

    /** Integers always convert to floats, lane by lane if need be, as a model's masks and counts often do. */
    static boolean hasVectorCast(InstructionSet set, DataType from, DataType to) {
        return set == InstructionSet.AVX512
                || !from.isFloat()
                || !to.isInteger()
                || truncation(from, to).hasVex();
    }

    void reinterpret(Value result, Value source) {
        DataType to = result.type();
        if (result.isVector() || (to.isFloat() && source.type().isFloat())) {
            emitter.define(result, emitter.at(source));
            return;
        }
        Register register = emitter.resultRegister(result);
        if (to.isFloat()) {
            vectors.unary(Opcode.VMOVQ, 16, register, emitter.inRegister(source, RAX));
        } else {
            if (source.type().isFloat()) {
                vectors.store(Opcode.VMOVQ_STORE, 16, register, emitter.inRegister(source, V0));
            } else {
                assembler.move(register, emitter.at(source));
            }
            integers.wrap(register, to);
        }
        emitter.define(result, register);
    }

    void cast(Value result, Value source) {
        DataType from = source.type();
        DataType to = result.type();
        Operand operand = emitter.at(source);
        if (from == to) {
            emitter.define(result, operand);
        } else if (to == DataType.BOOL && (result.isVector() || from.isFloat())) {
            masks.compare(result, Operator.NOT_EQUAL, source, new Splat(0, laneBytes(from)));
        } else {
            Register register = emitter.resultRegister(result);
            if (from.isFloat() && to.isFloat()) {
                Opcode opcode = to == DataType.FLOAT64 ? Opcode.VCVTPS2PD : Opcode.VCVTPD2PS;
                vectors.unary(opcode, Math.max(width(source), width(result)), register, operand);
            } else if (result.isVector()) {
                castVector(register, result, source);
            } else {
                castScalar(register, from, to, operand);
            }
            emitter.define(result, register);
        }
    }

    private void castScalar(Register register, DataType from, DataType to, Operand operand) {
        if (from.isFloat()) {
            saturateScalar(register, from, to, operand);
        } else if (to.isFloat()) {
            scalarToFloat(register, from, to, operand);
        } else if (to == DataType.BOOL) {
            emitter.compareWithZero(operand);
            integers.materialize(register, Condition.NOT_EQUAL);
        } else {
            assembler.extend(register, integers.notImmediate(operand), to.bytes(), to.isSigned());
        }
    }

    private void scalarToFloat(Register register, DataType from, DataType to, Operand operand) {
        Opcode convert = to == DataType.FLOAT64 ? Opcode.VCVTSI2SD : Opcode.VCVTSI2SS;
        Register integer = emitter.inRegister(operand, RAX, 8);
        // The conversion keeps the other lanes of a register, and would wait for whatever wrote it last.
        emitter.zero(V1);
        vectors.binary(convert, 16, register, V1, integer);
        if (from == DataType.UINT64) {
            // With the top bit set, convert half the value and double that. The lost bit is kept, for the rounding.
            Label done = new Label();
            emitter.compareWithZero(integer);
            assembler.jumpIf(Condition.NO_SIGN, done);
            assembler.move(RCX, integer);
            assembler.move(RAX, integer);
            assembler.shift(Shift.SHR, RAX, 1);
            assembler.arithmetic(Arithmetic.AND, RCX, 1);
            assembler.arithmetic(Arithmetic.OR, RAX, RCX);
            vectors.binary(convert, 16, register, V1, RAX);
            vectors.binary(to == DataType.FLOAT64 ? Opcode.VADDPD : Opcode.VADDPS, 16, register, register, register);
            assembler.bind(done);
        }
    }

    private void saturateScalar(Register register, DataType from, DataType to, Operand operand) {
        Label done = new Label();
        vectors.unary(from == DataType.FLOAT32 ? Opcode.VCVTPS2PD : Opcode.VMOVUPS, 16, V0, operand);
        compareWith(Scalars.toDouble(to, Scalars.lowest(to)));
        answerIf(Condition.PARITY, register, 0, done);
        answerIf(Condition.BELOW_EQUAL, register, Scalars.lowest(to), done);
        compareWith(Scalars.toDouble(to, Scalars.highest(to)));
        answerIf(Condition.ABOVE_EQUAL, register, Scalars.highest(to), done);
        vectors.unary(Opcode.VCVTTSD2SI, 16, register, V0);
        if (to == DataType.UINT64) {
            // From 2^63 up that gave just the top bit, and the rest is still to come.
            compareWith(0x1p63);
            assembler.jumpIf(Condition.BELOW, done);
            vectors.binary(Opcode.VSUBPD, 16, V0, V0, splat(DataType.FLOAT64, 0x1p63));
            vectors.unary(Opcode.VCVTTSD2SI, 16, RCX, V0);
            assembler.arithmetic(Arithmetic.OR, register, RCX);
        }
        assembler.bind(done);
    }

    private void compareWith(double limit) {
        vectors.unary(Opcode.VUCOMISD, 16, V0, splat(DataType.FLOAT64, limit));
    }

    private void answerIf(Condition condition, Register register, long answer, Label done) {
        assembler.move(register, new Immediate(answer));
        assembler.jumpIf(condition, done);
    }

    private void castVector(Register register, Value result, Value source) {
        DataType from = source.type();
        DataType to = result.type();
        int bytes = Math.max(width(source), width(result));
        Operand operand = emitter.at(source);
        if (from == DataType.BOOL) {
            masks.toNumbers(register, source, to);
        } else if (from.isFloat()) {
            saturateVector(register, result, source);
        } else if (to.isFloat() && (emitter.avx512 || conversion(from, to).hasVex())) {
            vectors.unary(conversion(from, to), bytes, register, operand);
        } else if (to.isFloat()) {
            toFloatsByLane(register, result, source);
        } else if (laneBytes(from) < laneBytes(to)) {
            vectors.unary(from.isSigned() ? Opcode.VPMOVSXDQ : Opcode.VPMOVZXDQ, bytes, register, operand);
        } else {
            if (laneBytes(from) > laneBytes(to)) {
                masks.narrow(register, emitter.inRegister(source, V0));
            } else {
                emitter.load(register, operand, bytes);
            }
            integerVectors.wrap(to, width(result), register);
        }
    }

    private void toFloatsByLane(Register register, Value result, Value source) {
        DataType from = source.type();
        DataType to = result.type();
        Memory floats = Frame.STAGING.plus(InstructionSet.AVX2.vectorBytes);
        vectors.store(Opcode.VMOVUPS_STORE, width(source), Frame.STAGING, emitter.inRegister(source, V0));
        for (int lane = 0; lane < source.lanes(); lane++) {
            assembler.extend(RAX, Frame.STAGING.plus(lane * from.bytes()), from.bytes(), from.isSigned());
            scalarToFloat(V0, from, to, RAX);
            Opcode store = to == DataType.FLOAT64 ? Opcode.VMOVSD_STORE : Opcode.VMOVSS_STORE;
            vectors.store(store, 16, floats.plus(lane * to.bytes()), V0);
        }
        emitter.load(register, floats, width(result));
    }

    /** Out of range, a signed conversion gives the lowest value and an unsigned one the highest. */
    private void saturateVector(Register register, Value result, Value source) {
        DataType from = source.type();
        DataType to = result.type();
        boolean wide = from == DataType.FLOAT64;
        int bytes = width(source);
        int widest = Math.max(bytes, width(result));
        Register value = emitter.inRegister(source, V0);
        if (to.isSigned()) {
            masks.compareLanes(Operator.EQUAL, from, bytes, masks.spare(), value, value);
            masks.blend(from, bytes, V0, masks.spare(), value, new Splat(0, from.bytes()));
            value = V0;
        }
        if (!to.isSigned() || to.bytes() < 4) {
            // For an unsigned type this also turns NaN into 0.
            Splat lowest = splat(from, Scalars.toDouble(to, Scalars.lowest(to)));
            vectors.binary(wide ? Opcode.VMAXPD : Opcode.VMAXPS, bytes, V0, value, lowest);
        }
        Splat highest = splat(from, Scalars.toDouble(to, Scalars.highest(to)));
        if (to.bytes() < from.bytes()) {
            vectors.binary(wide ? Opcode.VMINPD : Opcode.VMINPS, bytes, V0, V0, highest);
        } else if (to.isSigned()) {
            // The float type cannot hold the highest value, which has been rounded up to the first one out of range.
            masks.compareLanes(Operator.LESS_EQUAL, from, bytes, masks.spare(), highest, V0);
            vectors.unary(truncation(from, to), widest, V0, V0);
            masks.blend(to, width(result), register, masks.spare(), new Splat(Scalars.highest(to), to.bytes()), V0);
            return;
        }
        vectors.unary(truncation(from, to), widest, register, V0);
    }

    private static Splat splat(DataType type, double value) {
        return new Splat(Scalars.fromDouble(type, value), type.bytes());
    }

    private static Opcode conversion(DataType integer, DataType floating) {
        boolean wide = floating == DataType.FLOAT64;
        return switch (integer) {
            case INT64 -> wide ? Opcode.VCVTQQ2PD : Opcode.VCVTQQ2PS;
            case UINT64 -> wide ? Opcode.VCVTUQQ2PD : Opcode.VCVTUQQ2PS;
            case UINT32 -> wide ? Opcode.VCVTUDQ2PD : Opcode.VCVTUDQ2PS;
            default -> wide ? Opcode.VCVTDQ2PD : Opcode.VCVTDQ2PS;
        };
    }

    private static Opcode truncation(DataType floating, DataType integer) {
        boolean wide = floating == DataType.FLOAT64;
        return switch (integer) {
            case INT64 -> wide ? Opcode.VCVTTPD2QQ : Opcode.VCVTTPS2QQ;
            case UINT64 -> wide ? Opcode.VCVTTPD2UQQ : Opcode.VCVTTPS2UQQ;
            case UINT32 -> wide ? Opcode.VCVTTPD2UDQ : Opcode.VCVTTPS2UDQ;
            default -> wide ? Opcode.VCVTTPD2DQ : Opcode.VCVTTPS2DQ;
        };
    }
}
