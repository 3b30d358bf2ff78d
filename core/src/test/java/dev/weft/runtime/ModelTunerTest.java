package dev.weft.runtime;

import static dev.weft.runtime.Graphs.quarters;
import static dev.weft.runtime.Graphs.read;
import static dev.weft.runtime.Graphs.shape;
import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.fuse.Fusion;
import dev.weft.fuse.Routine;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.kernel.Kernel;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.CompiledKernel;
import dev.weft.target.Target;
import dev.weft.tensor.Tensor;
import dev.weft.tune.KernelKey;
import dev.weft.tune.Settings;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Real kernels on a made-up clock, by which a kernel is faster the more tiles it has. */
class ModelTunerTest {
    private static final long MILLISECOND = 1_000_000;
    private static final long BUDGET = 3000 * MILLISECOND;
    private static final List<Tensor> INPUTS = List.of(quarters(FLOAT32, 1, 24, 64));

    @TempDir
    Path folder;

    private long now;
    private boolean gainsOnlyAlone;
    private boolean gainsAreWrong;
    private @Nullable Kernel previous;

    /** Three layers, of which two are the same kernel. Each is several vectors wide, so that it has schedules to choose from. */
    private static Graph layers() {
        GraphBuilder b = Graphs.builder();
        Node x = b.input("x", new TensorType(FLOAT32, shape(24, 64)));
        for (int columns : new int[] {64, 64, 48}) {
            Node weights = b.constant(quarters(FLOAT32, columns, 64, columns));
            x = b.reduce(
                    List.of(x, weights),
                    shape(24, columns),
                    Reducer.SUM,
                    shape(64),
                    read(0, 0, 2).times(read(1, 2, 1)));
        }
        b.output("y", x);
        return b.build();
    }

    private Engine engine() {
        Target real = Targets.choose(Targets.AUTO);
        Target timed = (Target) Proxy.newProxyInstance(
                Target.class.getClassLoader(), new Class<?>[] {Target.class}, (_, method, arguments) -> {
                    Object result = method.invoke(real, arguments);
                    return result instanceof CompiledKernel code ? timed((Kernel) arguments[0], code) : result;
                });
        Engine engine = new Engine(timed, 1);
        engine.tuned().open(folder.resolve("cache"));
        return engine;
    }

    private CompiledKernel timed(Kernel kernel, CompiledKernel code) {
        return new CompiledKernel() {
            @Override
            public int run(MemorySegment[] buffers, long[] sizes, long first, long end, MemorySegment scratch) {
                boolean gains = end > 1 && (!gainsOnlyAlone || kernel.equals(previous));
                now += gains ? MILLISECOND / 2 : MILLISECOND;
                previous = kernel;
                return code.run(buffers, sizes, first, gains && gainsAreWrong ? end - 1 : end, scratch);
            }

            @Override
            public void close() {
                code.close();
            }
        };
    }

    private List<ModelTuner.Tuned> tune(Engine engine, Consumer<String> progress) {
        Program program = engine.compile(layers(), ScheduleHints.DEFAULT);
        Settings settings = new Settings(12, 1, 80, 7, 2, 0, () -> now);
        return new ModelTuner(engine, () -> program.run(INPUTS), settings, progress).tune(BUDGET);
    }

    private long timeOfARun() {
        try (Engine engine = engine()) {
            Program program = engine.compile(layers(), ScheduleHints.DEFAULT);
            long start = now;
            program.run(INPUTS);
            return now - start;
        }
    }

    /** Caches and executables store the digest, so another one would lose their winners. */
    @Test
    void aKernelKeepsItsKeyFromReleaseToRelease() {
        Routine first = Fusion.fuse(layers(), true).getFirst().routine();
        assertThat(KernelKey.of(List.of(first)).form()).isEqualTo("2e5b31df22213794a4398f26c54db222");
    }

    @Test
    void winnersServeTheNextEngine() {
        assertThat(timeOfARun()).isEqualTo(3 * MILLISECOND);
        try (Engine engine = engine()) {
            List<ModelTuner.Tuned> kernels = tune(engine, _ -> {});
            assertThat(kernels).extracting(ModelTuner.Tuned::launches).containsExactly(2, 1);
            assertThat(kernels).extracting(ModelTuner.Tuned::ratio).containsOnly(0.5);
        }
        assertThat(timeOfARun()).isEqualTo(3 * MILLISECOND / 2);
    }

    @Test
    void aWinnerMustWinInsideTheModelToo() {
        gainsOnlyAlone = true;
        try (Engine engine = engine()) {
            ModelTuner.Tuned last = tune(engine, _ -> {}).getLast();
            assertThat(last.tried()).isGreaterThan(1);
            assertThat(last.winner(engine)).isEqualTo(ScheduleHints.DEFAULT);
        }
    }

    @Test
    void aCandidateThatSkipsWorkIsDropped() {
        gainsAreWrong = true;
        try (Engine engine = engine()) {
            assertThat(tune(engine, _ -> {}))
                    .extracting(kernel -> kernel.winner(engine))
                    .containsOnly(ScheduleHints.DEFAULT);
        }
    }

    /** The kernel that was not reached has nearby sizes, but no duel has shown that the winner suits it. */
    @Test
    void anInterruptSavesTheKernelsSoFar() {
        List<String> names = new ArrayList<>();
        try (Engine engine = engine()) {
            tune(engine, name -> {
                names.add(name);
                if (names.size() == 6) {
                    Thread.currentThread().interrupt();
                }
            });
            assertThat(Thread.interrupted()).as("after %s", names).isTrue();
        }
        assertThat(names).hasSize(6).containsOnly("contraction_0");
        assertThat(timeOfARun()).isEqualTo(2 * MILLISECOND);
    }
}
