package dev.weft.target.x86;

import dev.weft.target.Target;
import dev.weft.target.TargetContract;
import org.junit.jupiter.api.Nested;

class Avx2Test {
    @Nested
    class WithAllRegisters extends TargetContract {
        @Override
        protected Target target() {
            return X86Target.avx2();
        }
    }

    /** Operands in registers meet operands on the stack, and bytes are multiplied without VNNI even where it exists. */
    @Nested
    class WithOneRegister extends TargetContract {
        @Override
        protected Target target() {
            return new X86Target(InstructionSet.AVX2, 1, false);
        }
    }

    @Nested
    class WithEverythingSpilled extends TargetContract {
        @Override
        protected Target target() {
            return new X86Target(InstructionSet.AVX2, 0);
        }
    }
}
