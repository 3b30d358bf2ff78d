package dev.weft.vm;

import static dev.weft.vm.Programs.builtin;
import static dev.weft.vm.Programs.program;
import static dev.weft.vm.Programs.refused;
import static dev.weft.vm.Programs.twicePlus;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.WeftException;
import java.util.List;
import org.junit.jupiter.api.Test;

class PatchingTest {
    @Test
    void aPatchReachesOnlyLaterVms() {
        Executable executable = program(0, b -> b.emitRet(builtin(b, "copy", 7)));
        try (VirtualMachine before = executable.vmLoadExecutable()) {
            assertThat(executable.getInstructionData(0, 4)).isEqualTo((1L << 56) + 7);
            executable.setInstructionData(0, 4, (1L << 56) + 8);
            assertThat(executable.getInstructionData(0, 4)).isEqualTo((1L << 56) + 8);
            assertThat(executable.asText()).contains("i8");
            try (VirtualMachine after = executable.vmLoadExecutable()) {
                assertThat(List.of(before.invoke("main"), after.invoke("main"))).containsExactly(7L, 8L);
            }
        }
        assertThat(executable.instructionData()).containsExactly(1, 0, 1, 1, (1L << 56) + 8, 2, 0);
        assertThat(executable.instructionOffsets()).containsExactly(0, 5);
        refused(() -> executable.setInstructionData(0, 5, 0), "no word 5");
        refused(() -> executable.getInstructionData(1, -1), "no word -1");
        refused(() -> executable.setInstructionData(2, 0, 0), "no instruction 2");
        refused(() -> executable.getInstruction(-1), "no instruction -1");
    }

    @Test
    void badCodePrintsButDoesNotRunUntilMended() {
        Executable executable = twicePlus();
        long callee = executable.getInstructionData(0, 2);
        executable.setInstructionData(0, 2, 9);
        assertThat(executable.asText()).contains("unknown_func_index(9)");
        assertThat(executable.asPython()).contains("unknown_func_index(9)");
        refused(executable::vmLoadExecutable, "there is no function 9");
        executable.setInstructionData(0, 0, 7);
        refused(() -> executable.getInstruction(0), "unknown opcode 7");
        refused(executable::vmProfilerLoadExecutable, "unknown opcode 7");
        executable.setInstructionData(0, 0, 1);
        executable.setInstructionData(0, 2, callee);
        try (VirtualMachine vm = executable.vmLoadExecutable()) {
            assertThat(vm.invoke("main", 1, 1)).isEqualTo(3L);
        }
    }

    @Test
    void anyPatchGivesAResultOrAUserError() {
        long[] values = {-1, 0, 1, 2, 3, 4, 1L << 32, 1L << 54, (1L << 54) + 2, 2L << 56, 3L << 56, Long.MIN_VALUE};
        int wordCount = twicePlus().instructionData().length;
        long[] offsets = twicePlus().instructionOffsets();
        int ran = 0;
        for (int pc = 0; pc < offsets.length; pc++) {
            for (int word = 0; offsets[pc] + word < (pc + 1 < offsets.length ? offsets[pc + 1] : wordCount); word++) {
                for (long value : values) {
                    Executable executable = twicePlus(arguments -> arguments.length);
                    executable.setInstructionData(pc, word, value);
                    try (VirtualMachine vm = executable.vmLoadExecutable()) {
                        vm.invoke("main", 1, 2);
                        ran++;
                    } catch (WeftException refusal) {
                        assertThat(refusal).hasMessageMatching("(?s).*(instruction|nest).*");
                    }
                }
            }
        }
        assertThat(ran).isBetween(offsets.length, wordCount * values.length / 2);
    }
}
