package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Tuning;
import dev.weft.Weft;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.Interpreter;
import dev.weft.runtime.Engine;
import dev.weft.runtime.GuardedTarget;
import dev.weft.runtime.RandomHints;
import dev.weft.runtime.Targets;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Schedule parameters in what only ONNX models have. */
class TunedModelTest {
    @TempDir
    Path folder;

    private static Tensor noise(DataType type, int rows, int columns) {
        byte[] bytes = new byte[rows * columns];
        new Random(rows).nextBytes(bytes);
        Tensor tensor = Tensor.zeros(type, rows, columns);
        tensor.data().copyFrom(MemorySegment.ofArray(bytes));
        return tensor;
    }

    @Test
    void productsOfBytesAreExactUnderAnyParameters() throws IOException, GraphSource.Underdetermined {
        ModelText text =
                new ModelText(10, "a:uint8[n,134]; y=MatMulInteger a b").with("b", noise(DataType.INT8, 134, 45));
        try (OnnxSource source = OnnxSource.open(text.write(folder));
                Engine engine = new Engine(new GuardedTarget(Targets.choose(Targets.AUTO)), 1)) {
            Graph graph = source.build(Pinning.NONE);
            List<Tensor> inputs = List.of(noise(DataType.UINT8, 15, 134));
            int[] expected = Interpreter.run(graph, inputs).getFirst().toIntArray();
            for (int seed = 0; seed < 30; seed++) {
                ScheduleHints hints = RandomHints.of(seed);
                assertThat(engine.compile(graph, hints).run(inputs).getFirst().toIntArray())
                        .as("%s", hints)
                        .isEqualTo(expected);
            }
        }
    }

    @Test
    void aProcedureIsTunedAndSavedWithItsParameters() throws IOException {
        Path file = new ModelText(
                        17,
                        "x:float32[n,40]; s=ReduceSum x keepdims=0; c=Greater s 0.0;"
                                + " y=If c then_branch={a=Neg x} else_branch={b=Abs x}; z=NonZero y")
                .write(folder);
        Path cache = folder.resolve("cache");
        Path saved = folder.resolve("model.weft");
        Map<String, Tensor> inputs = Map.of("x", Runs.random(new Random(1), DataType.FLOAT32, 9, 40));
        String untuned;
        long[] expected;
        try (Model model = Weft.load(file, Options.defaults().withCache(cache))) {
            expected = model.run(inputs).get("z").toLongArray();
            untuned = model.describe("kernels", inputs);
            assertThat(model.tune(inputs, Tuning.defaults().withBudget(Duration.ofMillis(1))))
                    .hasSizeGreaterThan(1);
        }
        Files.writeString(cache, Files.readString(cache).replaceFirst("\t[^\t\n]*\n", "\trows=3 unroll=1\n"));
        String tuned;
        try (Model model = Weft.load(file, Options.defaults().withCache(cache))) {
            model.run(inputs);
            tuned = model.describe("kernels", inputs);
            model.executable().saveToFile(saved);
        }
        try (Model model = Weft.load(saved)) {
            assertThat(model.run(inputs).get("z").toLongArray()).isEqualTo(expected);
            assertThat(model.describe("kernels", inputs)).isEqualTo(tuned).isNotEqualTo(untuned);
        }
    }
}
