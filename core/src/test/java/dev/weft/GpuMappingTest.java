package dev.weft;

import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.device.Devices;
import dev.weft.graph.Graph;
import dev.weft.graph.Interpreter;
import dev.weft.kernel.GridMachine;
import dev.weft.runtime.Candidates;
import dev.weft.runtime.Graphs;
import dev.weft.schedule.GridPlan;
import dev.weft.schedule.GridScheduler;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.gpu.Dialect;
import dev.weft.target.gpu.Renderer;
import dev.weft.tc.Definition;
import dev.weft.tc.Specialization;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GpuMappingTest {
    private static final GridMachine MACHINE = new GridMachine(1024, 48 << 10, 8, true, false, false);

    private static final String SOURCE = """
            def scale(float(N, K) X) -> (Y) { Y(n, k) = 2 * X(n, k) }
            def sum(float(N, K) X) -> (Y) { Y(n) +=! X(n, k) }
            def product(float(N, K) X) -> (Y) { Y(n, m) +=! X(n, k) * X(m, k) }
            def center(float(N, K) X) -> (Y) {
              H(n) max=! X(n, k)
              D(n, k) = (X(n, k) - H(n)) * (X(n, k) - H(n))
              S(n) +=! D(n, k)
              Y(n, k) = D(n, k) - S(n)
            }
            def pick(float(N, K) X, int32(N, J) I) -> (Y) { Y(n) +=! X(n, I(n, j)) }
            def attend(float(N, D) X, float(N, N) B, int32(N) I) -> (Y) {
              P(i, j) +=! X(i, d) * X(j, d)
              S(i, j) = P(i, j) + B(i, j)
              H(i) max=! S(i, j)
              E(i, j) = exp(S(i, j) - H(i))
              T(i) +=! E(i, j)
              W(i, j) = E(i, j) / T(i)
              Y(i, d) +=! W(i, j) * X(I(j), d)
            }
            """;

    private static final List<Tensor> INPUTS = List.of(Graphs.quarters(FLOAT32, 1, 150, 300));

    @ParameterizedTest
    @CsvSource({"scale", "sum", "center", "product"})
    void theGridIsWhatWasAskedFor(String name) {
        GridPlan.Launch launch =
                plan(name, "naive mapToThreads=16,4 mapToBlocks=1,3").passes().getFirst();
        assertThat(launch.kernel().threads()).isEqualTo(64);
        assertThat(launch.blocks().constant()).isEqualTo(3);
        assertThat(plan(name, "singleThread").passes()).allSatisfy(pass -> {
            assertThat(pass.kernel().threads()).isOne();
            assertThat(pass.blocks().constant()).isOne();
        });
    }

    @ParameterizedTest
    @CsvSource({"sum", "center", "product"})
    void sharedMemoryIsBounded(String name) {
        assertThat(plan(name, "naive").passes().getFirst().kernel().sharedBytes())
                .isGreaterThan(1000);
        assertThat(plan(name, "naive maxSharedMemory=1000").passes())
                .allMatch(pass -> pass.kernel().sharedBytes() <= 1000);
        assertThat(plan(name, "naive useSharedMemory=false").passes())
                .allMatch(pass -> pass.kernel().sharedBytes() == 0);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            scale   | tile=2048
            scale   | unroll=2
            sum     | tile=16
            sum     | tile=0,0,100
            sum     | unroll=2
            center  | tile=16
            center  | unroll=2
            center  | usePrivateMemory=false
            product | tile=16,16,4
            product | usePrivateMemory=false
            product | matchLibraryCalls=false
            """)
    void anOptionChangesTheCode(String name, String option) {
        assertThat(plan(name, "naive " + option)).isNotEqualTo(plan(name, "naive"));
        assertThat(plan(name, "naive")).isEqualTo(plan(name, "naive"));
    }

    @Test
    void optionsSayWhatTheTunerFinds() {
        ScheduleHints hints =
                ScheduleHints.parse("rows=4 depth=32 unroll=2 blocks=7 threads=96 shared=off private=off");
        Mapping mapping = new GpuMapping();
        assertThat(mapping.hintsOf(mapping.optionsOf(hints))).isEqualTo(hints);
        assertThat(mapping.hintsOf(MappingOptions.naive()).isDefault()).isTrue();
    }

    @Test
    void theTunerSearchesTheGrid(@TempDir Path folder) throws IOException {
        String device = Devices.openCl().name();
        Path cache = folder.resolve("tuning");
        try (CompilationUnit unit = open(Options.defaults().withCache(cache))) {
            MappingOptions start = MappingOptions.naive().mapToThreads(128);
            List<String> tried = new ArrayList<>();
            Tuning tuning = Tuning.defaults()
                    .withBudget(Duration.ofMinutes(1))
                    .withPopulation(3)
                    .withGenerations(1)
                    .withStartingOptions(start)
                    .withProgress(progress -> tried.add(progress.toString()));
            List<Tuning.Candidate> best = unit.tune("center", INPUTS, tuning);
            assertThat(tried).hasSizeGreaterThan(1);
            List<Tensor> outputs = new ArrayList<>();
            unit.run(
                    "center",
                    INPUTS,
                    outputs,
                    unit.compile("center", INPUTS, best.getLast().options()));
            assertThat(outputs.getFirst()
                            .data()
                            .mismatch(Interpreter.run(graph("center"), INPUTS)
                                    .getFirst()
                                    .data()))
                    .isEqualTo(-1);
        }
        assertThat(Files.readString(cache)).contains(device.strip() + "\topencl\t");
    }

    @Test
    void oneLaneOfATreeCanFailItsCheck() {
        Devices.openCl();
        int[] positions = new int[150 * 64];
        positions[77 * 64 + 41] = 300;
        List<Tensor> inputs = List.of(INPUTS.getFirst(), Tensor.of(positions, 150, 64));
        try (CompilationUnit unit = open(Options.defaults())) {
            assertThatThrownBy(() -> unit.run("pick", inputs, new ArrayList<>(), unit.compile("pick", inputs)))
                    .isInstanceOf(WeftException.class)
                    .hasMessageContaining("index 300 is out of bounds for dimension 1 of X");
        }
    }

    /** The block goes on to more queries, and its threads must still agree on which keys to skip. */
    @Test
    void aThreadThatHasFailedSkipsTheSameTilesOfAttentionAsItsBlock() {
        List<Tensor> inputs =
                List.of(Tensor.zeros(FLOAT32, 192, 16), Tensor.zeros(FLOAT32, 192, 192), Tensor.of(new int[192], 192));
        GridPlan plan = plan(graph("attend", inputs), "naive mapToBlocks=1");
        String source = Renderer.render(plan.passes().getFirst().kernel(), Dialect.CUDA);
        assertThat(source).contains("sound = false");
        List<String> beforeTheBranch = source.lines()
                .takeWhile(line -> !line.matches(" *if \\(v\\d+\\) \\{"))
                .toList();
        assertThat(beforeTheBranch.reversed().stream()
                        .filter(line -> line.contains("common)["))
                        .findFirst())
                .get()
                .asString()
                .doesNotContain("sound");
    }

    private static CompilationUnit open(Options options) {
        CompilationUnit unit = new CompilationUnit(options.withTarget("opencl"));
        unit.define(SOURCE);
        return unit;
    }

    private static Graph graph(String name) {
        return graph(name, INPUTS);
    }

    private static Graph graph(String name, List<Tensor> inputs) {
        Definition definition = Definition.parseAll("t.tc", SOURCE).stream()
                .filter(candidate -> candidate.name().equals(name))
                .findFirst()
                .orElseThrow();
        return new Specialization(definition, Specialization.Signature.of(definition, inputs)).graph();
    }

    private static GridPlan plan(String name, String options) {
        return plan(graph(name), options);
    }

    private static GridPlan plan(Graph graph, String options) {
        return new GridScheduler(Candidates.routinesOf(graph).getFirst())
                .schedule(MACHINE, new GpuMapping().hintsOf(MappingOptions.parse(options)));
    }
}
