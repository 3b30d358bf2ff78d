package dev.weft.target.x86;

import static dev.weft.target.x86.InstructionSet.width;
import static dev.weft.target.x86.assembler.Register.RAX;

import dev.weft.kernel.Value;
import dev.weft.target.x86.assembler.Assembler;
import dev.weft.target.x86.assembler.Assembler.Arithmetic;
import dev.weft.target.x86.assembler.Condition;
import dev.weft.target.x86.assembler.Label;
import dev.weft.target.x86.assembler.Opcode;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Operand.Memory;
import dev.weft.target.x86.assembler.Operand.Splat;
import dev.weft.target.x86.assembler.Register;
import dev.weft.target.x86.assembler.VectorAssembler;
import org.jspecify.annotations.Nullable;

/**
 * What the emitters of all statements share: the assembler, where each value lies, and moves between those places.
 *
 * <p>rax, rcx, rdx, the first three vector registers, k0 and k7 hold nothing between statements. A result may have the
 * register of any of its statement's operands, so it must not be written until they have all been read.
 */
final class Emitter {
    static final Register V0 = Register.vector(0);
    static final Register V1 = Register.vector(1);
    static final Register V2 = Register.vector(2);
    /** Cannot mask an instruction. */
    static final Register K0 = Register.mask(0);

    static final Register K7 = Register.mask(7);

    final Assembler assembler;
    final VectorAssembler vectors;
    final InstructionSet set;
    final boolean avx512;
    final boolean vnni;

    private final Liveness liveness;
    /** The registers of the copies that the loop being emitted has made. */
    private final @Nullable Register[] copies;

    Emitter(Assembler assembler, InstructionSet set, Liveness liveness, int valueCount, boolean vnni) {
        this.vnni = vnni;
        this.assembler = assembler;
        this.set = set;
        this.avx512 = set == InstructionSet.AVX512;
        this.vectors = assembler.vectors(avx512);
        this.liveness = liveness;
        this.copies = new Register[valueCount];
    }

    /** Where a value lies at this point: a register, a stack slot, an immediate or the constant pool. */
    Operand at(Value value) {
        Register copy = copies[value.id()];
        if (copy != null) {
            return copy;
        }
        Interval interval = liveness.interval(value);
        if (interval == null) {
            return set.constant(value, liveness.constantBits(value));
        }
        Operand place = interval.register != null ? interval.register : interval.slot;
        if (place == null) {
            throw new IllegalStateException(value + " has no place");
        }
        return place;
    }

    boolean isConstant(Value value) {
        return liveness.isConstant(value);
    }

    long constantBits(Value value) {
        return liveness.constantBits(value);
    }

    void beginCopy(Interval copy) {
        if (copy.register != null) {
            load(copy.register, at(copy.value), width(copy.value));
            copies[copy.value.id()] = copy.register;
        }
    }

    void endCopy(Interval copy) {
        copies[copy.value.id()] = null;
    }

    /** The register to compute a value in: its own, or else rax, V0 or k7. Pass it to {@link #define} afterwards. */
    Register resultRegister(Value value) {
        if (at(value) instanceof Register own) {
            return own;
        }
        Register.Kind kind = set.kind(value);
        return kind == Register.Kind.GENERAL ? RAX : kind == Register.Kind.VECTOR ? V0 : K7;
    }

    /** Moves something to a value's place, unless it is there. */
    @SuppressWarnings("ReferenceEquality") // A stack slot is one object.
    void define(Value value, Operand source) {
        Operand place = at(value);
        if (place instanceof Register own) {
            load(own, source, width(value));
        } else if (place != source) {
            store((Memory) place, inRegister(source, resultRegister(value), width(value)), width(value));
        }
    }

    /** A value's own register, or else the spare one after loading it. */
    Register inRegister(Value value, Register spare) {
        return inRegister(at(value), spare, width(value));
    }

    /** As for a value. The width matters for vector registers only. */
    Register inRegister(Operand operand, Register spare, int bytes) {
        if (operand instanceof Register register) {
            return register;
        }
        load(spare, operand, bytes);
        return spare;
    }

    void load(Register to, Operand from, int bytes) {
        if (to == from) {
            return;
        }
        if (to.kind() == Register.Kind.GENERAL) {
            assembler.move(to, from);
        } else if (to.kind() == Register.Kind.MASK) {
            vectors.unary(Opcode.KMOVW, 16, to, from);
        } else if (!(from instanceof Splat splat)) {
            vectors.unary(Opcode.VMOVUPS, bytes, to, from);
        } else if (splat.bits() == 0) {
            zero(to);
        } else {
            broadcast(to, splat, splat.elementBytes(), bytes);
        }
    }

    private void store(Memory to, Register from, int bytes) {
        if (from.kind() == Register.Kind.GENERAL) {
            assembler.store(to, from, 8);
        } else if (from.kind() == Register.Kind.MASK) {
            vectors.store(Opcode.KMOVW_STORE, 16, to, from);
        } else {
            vectors.store(Opcode.VMOVUPS_STORE, bytes, to, from);
        }
    }

    void zero(Register vector) {
        vectors.binary(Opcode.VXORPS, 16, vector, vector, vector);
    }

    /** Repeats a general register, the first lane of a vector or an element in memory. May use V0. */
    void broadcast(Register to, Operand element, int elementBytes, int bytes) {
        Operand source = element;
        if (element instanceof Register register && register.kind() == Register.Kind.GENERAL) {
            vectors.unary(Opcode.VMOVQ, 16, V0, register);
            source = V0;
        }
        vectors.unary(elementBytes == 8 ? Opcode.VPBROADCASTQ : Opcode.VBROADCASTSS, bytes, to, source);
    }

    /** Sets the flags by a scalar integer against zero. May use rax. */
    void compareWithZero(Operand operand) {
        assembler.arithmetic(Arithmetic.CMP, operand instanceof Immediate ? inRegister(operand, RAX, 8) : operand, 0);
    }

    void jumpIfFalse(Operand condition, Label label) {
        compareWithZero(condition);
        assembler.jumpIf(Condition.EQUAL, label);
    }

    /** Loads a count of elements as a count of bytes. */
    void loadScaled(Register to, Operand elements, int elementBytes) {
        if (elements instanceof Immediate immediate) {
            assembler.move(to, new Immediate(immediate.value() * elementBytes));
        } else {
            assembler.move(to, elements);
            assembler.shift(Assembler.Shift.SHL, to, Integer.numberOfTrailingZeros(elementBytes));
        }
    }
}
