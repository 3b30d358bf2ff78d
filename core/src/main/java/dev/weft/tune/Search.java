package dev.weft.tune;

import dev.weft.WeftException;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tune.Subject.Trial;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One genetic search. An interrupt ends it as the budget would, and is left pending for the caller. */
public final class Search {
    private static final int COMPILING_THREADS =
            Math.min(8, Runtime.getRuntime().availableProcessors());
    private static final Executor COMPILER =
            task -> Thread.ofPlatform().daemon().name("weft-tuner").start(task);

    /** So many of the fastest meet the baseline again, since the very fastest may only have been lucky. */
    private static final int FINALISTS = 3;

    /** A candidate's samples get at most one such part of the budget. */
    private static final int PARTS = 100;

    /**
     * What a search found.
     *
     * @param ranking the winner, which may be the baseline, and then slower candidates by time
     * @param tried the distinct codes that were run
     * @param complete whether the first starting set, the winner of an earlier search, was reached
     */
    public record Outcome(List<Measured> ranking, Measured baseline, int tried, boolean complete) {
        public Measured winner() {
            return ranking.getFirst();
        }
    }

    private final Subject subject;
    private final Space space;
    private final Settings settings;
    private final Runnable progress;
    private final Stopwatch stopwatch;

    /** The first candidate that gave each code. */
    private final Map<Object, Measured> byCode = new LinkedHashMap<>();

    /** Null for one that did not compile. */
    private final Map<ScheduleHints, @Nullable Measured> byHints = new HashMap<>();

    private long best;
    private boolean interrupted;

    /** @param progress is told of each code that was run */
    public Search(Subject subject, Space space, Settings settings, Runnable progress) {
        this.subject = subject;
        this.space = space;
        this.settings = settings;
        this.progress = progress;
        this.stopwatch = new Stopwatch(settings.clock());
    }

    /**
     * Null if it was interrupted before the baseline had been timed.
     *
     * @param baseline what a winner must beat; its parameters outside the space are in every random candidate
     * @param budget in nanoseconds
     */
    public @Nullable Outcome run(ScheduleHints baseline, List<ScheduleHints> starts, long budget) {
        long start = now();
        try (Trial defender = subject.compile(baseline)) {
            best = stopwatch.calibrate(defender, budget / PARTS);
            Measured usual = new Measured(baseline, best);
            byCode.put(defender.code(), usual);
            byHints.put(baseline, usual);
            long reserve = Math.min(budget / 3, budget / 20 + best * FINALISTS * 2 * Duel.MOST_ROUNDS);
            evolve(baseline, starts, start + budget - reserve, budget / PARTS);
            Measured winner = confirm(defender, usual, reserve);
            return new Outcome(
                    ranking(winner),
                    usual,
                    byCode.size(),
                    starts.stream().limit(1).allMatch(byHints::containsKey));
        } catch (WeftException failure) {
            if (isInterrupted()) {
                return null;
            }
            throw failure;
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void evolve(ScheduleHints baseline, List<ScheduleHints> starts, long deadline, long patience) {
        Breeding breeding = new Breeding(space, baseline, settings);
        List<ScheduleHints> members = breeding.first(starts);
        for (int generation = 0; generation < settings.generations(); generation++) {
            List<ScheduleHints> unknown = members.stream()
                    .distinct()
                    .filter(member -> !byHints.containsKey(member))
                    .toList();
            for (int first = 0; first < unknown.size(); first += COMPILING_THREADS) {
                if (isOver(deadline)) {
                    return;
                }
                measure(
                        unknown.subList(first, Math.min(first + COMPILING_THREADS, unknown.size())),
                        deadline,
                        patience);
            }
            if (isOver(deadline)) {
                return;
            }
            // Members with the same code count once, which leaves places for children.
            members = breeding.next(fastestFirst(members.stream()
                    .map(byHints::get)
                    .filter(Objects::nonNull)
                    .distinct()
                    .toList()));
        }
    }

    /** Compiles them side by side, and then runs one at a time. */
    private void measure(List<ScheduleHints> batch, long deadline, long patience) {
        List<CompletableFuture<Trial>> compiled = batch.stream()
                .map(hints -> CompletableFuture.supplyAsync(() -> subject.compile(hints), COMPILER))
                .toList();
        CompletableFuture.allOf(compiled.toArray(CompletableFuture<?>[]::new))
                .exceptionally(_ -> null)
                .join();
        try {
            for (int position = 0; position < batch.size() && !isOver(deadline); position++) {
                measure(batch.get(position), compiled.get(position), patience);
            }
        } finally {
            compiled.stream()
                    .filter(trial -> !trial.isCompletedExceptionally())
                    .forEach(trial -> trial.join().close());
        }
    }

    private void measure(ScheduleHints hints, CompletableFuture<Trial> compiled, long patience) {
        Trial trial;
        try {
            trial = compiled.join();
        } catch (CompletionException failure) {
            if (!(failure.getCause() instanceof WeftException)) {
                throw new IllegalStateException("cannot compile with " + hints, failure.getCause());
            }
            byHints.put(hints, null);
            return;
        }
        Object code = trial.code();
        if (!byCode.containsKey(code)) {
            long time = Stopwatch.DROPPED;
            try {
                time = stopwatch.score(trial, best, patience);
            } catch (WeftException failure) {
                if (isInterrupted()) {
                    return;
                }
            }
            best = Math.min(best, time);
            byCode.put(code, new Measured(hints, time));
            progress.run();
        }
        byHints.put(hints, byCode.get(code));
    }

    /** After an interrupt only the fastest gets its duel, and a second interrupt ends that too. */
    private Measured confirm(Trial defender, Measured usual, long reserve) {
        long start = now();
        Measured winner = usual;
        List<Measured> finalists = fastestFirst(List.copyOf(byCode.values())).stream()
                .filter(candidate -> !candidate.equals(usual))
                .limit(isInterrupted() ? 1 : FINALISTS)
                .toList();
        for (Measured finalist : finalists) {
            try (Trial challenger = subject.compile(finalist.hints())) {
                Duel duel = stopwatch.duel(defender, challenger, interrupted ? 0 : reserve / FINALISTS);
                long time = Math.round(usual.nanoseconds() * duel.ratio());
                if (duel.challengerWins() && time < winner.nanoseconds()) {
                    winner = new Measured(finalist.hints(), time);
                }
            } catch (WeftException failure) {
                boolean first = !interrupted;
                if (isInterrupted()) {
                    return first && winner.equals(usual) ? confirm(defender, usual, 0) : winner;
                }
            }
            if (now() - start >= reserve) {
                break;
            }
        }
        return winner;
    }

    /** Leaves out those that seemed faster than the winner, and did not prove it. */
    private List<Measured> ranking(Measured winner) {
        List<Measured> ranking = new ArrayList<>(List.of(winner));
        for (Measured other : fastestFirst(List.copyOf(byCode.values()))) {
            if (!other.hints().equals(winner.hints()) && other.nanoseconds() >= winner.nanoseconds()) {
                ranking.add(other);
            }
        }
        return ranking;
    }

    private static List<Measured> fastestFirst(List<Measured> candidates) {
        return candidates.stream()
                .filter(candidate -> candidate.nanoseconds() != Stopwatch.DROPPED)
                .sorted(Comparator.comparingLong(Measured::nanoseconds))
                .toList();
    }

    private boolean isOver(long deadline) {
        return isInterrupted() || now() - deadline >= 0;
    }

    /** Takes the interrupt off the thread, since no kernel runs while it is pending. */
    private boolean isInterrupted() {
        interrupted |= Thread.interrupted();
        return interrupted;
    }

    private long now() {
        return settings.clock().getAsLong();
    }
}
