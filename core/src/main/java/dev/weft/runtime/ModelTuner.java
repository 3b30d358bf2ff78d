package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import dev.weft.tune.Duel;
import dev.weft.tune.KernelKey;
import dev.weft.tune.Measured;
import dev.weft.tune.Search;
import dev.weft.tune.Settings;
import dev.weft.tune.Space;
import dev.weft.tune.TuningCache;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Tunes a model kernel by kernel. One run finds each kernel's share of the time, and the next stops at each to search on
 * the data that it has been given. Alone a kernel finds its weights in the cache, so the winners must then win again in
 * whole runs.
 */
public final class ModelTuner {
    /** A kernel is searched only if its part of the budget covers a few candidates and a duel. */
    private static final long FEWEST_RUNS = 60;

    private static final long FEWEST_NANOSECONDS = 100_000_000;

    /** The launches that have one key. */
    public static final class Tuned {
        private final KernelKey key;
        private final Launch first;
        private int launches;
        private long nanoseconds;
        private boolean waiting;
        private Search.@Nullable Outcome outcome;
        private List<Measured> ranking = List.of();
        private double ratio = 1;

        private Tuned(KernelKey key, Launch first) {
            this.key = key;
            this.first = first;
        }

        public String name() {
            return first.step.name();
        }

        public String origin() {
            return first.step.origins().getFirst().toString();
        }

        public int launches() {
            return launches;
        }

        public int tried() {
            return outcome == null ? 0 : outcome.tried();
        }

        /** Of all its launches in one run. */
        public long nanoseconds() {
            return nanoseconds;
        }

        /** The winner's time over the default's. */
        public double ratio() {
            return ratio;
        }

        public ScheduleHints winner(Engine engine) {
            return engine.tuned().of(first.step.routine());
        }

        private ScheduleHints leader() {
            return ranking.isEmpty()
                    ? ScheduleHints.DEFAULT
                    : ranking.getFirst().hints();
        }
    }

    private final Engine engine;
    private final Runnable call;
    private final Settings settings;
    private final Consumer<String> progress;
    private final Map<KernelKey, Tuned> byKey = new LinkedHashMap<>();
    private final IdentityHashMap<Launch, Tuned> byLaunch = new IdentityHashMap<>();

    /** @param progress is told the kernel's name for each candidate that was run */
    public ModelTuner(Engine engine, Runnable call, Settings settings, Consumer<String> progress) {
        this.engine = engine;
        this.call = call;
        this.settings = settings;
        this.progress = progress;
    }

    /** Saves what it finds in the engine's cache, and gives the kernels, the slowest first. */
    public List<Tuned> tune(long budget) {
        TuningCache cache = engine.tuned().cache();
        cache.requireWritable();
        long end = now() + budget;
        try (Candidates candidates = new Candidates(engine)) {
            call.run();
            long runTime = survey(budget / 50);
            long reserve =
                    byLaunch.size() == 1 ? 0 : Math.min(budget / 3, budget / 20 + 2 * Duel.MOST_ROUNDS * runTime);
            select(end - reserve - now());
            Detour.run(engine, call, (launch, tensors, prepared) -> {
                Tuned kernel = byLaunch.get(launch);
                if (kernel != null && kernel.waiting) {
                    search(kernel, candidates, launch, tensors, prepared, end - reserve);
                }
                launch.runOn(tensors, prepared);
            });
            if (byLaunch.size() > 1) {
                confirm(candidates, end);
            }
        } catch (WeftException failure) {
            if (!Thread.currentThread().isInterrupted()) {
                throw failure;
            }
        }
        cache.save(engine.tuned().platform(), rankings());
        return slowestFirst();
    }

    /** A kernel that was not searched keeps its default, which a winner with nearby sizes would otherwise replace. */
    private Map<KernelKey, List<Measured>> rankings() {
        Map<KernelKey, List<Measured>> rankings = new LinkedHashMap<>();
        for (Tuned kernel : slowestFirst()) {
            if (!kernel.ranking.isEmpty()) {
                rankings.put(kernel.key, kernel.ranking);
            } else if (kernel.winner(engine).isDefault()
                    && byKey.values().stream()
                            .anyMatch(other -> !other.leader().isDefault() && other.key.isNear(kernel.key))) {
                rankings.put(
                        kernel.key, List.of(new Measured(ScheduleHints.DEFAULT, kernel.nanoseconds / kernel.launches)));
            }
        }
        return rankings;
    }

    /** Gives each kernel its least time in a few runs, and returns that of a whole run. */
    private long survey(long patience) {
        long start = now();
        long fastest = Long.MAX_VALUE;
        for (int round = 0; round == 0 || (round < Duel.MOST_ROUNDS && now() - start < patience); round++) {
            Map<Tuned, long[]> totals = new HashMap<>();
            long before = now();
            Detour.run(engine, call, (launch, tensors, prepared) -> {
                long time = time(launch, tensors, prepared);
                long[] total = totals.computeIfAbsent(kernelOf(launch), _ -> new long[2]);
                total[0] += time;
                total[1]++;
            });
            fastest = Math.min(fastest, now() - before);
            totals.forEach((kernel, total) -> {
                kernel.nanoseconds = kernel.launches == 0 ? total[0] : Math.min(kernel.nanoseconds, total[0]);
                kernel.launches = (int) total[1];
            });
        }
        return fastest;
    }

    private Tuned kernelOf(Launch launch) {
        return byLaunch.computeIfAbsent(
                launch,
                _ -> byKey.computeIfAbsent(
                        KernelKey.of(List.of(launch.step.routine())), key -> new Tuned(key, launch)));
    }

    private List<Tuned> slowestFirst() {
        return byKey.values().stream()
                .filter(kernel -> kernel.launches > 0)
                .sorted(Comparator.comparingLong(Tuned::nanoseconds).reversed())
                .toList();
    }

    /** The slowest kernel, and as many of the next as still get enough time. */
    private void select(long budget) {
        double total = 0;
        for (Tuned kernel : slowestFirst()) {
            double part = budget * (kernel.nanoseconds / (total + kernel.nanoseconds));
            long needed = FEWEST_NANOSECONDS + FEWEST_RUNS * kernel.nanoseconds / kernel.launches;
            if (kernel.first.step.routine().primitive() == null && (total == 0 || part >= needed)) {
                kernel.waiting = true;
                total += kernel.nanoseconds;
            }
        }
    }

    /** What earlier kernels left of their parts goes to this one and those to come. */
    private void search(
            Tuned kernel,
            Candidates candidates,
            Launch launch,
            @Nullable Tensor[] tensors,
            Launch.Prepared prepared,
            long deadline) {
        double waiting = byKey.values().stream()
                .filter(other -> other.waiting)
                .mapToDouble(Tuned::nanoseconds)
                .sum();
        long budget = (long) ((deadline - now()) * (kernel.nanoseconds / waiting));
        kernel.waiting = false;
        if (budget <= 0 && !kernel.equals(slowestFirst().getFirst())) {
            return;
        }
        List<Atom.Symbol> symbols = launch.module.blueprint.boundary().symbols();
        Space space = new Space(Candidates.choices(
                engine,
                List.of(launch.module.routineOf(launch.step)),
                symbol -> prepared.symbols.size(symbols.indexOf(symbol))));
        List<ScheduleHints> starts = new ArrayList<>(List.of(kernel.winner(engine)));
        starts.addAll(engine.tuned().cache().find(engine.tuned().platform(), kernel.key));
        starts.removeIf(hints -> !hints.chain());
        try (LaunchSubject subject = new LaunchSubject(engine, candidates, launch, tensors, prepared.symbols)) {
            Search.Outcome outcome = new Search(subject, space, settings, () -> progress.accept(kernel.name()))
                    .run(ScheduleHints.DEFAULT, starts, budget);
            kernel.outcome = outcome;
            if (outcome != null && outcome.complete()) {
                kernel.ranking = outcome.ranking();
                kernel.ratio = (double) outcome.winner().nanoseconds()
                        / outcome.baseline().nanoseconds();
            }
        }
    }

    /** Runs the model in turns with every winner and with none, and keeps those whose own launches were faster. */
    private void confirm(Candidates candidates, long deadline) {
        Map<Tuned, Duel> duels = new LinkedHashMap<>();
        byKey.values().stream()
                .filter(kernel -> !kernel.leader().isDefault())
                .forEach(kernel -> duels.put(kernel, new Duel()));
        if (duels.isEmpty()) {
            return;
        }
        try (Side defaults = new Side(candidates, false);
                Side winners = new Side(candidates, true)) {
            for (int round = 0; round < Duel.FEWEST_ROUNDS || (round < Duel.MOST_ROUNDS && now() < deadline); round++) {
                for (Side side : round % 2 == 0 ? List.of(defaults, winners) : List.of(winners, defaults)) {
                    side.run();
                }
                duels.forEach((kernel, duel) -> duel.add(defaults.time(kernel), winners.time(kernel)));
            }
        }
        duels.forEach((kernel, duel) -> {
            kernel.ratio = duel.challengerWins() ? duel.ratio() : 1;
            if (!duel.challengerWins() && kernel.outcome != null) {
                kernel.ranking = List.of(kernel.outcome.baseline());
            }
        });
    }

    /** The model with its winners, or with the defaults in their place. */
    private final class Side implements AutoCloseable {
        private final Candidates candidates;
        private final boolean tuned;
        private final IdentityHashMap<Object, Binary> binaries = new IdentityHashMap<>();
        private final IdentityHashMap<Launch, Launch> versions = new IdentityHashMap<>();
        private final Map<Tuned, Long> times = new HashMap<>();

        Side(Candidates candidates, boolean tuned) {
            this.candidates = candidates;
            this.tuned = tuned;
        }

        void run() {
            times.clear();
            Detour.run(engine, call, (launch, tensors, prepared) -> {
                Tuned kernel = byLaunch.get(launch);
                if (kernel == null || kernel.leader().isDefault()) {
                    launch.runOn(tensors, prepared);
                    return;
                }
                Launch version = versions.computeIfAbsent(launch, _ -> {
                    ScheduleHints hints = tuned ? kernel.leader() : ScheduleHints.DEFAULT;
                    Binary binary =
                            binaries.computeIfAbsent(launch.step.routine(), _ -> candidates.compile(launch, hints));
                    return candidates.bind(launch, binary);
                });
                times.merge(
                        kernel, ModelTuner.this.time(version, tensors, version.prepare(prepared.symbols)), Long::sum);
            });
        }

        long time(Tuned kernel) {
            return times.getOrDefault(kernel, 0L);
        }

        @Override
        public void close() {
            binaries.values().forEach(binary -> binary.closer().run());
        }
    }

    private long time(Launch launch, @Nullable Tensor[] tensors, Launch.Prepared prepared) {
        long start = now();
        launch.runOn(tensors, prepared);
        return Math.max(1, now() - start);
    }

    private long now() {
        return settings.clock().getAsLong();
    }
}
