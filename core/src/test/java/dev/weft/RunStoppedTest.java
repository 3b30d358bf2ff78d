package dev.weft;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.weft.interrupt.Interrupts;
import dev.weft.runtime.Targets;
import dev.weft.target.Target;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** What a timeout or an interrupt means. The system tests measure how soon they take effect. */
class RunStoppedTest {
    private static final String PAIRS =
            "def pairs(float(N) A, float(M) B) -> (S) { S(n) +=! fabs(A(n) - B(i) * B(j)) }";

    @TempDir
    Path folder;

    private Model load(Options options) throws IOException {
        return Weft.load(Files.writeString(folder.resolve("pairs.tc"), PAIRS), options);
    }

    private static Map<String, Tensor> inputs(int count, int length) {
        Random random = new Random(1);
        float[] values = new float[length];
        for (int position = 0; position < length; position++) {
            values[position] = random.nextFloat();
        }
        return Map.of("A", Tensor.zeros(DataType.FLOAT32, count), "B", Tensor.of(values));
    }

    @Test
    void theTimeoutOfTheOptionsEndsEveryKindOfRun() throws IOException {
        Map<String, Tensor> endless = inputs(1, 1 << 22);
        try (Model model =
                load(Options.defaults().withTimeout(Duration.ofMillis(20)).withThreads(2))) {
            List<Executable> runs = List.of(
                    () -> model.run(endless),
                    () -> model.runValues(endless),
                    () -> model.run(endless, List.of()),
                    () -> model.run(endless, Map.of("S", Tensor.zeros(DataType.FLOAT32, 1))),
                    () -> model.profile(endless));
            for (Executable run : runs) {
                RunStoppedException stopped = catchThrowableOfType(RunStoppedException.class, run::execute);
                assertThat(stopped).hasMessage("the run timed out after 20 ms");
                assertThat(stopped.timedOut()).isTrue();
            }
            assertThat(Thread.interrupted()).isFalse();
        }
    }

    @Test
    void theTimeoutOfACallReplacesThatOfTheOptions() throws IOException {
        try (Model model = load(Options.defaults().withTimeout(Duration.ofNanos(1)))) {
            assertThat(model.run(inputs(1, 8), ChronoUnit.FOREVER.getDuration()))
                    .containsKey("S");
            for (Duration past : List.of(Duration.ZERO, Duration.ofSeconds(Long.MIN_VALUE))) {
                assertThatThrownBy(() -> model.run(inputs(1, 8), past)).isInstanceOf(RunStoppedException.class);
            }
            assertThatThrownBy(() -> model.run(Map.of(), Duration.ofDays(1))).isExactlyInstanceOf(WeftException.class);
        }
        assertThatThrownBy(() -> Options.defaults().withTimeout(Duration.ZERO))
                .hasMessageContaining("must be positive");
    }

    @Test
    void anInterruptIsNoTimeoutAndStaysPending() throws IOException {
        try (Model model = load(Options.defaults())) {
            Thread.currentThread().interrupt();
            RunStoppedException stopped =
                    catchThrowableOfType(RunStoppedException.class, () -> model.run(inputs(1, 8)));
            assertThat(Thread.interrupted()).isTrue();
            assertThat(stopped.timedOut()).isFalse();
        }
    }

    /** A run that defers interrupts takes the usual code, however long its tiles are. */
    @Test
    void stoppableCodeGivesTheSameBits() throws IOException {
        for (Target target : Targets.usable()) {
            Map<String, Tensor> inputs = inputs(65, target.callsJava() ? 301 : 1501);
            try (Model model = load(Options.defaults().withTarget(target.name()))) {
                List<float[]> usual = new ArrayList<>();
                Interrupts.defer(() -> usual.add(model.run(inputs).get("S").toFloatArray()));
                assertThat(model.run(inputs).get("S").toFloatArray()).isEqualTo(usual.getFirst());
            }
        }
    }
}
