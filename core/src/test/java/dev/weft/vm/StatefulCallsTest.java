package dev.weft.vm;

import static dev.weft.vm.Programs.builtin;
import static dev.weft.vm.Programs.call;
import static dev.weft.vm.Programs.program;
import static dev.weft.vm.Programs.refused;
import static dev.weft.vm.Programs.twicePlus;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class StatefulCallsTest {
    @Test
    void inputsStayAndBelongToOneVm() {
        Executable executable = twicePlus();
        try (VirtualMachine vm = executable.vmLoadExecutable();
                VirtualMachine other = executable.vmLoadExecutable()) {
            refused(() -> vm.setInput("main", 1), "main(x, y) takes 2 arguments, but got 1");
            refused(() -> vm.setInput("add", 1), "no VM function add");
            call(vm, "set_input", "main", 10, 1);
            refused(() -> vm.getOutput("main"), "invoke_stateful");
            refused(() -> other.invokeStateful("main"), "set_input");
            for (int run = 0; run < 2; run++) {
                call(vm, "invoke_stateful", "main");
                vm.invoke("main", 0, 0);
                assertThat(call(vm, "get_output", "main")).isEqualTo(21L);
            }
            vm.setInputByName("main", Map.of("x", 5), 2);
            vm.invokeStateful("main");
            assertThat(vm.getOutputs("main")).isEqualTo(12L);
            refused(() -> vm.setInputByName("main", Map.of("z", 5), 2), "no parameter z");
            call(vm, "set_input_with_param_module", "main", 1, VmModule.of(Map.of("get_params", _ -> 40)));
            vm.invokeStateful("main");
            assertThat(vm.getOutput("main")).isEqualTo(42L);
            vm.setInput("main", "a", "b");
            assertThatThrownBy(() -> vm.invokeStateful("main")).isInstanceOf(ClassCastException.class);
            refused(() -> vm.getOutput("main"), "no output");
        }
    }

    @Test
    void outputsAreReachedByPath() {
        try (VirtualMachine vm = program(1, b -> b.emitRet(b.r(0))).vmLoadExecutable()) {
            vm.setInput("main", Tuple.of(1, Tuple.of("a", null), Tuple.of()));
            vm.invokeStateful("main");
            assertThat(vm.getOutputArity("main")).isEqualTo(3);
            assertThat(call(vm, "get_output_arity", "main", 1)).isEqualTo(2L);
            assertThat(vm.getOutputArity("main", 0)).isEqualTo(-1);
            assertThat(vm.getOutput("main", 1, 0)).isEqualTo("a");
            assertThat(vm.getOutputs("main")).isEqualTo(List.of(1L, Arrays.asList("a", null), List.of()));
            refused(() -> vm.getOutput("main", 1), "at [1] is a tuple of 2");
            refused(() -> vm.getOutput("main", 3), "has no index 3");
            refused(() -> vm.getOutputArity("main", 0, 0), "at [0] is the integer 1");
            vm.setInput("main", (Object) null);
            vm.invokeStateful("main");
            assertThat(vm.getOutput("main")).isNull();
        }
    }

    @Test
    void parametersAndSavedFunctions() {
        try (VirtualMachine vm = twicePlus().vmLoadExecutable()) {
            assertThat(call(vm, "get_function_arity", "twice")).isEqualTo(1L);
            assertThat(call(vm, "get_function_param_name", "main", 1)).isEqualTo("y");
            refused(() -> vm.getFunctionParamName("main", 2), "parameter 2");
            refused(() -> vm.saveFunction("main", "saved", true), "takes 2 arguments");
            call(vm, "save_function", "main", "quiet", 0, 1, 2);
            vm.saveFunction("main", "twice", true, 1, 2);
            assertThat(call(vm, "quiet")).isNull();
            assertThat(call(vm, "twice")).isEqualTo(4L);
            refused(() -> vm.invoke("quiet", 1), "takes no arguments");
        }
    }

    @Test
    void aReturnedClosureCanBeCalled() {
        Executable executable = program(1, b -> {
            b.declareFunction("list", FunctionInfo.Kind.PACKED);
            b.emitRet(builtin(b, "make_closure", b.f("list"), b.r(0)));
        });
        try (VirtualMachine vm = new VirtualMachine(executable, Map.of("list", arguments -> List.of(arguments)))) {
            assertThat(call(vm, "invoke_closure", vm.invoke("main", "captured"), 1))
                    .isEqualTo(List.of(1L, "captured"));
        }
    }
}
