package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.format.Edits;
import dev.weft.profile.Metric;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Argument;
import dev.weft.vm.Executable;
import dev.weft.vm.ExecutableBuilder;
import dev.weft.vm.FunctionInfo;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.ProfilingVirtualMachine;
import dev.weft.vm.Tuple;
import dev.weft.vm.VirtualMachine;
import dev.weft.vm.VmModule;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SavedExecutableTest {
    private static final String LOOKUP = "def lookup(float(N) X, int32(M) I) -> (Y) { Y(m) = X(I(m)) }";
    private static final Tensor X = Tensor.of(new float[] {1, 2, 3});

    @TempDir
    Path folder;

    private Path compile(String place, String source, Map<String, Tensor> inputs) throws IOException {
        Path text =
                Files.writeString(Files.createDirectories(folder.resolve(place)).resolve("f.tc"), source);
        try (Model model = Weft.load(text)) {
            assertThatThrownBy(model::executable).hasMessageContaining("needs inputs");
            model.executable(inputs).saveToFile(text.resolveSibling("f.weft"));
        }
        return text.resolveSibling("f.weft");
    }

    @Test
    void aSavedDefServesItsSizesAndNamesItsSourceLine() throws IOException {
        Map<String, Tensor> inputs = Map.of("X", X, "I", Tensor.of(new int[] {2, 0}));
        Path file = compile("here", LOOKUP, inputs);
        assertThat(file).hasSameBinaryContentAs(compile("there", LOOKUP, inputs));
        try (Model model = Weft.load(Files.move(file, folder.resolve("known-by-its-magic.bin")))) {
            assertThat(model.run(inputs).get("Y").toFloatArray()).containsExactly(3, 1);
            assertThat(model.outputs().getFirst().shape()).containsExactly("2");
            assertThatThrownBy(() -> model.run(Map.of("X", X, "I", Tensor.of(new int[] {2}))))
                    .hasMessageContaining("input I: axis 0 must have size 2");
            assertThatThrownBy(() -> model.run(Map.of("X", X, "I", Tensor.of(new int[] {2, 3}))))
                    .hasMessageContainingAll("f.tc:1:", "index 3 is out of bounds", LOOKUP);
        }
    }

    @Test
    void aValueThatWasCompiledInMustBeGivenAgain() throws IOException {
        Path file = compile(
                "pinned",
                "def first(float(N) X, int32 n) -> (Y) { Y(i) = X(i) where i in 0:n }",
                Map.of("X", X, "n", Tensor.scalar(2)));
        try (Model model = Weft.load(file)) {
            assertThat(model.run(Map.of("X", X, "n", Tensor.scalar(2))).get("Y").toFloatArray())
                    .containsExactly(1, 2);
            assertThatThrownBy(() -> model.run(Map.of("X", X, "n", Tensor.scalar(3))))
                    .hasMessageContaining("input n decides a size, and this executable was compiled for the value [2]");
        }
    }

    @Test
    void aProgramBuiltByHandCallsComprehensionsAndJavaAndIsSaved() {
        Map<String, PackedFunction> java = Map.of("my.last", arguments -> ((Tensor) arguments[0]).getDouble(2));
        ExecutableBuilder builder = new ExecutableBuilder();
        builder.beginFunction("main", 2);
        Argument squares = builder.call("square", builder.r(0));
        builder.emitCall("again", List.of(squares, builder.r(1)));
        builder.emitRet(builder.call(
                "vm.builtin.make_tuple", builder.call("my.last", builder.r(1)), builder.call("both", squares)));
        builder.endFunction();
        Executable executable = builder.get();
        Path file = folder.resolve("hand.weft");
        try (CompilationUnit unit = new CompilationUnit()) {
            unit.define("def square(float(N) X) -> (Y) { Y(i) = X(i) * X(i) }");
            unit.define("def both(float(N) X) -> (S, M) { S +=! X(i)  M max=! X(i) }");
            int square = unit.compile("square", List.of(X));
            VmModule both = unit.module(unit.compile("both", List.of(X)));
            VmModule unsaved = VmModule.of(java);
            unsaved.importModule(both);
            List.of(unit.module(square), unit.module(square, "again"), unsaved, both)
                    .forEach(executable::importModule);
            assertComputes(executable, Map.of());
            executable.saveToFile(file);
        }
        assertThatThrownBy(() -> assertComputes(executable, Map.of())).hasMessageContaining("after close");
        Executable loaded = Executable.loadFromFile(file);
        assertThat(file).hasBinaryContent(Edits.save(loaded));
        assertThatThrownBy(loaded::vmLoadExecutable).hasMessageContaining("my.last");
        assertComputes(loaded, java);
        assertThatThrownBy(() -> loaded.getFuncFromEnv("square").call(new Object[3]))
                .hasMessageContaining("square takes 1 inputs, or 2");
        assertThatThrownBy(() -> Weft.load(file)).hasMessageContaining("not a compiled model");
        loaded.close();
        assertThatThrownBy(() -> assertComputes(loaded, java)).hasMessageContaining("after close");
    }

    @Test
    void anImportedComprehensionHidesNoNameAndIsProfiledWithItsOrigins() {
        ExecutableBuilder builder = new ExecutableBuilder();
        builder.beginFunction("main", 1);
        builder.emitRet(builder.call("stats", builder.call("square", builder.r(0))));
        builder.endFunction();
        try (CompilationUnit unit = new CompilationUnit();
                Executable executable = builder.get()) {
            unit.define("square.tc", "def square(float(N) X) -> (Y) { Y(i) = X(i) * X(i) }");
            executable.importModule(unit.module(unit.compile("square", List.of(X))));
            PackedFunction total = arguments -> ((Tensor) arguments[0]).getDouble(2);
            executable.importModule(VmModule.of(Map.of("stats", total)));
            try (ProfilingVirtualMachine vm = executable.vmProfilerLoadExecutable()) {
                assertThat(vm.invoke("main", X)).isEqualTo(9.0);
                assertThat(vm.profile("main", X).calls().getFirst())
                        .containsEntry("Origins", new Metric.Text("square.tc:1:33"))
                        .containsEntry("FLOPs", new Metric.Count(3));
            }
        }
    }

    @Test
    void anExecutableWithEndlessImportsIsRefused() {
        ExecutableBuilder builder = new ExecutableBuilder();
        builder.beginFunction("main", 1);
        builder.emitRet(builder.r(0));
        builder.endFunction();
        Executable executable = builder.get();
        Executable imported = Executable.fromAssembly(executable.asAssembly());
        for (int count = 0; count < 4096; count++) {
            executable.importModule(imported);
        }
        assertThat(Executable.loadFromBinary(new ByteArrayInputStream(Edits.save(executable)))
                        .imports())
                .hasSize(4096);
        executable.importModule(imported);
        assertThatThrownBy(() -> Edits.save(executable)).hasMessageContaining("more than 4096 imports");
    }

    private static void assertComputes(Executable executable, Map<String, PackedFunction> java) {
        try (VirtualMachine vm = new VirtualMachine(executable, java)) {
            Tuple results = (Tuple) vm.invoke("main", X, Tensor.of(new float[3]));
            assertThat(results.get(0)).isEqualTo(81.0);
            assertThat(((Tensor) ((Tuple) results.get(1)).get(0)).getDouble(0)).isEqualTo(14);
            assertThat(((Tensor) ((Tuple) results.get(1)).get(1)).getDouble(0)).isEqualTo(9);
        }
    }

    @Test
    void bytecodeThatBranchesForEverIsInterrupted() {
        ExecutableBuilder builder = new ExecutableBuilder();
        for (int level = 0; level < 64; level++) {
            builder.declareFunction("f" + level, FunctionInfo.Kind.VM_FUNCTION);
            builder.beginFunction("f" + level, 0);
            String callee = level == 0 ? "stop" : "f" + (level - 1);
            builder.call(callee);
            builder.emitRet(builder.call(callee));
            builder.endFunction();
        }
        PackedFunction stop = _ -> {
            Thread.currentThread().interrupt();
            return null;
        };
        try (VirtualMachine vm = new VirtualMachine(Edits.load(Edits.save(builder.get())), Map.of("stop", stop))) {
            assertThatThrownBy(() -> vm.invoke("f63")).hasMessageContaining("interrupted");
        } finally {
            Thread.interrupted();
        }
    }

    @Test
    void recursionWithManyRegistersIsRefusedBeforeItFillsTheHeap() {
        ExecutableBuilder builder = new ExecutableBuilder();
        builder.beginFunction("main", 0);
        for (int register = 0; register < 20_000; register++) {
            builder.call("main");
        }
        builder.emitRet(builder.call("main"));
        builder.endFunction();
        try (VirtualMachine vm = Edits.load(Edits.save(builder.get())).vmLoadExecutable()) {
            assertThatThrownBy(() -> vm.invoke("main")).hasMessageContaining("too deep for the 20001 registers");
        }
    }
}
