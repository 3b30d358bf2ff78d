package dev.weft.vm;

import java.util.List;

/** A decoded instruction. Offsets count instructions from this one. */
public sealed interface Instruction {
    /**
     * Calls an entry of the function table.
     *
     * @param destination the register for the result
     * @param function the index in the function table
     * @param arguments the operands, in order
     */
    record Call(long destination, long function, List<Argument> arguments) implements Instruction {
        static final int OPCODE = 1;

        /** Copies the list. */
        public Call {
            arguments = List.copyOf(arguments);
        }
    }

    /**
     * Leaves the function.
     *
     * @param register holds the result
     */
    record Ret(long register) implements Instruction {
        static final int OPCODE = 2;
    }

    /**
     * Jumps.
     *
     * @param offset never 0; negative makes a loop
     */
    record Goto(long offset) implements Instruction {
        static final int OPCODE = 3;
    }

    /**
     * Goes on to the next instruction if a condition holds, and jumps otherwise.
     *
     * @param register holds an integer or a boolean
     * @param falseOffset at least 2
     */
    record If(long register, long falseOffset) implements Instruction {
        static final int OPCODE = 4;
    }
}
