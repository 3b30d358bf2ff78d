package dev.weft.onnx;

import static dev.weft.interrupt.Stops.assertStops;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OrtException;
import dev.weft.Model;
import dev.weft.Options;
import dev.weft.RunStoppedException;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Procedures under many threads, a memory limit and Flight Recorder. */
class ProcedureRunTest {
    private static final String X = "x:float32[n,m]; ";
    private static final String TRIP = "i:int64[]; go:bool[]; ";
    private static final int THREADS = 6;

    @TempDir
    Path folder;

    private static Map<String, Tensor> feed(long n, long m) {
        return Map.of("x", Runs.random(new Random(n + m), DataType.FLOAT32, n, m));
    }

    /** The threads start together on a model that has never run, so they also race to compile and to plan again. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                X + "y,z=Loop 150 _ x body={" + TRIP
                        + "a:any; on=Identity go; t=Transpose x; g=MatMul a t; s=Softmax g;"
                        + " b=MatMul s x; r=ReduceMax b axes=[1]; return on b r}",
                X + "e=Exp x; y,z=Loop 101 _ x e body={" + TRIP + "a:any; b:any; on=Identity go; p=Identity b; q=Neg a;"
                        + " return on p q}",
                X + "e=SequenceEmpty; l=Loop 60 _ e body={" + TRIP + "a:any; on=Identity go; f=Cast i to=1; p=Add x f;"
                        + " b=SequenceInsert a p; return on b}; y=ConcatFromSequence l axis=0",
                // The rank of r is not foreseen, so the size that is computed from it is found by a run.
                X
                        + "s=ReduceSum x keepdims=0; c=Greater s 0.0; r=If c then_branch={a=Neg x} else_branch={b=Unsqueeze x [0]};"
                        + " v=Reshape r [-1]; g=Greater v 0.0; f=Cast g to=7; k=ReduceSum f; y=Slice v [0] k",
                X
                        + "d=Shape x; w=Gather d 1; c=Equal w 1; r=If c then_branch={a=Squeeze x [1]} else_branch={b=Identity x};"
                        + " p=Greater r 0.0; y=NonZero p"
            })
    void threadsShareAModel(String text) throws IOException, OrtException, InterruptedException, ExecutionException {
        ModelText written = new ModelText(17, text);
        CyclicBarrier start = new CyclicBarrier(THREADS);
        try (Model model = Weft.load(written.write(folder));
                ExecutorService threads = Executors.newFixedThreadPool(THREADS)) {
            List<Callable<Void>> tasks = new ArrayList<>();
            for (int thread = 0; thread < THREADS; thread++) {
                // Pairs of threads have the same shape and different values.
                Map<String, Tensor> feed =
                        Map.of("x", Runs.random(new Random(thread), DataType.FLOAT32, 3 + thread / 2, 1 + thread / 2));
                List<Tensor> expected = Runs.reference(written.bytes(), List.copyOf(feed.values()));
                tasks.add(() -> {
                    start.await();
                    for (int run = 0; run < 30; run++) {
                        Runs.assertClose(text, List.copyOf(model.run(feed).values()), expected, 1e-4);
                    }
                    return null;
                });
            }
            for (Future<Void> task : threads.invokeAll(tasks)) {
                task.get();
            }
        }
    }

    @Test
    void manyObstaclesCompileOnlyTheFinalRegions() throws IOException, OrtException {
        int count = 40;
        StringBuilder text = new StringBuilder(X + "x0=Neg x");
        for (int link = 0; link < count; link++) {
            text.append("; g#=Greater x# -9.0; f#=Cast g# to=7; k#=ReduceSum f# [0,1] keepdims=0; u#=Unsqueeze k# [0];"
                    .concat(" s#=Slice x# [0] u#; x" + (link + 1) + "=Sin s#")
                    .replace("#", String.valueOf(link)));
        }
        ModelText written = new ModelText(17, text.toString());
        try (Model model = Weft.load(written.write(folder))) {
            Map<String, Tensor> feed = feed(5, 3);
            List<Tensor> expected = Runs.reference(written.bytes(), List.copyOf(feed.values()));
            Runs.assertClose("a chain", List.copyOf(model.run(feed).values()), expected, 1e-4);
            assertThat(model.compilations()).isEqualTo(count + 1);
        }
    }

    /** The obstacle lies behind a chain that takes longer to lower than any of these runs waits. */
    @Test
    void runsThatTimeOutStillGetANewPlan() throws IOException, InterruptedException {
        StringBuilder text = new StringBuilder(X + "s=ReduceSum x keepdims=0; c=Greater s 0.0;"
                + " r=If c then_branch={a=Neg x} else_branch={b=Unsqueeze x [0]}; v0=Reshape r [-1]");
        for (int link = 0; link < 400; link++) {
            text.append("; v" + (link + 1) + "=Neg v" + link);
        }
        text.append("; g=Greater v400 0.0; f=Cast g to=7; k=ReduceSum f; y=Slice v0 [0] k");
        try (Model model = Weft.load(new ModelText(17, text.toString()).write(folder))) {
            for (int attempt = 0; ; attempt++) {
                try {
                    model.run(feed(2, 3), Duration.ofMillis(1));
                    return;
                } catch (RunStoppedException stopped) {
                    assertThat(attempt).isLessThan(3000);
                    Thread.sleep(10);
                }
            }
        }
    }

    /** Nothing else in this run looks for an interrupt. */
    @ParameterizedTest
    @ValueSource(strings = {"auto", "jvm"})
    void theCopyOfALargeResultCanBeStopped(String target) throws IOException {
        Path file = new ModelText(17, "x:float32[n]; c:bool[]; y=If c then_branch={a=Identity x} else_branch={b=Neg x}")
                .write(folder);
        Tensor x = Tensor.zeros(DataType.FLOAT32, (4 << 20) + 3);
        x.data().asSlice(x.byteSize() - 5).fill((byte) 1);
        Map<String, Tensor> feed = Map.of("x", x.slice(1, x.size(0)), "c", Tensor.scalar(true));
        try (Model model = Weft.load(file, Options.defaults().withTarget(target))) {
            assertThat(model.run(feed).get("y").data().mismatch(feed.get("x").data()))
                    .isNegative();
            assertStops(() -> model.run(feed));
        }
    }

    /** Likewise. The tensors are too small for their zeroing to look. */
    @ParameterizedTest
    @ValueSource(
            strings = {X + "y=Cast x to=8", X + "y=ai.onnx.ml.LabelEncoder x keys_floats=[1.0] values_floats=[2.0]"})
    void longLoopsOfPlainJavaCanBeStopped(String text) throws IOException {
        Map<String, Tensor> feed = feed(300, 200);
        try (Model model = Weft.load(new ModelText(17, text).write(folder))) {
            model.run(feed);
            assertStops(() -> model.run(feed));
        }
    }

    private Model capped(String text) throws IOException {
        return Weft.load(
                new ModelText(17, text).write(folder), Options.defaults().withMemoryLimit(2 << 20));
    }

    /** Each needs about 4 MB for an input of 40 kB, and a hundredth of that for the small one. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                X + "e=SequenceEmpty; l=Loop 100 _ e body={" + TRIP + "a:any; on=Identity go; p=Neg x;"
                        + " b=SequenceInsert a p; return on b}; y=SequenceLength l",
                X + "e=SequenceEmpty; y=Loop 100 _ e body={" + TRIP + "a:any; on=Identity go; b=SequenceInsert a x;"
                        + " return on b}",
                X + "l=SplitToSequence x; q=SequenceMap l x body={a:float32[?,?]; w:float32[?,?]; b=Mul a w;"
                        + " return b:float32}; y=SequenceLength q",
                X + "c=Greater x -99.0; t=Tile c [25,1]; p=NonZero t; y=Size p"
            })
    void sequencesAndHostResultsMeetTheMemoryLimit(String text) throws IOException {
        try (Model model = capped(text)) {
            assertThatThrownBy(() -> model.runValues(feed(100, 100)))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("memory limit");
            assertThat(model.runValues(feed(10, 10))).hasSize(1);
        }
    }

    @Test
    void garbageDoesNotCountAgainstTheMemoryLimit() throws IOException {
        // Each trip leaves 160 kB of positions behind.
        try (Model model = capped(X + "y=Loop 200 _ 0 body={" + TRIP + "a:any; on=Identity go; c=Greater x -99.0;"
                + " p=NonZero c; k=Size p; b=Add a k; return on b}")) {
            assertThat(model.run(feed(100, 100)).get("y").getLong(0)).isEqualTo(200 * 2 * 100 * 100);
        }
    }

    @Test
    void aRunIsOneFlightRecorderEvent() throws IOException {
        Path file = folder.resolve("run.jfr");
        try (Model model = capped(X + "y=Loop 20 _ x body={" + TRIP + "a:any; on=Identity go; b=Sin a; return on b}");
                Recording recording = new Recording()) {
            recording.enable("dev.weft.Run");
            recording.start();
            model.run(feed(2, 3));
            recording.dump(file);
        }
        assertThat(RecordingFile.readAllEvents(file))
                .filteredOn(event -> event.getEventType().getName().equals("dev.weft.Run"))
                .extracting(event -> event.getString("shapes"))
                .containsExactly("float32[2, 3]");
    }
}
