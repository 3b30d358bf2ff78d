package dev.weft.vm;

import static dev.weft.vm.Programs.builtin;
import static dev.weft.vm.Programs.call;
import static dev.weft.vm.Programs.direct;
import static dev.weft.vm.Programs.program;
import static dev.weft.vm.Programs.refused;
import static dev.weft.vm.Programs.twicePlus;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.memory.Storage;
import dev.weft.profile.Report;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ModuleTest {
    private static VmModule giving(String value, String... names) {
        Map<String, PackedFunction> functions = new HashMap<>();
        for (String name : names) {
            functions.put(name, _ -> value);
        }
        return VmModule.of(functions);
    }

    @Test
    void propertiesAndSource() {
        Executable executable = twicePlus();
        assertThat(executable.getPropertyMask()).isEqualTo(1);
        assertThat(List.of(executable.isBinarySerializable(), executable.isRunnable(), executable.isDsoExportable()))
                .containsExactly(true, false, false);
        refused(() -> executable.getSource(""), "not supported by weft.Executable");
        try (VirtualMachine vm = executable.vmLoadExecutable()) {
            assertThat(List.of(vm.isBinarySerializable(), vm.isRunnable())).containsExactly(false, true);
            refused(vm::getFormat, "not supported by weft.VirtualMachine");
        }
    }

    @Test
    void lookupIsDepthFirstAndInOrder() {
        VmModule root = giving("root", "own");
        VmModule first = giving("first", "own");
        VmModule second = giving("second", "deep", "late");
        first.importModule(giving("under first", "deep"));
        root.importModule(first);
        root.importModule(second);
        assertThat(root.imports()).containsExactly(first, second);
        assertThat(List.of("own", "deep", "late"))
                .map(name -> root.getFunction(name, true).call(new Object[0]))
                .containsExactly("root", "under first", "second");
        assertThat(root.getFunction("deep", false)).isNull();
        assertThat(root.implementsFunction("deep", false)).isFalse();
        assertThat(root.implementsFunction("deep", true)).isTrue();
        assertThat(root.implementsFunction("absent", true)).isFalse();
        assertThat(root.getFuncFromEnv("own").call(new Object[0])).isEqualTo("first");
        assertThat(root.getFuncFromEnv("vm.builtin.copy").call(new Object[] {"it"}))
                .isEqualTo("it");
        root.clearImports();
        assertThat(root.imports()).isEmpty();
        refused(() -> root.getFuncFromEnv("own"), "nor the registry have own");
    }

    @Test
    void cyclesAreRefusedAndSharedImportsAreWalkedOnce() {
        VmModule bottom = giving("bottom", "f");
        VmModule top = bottom;
        for (int i = 0; i < 100; i++) {
            VmModule next = giving("");
            next.importModule(top);
            next.importModule(top);
            top = next;
        }
        VmModule last = top;
        assertThat(last.implementsFunction("absent", true)).isFalse();
        refused(() -> bottom.importModule(last), "cycle");
        refused(() -> bottom.importModule(bottom), "cycle");
        assertThat(bottom.imports()).isEmpty();
        assertThatThrownBy(() -> bottom.imports().add(last)).isInstanceOf(UnsupportedOperationException.class);
    }

    @Test
    void aVmBindsImportsBeforeTheRegistryAndKeepsWhatItBound() {
        Executable executable = program(0, b -> b.emitRet(b.call("module_test.f")));
        Registry.register("module_test.f", _ -> "registry");
        try (VirtualMachine before = executable.vmLoadExecutable()) {
            refused(() -> Registry.register("module_test.f", _ -> null), "already");
            refused(() -> Registry.register("vm.builtin.copy", _ -> null), "already");
            assertThat(Registry.names()).contains("module_test.f", "vm.builtin.copy");
            executable.importModule(giving("import", "module_test.f"));
            try (VirtualMachine after = executable.vmLoadExecutable()) {
                executable.clearImports();
                assertThat(after.imports()).hasSize(1);
                assertThat(after.invoke("main")).isEqualTo("import");
            }
            assertThat(before.invoke("main")).isEqualTo("registry");
        } finally {
            Registry.remove("module_test.f");
        }
        refused(executable::vmLoadExecutable, "module_test.f");
    }

    @Test
    void anExecutableAnswersByName() {
        Executable executable = twicePlus();
        executable.importModule(giving("", "imported"));
        assertThat(call(executable, "stats")).isEqualTo(executable.stats());
        assertThat(call(executable, "as_text")).isEqualTo(executable.asText());
        assertThat(call(executable, "as_python")).isEqualTo(executable.asPython());
        assertThat(List.of("main", "add", "imported"))
                .map(name -> call(executable, "has_function", name))
                .containsExactly(true, true, false);
        assertThat(executable.getFunction("main")).isNull();
        refused(() -> call(executable, "has_function", 3), "has_function: argument 0 must be a string");
        try (VirtualMachine plain = (VirtualMachine) call(executable, "vm_load_executable");
                VirtualMachine profiling = (VirtualMachine) call(executable, "vm_profiler_load_executable")) {
            assertThat(call(plain, "main", 1, 2)).isEqualTo(4L);
            assertThat(plain.getFunction("profile")).isNull();
            assertThat(call(profiling, "profile", "main", 1, 2)).isInstanceOf(Report.class);
            assertThat(profiling.session()).isGreaterThan(plain.session());
        }
    }

    @Test
    void allocatorsKeepOrFreeAndClosingFreesAll() {
        Executable executable = program(0, b -> {
            builtin(b, "alloc_storage", Argument.VM, Shape.of(5000), 0, DataType.UINT8, "global");
            b.emitRet(Argument.VOID);
        });
        VirtualMachine vm = executable.vmLoadExecutable();
        vm.invoke("main");
        assertThat(vm.memoryUse()).isEqualTo(new MemoryUse(0, 8192, 8192));
        vm.clearIdleMemory();
        assertThat(vm.memoryUse()).isEqualTo(new MemoryUse(0, 0, 8192));
        call(vm, "vm_initialization", 1, 0, 1);
        vm.invoke("main");
        assertThat(vm.memoryUse()).isEqualTo(new MemoryUse(0, 0, 8192));
        refused(() -> call(vm, "vm_initialization", 2, 0, 1), "no device of type 2");
        refused(() -> call(vm, "vm_initialization", 1, 0, 3), "allocator kind");
        vm.initialize(AllocatorKind.POOLED);
        vm.invoke("main");
        assertThat(vm.memoryUse().idleBytes()).isEqualTo(8192);
        vm.close();
        assertThat(vm.memoryUse().idleBytes()).isZero();
        refused(() -> vm.invoke("main"), "closed");
        refused(() -> vm.initialize(AllocatorKind.POOLED), "closed");
    }

    @Test
    void eachKindOfValueHasItsOwnTypeKey() {
        PackedFunction function = _ -> null;
        List<Object> values = Arrays.asList(
                null,
                1,
                1f,
                true,
                "",
                DataType.INT8,
                Tensor.scalar(1),
                Shape.of(),
                Tuple.of(),
                Storage.collected(1),
                function,
                direct("make_closure", function),
                twicePlus(),
                new Object());
        assertThat(values).map(TypeKeys::of).doesNotHaveDuplicates().contains("weft.Executable", "weft.Tensor", "int");
    }
}
