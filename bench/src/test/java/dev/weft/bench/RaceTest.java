package dev.weft.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.langchain4j.data.embedding.Embedding;
import dev.weft.CompilationUnit;
import dev.weft.Device;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.cli.Terminal;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Checks that races run and report, never how fast. */
class RaceTest {
    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();

    @TempDir
    Path folder;

    private Path set;

    /** A short length-delimited protobuf field. Its parts are texts, fields, or single bytes given as integers. */
    private static byte[] field(int number, Object... parts) {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        for (Object part : parts) {
            switch (part) {
                case String text -> body.writeBytes(text.getBytes(UTF_8));
                case byte[] bytes -> body.writeBytes(bytes);
                default -> body.write((Integer) part);
            }
        }
        ByteArrayOutputStream field = new ByteArrayOutputStream();
        field.write(number << 3 | 2);
        field.write(body.size());
        field.writeBytes(body.toByteArray());
        return field.toByteArray();
    }

    private static byte[] floatMatrix(int number, String name) {
        byte[] two = field(1, 1 << 3, 2);
        return field(number, field(1, name), field(2, field(1, 1 << 3, 1, field(2, two, two))));
    }

    /** The model is c = MatMul(a, b), with IR version 7 and opset 13. */
    @BeforeEach
    void writeFolder() throws IOException {
        byte[] node = field(1, field(1, "a"), field(1, "b"), field(2, "c"), field(4, "MatMul"));
        ByteArrayOutputStream model = new ByteArrayOutputStream();
        model.writeBytes(new byte[] {1 << 3, 7});
        model.writeBytes(
                field(7, node, field(2, "g"), floatMatrix(11, "a"), floatMatrix(11, "b"), floatMatrix(12, "c")));
        model.writeBytes(field(8, 2 << 3, 13));
        Files.write(folder.resolve("model.onnx"), model.toByteArray());
        set = Files.createDirectory(folder.resolve("test_data_set_0"));
        TensorFiles.write(set.resolve("input_0.pb"), Tensor.of(new float[] {1, 2, 3, 4}, 2, 2));
        TensorFiles.write(set.resolve("input_1.pb"), Tensor.of(new float[] {5, 6, 7, 8}, 2, 2));
        TensorFiles.write(set.resolve("output_0.pb"), Tensor.of(new float[] {19, 22, 43, 50}, 2, 2));
    }

    @Test
    void loadingIsTimedForEveryShapeOfGraph() {
        assertThat(race("--load", "50")).as(err.toString()).isZero();
        assertThat(out.toString()).contains("5 nodes", "50 nodes", "chain", "fan", "constants", "dense");
    }

    @Test
    void aTrainingRaceRefusesLossesThatDiffer() {
        TrainingRace.requireSameLosses("cnn", "2.3 2.2", "2.3001 2.2");
        for (String ours : List.of("2.3 2.21", "2.3 NaN", "2.3")) {
            assertThatThrownBy(() -> TrainingRace.requireSameLosses("cnn", ours, "2.3 2.2"))
                    .hasMessageContaining("cnn: Weft's losses are");
        }
    }

    @Test
    void aTrainingRaceSaysWhatItLacks() {
        assertThat(race("--training", "MINILM")).isNotZero();
        assertThat(race(
                        "--training",
                        "CNN",
                        "--python",
                        folder.resolve("absent").toString()))
                .isNotZero();
        assertThat(err.toString()).contains("MINILM needs --minilm", "give --python");
    }

    private int race(String... arguments) {
        List<String> all = new ArrayList<>(List.of(arguments));
        all.addAll(List.of("--threads=1", "--rounds=1", "--seconds=0.01", "--starts=1"));
        return Terminal.run(new Race(), new PrintWriter(out), new PrintWriter(err), all.toArray(String[]::new));
    }

    @Test
    void racesAModel() {
        Path chart = folder.resolve("chart.svg");
        assertThat(race(folder.toString(), "--chart=" + chart)).as("%s", err).isZero();
        assertThat(chart).content().contains(folder.getFileName() + " float32[2,2]</text>", "1 thread</text>");
        assertThat(out.toString())
                .containsPattern("1 +0 +float32\\[2,2]( +[0-9.]+){4} +[0-9]+%")
                .contains(
                        "geometric mean",
                        "first answer",
                        "from .weft",
                        "peak MiB after",
                        Runtime.version().toString());
    }

    @Test
    void severalModelsShareATableAndOneThatFailsStopsNoOther(@TempDir Path broken) throws IOException {
        Files.write(broken.resolve("model.onnx"), new byte[] {1});
        Files.createSymbolicLink(broken.resolve("test_data_set_4"), set);
        String[] arguments = {broken + ":4", folder + ":0", "--quick", "--threads=1", "--seconds=0.01", "--rounds=1"};
        assertThat(Terminal.run(new Race(), new PrintWriter(out), new PrintWriter(err), arguments))
                .isEqualTo(1);
        assertThat(out.toString())
                .containsPattern(broken.getFileName() + " +failed")
                .containsPattern(folder.getFileName() + " +1 +0( +[0-9.]+){3}")
                .doesNotContain("first answer");
    }

    @Test
    void aWrongAnswerIsNotTimed() {
        TensorFiles.write(set.resolve("output_0.pb"), Tensor.of(new float[] {19, 22, 43, 51}, 2, 2));
        assertThat(race(folder.toString())).isEqualTo(1);
        assertThat(err.toString()).contains("Weft is wrong", "expected 51.0");
        assertThat(out.toString()).doesNotContain("ORT/Weft");
    }

    @Test
    void aTargetThatCannotLoadSaysWhy() {
        assertThat(race(folder.toString(), "--target=abacus")).isEqualTo(1);
        assertThat(err.toString()).contains("abacus");
    }

    @Test
    void theCudaPeerSaysWhatToFetch() {
        assertThat(race(folder.toString(), "--peer=CUDA")).isEqualTo(1);
        assertThat(err.toString()).contains("no CUDA provider", "onnxruntime_gpu:", "--ort-jar");
        assertThat(out.toString()).doesNotContain("ORT/Weft");
    }

    private static Device device(String name) {
        return Weft.devices().stream()
                .filter(device -> device.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    @Test
    void anAbsentCardIsNamedBeforeAnyRace() {
        Device cuda = device("cuda");
        assumeFalse(cuda.usable(), "there is a card");
        assertThat(race("--product=4096", "--target=cuda")).isEqualTo(1);
        assertThat(err.toString()).contains(cuda.detail());
    }

    @Test
    void racesAModelOnOpenCl() {
        Device openCl = device("opencl");
        assumeTrue(openCl.usable(), openCl.detail());
        String[] arguments = {
            folder.toString(), "--target=opencl", "--peer=CPU", "--quick", "--seconds=0.01", "--rounds=1"
        };
        assertThat(Terminal.run(new Race(), new PrintWriter(out), new PrintWriter(err), arguments))
                .as("%s", err)
                .isZero();
        assertThat(out.toString()).contains(openCl.detail(), "Weft on opencl", " on cpu", "geometric mean");
    }

    @Test
    void anAbsentSetIsRefused() {
        assertThat(race(folder.toString(), "--sets=0,3")).isEqualTo(1);
        assertThat(err.toString()).contains("no set 3");
    }

    @Test
    void measuresWhatObserversCost() {
        assertThat(race(folder.toString(), "--observers")).as("%s", err).isZero();
        assertThat(out.toString()).containsPattern("1 +0 +float32\\[2,2] +[0-9.]+( +[-+][0-9.]+%){4} +[0-9.]+%");
    }

    @Test
    void racesManyCallers() {
        assertThat(race(folder.toString(), "--callers=3", "--lengths=2,2"))
                .as("%s", err)
                .isZero();
        assertThat(out.toString()).contains("3 callers", "idle").containsPattern("99th percentile, ms( +[0-9.]+){3}");
    }

    @Test
    void anInputIsLengthenedByRepeatingEachLine() {
        RawTensor matrix = RawTensor.of("", Tensor.of(new float[] {1, 2, 3, 4}, 2, 2));
        assertThat(matrix.withLength(3).toTensor().toFloatArray()).containsExactly(1, 2, 1, 3, 4, 3);
        assertThat(matrix.withLength(1).toTensor().toFloatArray()).containsExactly(1, 3);
    }

    @Test
    @Tag("large")
    void racesFromTextToVector() throws IOException {
        Path texts = Files.writeString(folder.resolve("texts.txt"), "one two\n\nthree\n");
        assertThat(race("--embed=" + texts, "--callers=3")).as("%s", err).isZero();
        assertThat(out.toString())
                .contains("2 texts, 3 tokens", "embedAll", "one at a time")
                .containsPattern("3 callers( +[0-9.]+){4}");
    }

    @Test
    void oneVectorUnlikeThePeersIsNotTimed() {
        Embedding east = Embedding.from(new float[] {1, 0});
        List<Embedding> expected = List.of(east, east);
        assertThat(EmbeddingRace.leastCosine(expected, expected)).isEqualTo(1);
        for (float north : new float[] {0.02f, Float.NaN}) {
            List<Embedding> ours = List.of(east, Embedding.from(new float[] {1, north}));
            assertThatThrownBy(() -> EmbeddingRace.leastCosine(ours, expected)).hasMessageStartingWith("text 2:");
        }
    }

    @Test
    void timesTrivialCalls() {
        assertThat(race("--calls")).as("%s", err).isZero();
        assertThat(out.toString()).containsPattern("uncheckedRun +[0-9.]+").contains("Model.run");
    }

    @Test
    @EnabledOnOs(value = OS.LINUX, architectures = "amd64", disabledReason = "the race has no other OpenBLAS")
    void racesProductsOfEveryFormAgainstOpenBlas() {
        String shapes = "5x7x9,5x7x9:TT,1x7x9:NN,1x7x9:NT,5x1x9:NN,5x1x9:TN";
        assertThat(race("--products=" + shapes)).as("%s", err).isZero();
        assertThat(out.toString()).contains(shapes.split(",")).contains("OpenBLAS 0.3.31");
    }

    @Test
    void everyBenchmarkKernelFitsItsDef() throws IOException {
        try (CompilationUnit unit = KernelRace.unitWith(Options.defaults())) {
            for (BenchmarkKernel kernel : BenchmarkKernel.named(List.of(), true)) {
                assertThat(unit.inferOutputTensorInfo(kernel.name(), kernel.randomInputs()))
                        .isNotEmpty();
            }
        }
    }

    @Test
    void oneWrongElementFailsTheComparisonWithPyTorch() {
        Tensor expected = Tensor.of(new float[] {100, 1});
        assertThat(KernelRace.isClose(Tensor.of(new float[] {100, 1.001f}), expected))
                .isTrue();
        assertThat(KernelRace.isClose(Tensor.of(new float[] {100, 1.1f}), expected))
                .isFalse();
        assertThat(KernelRace.isClose(Tensor.of(new float[] {100, Float.NaN}), expected))
                .isFalse();
    }

    @Test
    void racesAProduct() {
        assertThat(race("--product=37")).as("%s", err).isZero();
        assertThat(out.toString()).contains("37 x 37 x 37").containsPattern("[0-9.]+%");
    }
}
