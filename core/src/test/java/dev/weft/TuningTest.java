package dev.weft;

import static dev.weft.runtime.Graphs.quarters;
import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.MappingOptions.FusionStrategy;
import dev.weft.profile.LoggedWarnings;
import dev.weft.runtime.Candidates;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The public side of tuning. On its clock all candidates tie, so a test that needs a winner writes one into the cache. */
class TuningTest {
    private static final String SOURCE = """
            def product(float(M, K) A, float(K, N) B) -> (C) { C(m, n) +=! A(m, k) * B(k, n) }
            def centred(float(M, K) A, float(K, N) B) -> (C) {
                T(k) +=! B(k, n)
                U(k) max=! B(k, n) - T(k)
                C(k, n) = B(k, n) - U(k)
            }
            """;
    private static final String RENAMED =
            "def f(float(P,Q) X, float(Q,R) Y) -> (Z) {\n Z(i,j) +=! X(i,r) * Y(r,j) # same\n}";
    private static final List<Tensor> INPUTS = inputs(40);

    @TempDir
    Path folder;

    private static List<Tensor> inputs(int rows) {
        return List.of(quarters(FLOAT32, 1, rows, 100), quarters(FLOAT32, 2, 100, 200));
    }

    private static Tuning brief() {
        AtomicLong clock = new AtomicLong();
        return Tuning.defaults().withPopulation(6).withGenerations(1).withClock(() -> clock.addAndGet(20_000_000));
    }

    private Options cached() {
        return Options.defaults().withThreads(1).withCache(folder.resolve("cache"));
    }

    private void crown(String parameters) throws IOException {
        Path cache = folder.resolve("cache");
        Files.writeString(cache, Files.readString(cache).replaceFirst("default", parameters));
    }

    private static Object code(CompilationUnit unit, int handle) {
        return Candidates.codeOf(unit.program(handle).program());
    }

    private static float[] result(CompilationUnit unit, String name, int handle) {
        List<Tensor> outputs = new ArrayList<>();
        unit.run(name, INPUTS, outputs, handle);
        return outputs.getFirst().toFloatArray();
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            product; tile=12
            product; tile=0,64
            product; tile=0,0,20
            centred; tile=3
            centred; unroll=1
            product; mapToBlocks=2,2
            product; mapToThreads=1
            product; maxSharedMemory=4096
            product; useSharedMemory=false
            product; usePrivateMemory=false
            centred; usePrivateMemory=false
            product; matchLibraryCalls=false
            centred; outerScheduleFusionStrategy=MIN
            centred; intraTileScheduleFusionStrategy=MIN
            """)
    void eachOptionChangesTheCodeAndNotTheResult(String name, String option) {
        try (CompilationUnit unit = new CompilationUnit()) {
            unit.define(SOURCE);
            int usual = unit.compile(name, INPUTS);
            int other = unit.compile(name, INPUTS, MappingOptions.parse("naive " + option));
            assertThat(code(unit, other)).isNotEqualTo(code(unit, usual));
            assertThat(result(unit, name, other)).isEqualTo(result(unit, name, usual));
        }
    }

    @Test
    void aDefGivesItsBestSetsWithTheFixedOptionsInEach() {
        MappingOptions fixed = MappingOptions.naive().unroll(2).scheduleFusionStrategy(FusionStrategy.MAX);
        List<Tuning.Progress> steps = new ArrayList<>();
        Tuning tuning = brief().withFixedOptions(fixed)
                .withStartingOptions(MappingOptions.mlp().tile(7).unroll(8))
                .withBest(3)
                .withProgress(steps::add);
        try (CompilationUnit unit = new CompilationUnit(cached())) {
            unit.define(SOURCE);
            List<Tuning.Candidate> best = unit.tune("product", INPUTS, tuning);
            assertThat(best).hasSize(3).extracting(Tuning.Candidate::options).startsWith(fixed, fixed.tile(7, 0, 0));
            for (Tuning.Candidate candidate : best) {
                assertThat(candidate.options().unroll()).isEqualTo(2);
                assertThat(result(unit, "product", unit.compile("product", INPUTS, candidate.options())))
                        .isEqualTo(result(unit, "product", unit.compile("product", INPUTS)));
            }
        }
        assertThat(steps).extracting(Tuning.Progress::candidates).startsWith(1, 2);
        assertThat(folder.resolve("cache")).doesNotExist();
    }

    @Test
    void theCacheServesOtherNamesAndNearbySizes() throws IOException {
        try (CompilationUnit unit = new CompilationUnit(cached())) {
            unit.define(SOURCE);
            unit.tune("product", INPUTS, brief());
        }
        crown("rows=12");
        try (CompilationUnit unit = new CompilationUnit(cached())) {
            unit.define(RENAMED);
            for (int rows : new int[] {40, 60, 100}) {
                Object asked = code(
                        unit,
                        unit.compile("f", inputs(rows), MappingOptions.naive().tile(12)));
                assertThat(code(unit, unit.compile("f", inputs(rows))).equals(asked))
                        .isEqualTo(rows < 100);
            }
        }
    }

    @Test
    void aDefsWinnerDecidesItsFusion() throws IOException {
        try (CompilationUnit unit = new CompilationUnit(cached())) {
            unit.define(SOURCE);
            unit.tune("centred", INPUTS, brief());
        }
        crown("fusion=off");
        try (CompilationUnit unit = new CompilationUnit(cached())) {
            unit.define(SOURCE);
            assertThat((List<?>) code(unit, unit.compile("centred", INPUTS))).hasSize(3);
        }
    }

    @Test
    void anExecutableKeepsItsParametersForTheirTarget() throws IOException {
        Path source = Files.writeString(folder.resolve("f.tc"), RENAMED);
        Path saved = folder.resolve("f.weft");
        Map<String, Tensor> inputs = Map.of("X", INPUTS.getFirst(), "Y", INPUTS.getLast());
        Options plain = Options.defaults().withThreads(1);
        String untuned;
        try (Model model = Weft.load(source, cached())) {
            untuned = model.describe("kernels", inputs);
            assertThat(model.tune(inputs, brief()))
                    .singleElement()
                    .satisfies(kernel -> assertThat(kernel.candidates()).isGreaterThan(1));
        }
        crown("rows=12");
        String tuned;
        String target;
        try (Model model = Weft.load(source, cached())) {
            tuned = model.describe("kernels", inputs);
            target = model.target();
            model.executable(inputs).saveToFile(saved);
        }
        assertThat(tuned).isNotEqualTo(untuned);
        if (!target.equals("jvm")) {
            try (Model elsewhere = Weft.load(saved, plain.withTarget("jvm"));
                    Model fresh = Weft.load(source, plain.withTarget("jvm"))) {
                assertThat(elsewhere.describe("kernels", inputs)).isEqualTo(fresh.describe("kernels", inputs));
                saved = folder.resolve("again.weft");
                elsewhere.executable().saveToFile(saved);
            }
        }
        try (Model model = Weft.load(saved, plain)) {
            assertThat(model.describe("kernels", inputs)).isEqualTo(tuned);
            // The default ties with it now, and so takes its place in the live model.
            model.tune(inputs, brief());
            assertThat(model.describe("kernels", inputs)).isEqualTo(untuned);
        }
    }

    @Test
    void anInterruptedModelSavesAndStaysUsable() throws IOException {
        Map<String, Tensor> inputs = Map.of("X", INPUTS.getFirst(), "Y", INPUTS.getLast());
        try (Model model = Weft.load(Files.writeString(folder.resolve("f.tc"), RENAMED), cached())) {
            float[] before = model.run(inputs).get("Z").toFloatArray();
            List<Tuning.Kernel> kernels = model.tune(
                    inputs, brief().withProgress(_ -> Thread.currentThread().interrupt()));
            assertThat(Thread.interrupted()).isTrue();
            assertThat(kernels.getFirst().candidates()).isEqualTo(2);
            assertThat(folder.resolve("cache")).content().contains("default");
            assertThat(model.run(inputs).get("Z").toFloatArray()).isEqualTo(before);
        }
    }

    @Test
    void aCacheForOtherThreadsGivesOneWarning() {
        try (LoggedWarnings warnings = new LoggedWarnings()) {
            for (int threads : new int[] {1, 1, 2}) {
                assertThat(warnings.messages).isEmpty();
                try (CompilationUnit unit = new CompilationUnit(cached().withThreads(threads))) {
                    unit.define(SOURCE);
                    unit.compile("centred", INPUTS, MappingOptions.naive());
                    unit.tune("product", INPUTS, brief());
                }
            }
            assertThat(warnings.messages)
                    .singleElement()
                    .asString()
                    .containsSubsequence("has nothing yet", "with 2 threads", "last tuned for", "with 1 thread");
        }
    }

    @Test
    void closingAModelEndsItsSearch() throws IOException, InterruptedException {
        Map<String, Tensor> inputs = Map.of("X", INPUTS.getFirst(), "Y", INPUTS.getLast());
        try (Model model = Weft.load(Files.writeString(folder.resolve("f.tc"), RENAMED), cached())) {
            Thread closer = Thread.ofPlatform().unstarted(model::close);
            Tuning closing = brief().withProgress(_ -> {
                closer.start();
                while (closer.getState() != Thread.State.WAITING) {
                    Thread.onSpinWait();
                }
            });
            assertThatThrownBy(() -> model.tune(inputs, closing)).hasMessageContaining("tuning after close");
            closer.join();
            assertThat(folder.resolve("cache")).doesNotExist();
        }
    }

    @Test
    void closingAUnitDuringASearchKeepsTheEarlierWinner() throws IOException {
        try (CompilationUnit unit = new CompilationUnit(cached())) {
            unit.define(SOURCE);
            unit.tune("product", INPUTS, brief());
            crown("rows=12");
            String before = Files.readString(folder.resolve("cache"));
            assertThatThrownBy(() -> unit.tune("product", INPUTS, brief().withProgress(_ -> unit.close())))
                    .hasMessageContaining("tuning after close");
            assertThat(folder.resolve("cache")).hasContent(before);
        }
    }

    @Test
    void whatCannotWorkIsRefusedBeforeTheSearch() throws IOException {
        assertThatThrownBy(() -> Tuning.defaults().withBudget(Duration.ZERO)).hasMessageContaining("budget");
        assertThatThrownBy(() -> Tuning.defaults().withMutationRate(101)).hasMessageContaining("from 0 to 100");
        Options lost = Options.defaults().withCache(folder.resolve("absent/cache"));
        try (CompilationUnit unit = new CompilationUnit(lost)) {
            unit.define(SOURCE);
            assertThatThrownBy(() -> unit.tune("product", INPUTS, brief())).hasMessageContaining("folder is missing");
        }
        try (Model model = Weft.load(Files.writeString(folder.resolve("f.tc"), RENAMED))) {
            assertThatThrownBy(() -> model.tune(Map.of(), brief())).isInstanceOf(WeftException.class);
            assertThatThrownBy(() -> model.tune(Map.of(), brief().withStartingOptions(MappingOptions.mlp())))
                    .hasMessageContaining("for a def");
        }
    }
}
