package dev.weft.target.x86;

import dev.weft.graph.DotProduct;
import dev.weft.graph.Operation;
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
 * first vector registers, and then come that row, the element, a product and, if there is room, a constant.
 */
final class TileArithmetic {
    private enum Form {
        FLOATS,

        /** One {@code vpdpbusd} for each vector of sums. */
        VNNI,

        /** Three instructions. {@code vpmaddubsw} saturates at 16 bits, which small bytes cannot reach. */
        PAIRS,

        /** Four instructions, exact for all bytes: the even ones and then the odd ones, each widened to 16 bits. */
        WIDENED
    }

    private static final Splat SHORT_ONES = new Splat(0x0001_0001, 4);
    private static final Splat EVEN_BYTES = new Splat(0x00FF_00FF, 4);

    private final Emitter emitter;
    private final VectorAssembler vectors;
    private final TileShape shape;
    private final Form form;
    private final int elementBytes;
    private final int vectorBytes;
    private final Register element;

    TileArithmetic(Emitter emitter, Statement.TileProduct tile) {
        this.emitter = emitter;
        this.vectors = emitter.vectors;
        this.shape = tile.shape();
        this.form = form(tile.multiply(), emitter.vnni);
        this.elementBytes = tile.sums().element().bytes();
        this.vectorBytes = shape.lanes() * elementBytes;
        int elementNumber = (shape.rows() + 1) * shape.vectors();
        if (elementNumber + (form == Form.FLOATS ? 1 : 2) > emitter.set.vectorRegisters
                || vectorBytes != emitter.set.vectorBytes) {
            throw new IllegalStateException(shape + " does not fit the registers of " + emitter.set);
        }
        this.element = Register.vector(elementNumber);
    }

    private static Form form(Operation multiply, boolean vnni) {
        if (!(multiply instanceof DotProduct)) {
            return Form.FLOATS;
        }
        return vnni ? Form.VNNI : multiply == DotProduct.SMALL_BYTES ? Form.PAIRS : Form.WIDENED;
    }

    Register sum(int row, int column) {
        return Register.vector(row * shape.vectors() + column);
    }

    private Register factor(int column) {
        return sum(shape.rows(), column);
    }

    private Register product() {
        return Register.vector(element.number() + 1);
    }

    private Operand shortOnes() {
        return element.number() + 2 < emitter.set.vectorRegisters ? Register.vector(element.number() + 2) : SHORT_ONES;
    }

    /** Comes before the first step. */
    void prepare() {
        if ((form == Form.PAIRS || form == Form.WIDENED) && shortOnes() instanceof Register register) {
            emitter.load(register, SHORT_ONES, vectorBytes);
        }
    }

    /** Adds to the sums of as many rows as there are left elements. */
    void step(List<Memory> lefts, Memory right) {
        if (form == Form.WIDENED) {
            widenedStep(lefts, right, false);
            widenedStep(lefts, right, true);
            return;
        }
        for (int column = 0; column < shape.vectors(); column++) {
            vectors.unary(Opcode.VMOVUPS, vectorBytes, factor(column), right.plus(column * vectorBytes));
        }
        Opcode fma = elementBytes == 8 ? Opcode.VFMADD231PD : Opcode.VFMADD231PS;
        for (int row = 0; row < lefts.size(); row++) {
            if (form == Form.FLOATS && emitter.avx512 && shape.vectors() == 1) {
                vectors.binary(
                        fma, vectorBytes, sum(row, 0), factor(0), lefts.get(row).broadcasting());
                continue;
            }
            emitter.broadcast(element, lefts.get(row), elementBytes, vectorBytes);
            for (int column = 0; column < shape.vectors(); column++) {
                // Both instructions on bytes take the unsigned ones first.
                if (form == Form.PAIRS) {
                    vectors.binary(Opcode.VPMADDUBSW, vectorBytes, product(), element, factor(column));
                    addPairs(sum(row, column), product(), shortOnes());
                } else {
                    vectors.binary(
                            form == Form.VNNI ? Opcode.VPDPBUSD : fma,
                            vectorBytes,
                            sum(row, column),
                            element,
                            factor(column));
                }
            }
        }
    }

    private void widenedStep(List<Memory> lefts, Memory right, boolean odd) {
        for (int column = 0; column < shape.vectors(); column++) {
            Register factor = factor(column);
            Memory place = right.plus(column * vectorBytes);
            if (odd) {
                vectors.unary(Opcode.VMOVUPS, vectorBytes, factor, place);
                vectors.unary(Opcode.VPSRAW, vectorBytes, factor, factor, Byte.SIZE);
            } else {
                // One times the even byte and zero times the odd one, where shifts would take two instructions.
                vectors.binary(
                        Opcode.VPMADDUBSW,
                        vectorBytes,
                        factor,
                        emitter.inRegister(shortOnes(), factor, vectorBytes),
                        place);
            }
        }
        for (int row = 0; row < lefts.size(); row++) {
            emitter.broadcast(element, lefts.get(row), elementBytes, vectorBytes);
            if (odd) {
                vectors.unary(Opcode.VPSRLW, vectorBytes, element, element, Byte.SIZE);
            } else {
                vectors.binary(Opcode.VANDPS, vectorBytes, element, element, EVEN_BYTES);
            }
            for (int column = 0; column < shape.vectors(); column++) {
                addPairs(sum(row, column), element, factor(column));
            }
        }
    }

    /** Adds the products of the two 16-bit halves of each lane. */
    private void addPairs(Register sum, Register left, Operand right) {
        vectors.binary(Opcode.VPMADDWD, vectorBytes, product(), left, right);
        vectors.binary(Opcode.VPADDD, vectorBytes, sum, sum, product());
    }
}
