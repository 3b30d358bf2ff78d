package dev.weft.vm;

import static dev.weft.vm.Programs.program;
import static dev.weft.vm.Programs.refused;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class ExecutableBuilderTest {
    private static Executable sample() {
        return program(1, b -> {
            b.emitCall("my.add", List.of(b.r(0), b.convertConstant("abc")), b.r(70));
            b.emitIf(b.r(70), 3);
            b.emitCall("my.add", List.of(Argument.VM, b.imm(-1), b.f("main")));
            b.emitGoto(-3);
            b.emitRet(b.r(70));
        });
    }

    @Test
    void encodesWords() {
        long none = 1L << 54;
        assertThat(sample().instructionOffsets()).containsExactly(0, 6, 9, 16, 18);
        assertThat(sample().instructionData())
                .containsExactly(
                        1,
                        1,
                        1,
                        2,
                        0,
                        2L << 56,
                        4,
                        1,
                        3,
                        1,
                        none,
                        1,
                        3,
                        none + 1,
                        (2L << 56) - 1,
                        3L << 56,
                        3,
                        -3,
                        2,
                        1);
    }

    @Test
    void printsText() {
        assertThat(sample().asText()).isEqualTo("""
                @main:
                  call  my.add           in: %0, c[0]     dst: %1
                  If    %1, 3
                  call  my.add           in: %vm, i-1, f[main] dst: %void
                  goto  -3
                  ret   %1

                @my.add packed_func;

                """);
    }

    @Test
    void equalConstantsShareASlotAndAllKindsPrint() {
        Executable executable = program(0, b -> {
            for (int repeat = 0; repeat < 2; repeat++) {
                List.of(
                                Tensor.zeros(DataType.INT32, 2, 3),
                                Tensor.scalar(1f),
                                Shape.of(4, 5),
                                Shape.of(),
                                "\n",
                                0.5,
                                1L << 55,
                                DataType.INT8)
                        .forEach(b::convertConstant);
            }
            assertThat(b.convertConstant((1L << 55) - 1)).isEqualTo(b.imm((1L << 55) - 1));
            b.emitRet(Argument.VOID);
        });
        assertThat(executable.stats()).isEqualTo("""
                Weft VM executable statistics:
                  Constant pool (# 8): [[2, 3], scalar, shapetuple[4, 5], shapetuple[], "\\n", 0.5, \
                36028797018963968, int8]
                  Globals (#1): [main]
                """);
        assertThat(((Tensor) executable.constants().getFirst()).data().isReadOnly())
                .isTrue();
    }

    @Test
    void tensorsThatDifferAnywhereGetTheirOwnSlots() {
        ExecutableBuilder b = new ExecutableBuilder();
        for (int i = 0; i < 600; i++) {
            byte[] values = new byte[600];
            values[i] = 1;
            assertThat(b.convertConstant(Tensor.of(values))).isEqualTo(b.c(i));
        }
        assertThat(b.convertConstant(Tensor.scalar(0))).isNotEqualTo(b.convertConstant(Tensor.scalar(0f)));
    }

    @Test
    void misuseIsRefusedAtOnce() {
        ExecutableBuilder b = new ExecutableBuilder();
        refused(() -> b.emitGoto(1), "no function is open");
        refused(() -> b.beginFunction("f", 2, List.of("x")), "2 inputs, but 1 names");
        b.beginFunction("f", 0);
        refused(() -> b.beginFunction("g", 0), "inside f");
        refused(() -> b.declareFunction("f", FunctionInfo.Kind.PACKED), "already declared");
        refused(() -> b.f("g"), "g is not declared");
        refused(() -> b.emitRet(b.imm(1)), "must be a register");
        refused(() -> b.emitIf(b.c(0), 2), "must be a register");
        refused(() -> b.imm(-(1L << 55)), "56 bits");
        refused(() -> b.convertConstant(List.of()), "a constant is");
        refused(b::get, "not ended");
        int ret = b.emitRet(Argument.VOID);
        refused(() -> b.setInstructionData(ret, 2, 0), "no word 2");
        refused(() -> b.setInstructionData(1, 0, 0), "no instruction 1");
        b.endFunction();
        refused(b::endFunction, "no function is open");
        refused(() -> b.beginFunction("f", 0), "already has a body");
        assertThat(b.get().functionMap()).containsOnlyKeys("f");
    }

    @Test
    void theVerifierRefusesBadCode() {
        refused(() -> program(0, b -> {}), "main has no body");
        refused(() -> program(0, b -> b.call("f")), "runs off the end");
        refusedBeforeRet(b -> b.declareFunction("later", FunctionInfo.Kind.VM_FUNCTION), "later has no body");
        refusedBeforeRet(b -> b.call("f", b.c(0)), "no constant 0 among 0\n> call  f                in: c[0] ");
        refusedBeforeRet(b -> b.call("f", b.c(-1)), "no constant -1");
        refusedBeforeRet(b -> b.call("f", b.r(-1)), "no register -1");
        refusedBeforeRet(b -> b.call("main"), "main takes 1 argument, but got 0");
        refusedBeforeRet(b -> b.emitGoto(0), "offset 0");
        refusedBeforeRet(b -> b.emitGoto(-1), "leaves the function");
        refusedBeforeRet(b -> b.emitGoto(Long.MAX_VALUE), "leaves the function");
        refusedBeforeRet(b -> b.emitIf(b.r(0), 1), "at least 2");
        refusedBeforeRet(b -> b.emitIf(b.r(0), 2), "leaves the function");
        refusedBeforeRet(b -> b.setInstructionData(b.emitCall("f", List.of()), 2, 9), "unknown_func_index(9)");
        refusedBeforeRet(b -> b.setInstructionData(b.emitCall("f", List.of()), 3, 1), "do not fit opcode 1");
        refusedBeforeRet(b -> b.setInstructionData(b.emitGoto(1), 0, 5), "unknown opcode 5");
        refusedBeforeRet(b -> b.setInstructionData(b.emitCall("f", List.of(b.r(0))), 4, -1), "argument kind 255");
        // Register 9 would be renumbered to 1.
        refusedBeforeRet(
                b -> {
                    b.emitCall("f", List.of(), b.r(9));
                    b.emitCall("f", List.of(b.r(1)));
                },
                "%1 is read, but no earlier instruction writes it");
    }

    /** The oracle walks every pair of a position and a set of written registers. */
    @Test
    void theVerifierAgreesWithWalkingEveryPath() {
        int accepted = 0;
        for (int seed = 0; seed < 3000; seed++) {
            Random random = new Random(seed);
            int length = 3 + random.nextInt(7);
            Instruction[] code = new Instruction[length];
            int writtenEarlier = 0;
            for (int pc = 0; pc < length; pc++) {
                int read = random.nextInt(writtenEarlier + 1);
                int kind = random.nextInt(6);
                int jump = random.nextInt(length) - pc;
                if (kind < 3 && pc < length - 1) {
                    int destination = 1 + random.nextInt(writtenEarlier + 1);
                    writtenEarlier = Math.max(writtenEarlier, destination);
                    code[pc] =
                            new Instruction.Call(destination, 1, List.of(new Argument(Argument.Kind.REGISTER, read)));
                } else if (jump >= 2 && kind < 5) {
                    code[pc] = new Instruction.If(read, jump);
                } else {
                    code[pc] = jump != 0 && kind > 3 ? new Instruction.Goto(jump) : new Instruction.Ret(read);
                }
            }
            boolean sound = everyPathIsSound(code);
            assertThat(verifies(code)).as("seed %d", seed).isEqualTo(sound);
            accepted += sound ? 1 : 0;
        }
        assertThat(accepted).isBetween(200, 2800);
    }

    private static boolean verifies(Instruction[] code) {
        try {
            program(1, b -> {
                for (Instruction instruction : code) {
                    switch (instruction) {
                        case Instruction.Call call -> b.emitCall("f", call.arguments(), b.r(call.destination()));
                        case Instruction.Ret ret -> b.emitRet(b.r(ret.register()));
                        case Instruction.Goto jump -> b.emitGoto(jump.offset());
                        case Instruction.If branch -> b.emitIf(b.r(branch.register()), branch.falseOffset());
                    }
                }
            });
            return true;
        } catch (WeftException e) {
            assertThat(e).hasMessageContaining("not written on every path");
            return false;
        }
    }

    private static boolean everyPathIsSound(Instruction[] code) {
        record State(long pc, long written) {}
        Set<State> seen = new HashSet<>();
        Deque<State> pending = new ArrayDeque<>(List.of(new State(0, 1)));
        while (!pending.isEmpty()) {
            State at = pending.pop();
            if (!seen.add(at)) {
                continue;
            }
            long read = switch (code[(int) at.pc]) {
                case Instruction.Call call -> {
                    pending.push(new State(at.pc + 1, at.written | (1L << call.destination())));
                    yield call.arguments().getFirst().value();
                }
                case Instruction.Ret ret -> ret.register();
                case Instruction.Goto jump -> {
                    pending.push(new State(at.pc + jump.offset(), at.written));
                    yield 0;
                }
                case Instruction.If branch -> {
                    pending.push(new State(at.pc + 1, at.written));
                    pending.push(new State(at.pc + branch.falseOffset(), at.written));
                    yield branch.register();
                }
            };
            if ((at.written & (1L << read)) == 0) {
                return false;
            }
        }
        return true;
    }

    private static void refusedBeforeRet(Consumer<ExecutableBuilder> body, String message) {
        refused(() -> program(1, body.andThen(b -> b.emitRet(b.r(0)))), message);
    }
}
