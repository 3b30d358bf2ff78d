package dev.weft.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.cli.TimeEvaluator.Parameters;
import dev.weft.cli.TimeEvaluator.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimeEvaluatorTest {
    private static final long MILLI = 1_000_000;

    private final List<String> events = new ArrayList<>();
    private long now;
    private int calls;

    private Result evaluate(Parameters parameters, IntToLongFunction nanosOfCall) throws InterruptedException {
        TimeEvaluator.Clock clock = new TimeEvaluator.Clock() {
            @Override
            public long nanos() {
                return now;
            }

            @Override
            public void sleep(long millis) {
                events.add("sleep " + millis + " at " + calls);
            }
        };
        return new TimeEvaluator(parameters, clock)
                .evaluate(() -> now += nanosOfCall.applyAsLong(calls++), () -> events.add("prepare at " + calls));
    }

    @ParameterizedTest
    @CsvSource({"3, 100, 11, 26", "8, 100, 12, 33", "10, 100, 10, 21", "3, 0, 11, 26"})
    void blocksGrowToTheLeastLength(int number, int zeroLimit, int grown, int allCalls) throws InterruptedException {
        Result result = evaluate(new Parameters(number, 2, 10, zeroLimit, 0, 1, 0, 0), _ -> MILLI);
        assertThat(result.seconds().values()).containsExactly(0.001, 0.001);
        assertThat(result.numbers()).containsExactly(grown, grown);
        assertThat(calls).isEqualTo(allCalls);
    }

    @Test
    void aStoppedClockIsGivenUpOn() throws InterruptedException {
        Result result = evaluate(new Parameters(2, 2, 10, 5, 0, 1, 0, 0), _ -> 0);
        assertThat(result.seconds().values()).containsExactly(0.0, 0.0);
        assertThat(calls).isEqualTo(1 + 2 * 5 * 2);
    }

    @Test
    void preparationAndPausesFrameTheRepeats() throws InterruptedException {
        evaluate(new Parameters(2, 3, 0, 100, 7, 2, 4096, 0), _ -> MILLI);
        assertThat(events)
                .containsExactly("prepare at 1", "sleep 7 at 3", "prepare at 3", "prepare at 5", "sleep 7 at 7");
    }

    @Test
    void warmUpLastsUntilTimesSettle() throws InterruptedException {
        Result result = evaluate(new Parameters(1, 1, 0, 100, 0, 1, 0, 60_000), call -> Math.max(1, 40 - call) * MILLI);
        assertThat(result.seconds().values()).containsExactly(0.001);
        assertThat(now).isLessThan(2000 * MILLI);
    }

    @Test
    void warmUpEndsAtItsLimit() throws InterruptedException {
        evaluate(new Parameters(1, 1, 0, 100, 0, 1, 0, 50), _ -> MILLI);
        assertThat(calls).isEqualTo(1 + 50 + 1);
    }

    @Test
    void senselessParametersAreRefused() {
        assertThatThrownBy(() -> new Parameters(1, 0, 0, 0, 0, 1, 0, 0)).hasMessageStartingWith("repeat ");
        assertThatThrownBy(() -> new Parameters(1, 1, 0, 0, 0, 0, 0, 0)).hasMessageContaining("repeats-to-cooldown");
        assertThatThrownBy(() -> new Parameters(1, 1, 0, 0, 0, 1, -1, 0)).hasMessageContaining("cache-flush-bytes");
    }

    @Test
    void statistics() {
        Samples samples = new Samples(List.of(9.0, 2.0, 4.0, 4.0, 5.0, 5.0, 7.0, 4.0));
        assertThat(List.of(samples.mean(), samples.median(), samples.min(), samples.max(), samples.standardDeviation()))
                .containsExactly(5.0, 4.5, 2.0, 9.0, 2.0);
        assertThat(new Samples(List.of(0.5, 2.0)).geometricMean()).isEqualTo(1.0);
    }
}
