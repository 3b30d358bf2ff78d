package dev.weft.vm;

import static dev.weft.vm.Programs.builtin;
import static dev.weft.vm.Programs.program;
import static dev.weft.vm.Programs.refused;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class VirtualMachineTest {
    private static final Map<String, PackedFunction> HOST = Map.of(
            "add", arguments -> (Long) arguments[0] + (Long) arguments[1],
            "list", arguments -> Arrays.asList(arguments),
            "apply", arguments -> ((PackedFunction) arguments[0]).call(new Object[] {arguments[1]}));

    /** sum(n) = n == 0 ? 0 : n + sum(n - 1), with the offsets patched as a compiler would. */
    private static VirtualMachine recursiveSum() {
        ExecutableBuilder b = new ExecutableBuilder();
        b.beginFunction("sum", 1, List.of("n"));
        Argument merge = b.newRegister();
        int branch = b.emitIf(builtin(b, "read_if_cond", b.r(0)), 0);
        Argument rest = b.call("sum", b.call("add", b.r(0), b.imm(-1)));
        b.emitCall("vm.builtin.copy", List.of(b.call("add", b.r(0), rest)), merge);
        int skip = b.emitGoto(0);
        b.setInstructionData(branch, 2, b.instructionCount() - branch);
        b.emitCall("vm.builtin.copy", List.of(b.imm(0)), merge);
        b.setInstructionData(skip, 1, b.instructionCount() - skip);
        b.emitRet(merge);
        b.endFunction();
        return new VirtualMachine(b.get(), HOST);
    }

    @Test
    void recursesOnManyThreadsAtOnce() {
        try (VirtualMachine vm = recursiveSum()) {
            LongStream.range(0, 300)
                    .parallel()
                    .forEach(n -> assertThat(vm.invoke("sum", n)).isEqualTo(n * (n + 1) / 2));
            assertThat(vm.invoke("sum", 9000)).isEqualTo(9000L * 9001 / 2);
        }
    }

    @Test
    void errorsLeaveItUsable() {
        try (VirtualMachine vm = recursiveSum()) {
            refused(() -> vm.invoke("sum", -1), "calls nest more than 10000 deep, in function sum");
            refused(() -> vm.invoke("sum", 1, 2), "sum(n) takes 1 argument, but got 2");
            refused(() -> vm.invoke("product"), "no function product");
            refused(() -> vm.invoke("sum", 0.5), "the float 0.5");
            assertThat(vm.invoke("sum", 3)).isEqualTo(6L);
        }
    }

    @Test
    void runawayRecursionThroughTheHostIsAnOrdinaryError() {
        Executable executable = program(1, b -> b.emitRet(b.call("apply", b.f("main"), b.r(0))));
        try (VirtualMachine vm = new VirtualMachine(executable, HOST)) {
            refused(() -> vm.invoke("main", 0), "nest more than 100 deep");
            assertThat(vm.invoke("apply", (PackedFunction) arguments -> 7, 0)).isEqualTo(7L);
        }
    }

    @Test
    void loopsUntilDoneOrInterrupted() {
        Executable countDown = program(2, b -> {
            b.emitIf(b.r(0), 4);
            b.emitCall("add", List.of(b.r(1), b.r(0)), b.r(1));
            b.emitCall("add", List.of(b.r(0), b.imm(-1)), b.r(0));
            b.emitGoto(-3);
            b.emitRet(b.r(1));
        });
        try (VirtualMachine vm = new VirtualMachine(countDown, HOST)) {
            assertThat(vm.invoke("main", 100, 0)).isEqualTo(5050L);
            refused(() -> vm.invoke("main", "text", 0), "an if needs an integer or a boolean, but got a string");
            Thread.currentThread().interrupt();
            try {
                refused(() -> vm.invoke("main", -1, 0), "interrupted");
            } finally {
                assertThat(Thread.interrupted()).isTrue();
            }
        }
    }

    @Test
    void specialRegistersDropResults() {
        ExecutableBuilder b = new ExecutableBuilder();
        b.declareFunction("identity", FunctionInfo.Kind.VM_FUNCTION);
        b.beginFunction("main", 0);
        b.emitCall("identity", List.of(b.imm(1)), Argument.VM);
        b.emitCall("list", List.of(), Argument.VOID);
        b.emitRet(b.call("list", Argument.VOID, Argument.VM));
        b.endFunction();
        b.beginFunction("identity", 1);
        b.emitRet(b.r(0));
        b.endFunction();
        try (VirtualMachine vm = new VirtualMachine(b.get(), HOST)) {
            assertThat(vm.invoke("main")).isEqualTo(Arrays.asList(null, vm));
        }
    }

    @Test
    void capturedValuesComeAfterTheArguments() {
        ExecutableBuilder b = new ExecutableBuilder();
        b.beginFunction("three", 3);
        b.emitRet(b.call("list", b.r(0), b.r(1), b.r(2)));
        b.endFunction();
        b.beginFunction("main", 0);
        Argument closure = builtin(b, "make_closure", builtin(b, "make_closure", b.f("three"), 3), 2);
        b.emitRet(builtin(b, "make_tuple", builtin(b, "invoke_closure", Argument.VM, closure, 1), closure));
        b.endFunction();
        try (VirtualMachine vm = new VirtualMachine(b.get(), HOST)) {
            Tuple result = (Tuple) vm.invoke("main");
            PackedFunction returned = (PackedFunction) result.get(1);
            assertThat(result.get(0)).isEqualTo(List.of(1L, 2L, 3L));
            assertThat(returned.call(new Object[] {9})).isEqualTo(List.of(9L, 2L, 3L));
            refused(() -> returned.call(new Object[0]), "three takes 3 arguments, but got 2");
        }
    }

    @Test
    void allMissingNamesAreListed() {
        Executable executable = program(0, b -> b.emitRet(b.call("list", b.call("one"), builtin(b, "two"))));
        refused(() -> new VirtualMachine(executable, HOST), "no host function is given for one, vm.builtin.two");
    }
}
