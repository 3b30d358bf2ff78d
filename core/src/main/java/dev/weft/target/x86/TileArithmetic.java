package dev.weft.target.x86;

import dev.weft.graph.DotProduct;
import dev.weft.kernel.Statement;
import dev.weft.kernel.TileShape;
import dev.weft.target.x86.assembler.Opcode;
import dev.weft.target.x86.assembler.Operand;
import dev.weft.target.x86.assembler.Operand.Memory;
import dev.weft.target.x86.assembler.Operand.Splat;
import dev.weft.target.x86.assembler.Register;
import dev.weft.target.x86.assembler.VectorAssembler;
import java.util.List;

/**
 * One step of a tile product: a row of the right operand times an element from each row of the left. The sums have the
 * first vector registers, and then come that row and the element.
 *
 * <p>Bytes without VNNI take four instructions for each vector of sums, or three or two and a half where their {@link
 * dev.weft.kernel.Grade} shows that {@code vpmaddubsw} cannot saturate. They have registers for two rows, two elements,
 * two products and, if there is room, a constant.
 */
final class TileArithmetic {
    private static final Splat SHORT_ONES = new Splat(0x0001_0001, 4);
    private static final Splat EVEN_BYTES = new Splat(0x00FF_00FF, 4);

    private final Emitter emitter;
    private final VectorAssembler vectors;
    private final TileShape shape;
    private final boolean bytes;
    private final int elementBytes;
    private final int vectorBytes;
    private final Register element;

    TileArithmetic(Emitter emitter, Statement.TileProduct tile) {
        this.emitter = emitter;
        this.vectors = emitter.vectors;
        this.shape = tile.shape();
        this.bytes = tile.multiply() instanceof DotProduct;
        this.elementBytes = tile.sums().element().bytes();
        this.vectorBytes = shape.lanes() * elementBytes;
        int elementNumber = (shape.rows() + (widens() ? 2 : 1)) * shape.vectors();
        if (elementNumber + (widens() ? 4 : 1) > emitter.set.vectorRegisters
                || vectorBytes != emitter.set.vectorBytes) {
            throw new IllegalStateException(shape + " does not fit the registers of " + emitter.set);
        }
        this.element = Register.vector(elementNumber);
    }

    /** Whether the products pass through 16 bits. */
    boolean widens() {
        return bytes && !emitter.vnni;
    }

    Register sum(int row, int column) {
        return Register.vector(row * shape.vectors() + column);
    }

    /** Those of a second row of the right operand follow those of the first. */
    private Register factor(int column) {
        return sum(shape.rows(), column);
    }

    private Register spare(int number) {
        return Register.vector(element.number() + number);
    }

    private Operand shortOnes() {
        return element.number() + 4 < emitter.set.vectorRegisters ? spare(4) : SHORT_ONES;
    }

    /** Comes before the first step. */
    void prepare() {
        if (widens() && shortOnes() instanceof Register register) {
            emitter.load(register, SHORT_ONES, vectorBytes);
        }
    }

    /** Adds to the sums of as many rows as there are left elements. */
    void step(List<Memory> lefts, Memory right) {
        if (widens()) {
            widenedStep(lefts, right);
            return;
        }
        loadFactors(right, shape.vectors());
        Opcode fma = bytes ? Opcode.VPDPBUSD : elementBytes == 8 ? Opcode.VFMADD231PD : Opcode.VFMADD231PS;
        for (int row = 0; row < lefts.size(); row++) {
            if (!bytes && emitter.avx512 && shape.vectors() == 1) {
                vectors.binary(
                        fma, vectorBytes, sum(row, 0), factor(0), lefts.get(row).broadcasting());
                continue;
            }
            emitter.broadcast(element, lefts.get(row), elementBytes, vectorBytes);
            for (int column = 0; column < shape.vectors(); column++) {
                // The instructions on bytes take the unsigned ones first.
                vectors.binary(fma, vectorBytes, sum(row, column), element, factor(column));
            }
        }
    }

    /** A step whose grade is at most {@code PAIRS}. */
    void stepInPairs(List<Memory> lefts, Memory right) {
        loadFactors(right, shape.vectors());
        for (int row = 0; row < lefts.size(); row++) {
            emitter.broadcast(element, lefts.get(row), elementBytes, vectorBytes);
            for (int column = 0; column < shape.vectors(); column++) {
                vectors.binary(Opcode.VPMADDUBSW, vectorBytes, spare(2), element, factor(column));
                addHalves(sum(row, column), spare(2), shortOnes());
            }
        }
    }

    /** A step whose grade is {@code FOURS}, and the next. */
    void twoSteps(List<Memory> lefts, List<Memory> nextLefts, Memory right) {
        loadFactors(right, 2 * shape.vectors());
        for (int row = 0; row < lefts.size(); row++) {
            emitter.broadcast(element, lefts.get(row), elementBytes, vectorBytes);
            emitter.broadcast(spare(1), nextLefts.get(row), elementBytes, vectorBytes);
            for (int column = 0; column < shape.vectors(); column++) {
                vectors.binary(Opcode.VPMADDUBSW, vectorBytes, spare(2), element, factor(column));
                vectors.binary(Opcode.VPMADDUBSW, vectorBytes, spare(3), spare(1), factor(shape.vectors() + column));
                vectors.binary(Opcode.VPADDW, vectorBytes, spare(2), spare(2), spare(3));
                addHalves(sum(row, column), spare(2), shortOnes());
            }
        }
    }

    /** Exact for all bytes: the even ones and the odd ones are each widened to 16 bits. */
    private void widenedStep(List<Memory> lefts, Memory right) {
        for (int column = 0; column < shape.vectors(); column++) {
            Register even = factor(column);
            Register odd = factor(shape.vectors() + column);
            vectors.unary(Opcode.VMOVUPS, vectorBytes, odd, right.plus(column * vectorBytes));
            // One times the even byte and zero times the odd one, where shifts would take two instructions.
            vectors.binary(
                    Opcode.VPMADDUBSW, vectorBytes, even, emitter.inRegister(shortOnes(), even, vectorBytes), odd);
            vectors.unary(Opcode.VPSRAW, vectorBytes, odd, odd, Byte.SIZE);
        }
        for (int row = 0; row < lefts.size(); row++) {
            emitter.broadcast(element, lefts.get(row), elementBytes, vectorBytes);
            vectors.unary(Opcode.VPSRLW, vectorBytes, spare(1), element, Byte.SIZE);
            vectors.binary(Opcode.VANDPS, vectorBytes, element, element, EVEN_BYTES);
            for (int column = 0; column < shape.vectors(); column++) {
                addHalves(sum(row, column), element, factor(column));
                addHalves(sum(row, column), spare(1), factor(shape.vectors() + column));
            }
        }
    }

    private void loadFactors(Memory right, int count) {
        for (int column = 0; column < count; column++) {
            vectors.unary(Opcode.VMOVUPS, vectorBytes, factor(column), right.plus(column * vectorBytes));
        }
    }

    /** Adds the products of the two 16-bit halves of each lane. */
    private void addHalves(Register sum, Register left, Operand right) {
        vectors.binary(Opcode.VPMADDWD, vectorBytes, spare(2), left, right);
        vectors.binary(Opcode.VPADDD, vectorBytes, sum, sum, spare(2));
    }
}
