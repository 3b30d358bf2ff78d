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

    /** Operands in registers meet operands on the stack. */
    @Nested
    class WithOneRegister extends TargetContract {
        @Override
        protected Target target() {
            return new X86Target(InstructionSet.AVX2, 1);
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
