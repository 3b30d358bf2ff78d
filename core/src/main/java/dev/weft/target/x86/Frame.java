package dev.weft.target.x86;

import static dev.weft.target.x86.assembler.Register.RAX;
import static dev.weft.target.x86.assembler.Register.RSP;

import dev.weft.WeftException;
import dev.weft.target.x86.assembler.Assembler;
import dev.weft.target.x86.assembler.Assembler.Arithmetic;
import dev.weft.target.x86.assembler.Assembler.Plain;
import dev.weft.target.x86.assembler.Operand.Memory;
import dev.weft.target.x86.assembler.Register;

/**
 * The System V calling convention, and the layout of a function's stack frame. From rsp, a multiple of 64:
 *
 * <pre>
 *   0  the caller's rsp
 *   8  the function's argument
 *  16  its second, if it is stoppable: the address of the signal
 *  64  one vector, for work that goes lane by lane
 * 128  a place for each general register, for a statement that borrows it
 * 256  the address of each buffer, then the spilled values
 * </pre>
 */
final class Frame {
    static final Memory ARGUMENT = new Memory(RSP, 8);
    static final Memory SIGNAL = new Memory(RSP, 16);
    static final Memory STAGING = new Memory(RSP, 64);

    /** Room for 4,000 of the widest vectors alive at once, in a quarter of a thread's usual stack. */
    private static final int MAXIMUM_BYTES = 256 * 1024;

    private static final int PAGE_BYTES = 4096;
    private static final int BORROWED_OFFSET = 128;
    private static final int BUFFERS_OFFSET = 256;
    private static final Memory CALLER_STACK = new Memory(RSP, 0);
    private static final int[] CALLEE_SAVED = {3, 5, 12, 13, 14, 15};

    private final String name;
    private int bytes;

    Frame(String name, int bufferCount) {
        this.name = name;
        this.bytes = BUFFERS_OFFSET + 8 * bufferCount;
    }

    static Memory borrowed(Register register) {
        return new Memory(RSP, BORROWED_OFFSET + 8 * register.number());
    }

    static Memory buffer(int position) {
        return new Memory(RSP, BUFFERS_OFFSET + 8 * position);
    }

    /** A fresh slot, aligned to its size. All are made before {@link #open}. */
    Memory newSlot(int size) {
        int offset = (bytes + size - 1) & -size;
        bytes = offset + size;
        return new Memory(RSP, offset);
    }

    /** Afterwards every register but rsp is free. */
    void open(Assembler assembler) {
        if (bytes > MAXIMUM_BYTES) {
            throw new WeftException("kernel " + name + " keeps " + bytes
                    + " bytes of values alive at once; the limit is " + MAXIMUM_BYTES);
        }
        for (int number : CALLEE_SAVED) {
            assembler.push(Register.general(number));
        }
        assembler.move(RAX, RSP);
        assembler.arithmetic(Arithmetic.AND, RSP, -64);
        // Touching each page in turn cannot step over the stack's guard.
        for (int left = (bytes + 63) & -64; left > 0; left -= PAGE_BYTES) {
            assembler.arithmetic(Arithmetic.SUB, RSP, Math.min(left, PAGE_BYTES));
            assembler.store(CALLER_STACK, RAX, 8);
        }
        assembler.store(ARGUMENT, Register.RDI, 8);
    }

    /** Returns what is in rax. */
    void close(Assembler assembler) {
        assembler.move(RSP, CALLER_STACK);
        for (int i = CALLEE_SAVED.length - 1; i >= 0; i--) {
            assembler.pop(Register.general(CALLEE_SAVED[i]));
        }
        assembler.plain(Plain.RET);
    }
}
