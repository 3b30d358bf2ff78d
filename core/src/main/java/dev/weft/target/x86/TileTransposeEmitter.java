package dev.weft.target.x86;

import static dev.weft.target.x86.assembler.Register.RAX;
import static dev.weft.target.x86.assembler.Register.RCX;

import dev.weft.kernel.Statement;
import dev.weft.target.x86.assembler.Assembler.Arithmetic;
import dev.weft.target.x86.assembler.Opcode;
import dev.weft.target.x86.assembler.Operand.Memory;
import dev.weft.target.x86.assembler.Register;
import dev.weft.target.x86.assembler.VectorAssembler;
import java.util.List;

/**
 * Transposes 8 by 8 floats or 4 by 4 doubles. Shuffles are cheap only within 16 bytes, so the loads do the rest: each
 * register pairs half a row with the same half of the row that lies half the square further down.
 */
final class TileTransposeEmitter {
    static final int ROW_BYTES = 32;

    private TileTransposeEmitter() {}

    static void emit(Emitter emitter, Statement.TileTranspose tile) {
        int elementBytes = tile.from().element().bytes();
        if (tile.size() * elementBytes != ROW_BYTES) {
            throw new IllegalStateException("cannot transpose a square of " + tile.size() + " "
                    + tile.from().element());
        }
        VectorAssembler vectors = emitter.vectors;
        int half = tile.size() / 2;
        emitter.assembler.move(RAX, emitter.at(tile.from().value()));
        emitter.loadScaled(RCX, emitter.at(tile.fromStride()), elementBytes);
        for (int row = 0; row < tile.size(); row++) {
            for (int side = 0; side < 2; side++) {
                Register pair = Register.vector(side * half + row % half);
                Memory place = new Memory(RAX, 16 * side);
                if (row < half) {
                    vectors.unary(Opcode.VMOVUPS, 16, pair, place);
                } else {
                    vectors.binary(Opcode.VINSERTF128, ROW_BYTES, pair, pair, place, 1);
                }
            }
            emitter.assembler.arithmetic(Arithmetic.ADD, RAX, RCX);
        }
        emitter.assembler.move(RAX, emitter.at(tile.to().value()));
        emitter.loadScaled(RCX, emitter.at(tile.toStride()), elementBytes);
        for (int side = 0; side < 2; side++) {
            int first = side * half;
            if (elementBytes == 8) {
                storeColumns(emitter, Register.vector(first), Register.vector(first + 1));
                continue;
            }
            // Interleaving floats makes pairs, which then move as doubles do.
            Register upper = Register.vector(8);
            Register lower = Register.vector(9);
            for (Opcode interleave : List.of(Opcode.VUNPCKLPS, Opcode.VUNPCKHPS)) {
                vectors.binary(interleave, ROW_BYTES, upper, Register.vector(first), Register.vector(first + 1));
                vectors.binary(interleave, ROW_BYTES, lower, Register.vector(first + 2), Register.vector(first + 3));
                storeColumns(emitter, upper, lower);
            }
        }
    }

    /** Interleaves eight bytes at a time into the next two rows at rax. */
    private static void storeColumns(Emitter emitter, Register upper, Register lower) {
        Register column = Register.vector(10);
        for (Opcode interleave : List.of(Opcode.VUNPCKLPD, Opcode.VUNPCKHPD)) {
            emitter.vectors.binary(interleave, ROW_BYTES, column, upper, lower);
            emitter.vectors.store(Opcode.VMOVUPS_STORE, ROW_BYTES, new Memory(RAX, 0), column);
            emitter.assembler.arithmetic(Arithmetic.ADD, RAX, RCX);
        }
    }
}
