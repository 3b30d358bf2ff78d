package dev.weft.tune;

import static dev.weft.schedule.Parameter.COLUMNS;
import static dev.weft.schedule.Parameter.ROWS;
import static dev.weft.schedule.Parameter.UNROLL;
import static dev.weft.schedule.ScheduleHints.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.WeftException;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.Test;

/** The search on made-up kernels, which move the clock by what they are said to cost. */
class SearchTest {
    private static final long MILLISECOND = 1_000_000;
    private static final long MINUTE = 60_000 * MILLISECOND;
    private static final Space SPACE = new Space(Map.of(ROWS, 512L, COLUMNS, 1024L, UNROLL, 8L));
    private static final ScheduleHints BEST = ScheduleHints.parse("rows=48 columns=128 unroll=2");

    private final List<ScheduleHints> checked = new ArrayList<>();
    private final AtomicInteger open = new AtomicInteger();
    private long now;
    private ToLongFunction<ScheduleHints> cost = SearchTest::bowl;
    private Predicate<ScheduleHints> wrong = _ -> false;
    private Predicate<ScheduleHints> refused = _ -> false;
    private Runnable progress = () -> {};
    private long coldNanoseconds;
    private int generations = 25;

    /** Lowest at the best, and a fifth higher for each doubling away from it. */
    private static long bowl(ScheduleHints hints) {
        double distance = 0;
        for (var parameter : SPACE.parameters()) {
            long value = hints.get(parameter);
            distance += value == 0 ? 2 : Math.abs(Math.log((double) value / BEST.get(parameter)) / Math.log(2));
        }
        return Math.round(MILLISECOND * (1 + distance / 5));
    }

    private Subject.Trial compile(ScheduleHints hints) {
        if (refused.test(hints)) {
            throw new WeftException("too large");
        }
        open.incrementAndGet();
        return new Subject.Trial() {
            private long spent;

            @Override
            public Object code() {
                return hints;
            }

            @Override
            public void run() {
                if (Thread.currentThread().isInterrupted()) {
                    throw new WeftException("the run was interrupted");
                }
                long time = cost.applyAsLong(hints) * (spent < coldNanoseconds ? 200 : 1);
                spent += time;
                now += time;
            }

            @Override
            public boolean runAndCheck() {
                checked.add(hints);
                run();
                return !wrong.test(hints);
            }

            @Override
            public boolean isBytecode() {
                return coldNanoseconds > 0;
            }

            @Override
            public void close() {
                open.decrementAndGet();
            }
        };
    }

    private Search.Outcome search(long seed, long budget, ScheduleHints... starts) {
        checked.clear();
        Settings settings = new Settings(100, generations, 80, 7, 10, seed, () -> now);
        Search.Outcome outcome =
                new Search(this::compile, SPACE, settings, progress).run(DEFAULT, List.of(starts), budget);
        assertThat(open).as("trials left open").hasValue(0);
        return Objects.requireNonNull(outcome);
    }

    @Test
    void breedingFindsWhatTheFirstGenerationLacks() {
        long bred = 0;
        long drawn = 0;
        for (int seed = 0; seed < 10; seed++) {
            generations = 25;
            Search.Outcome outcome = search(seed, MINUTE);
            assertThat(checked).doesNotHaveDuplicates();
            assertThat(outcome.ranking()).extracting(Measured::nanoseconds).isSorted();
            bred += outcome.winner().nanoseconds() - bowl(BEST);
            generations = 1;
            drawn += search(seed, MINUTE).winner().nanoseconds() - bowl(BEST);
        }
        assertThat(bred).as("the distance from the best").isLessThan(drawn / 3);
    }

    @Test
    void theSeedDecidesWhatIsTriedAfterTheStartingSets() {
        ScheduleHints start = ScheduleHints.parse("rows=7");
        search(1, MINUTE, start);
        List<ScheduleHints> first = List.copyOf(checked);
        assertThat(first).startsWith(start);
        search(1, MINUTE, start);
        assertThat(checked).isEqualTo(first);
        search(2, MINUTE, start);
        assertThat(checked).isNotEqualTo(first);
    }

    @Test
    void whatIsWrongOrDoesNotCompileIsNeverRanked() {
        wrong = hints -> hints.get(ROWS) == 48;
        refused = hints -> hints.get(UNROLL) == 2;
        Search.Outcome outcome = search(1, MINUTE, BEST, BEST.with(UNROLL, 3));
        assertThat(outcome.ranking()).extracting(Measured::hints).noneMatch(wrong.or(refused));
        assertThat(outcome.winner().nanoseconds()).isLessThan(bowl(DEFAULT));
    }

    @Test
    void noiseAndDriftMakeNoWinner() {
        for (int seed = 0; seed < 10; seed++) {
            Random noise = new Random(seed);
            long start = now;
            // Every candidate is 5% slower, on a machine that doubles its speed and jitters by a third.
            cost = hints -> Math.round(MILLISECOND
                    * (hints.isDefault() ? 1 : 1.05)
                    * (now - start < 500 * MILLISECOND ? 2 : 1)
                    * (1 + noise.nextDouble() / 3));
            assertThat(search(seed, MINUTE).winner().hints()).isEqualTo(DEFAULT);
        }
    }

    @Test
    void theBudgetCoversTheDuelsToo() {
        Search.Outcome outcome = search(1, 1000 * MILLISECOND);
        assertThat(now).isBetween(800 * MILLISECOND, 1050 * MILLISECOND);
        assertThat(outcome.winner().nanoseconds()).isLessThan(bowl(DEFAULT));
    }

    @Test
    void anInterruptKeepsTheBestSoFarAndStaysPending() {
        progress = () -> {
            if (checked.size() == 20) {
                Thread.currentThread().interrupt();
            }
        };
        Search.Outcome outcome = search(1, MINUTE);
        assertThat(Thread.interrupted()).isTrue();
        assertThat(checked).hasSize(20);
        assertThat(outcome.winner().nanoseconds())
                .isEqualTo(checked.stream().mapToLong(SearchTest::bowl).min().orElseThrow())
                .isLessThan(bowl(DEFAULT));
    }

    @Test
    void bytecodeIsTimedOnceItIsWarm() {
        coldNanoseconds = 250 * MILLISECOND;
        assertThat(search(1, MINUTE / 6, BEST).winner()).isEqualTo(new Measured(BEST, MILLISECOND));
    }

    @Test
    void resultsMayDifferOnlyByRounding() {
        float[] expected = {100, 1e-6f, Float.NaN, Float.NEGATIVE_INFINITY};
        assertThat(agree(expected, 100.001f, 1e-4f, -Float.NaN, Float.NEGATIVE_INFINITY))
                .isTrue();
        assertThat(agree(expected, 100, 0.1f, Float.NaN, Float.NEGATIVE_INFINITY))
                .isFalse();
        assertThat(agree(expected, Float.NaN, 1e-6f, Float.NaN, Float.NEGATIVE_INFINITY))
                .isFalse();
        assertThat(agree(expected, 100, 1e-6f, 0, Float.NEGATIVE_INFINITY)).isFalse();
        assertThat(agree(expected, 100, 1e-6f, Float.NaN, Float.POSITIVE_INFINITY))
                .isFalse();
        assertThat(Results.agree(
                        DataType.INT32,
                        Tensor.scalar(1 << 30).data(),
                        Tensor.scalar((1 << 30) + 1).data()))
                .isFalse();
    }

    private static boolean agree(float[] expected, float... actual) {
        return Results.agree(
                DataType.FLOAT32, Tensor.of(expected).data(), Tensor.of(actual).data());
    }
}
