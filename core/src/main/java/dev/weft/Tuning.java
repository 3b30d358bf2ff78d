package dev.weft;

import dev.weft.runtime.Engine;
import dev.weft.runtime.ModelTuner;
import dev.weft.tune.Settings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** How {@link Model#tune} and {@link CompilationUnit#tune} search, and what they report. Immutable. */
public final class Tuning {
    private static final Duration LONGEST_BUDGET = Duration.ofDays(365);
    private static final int LARGEST_POPULATION = 100_000;
    private static final Tuning DEFAULTS = new Tuning();

    /** A set of options for a def. */
    public sealed interface Candidate {
        MappingOptions options();

        /** Of one run. */
        Duration time();
    }

    /** One distinct kernel of a model. */
    public sealed interface Kernel {
        String name();

        /** The first node or statement in it. */
        String origin();

        /** In one run. */
        int launches();

        /** How many were run; 0 if its share of the budget was too small. */
        int candidates();

        /** Of its launches before this search. */
        Duration time();

        /** Of the winner over the default; 1 if none won. */
        double speedup();

        /** Those that it now has, as text for people. */
        String parameters();
    }

    /** Told after each candidate. */
    public sealed interface Progress {
        /** The kernel or def that the candidate belongs to. */
        String name();

        /** How many have been run so far. */
        int candidates();

        /** Since the search began. */
        Duration elapsed();
    }

    // Not public, so that the interfaces can grow without breaking a caller.
    record TimedOptions(MappingOptions options, Duration time) implements Candidate {}

    private record TunedKernel(
            String name, String origin, int launches, int candidates, Duration time, double speedup, String parameters)
            implements Kernel {}

    private record Position(String name, int candidates, Duration elapsed) implements Progress {}

    // Each is set only on a new copy.
    private Duration budget = Duration.ofSeconds(60);
    private int population = 100;
    private int generations = 25;
    private int crossoverPercent = 80;
    private int mutationPercent = 7;
    private int elites = 10;
    private long seed;
    private int best = 10;
    private List<MappingOptions> starts = List.of();
    private MappingOptions fixed = MappingOptions.naive();
    private Consumer<Progress> listener = _ -> {};
    private LongSupplier clock = System::nanoTime;

    private Tuning() {}

    /** At most 60 seconds for 25 generations of 100, with 80% crossover, 7% mutation and 10 elites, from the seed 0. */
    public static Tuning defaults() {
        return DEFAULTS;
    }

    /** The search ends after this time or its last generation. Runs that are under way, and the fewest that confirm a winner, may pass it. */
    public Tuning withBudget(Duration time) {
        if (!time.isPositive() || time.compareTo(LONGEST_BUDGET) > 0) {
            throw new WeftException("the budget must be more than 0 and at most 365 days, not " + time);
        }
        return with(copy -> copy.budget = time);
    }

    /** How many candidates a generation has. */
    public Tuning withPopulation(int size) {
        return with(copy -> copy.population = within("the population", size, 1, LARGEST_POPULATION));
    }

    /** The most generations that a search has. */
    public Tuning withGenerations(int count) {
        return with(copy -> copy.generations = within("the number of generations", count, 1, Integer.MAX_VALUE));
    }

    /** The chance that a child takes its genes from three parents, and is no copy of one. */
    public Tuning withCrossoverRate(int percent) {
        return with(copy -> copy.crossoverPercent = within("the crossover rate", percent, 0, 100));
    }

    /** The chance that a gene is drawn again. */
    public Tuning withMutationRate(int percent) {
        return with(copy -> copy.mutationPercent = within("the mutation rate", percent, 0, 100));
    }

    /** How many of the fastest never mutate. No more than half the population count. */
    public Tuning withElites(int count) {
        return with(copy -> copy.elites = within("the number of elites", count, 0, LARGEST_POPULATION));
    }

    /** The same seed draws the same first generation. Later ones depend on the times measured. */
    public Tuning withSeed(long value) {
        return with(copy -> copy.seed = value);
    }

    /** For a def: the most sets that are returned. The default is 10. */
    public Tuning withBest(int count) {
        return with(copy -> copy.best = within("the number of best sets", count, 1, Integer.MAX_VALUE));
    }

    /** For a def: sets for the first generation, beside the default and those in the cache. */
    public Tuning withStartingOptions(MappingOptions... options) {
        return with(copy -> copy.starts = List.of(options));
    }

    /** For a def: every option whose setter was called on these keeps its value in all candidates. */
    public Tuning withFixedOptions(MappingOptions options) {
        return with(copy -> copy.fixed = Objects.requireNonNull(options));
    }

    /** The listener is called on the tuning thread. An exception from it ends the search, and nothing is saved. */
    public Tuning withProgress(Consumer<Progress> progress) {
        return with(copy -> copy.listener = Objects.requireNonNull(progress));
    }

    public Duration budget() {
        return budget;
    }

    Tuning withClock(LongSupplier nanoseconds) {
        return with(copy -> copy.clock = nanoseconds);
    }

    int best() {
        return best;
    }

    List<MappingOptions> starts() {
        return starts;
    }

    MappingOptions fixed() {
        return fixed;
    }

    Settings settings() {
        return new Settings(population, generations, crossoverPercent, mutationPercent, elites, seed, clock);
    }

    /** For one search, which starts now, to call with a name after each candidate. It throws once the engine is closing. */
    Consumer<String> reporter(Engine engine) {
        long start = clock.getAsLong();
        AtomicInteger count = new AtomicInteger();
        return name -> {
            listener.accept(new Position(name, count.incrementAndGet(), Duration.ofNanos(clock.getAsLong() - start)));
            engine.requireOpenForTuning();
        };
    }

    List<Kernel> tune(Engine engine, Runnable call) {
        if (!starts.isEmpty() || !fixed.equals(DEFAULTS.fixed)) {
            throw new WeftException("starting and fixed options are for a def; use CompilationUnit.tune");
        }
        List<Kernel> kernels = new ArrayList<>();
        for (ModelTuner.Tuned kernel :
                new ModelTuner(engine, call, settings(), reporter(engine)).tune(budget.toNanos())) {
            kernels.add(new TunedKernel(
                    kernel.name(),
                    kernel.origin(),
                    kernel.launches(),
                    kernel.tried(),
                    Duration.ofNanos(kernel.nanoseconds()),
                    1 / kernel.ratio(),
                    kernel.winner(engine).toString()));
        }
        return List.copyOf(kernels);
    }

    private Tuning with(Consumer<Tuning> change) {
        Tuning copy = new Tuning();
        copy.budget = budget;
        copy.population = population;
        copy.generations = generations;
        copy.crossoverPercent = crossoverPercent;
        copy.mutationPercent = mutationPercent;
        copy.elites = elites;
        copy.seed = seed;
        copy.best = best;
        copy.starts = starts;
        copy.fixed = fixed;
        copy.listener = listener;
        copy.clock = clock;
        change.accept(copy);
        return copy;
    }

    private static int within(String what, int value, int lowest, int highest) {
        if (value < lowest || value > highest) {
            throw new WeftException(what + " must be from " + lowest + " to " + highest + ", not " + value);
        }
        return value;
    }
}
