package dev.weft.target.x86;

import static dev.weft.target.x86.Emitter.V0;
import static dev.weft.target.x86.Emitter.V1;
import static dev.weft.target.x86.InstructionSet.laneBytes;
import static dev.weft.target.x86.InstructionSet.width;
import static dev.weft.target.x86.assembler.Register.RAX;
import static dev.weft.target.x86.assembler.Register.RCX;
import static dev.weft.target.x86.assembler.Register.RDX;

import dev.weft.graph.Operator;
import dev.weft.kernel.Address;
import dev.weft.kernel.Pointer;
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
import dev.weft.tensor.DataType;
import org.jspecify.annotations.Nullable;

/** Pointers, loads and stores. Where no instruction can mask an access, each lane has a branch of its own. */
final class MemoryEmitter {
    /** A constant index below this can join a displacement of up to 2^24 elements without overflow. */
    private static final int FOLDED_INDEX_LIMIT = 1 << 27;

    private final Emitter emitter;
    private final Assembler assembler;
    private final VectorAssembler vectors;
    private final IntegerEmitter integers;
    private final IntegerVectorEmitter integerVectors;
    private final MaskEmitter masks;

    MemoryEmitter(Emitter emitter, IntegerEmitter integers, IntegerVectorEmitter integerVectors, MaskEmitter masks) {
        this.emitter = emitter;
        this.assembler = emitter.assembler;
        this.vectors = emitter.vectors;
        this.integers = integers;
        this.integerVectors = integerVectors;
        this.masks = masks;
    }

    void locate(Pointer pointer, Value offset) {
        Register to = emitter.resultRegister(pointer.value());
        Memory base = pointer.buffer() == Pointer.SCRATCH ? Frame.ARGUMENT : Frame.buffer(pointer.buffer());
        assembler.loadAddress(to, element(base, offset, 0, pointer.element().bytes()));
        emitter.define(pointer.value(), to);
    }

    /** May use rax and rcx. */
    private Memory element(Address address) {
        Pointer base = address.base();
        return element(
                emitter.at(base.value()),
                address.index(),
                address.displacement(),
                base.element().bytes());
    }

    private Memory element(Operand pointer, @Nullable Value index, int displacement, int elementBytes) {
        Register base = emitter.inRegister(pointer, RAX, 8);
        Operand offset = index == null ? new Immediate(0) : emitter.at(index);
        if (offset instanceof Immediate(long known) && known > -FOLDED_INDEX_LIMIT && known < FOLDED_INDEX_LIMIT) {
            return new Memory(base, ((int) known + displacement) * elementBytes);
        }
        return new Memory(base, emitter.inRegister(offset, RCX, 8), elementBytes, displacement * elementBytes);
    }

    void prefetch(Address address) {
        assembler.prefetch(element(address));
    }

    void load(Value result, Address address, @Nullable Value mask) {
        DataType type = result.type();
        if (!result.isVector()) {
            loadScalar(result, address, mask);
            return;
        }
        if (mask != null && type.bytes() < 4 && !emitter.avx512) {
            loadByLane(result, address, new Immediate(1), mask);
            return;
        }
        Register to = type == DataType.BOOL ? V0 : emitter.resultRegister(result);
        Register laneMask = mask == null ? null : masks.laneMask(mask, type);
        if (laneMask != null && !emitter.avx512) {
            Opcode opcode = type.bytes() == 8 ? Opcode.VMASKMOVPD : Opcode.VMASKMOVPS;
            vectors.binary(opcode, width(result), to, laneMask, element(address));
        } else {
            Opcode opcode = switch (type.bytes()) {
                case 1 -> type.isSigned() ? Opcode.VPMOVSXBD : Opcode.VPMOVZXBD;
                case 2 -> type.isSigned() ? Opcode.VPMOVSXWD : Opcode.VPMOVZXWD;
                case 4 -> Opcode.VMOVUPS;
                default -> Opcode.VMOVUPD;
            };
            vectors.unaryMasked(opcode, width(result), to, element(address), laneMask);
        }
        defineLoaded(result, to);
    }

    /** One float into every lane. */
    void loadSpread(Value result, Address address) {
        Register to = emitter.resultRegister(result);
        emitter.broadcast(to, element(address), result.type().bytes(), width(result));
        emitter.define(result, to);
    }

    private void loadScalar(Value result, Address address, @Nullable Value mask) {
        DataType type = result.type();
        Label done = new Label();
        Register to = emitter.resultRegister(result);
        if (mask != null) {
            to = type.isFloat() ? V0 : RDX;
            emitter.load(to, emitter.set.constant(result, 0), 16);
            emitter.jumpIfFalse(emitter.at(mask), done);
        }
        if (type.isFloat()) {
            // Equal lanes keep a stray denormal in the others from slowing the arithmetic.
            emitter.broadcast(to, element(address), type.bytes(), 16);
        } else {
            assembler.extend(to, element(address), type.bytes(), type.isSigned());
        }
        if (type == DataType.BOOL) {
            emitter.compareWithZero(to);
            integers.materialize(to, Condition.NOT_EQUAL);
        }
        assembler.bind(done);
        emitter.define(result, to);
    }

    void loadStrided(Value result, Address address, Value stride, @Nullable Value mask) {
        if (mask == null
                && result.type().isFloat()
                && emitter.at(stride) instanceof Immediate(long step)
                && step == 0) {
            Register to = emitter.resultRegister(result);
            emitter.broadcast(to, element(address), result.type().bytes(), width(result));
            emitter.define(result, to);
            return;
        }
        loadByLane(result, address, emitter.at(stride), mask);
    }

    /** Fills 16 bytes at a time. Unlike a gather this takes any stride and any element size. */
    private void loadByLane(Value result, Address address, Operand stride, @Nullable Value mask) {
        DataType type = result.type();
        Opcode insert = switch (type.bytes()) {
            case 1 -> Opcode.VPINSRB;
            case 2 -> Opcode.VPINSRW;
            case 4 -> Opcode.VPINSRD;
            default -> Opcode.VPINSRQ;
        };
        assembler.loadAddress(RAX, element(address));
        emitter.loadScaled(RCX, stride, type.bytes());
        if (mask != null) {
            masks.toBits(RDX, mask);
        }
        int lanesPerPart = 16 / laneBytes(type);
        for (int part = 0; part < width(result) / 16; part++) {
            Register filling = part == 0 ? V0 : V1;
            emitter.zero(filling);
            for (int lane = 0; lane < lanesPerPart; lane++) {
                Label skip = new Label();
                if (mask != null) {
                    skipUnlessActive(part * lanesPerPart + lane, skip);
                }
                vectors.binary(insert, 16, filling, filling, new Memory(RAX, 0), lane * laneBytes(type) / type.bytes());
                assembler.bind(skip);
                assembler.arithmetic(Arithmetic.ADD, RAX, RCX);
            }
            if (part > 0) {
                vectors.binary(Opcode.VINSERTF128, width(result), V0, V0, V1, part);
            }
        }
        if (type.isSigned()) {
            integerVectors.wrap(type, width(result), V0);
        }
        defineLoaded(result, V0);
    }

    /** The mask's bits are in rdx. */
    private void skipUnlessActive(int lane, Label skip) {
        assembler.test(RDX, 1 << lane);
        assembler.jumpIf(Condition.EQUAL, skip);
    }

    private void defineLoaded(Value result, Register lanes) {
        if (result.type() == DataType.BOOL) {
            masks.compareVectors(result, Operator.LESS, DataType.INT32, new Splat(0, 4), lanes);
        } else {
            emitter.define(result, lanes);
        }
    }

    void store(Address address, Value source, @Nullable Value mask) {
        DataType type = source.type();
        if (source.isVector()) {
            storeVector(element(address), source, mask);
        } else if (type.isFloat()) {
            Opcode opcode = type.bytes() == 8 ? Opcode.VMOVSD_STORE : Opcode.VMOVSS_STORE;
            vectors.store(opcode, 16, element(address), emitter.inRegister(source, V0));
        } else {
            assembler.store(element(address), emitter.inRegister(source, RDX), type.bytes());
        }
    }

    private void storeVector(Memory to, Value source, @Nullable Value mask) {
        DataType type = source.type();
        Register lanes = V0;
        if (type == DataType.BOOL) {
            masks.toNumbers(V0, source, DataType.INT32);
        } else {
            lanes = emitter.inRegister(source, V0);
        }
        if (emitter.avx512 || type.bytes() >= 4) {
            boolean maskInVector = mask != null && !emitter.avx512;
            Opcode opcode = switch (type.bytes()) {
                case 1 -> Opcode.VPMOVDB;
                case 2 -> Opcode.VPMOVDW;
                case 4 -> maskInVector ? Opcode.VMASKMOVPS_STORE : Opcode.VMOVUPS_STORE;
                default -> maskInVector ? Opcode.VMASKMOVPD_STORE : Opcode.VMOVUPD_STORE;
            };
            Label done = new Label();
            if (mask != null && maskInVector && type.bytes() == 4 && width(source) == 32) {
                storeCommonTails(to, lanes, mask, done);
            }
            vectors.storeMasked(opcode, width(source), to, lanes, mask == null ? null : masks.laneMask(mask, type));
            assembler.bind(done);
        } else if (mask == null) {
            storePacked(to, source, lanes);
        } else {
            storeByLane(to, source, lanes, mask);
        }
    }

    /** A masked store takes a dozen cycles on AMD's cores, so the first 8, 4 or 2 lanes get a plain one. */
    private void storeCommonTails(Memory to, Register lanes, Value mask, Label done) {
        masks.toBits(RDX, mask);
        for (int count = 8; count > 1; count /= 2) {
            Label other = new Label();
            assembler.arithmetic(Arithmetic.CMP, RDX, (1 << count) - 1);
            assembler.jumpIf(Condition.NOT_EQUAL, other);
            vectors.store(count == 2 ? Opcode.VMOVSD_STORE : Opcode.VMOVUPS_STORE, count == 8 ? 32 : 16, to, lanes);
            assembler.jump(done);
            assembler.bind(other);
        }
    }

    /** AVX2 can narrow only with saturation, which changes nothing as every lane is in its type's range. */
    private void storePacked(Memory to, Value source, Register lanes) {
        DataType type = source.type();
        Register upper = lanes;
        if (width(source) == 32) {
            vectors.extract(Opcode.VEXTRACTF128, 32, V1, lanes, 1);
            upper = V1;
        }
        vectors.binary(type.isSigned() ? Opcode.VPACKSSDW : Opcode.VPACKUSDW, 16, V0, lanes, upper);
        if (type.bytes() == 1) {
            vectors.binary(type.isSigned() ? Opcode.VPACKSSWB : Opcode.VPACKUSWB, 16, V0, V0, V0);
        }
        int bytes = source.lanes() * type.bytes();
        vectors.store(
                bytes == 4 ? Opcode.VMOVSS_STORE : bytes == 8 ? Opcode.VMOVSD_STORE : Opcode.VMOVUPS_STORE, 16, to, V0);
    }

    private void storeByLane(Memory to, Value source, Register lanes, Value mask) {
        int elementBytes = source.type().bytes();
        vectors.store(Opcode.VMOVUPS_STORE, width(source), Frame.STAGING, lanes);
        assembler.loadAddress(RAX, to);
        masks.toBits(RDX, mask);
        for (int lane = 0; lane < source.lanes(); lane++) {
            Label skip = new Label();
            skipUnlessActive(lane, skip);
            assembler.extend(RCX, Frame.STAGING.plus(4 * lane), 4, false);
            assembler.store(new Memory(RAX, lane * elementBytes), RCX, elementBytes);
            assembler.bind(skip);
        }
    }
}
