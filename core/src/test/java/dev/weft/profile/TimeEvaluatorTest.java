package dev.weft.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimeEvaluatorTest {
    private static final long MILLI = 1_000_000;

    private final List<String> events = new ArrayList<>();
    private long now;
    private int calls;
    private final TimeEvaluator evaluator = new TimeEvaluator()
            .clock(_ -> Timer.onClock(() -> now), millis -> events.add("sleep " + millis + " at " + calls));

    private Timings evaluate(IntToLongFunction nanosOfCall) throws InterruptedException {
        return evaluator.evaluate(() -> now += nanosOfCall.applyAsLong(calls++));
    }

    @Test
    void theDefaultIsOneBlockOfTen() throws InterruptedException {
        assertThat(evaluate(_ -> MILLI)).isEqualTo(new Timings(List.of(0.001), List.of(10)));
        assertThat(calls).isEqualTo(11);
        assertThat(events).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"3, 100, 11, 26", "8, 100, 12, 33", "10, 100, 10, 21", "3, 0, 11, 26"})
    void blocksGrowToTheLeastLength(int number, int zeroLimit, int grown, int allCalls) throws InterruptedException {
        evaluator.number(number).repeat(2).minRepeatMs(10).limitZeroTimeIterations(zeroLimit);
        assertThat(evaluate(_ -> MILLI)).isEqualTo(new Timings(List.of(0.001, 0.001), List.of(grown, grown)));
        assertThat(calls).isEqualTo(allCalls);
    }

    @Test
    void growthCannotOverflow() {
        assertThat(TimeEvaluator.grown(1 << 30, 1, Integer.MAX_VALUE * MILLI)).isEqualTo(Integer.MAX_VALUE);
    }

    @Test
    void aStoppedClockIsGivenUpOn() throws InterruptedException {
        evaluator.number(2).repeat(2).minRepeatMs(10).limitZeroTimeIterations(5);
        assertThat(evaluate(_ -> 0).results()).containsExactly(0.0, 0.0);
        assertThat(calls).isEqualTo(1 + 2 * 5 * 2);
        evaluator.warmupMs(1000);
        assertThat(evaluate(_ -> 0).results()).containsExactly(0.0, 0.0);
    }

    @Test
    void preparationWaitsAndPausesFrameTheRepeatsUntimed() throws InterruptedException {
        DeviceId.registerWait("queue", _ -> events.add("wait"));
        evaluator.device(new DeviceId("queue", 0)).number(2).repeat(3).cacheFlushBytes(4099);
        evaluator.cooldownIntervalMs(7).repeatsToCooldown(2);
        Timings timings = evaluator
                .<Long>wrap(
                        nanos -> {
                            calls++;
                            return now += nanos;
                        },
                        nanos -> {
                            now += nanos;
                            TimeEvaluator.cacheFlush(4096).run();
                            events.add("prepare at " + calls);
                        })
                .run(MILLI);
        assertThat(timings.results()).containsExactly(0.001, 0.001, 0.001);
        assertThat(String.join(", ", events))
                .isEqualTo(
                        "wait, prepare at 1, wait, sleep 7 at 3, prepare at 3, wait, prepare at 5, wait, sleep 7 at 7");
    }

    @Test
    void warmUpLastsUntilTimesSettle() throws InterruptedException {
        evaluator.number(1).warmupMs(60_000);
        assertThat(evaluate(call -> Math.max(1, 40 - call) * MILLI).results()).containsExactly(0.001);
        assertThat(now).isLessThan(2000 * MILLI);
    }

    @Test
    void warmUpEndsAtItsLimit() throws InterruptedException {
        evaluator.number(1).warmupMs(50);
        evaluate(_ -> MILLI);
        assertThat(calls).isEqualTo(1 + 50 + 1);
    }

    @Test
    void aPauseCanBeInterrupted() {
        TimeEvaluator real = new TimeEvaluator().number(1).cooldownIntervalMs(60_000);
        assertThatThrownBy(() -> real.evaluate(() -> {
                    if (++calls == 2) {
                        Thread.currentThread().interrupt();
                    }
                    return calls;
                }))
                .isInstanceOf(InterruptedException.class);
    }

    @Test
    void senselessSettingsAreRefused() {
        Map<String, Runnable> settings = Map.of(
                "number", () -> evaluator.number(0),
                "repeat", () -> evaluator.repeat(0),
                "min-repeat-ms", () -> evaluator.minRepeatMs(-1),
                "limit-zero-time-iterations", () -> evaluator.limitZeroTimeIterations(-1),
                "cooldown-interval-ms", () -> evaluator.cooldownIntervalMs(-1),
                "repeats-to-cooldown", () -> evaluator.repeatsToCooldown(0),
                "cache-flush-bytes", () -> evaluator.cacheFlushBytes(Long.MAX_VALUE),
                "preproc-flush-bytes", () -> TimeEvaluator.cacheFlush(-1),
                "warmup-ms", () -> evaluator.warmupMs(-1));
        settings.forEach((name, setting) -> assertThatThrownBy(setting::run)
                .isInstanceOf(WeftException.class)
                .hasMessageStartingWith(name + " must"));
    }

    @Test
    void statistics() {
        Timings timings = new Timings(List.of(9.0, 2.0, 4.0, 4.0, 5.0, 5.0, 7.0, 4.0), List.of(1, 1, 1, 1, 1, 1, 1, 1));
        assertThat(List.of(timings.mean(), timings.median(), timings.min(), timings.max(), timings.std()))
                .containsExactly(5.0, 4.5, 2.0, 9.0, 2.0);
        assertThat(timings.toString().lines())
                .containsExactly(
                        "Execution time summary:",
                        " mean (ms)   median (ms)    max (ms)     min (ms)     std (ms)  ",
                        " 5000.0000    4500.0000    9000.0000    2000.0000    2000.0000  ");
    }
}
