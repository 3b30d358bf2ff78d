package dev.weft.cli;

import static dev.weft.cli.Outcome.weft;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import dev.weft.train.Layer;
import dev.weft.train.Network;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class TrainCommandTest {
    private static final int KILLED = 128 + 9;

    @TempDir
    Path folder;

    @BeforeEach
    void writeModelAndData() {
        writeModel(64);
        TensorFiles.writeAll(file("data.npz"), examples(200));
        TensorFiles.writeAll(file("test.npz"), examples(50));
    }

    private Path file(String name) {
        return folder.resolve(name);
    }

    private void writeModel(int width) {
        Layer[] layers = {
            Layer.dense(width).named("hidden"), Layer.relu(), Layer.dense(2).named("scores")
        };
        Network.of(1, "x", DataType.FLOAT32, new long[] {2}, layers).save(file("model.onnx"));
    }

    /** The class says whether two numbers have the same sign, which no linear model can learn. */
    private static Map<String, Tensor> examples(int count) {
        Tensor x = Tensor.of(new Random(count).doubles(2L * count, -1, 1).toArray(), count, 2);
        long[] labels = IntStream.range(0, count)
                .mapToLong(row -> x.getDouble(2L * row) * x.getDouble(2L * row + 1) > 0 ? 1 : 0)
                .toArray();
        return Map.of("x", x.to(DataType.FLOAT32), "target", Tensor.of(labels));
    }

    private List<String> command(String out, Object... options) {
        Stream<Object> always = Stream.of("train", file("model.onnx"), "--data", file("data.npz"), "-o", file(out));
        return Stream.concat(always, Stream.of(options)).map(Object::toString).toList();
    }

    private Outcome train(String out, Object... options) {
        return weft(command(out, options).toArray());
    }

    @Test
    void printsEachEpochAndTheAccuracyOfWhatItSaved() {
        Path test = file("test.npz");
        for (String out : List.of("out.onnx", "out.weft")) {
            List<String> lines = train(out, "--validation", test, "--test", test, "--epochs=30", "--lr=0.02")
                    .succeeded()
                    .lines()
                    .toList();
            assertThat(lines).hasSize(32);
            assertThat(lines.get(29))
                    .matches("epoch 30: loss \\S+ accuracy \\S+, validation loss \\S+ accuracy \\S+, \\S+ s");
            try (Model model = Weft.load(file(out))) {
                Map<String, Tensor> examples = examples(50);
                float[] scores =
                        model.run(Map.of("x", examples.get("x"))).get("scores").toFloatArray();
                long[] labels = examples.get("target").toLongArray();
                long right = IntStream.range(0, 50)
                        .filter(row -> scores[2 * row + 1] > scores[2 * row] == (labels[row] == 1))
                        .count();
                // PyTorch gets 44 or 45 here, and chance 25.
                assertThat(right).isGreaterThanOrEqualTo(40);
                assertThat(lines.getLast()).isEqualTo(String.format(Locale.ROOT, "test accuracy %.4f", right / 50.0));
            }
        }
    }

    @Test
    void leavesFrozenWeightsAlone() {
        train("out.onnx", "--freeze", "hidden*").succeeded();
        Map<String, Tensor> after =
                Network.load(file("out.onnx"), Options.defaults()).parameters();
        Network.load(file("model.onnx"), Options.defaults())
                .parameters()
                .forEach((name, before) -> assertThat(
                                before.data().mismatch(after.get(name).data()) < 0)
                        .as(name)
                        .isEqualTo(name.startsWith("hidden")));
    }

    @Test
    void onlyTheShuffleDependsOnTheSeed() throws IOException {
        train("1.onnx", "--seed=1").succeeded();
        train("2.onnx", "--seed=2").succeeded();
        assertThat(Files.mismatch(file("1.onnx"), file("2.onnx"))).isNotNegative();
        train("1.onnx", "--seed=1", "--no-shuffle").succeeded();
        train("2.onnx", "--seed=2", "--no-shuffle").succeeded();
        assertThat(file("1.onnx")).hasSameBinaryContentAs(file("2.onnx"));
    }

    @Test
    void takesCallbacksAsText() {
        Outcome outcome = train(
                "out.onnx",
                "--validation",
                file("test.npz"),
                "--epochs=9",
                "--lr=0",
                "--callback",
                "early_stopping { patience: 1 }");
        assertThat(outcome.succeeded()).hasLineCount(3);
    }

    @Test
    void profilesTracesAndPlots() throws IOException {
        Outcome outcome = train("out.onnx", "--profile", "--trace", file("trace"), "--html", file("page.html"));
        assertThat(outcome.succeeded()).hasLineCount(1);
        assertThat(outcome.err()).contains("fw hidden", "bw scores");
        assertThat(file("page.html")).content().contains("accuracy", "fw hidden");
        try (Stream<Path> traces = Files.walk(file("trace"))) {
            assertThat(traces.filter(Files::isRegularFile))
                    .anySatisfy(trace -> assertThat(trace).content().contains("epoch 0", "batch 6", "bw scores"));
        }
    }

    @Test
    void refusesWrongUsage() {
        train("out.npz").refused(2, ".onnx or .weft");
        train("out.onnx", "--loss=hinge").refused(2, "hinge", "mse");
        train("out.onnx", "--optimizer=lion").refused(2, "lion", "adamw");
        train("out.onnx", "--lr=-1").refused(2, "learning rate");
        train("out.onnx", "--momentum=0.9").refused(2, "sgd");
        train("out.onnx", "--grad=x").refused(2, "--grad");
        train("out.onnx", "--batch=0").refused(2, "--batch");
        train("out.onnx", "--callback=nothing {}").refused(2, "nothing", "checkpoint");
    }

    @Test
    void refusesBadInputBeforeTheFirstEpoch() {
        train("out.onnx", "--trace", file("test.npz")).refused(1, "test.npz", "in the way");
        train("absent/out.onnx").refused(1, "no such folder");
        train("out.onnx", "--freeze=nothing*").refused(1, "nothing*");
        Tensor x = Tensor.zeros(DataType.FLOAT32, 2, 2);
        Map<String, Map<String, Tensor>> faults = Map.of(
                "target", Map.of("x", x),
                "length", Map.of("x", x, "target", Tensor.of(new long[3])),
                "77", Map.of("x", x, "target", Tensor.of(new long[] {0, 77})));
        faults.forEach((word, arrays) -> {
            TensorFiles.writeAll(file("bad.npz"), arrays);
            train("out.onnx", "--validation", file("bad.npz")).refused(1, "bad.npz", word);
            train("out.onnx", "--test", file("bad.npz")).refused(1, "bad.npz", word);
        });
        assertThat(file("out.onnx")).doesNotExist();

        train("out.onnx", "--checkpoint", file("saves")).succeeded();
        writeModel(8);
        train("out.onnx", "--checkpoint", file("saves")).refused(1, "another model");
    }

    @Test
    void aLossThatIsNotANumberNamesItsLayerAndSavesNothing() {
        Tensor x = Tensor.of(new float[] {1, Float.NaN}, 1, 2);
        TensorFiles.writeAll(file("data.npz"), Map.of("x", x, "target", Tensor.of(new long[1])));
        Layer[] layers = {Layer.dense(2).named("scores")};
        Network.of(1, "x", DataType.FLOAT32, new long[] {2}, layers).save(file("model.onnx"));
        train("out.onnx").refused(1, "NaN");
        assertThat(file("out.onnx")).doesNotExist();
    }

    @Test
    void aRunThatFailsLeavesThePageOfItsStepsSoFar() {
        Tensor x = Tensor.of(new float[] {1, 2, 1, Float.NaN}, 2, 2);
        TensorFiles.writeAll(file("data.npz"), Map.of("x", x, "target", Tensor.of(new long[] {0, 7})));
        train("out.onnx", "--html", file("run.html")).refused(1, "label 7");
        assertThat(file("run.html")).doesNotExist();
        TensorFiles.writeAll(file("data.npz"), Map.of("x", x, "target", Tensor.of(new long[2])));
        Network.of(1, "x", DataType.FLOAT32, new long[] {2}, Layer.dense(2)).save(file("model.onnx"));
        train("out.onnx", "--html", file("run.html"), "--batch=1", "--no-shuffle", "--profile");
        assertThat(file("run.html")).content().contains("\"kind\":\"batch\"", "\"name\":\"forward\"");
    }

    /** Starts the command in a JVM of its own, after a line of shell. */
    private Process start(String preparation, List<String> command) throws IOException {
        List<String> words = new ArrayList<>(List.of("sh", "-c", preparation + "; exec \"$@\"", "sh"));
        words.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        words.addAll(List.of("--enable-native-access=ALL-UNNAMED", "--add-modules=jdk.incubator.vector"));
        words.addAll(List.of("-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path")));
        words.add(Main.class.getName());
        words.addAll(command);
        return new ProcessBuilder(words)
                .redirectErrorStream(true)
                .redirectOutput(file("log").toFile())
                .start();
    }

    @Test
    @Timeout(120)
    @DisabledOnOs(OS.WINDOWS)
    void aRunThatIsKilledInMidEpochEndsWithTheSameBytes() throws IOException, InterruptedException {
        train("unbroken.onnx", "--epochs=2", "--batch=3").succeeded();
        // With a save before every batch, the kill is likely to land in one.
        String everyStep = "checkpoint { checkpoint_dir: \"" + file("saves") + "\" checkpoint_steps: 1 keep: 1 }";
        List<String> command = command("out.onnx", "--epochs=2", "--batch=3", "--callback", everyStep);
        Path latest = file("saves/trainer0/sgd.last.shared.checkpoint");
        Process process = start(":", command);
        try {
            while (process.isAlive() && !Files.exists(latest)) {
                Thread.sleep(1);
            }
        } finally {
            process.destroyForcibly();
        }
        assertThat(process.waitFor()).as(Files.readString(file("log"))).isEqualTo(KILLED);
        assertThat(latest).content().startsWith("hook=training_batch_begin");
        assertThat(file("out.onnx")).doesNotExist();

        Outcome again = weft(command.toArray());
        again.succeeded();
        assertThat(again.err()).contains("continuing from the checkpoint");
        assertThat(file("out.onnx")).hasSameBinaryContentAs(file("unbroken.onnx"));
    }

    @Test
    @Timeout(120)
    @DisabledOnOs(OS.WINDOWS)
    void aWriteThatFailsPartWayLeavesThePreviousCheckpoint() throws IOException, InterruptedException {
        train("unbroken.onnx", "--epochs=2").succeeded();
        train("out.onnx", "--checkpoint", file("saves")).succeeded();
        List<String> command = command("out.onnx", "--epochs=2", "--checkpoint", file("saves"));
        // A limit on the size of files fails a write as a full disk does, and needs no privilege.
        assertThat(start("ulimit -f 2", command).waitFor()).isEqualTo(Terminal.BAD_INPUT);
        assertThat(file("log")).content().contains("state.npz").doesNotContain("\tat ");

        Outcome again = weft(command.toArray());
        assertThat(again.succeeded()).startsWith("epoch 2:");
        assertThat(file("out.onnx")).hasSameBinaryContentAs(file("unbroken.onnx"));
    }
}
