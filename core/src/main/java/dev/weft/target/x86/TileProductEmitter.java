package dev.weft.target.x86;

import static dev.weft.target.x86.assembler.Register.RAX;
import static dev.weft.target.x86.assembler.Register.RCX;
import static dev.weft.target.x86.assembler.Register.RDX;

import dev.weft.kernel.Grade;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.target.x86.assembler.Assembler;
import dev.weft.target.x86.assembler.Assembler.Arithmetic;
import dev.weft.target.x86.assembler.Condition;
import dev.weft.target.x86.assembler.Label;
import dev.weft.target.x86.assembler.Opcode;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Operand.Immediate;
import dev.weft.target.x86.assembler.Operand.Memory;
import dev.weft.target.x86.assembler.Register;
import dev.weft.target.x86.assembler.VectorAssembler;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The inner loop of a contraction. For each k it loads a row of the right operand, broadcasts one element from each row
 * of the left, and adds their products to sums that stay in registers throughout.
 *
 * <p>It takes every vector register, which the allocator knows, and borrows the general registers that it needs beyond
 * rax, rcx and rdx. A stride that is a small constant needs none, since it becomes part of the displacements.
 */
final class TileProductEmitter {
    private static final int UNROLL = 4;
    private static final int CACHE_LINE_BYTES = 64;
    /** One base reaches itself, base + stride and base + 2 * stride. */
    private static final int ROWS_PER_BASE = 3;
    /** In elements. A few dozen such strides still fit a displacement. */
    private static final long CONSTANT_STRIDE_LIMIT = 1 << 22;

    private static final int[] BORROWABLE = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 3};
    private static final Register REMAINING = RAX;
    private static final Register RIGHT = RCX;

    /** A stride in bytes: in a register, or else a constant. */
    private record Stride(Value elements, @Nullable Register register, int bytes) {}

    /** With grades, rax points at that of the current step, and these hold its value and the place of the last. */
    private record Grading(Value first, Register grade, Register last) {}

    private final Emitter emitter;
    private final Assembler assembler;
    private final VectorAssembler vectors;
    private final Statement.TileProduct tile;
    private final TileArithmetic arithmetic;
    private final int elementBytes;
    private final int vectorBytes;
    private final int vectorCount;
    private final List<Register> borrowed = new ArrayList<>();
    private final List<Register> bases = new ArrayList<>();
    private final Stride rowStride;
    private final Stride depthStride;
    private final Stride aheadStride;
    private final @Nullable Register ahead;
    private final @Nullable Grading grading;

    TileProductEmitter(Emitter emitter, Statement.TileProduct tile) {
        this.emitter = emitter;
        this.assembler = emitter.assembler;
        this.vectors = emitter.vectors;
        this.tile = tile;
        this.elementBytes = tile.sums().element().bytes();
        this.vectorBytes = tile.shape().lanes() * elementBytes;
        this.vectorCount = tile.shape().vectors();
        this.arithmetic = new TileArithmetic(emitter, tile);
        this.rowStride = stride(tile.leftRowStride());
        this.depthStride = stride(tile.leftDepthStride());
        this.aheadStride = stride(tile.aheadStride());
        this.ahead = aheadStride.register == null && aheadStride.bytes == 0 ? null : borrow();
        Pointer grades = tile.grades();
        this.grading = grades != null && arithmetic.widens() ? new Grading(grades.value(), borrow(), borrow()) : null;
        bases.add(RDX);
        while (bases.size() < baseCount(tile.shape().rows())) {
            bases.add(borrow());
        }
    }

    private Stride stride(Value elements) {
        if (emitter.at(elements) instanceof Immediate(long known) && known >= 0 && known < CONSTANT_STRIDE_LIMIT) {
            return new Stride(elements, null, (int) known * elementBytes);
        }
        return new Stride(elements, borrow(), 0);
    }

    private Register borrow() {
        borrowed.add(Register.general(BORROWABLE[borrowed.size()]));
        return borrowed.getLast();
    }

    private int baseCount(int rows) {
        return rowStride.register == null ? 1 : Math.ceilDiv(rows, ROWS_PER_BASE);
    }

    /** Where an operand lies while registers are borrowed. */
    private Operand at(Value value) {
        Operand place = emitter.at(value);
        return place instanceof Register register && borrowed.contains(register) ? Frame.borrowed(register) : place;
    }

    void emit() {
        for (Register register : borrowed) {
            assembler.store(Frame.borrowed(register), register, 8);
        }
        for (Stride stride : List.of(rowStride, depthStride, aheadStride)) {
            if (stride.register != null) {
                emitter.loadScaled(stride.register, at(stride.elements), elementBytes);
            }
        }
        if (ahead != null) {
            assembler.move(ahead, at(tile.ahead().value()));
        }
        arithmetic.prepare();
        if (at(tile.rows()) instanceof Immediate(long rows)) {
            variant(Math.clamp(rows, 1, tile.shape().rows()));
        } else {
            variants();
        }
        for (Register register : borrowed) {
            assembler.move(register, Frame.borrowed(register));
        }
    }

    /** The full tile is by far the commonest, so it is tried first. */
    private void variants() {
        Label done = new Label();
        for (int rows = tile.shape().rows(); rows > 1; rows--) {
            Label fewer = new Label();
            assembler.arithmetic(Arithmetic.CMP, at(tile.rows()), rows);
            assembler.jumpIf(Condition.LESS, fewer);
            variant(rows);
            assembler.jump(done);
            assembler.bind(fewer);
        }
        variant(1);
        assembler.bind(done);
    }

    private void variant(int rows) {
        startSums(rows);
        assembler.move(RIGHT, at(tile.right().value()));
        assembler.move(bases.getFirst(), at(tile.left().value()));
        Register stride = rowStride.register;
        for (int i = 1; stride != null && i < baseCount(rows); i++) {
            assembler.loadAddress(bases.get(i), new Memory(bases.get(i - 1), stride, 2, 0));
            assembler.arithmetic(Arithmetic.ADD, bases.get(i), stride);
        }
        if (grading != null) {
            gradedLoop(rows, grading);
        } else {
            plainLoops(rows);
        }
        transferSums(rows, true);
    }

    private void plainLoops(int rows) {
        assembler.move(REMAINING, at(tile.depth()));
        loop(rows, UNROLL);
        if (!(at(tile.depth()) instanceof Immediate(long depth) && depth % UNROLL == 0)) {
            assembler.arithmetic(Arithmetic.ADD, REMAINING, UNROLL);
            loop(rows, 1);
        }
    }

    /** Takes each step in the fastest way that its grade allows. The branches resolve far ahead of the arithmetic. */
    private void gradedLoop(int rows, Grading grades) {
        Label fours = new Label();
        Label choose = new Label();
        Label alone = new Label();
        Label any = new Label();
        Label done = new Label();
        Memory right = new Memory(RIGHT, 0);
        assembler.move(RAX, at(grades.first));
        assembler.move(grades.last, at(tile.depth()));
        assembler.loadAddress(grades.last, new Memory(RAX, grades.last, 1, -1));
        assembler.jump(choose);

        assembler.align(32);
        assembler.bind(fours);
        if (depthStride.register == null) {
            arithmetic.twoSteps(lefts(rows, 0), lefts(rows, 1), right);
            moveOn(rows, 2);
        } else {
            arithmetic.stepInPairs(lefts(rows, 0), right);
            moveOn(rows, 1);
        }
        assembler.bind(choose);
        assembler.arithmetic(Arithmetic.CMP, RAX, grades.last);
        assembler.jumpIf(Condition.GREATER, done);
        assembler.extend(grades.grade, new Memory(RAX, 0), 1, false);
        assembler.jumpIf(Condition.EQUAL, alone);
        assembler.arithmetic(Arithmetic.CMP, grades.grade, Grade.FOURS.code);
        assembler.jumpIf(Condition.EQUAL, fours);

        assembler.bind(alone);
        assembler.arithmetic(Arithmetic.CMP, grades.grade, Grade.PAIRS.code);
        assembler.jumpIf(Condition.GREATER, any);
        arithmetic.stepInPairs(lefts(rows, 0), right);
        moveOn(rows, 1);
        assembler.jump(choose);

        assembler.bind(any);
        arithmetic.step(lefts(rows, 0), right);
        moveOn(rows, 1);
        assembler.jump(choose);
        assembler.bind(done);
    }

    private void moveOn(int rows, int steps) {
        if (ahead != null) {
            // A stride is at most a row of the panel.
            for (int line = 0;
                    line * CACHE_LINE_BYTES < steps * Math.min(vectorCount * vectorBytes, 2 * CACHE_LINE_BYTES);
                    line++) {
                assembler.prefetch(new Memory(ahead, line * CACHE_LINE_BYTES));
            }
        }
        for (int step = 0; step < steps; step++) {
            for (Register base : bases.subList(0, baseCount(rows))) {
                advance(base, depthStride, step, steps);
            }
            if (ahead != null) {
                advance(ahead, aheadStride, step, steps);
            }
        }
        assembler.arithmetic(Arithmetic.ADD, RIGHT, steps * vectorCount * vectorBytes);
        assembler.arithmetic(Arithmetic.ADD, RAX, steps);
    }

    private void startSums(int rows) {
        Operand accumulate = at(tile.accumulate());
        if (accumulate instanceof Immediate(long known) && known != 0) {
            transferSums(rows, false);
            return;
        }
        for (int i = 0; i < rows * vectorCount; i++) {
            emitter.zero(Register.vector(i));
        }
        if (!(accumulate instanceof Immediate)) {
            Label started = new Label();
            emitter.jumpIfFalse(accumulate, started);
            transferSums(rows, false);
            assembler.bind(started);
        }
    }

    private void transferSums(int rows, boolean store) {
        assembler.move(RAX, at(tile.sums().value()));
        emitter.loadScaled(RCX, at(tile.sumsRowStride()), elementBytes);
        for (int row = 0; row < rows; row++) {
            if (row > 0) {
                assembler.arithmetic(Arithmetic.ADD, RAX, RCX);
            }
            for (int column = 0; column < vectorCount; column++) {
                Memory place = new Memory(RAX, column * vectorBytes);
                if (store) {
                    vectors.store(Opcode.VMOVUPS_STORE, vectorBytes, place, arithmetic.sum(row, column));
                } else {
                    vectors.unary(Opcode.VMOVUPS, vectorBytes, arithmetic.sum(row, column), place);
                }
            }
        }
    }

    /** Takes {@code steps} of k at a time while that many remain, and leaves the count that much too low. */
    private void loop(int rows, int steps) {
        Label head = new Label();
        Label done = new Label();
        assembler.arithmetic(Arithmetic.SUB, REMAINING, steps);
        assembler.jumpIf(Condition.LESS, done);
        if (steps > 1) {
            assembler.align(32);
        }
        assembler.bind(head);
        List<Register> usedBases = bases.subList(0, baseCount(rows));
        for (int step = 0; step < steps; step++) {
            arithmetic.step(lefts(rows, step), new Memory(RIGHT, step * vectorCount * vectorBytes));
            for (Register base : usedBases) {
                advance(base, depthStride, step, steps);
            }
            if (ahead != null) {
                prefetch(ahead, step);
                advance(ahead, aheadStride, step, steps);
            }
        }
        assembler.arithmetic(Arithmetic.ADD, RIGHT, steps * vectorCount * vectorBytes);
        assembler.arithmetic(Arithmetic.SUB, REMAINING, steps);
        assembler.jumpIf(Condition.GREATER_EQUAL, head);
        assembler.bind(done);
    }

    /** By a register after every step, or by a constant after the last. */
    private void advance(Register pointer, Stride stride, int step, int steps) {
        if (stride.register != null) {
            assembler.arithmetic(Arithmetic.ADD, pointer, stride.register);
        } else if (step == steps - 1) {
            assembler.arithmetic(Arithmetic.ADD, pointer, steps * stride.bytes);
        }
    }

    private List<Memory> lefts(int rows, int step) {
        List<Memory> lefts = new ArrayList<>();
        for (int row = 0; row < rows; row++) {
            lefts.add(left(row).plus(step * depthStride.bytes));
        }
        return lefts;
    }

    private Memory left(int row) {
        Register stride = rowStride.register;
        if (stride == null) {
            return new Memory(bases.getFirst(), row * rowStride.bytes);
        }
        Register base = bases.get(row / ROWS_PER_BASE);
        return row % ROWS_PER_BASE == 0 ? new Memory(base, 0) : new Memory(base, stride, row % ROWS_PER_BASE, 0);
    }

    /** The lines that start within this step's stride; one that is not known is at most a row of the panel. */
    private void prefetch(Register pointer, int step) {
        int start = step * aheadStride.bytes;
        int length = Math.min(
                aheadStride.register != null ? vectorCount * vectorBytes : aheadStride.bytes, 2 * CACHE_LINE_BYTES);
        for (int line = Math.ceilDiv(start, CACHE_LINE_BYTES); line * CACHE_LINE_BYTES < start + length; line++) {
            assembler.prefetch(new Memory(pointer, line * CACHE_LINE_BYTES));
        }
    }
}
