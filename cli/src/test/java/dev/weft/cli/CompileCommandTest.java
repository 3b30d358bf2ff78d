package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import dev.weft.vm.ExecutableBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CompileCommandTest {
    @TempDir
    Path folder;

    private Path source;
    private Path saved;

    @BeforeEach
    void compile() throws IOException {
        source = Files.writeString(folder.resolve("twice.tc"), "def twice(float(N) X) -> (Y) { Y(i) = X(i) + X(i) }");
        saved = folder.resolve("model.weft");
        assertThat(weft("compile", source, "--size=N=2", "-o", saved).succeeded())
                .contains("saved " + saved);
    }

    @Test
    void theOtherCommandsTakeWhatItSaves() throws IOException {
        assertThat(weft("run", saved, "--input=X=[1,2]", "--target=jvm").succeeded())
                .isEqualTo(
                        weft("run", source, "--input=X=[1,2]", "--target=jvm").succeeded());
        assertThat(weft("inspect", saved).succeeded()).containsPattern("X +float32\\[2]");
        assertThat(weft("inspect", saved, "--asm").succeeded()).contains("twice.tc:1:");
        Path set = Files.createDirectory(folder.resolve("test_data_set_0"));
        TensorFiles.write(set.resolve("input_0.pb"), Tensor.of(new float[] {1, 2}));
        TensorFiles.write(set.resolve("output_0.pb"), Tensor.of(new float[] {2, 4}));
        assertThat(weft("check", folder).succeeded()).contains("1 passed, 0 failed");
    }

    @Test
    void aProgramBuiltByHandCanBeInspectedButIsNoModel() {
        ExecutableBuilder builder = new ExecutableBuilder();
        builder.beginFunction("main", 1);
        builder.emitRet(builder.call("my.own", builder.r(0)));
        builder.endFunction();
        builder.get().saveToFile(saved);
        assertThat(weft("inspect", saved, "--text").succeeded()).contains("@my.own packed_func;");
        weft("run", saved).refused(1, "not a compiled model");
    }

    @Test
    void refusesWhatCannotWork() throws IOException {
        weft("compile", source, "-o", source).refused(2, "ends in .weft");
        weft("compile", saved, "-o", folder.resolve("absent/x.weft")).refused(1, "no such folder");
        weft("run", saved, "--input=X=[1,2,3]").refused(1, "must have size 2");
        weft("inspect", saved, "--ir=graph").refused(1, "does not keep");
        Files.write(saved, Arrays.copyOf(Files.readAllBytes(saved), 100));
        weft("inspect", saved).refused(1, "model.weft", "cut short");
    }
}
