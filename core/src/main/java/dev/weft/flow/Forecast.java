package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.flow.Statement.Branch;
import dev.weft.flow.Statement.Compiled;
import dev.weft.flow.Statement.Operation;
import dev.weft.flow.Statement.Repeat;
import dev.weft.flow.Statement.Repeat.Order;
import dev.weft.flow.Statement.Stored;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Port;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.operators.HostOperator;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Carries types and sizes from a model's inputs through its blocks, and compiles each region that they reach. */
final class Forecast {
    /** Enough for one carried value's growth to reach two others. What is missed costs a compilation in the first run. */
    private static final int MOST_WIDENINGS = 3;

    /** In statements. It spans the usual computation of a size or a condition. */
    private static final int FIRST_LENGTH = 16;

    private final Partition partition;
    private final Map<String, Guess> seen;
    private final Map<String, Guess> guesses = new HashMap<>();

    /** Whether the partition has learnt of obstacles, so that the block is out of date and not worth compiling. */
    boolean obstructed;

    /** Whether every run comes this far, with the types and ranks that are guessed. A fault then fails the load. */
    private boolean certain;

    /** @param seen what a run has met, to stand in for guesses that say too little. With any, nothing is compiled. */
    Forecast(List<Port> inputs, Partition partition, Block block, Map<String, Guess> seen) {
        this.partition = partition;
        this.seen = seen;
        this.certain = seen.isEmpty();
        for (Port input : inputs) {
            guesses.put(input.name(), new Guess(input.type(), input.shape(), null));
        }
        walk(block, seen.isEmpty());
    }

    Guess of(String name) {
        Guess guess = guesses.getOrDefault(name, Guess.NOTHING);
        return guess.type() == null || guess.shape() == null ? seen.getOrDefault(name, guess) : guess;
    }

    private List<Guess> of(List<String> names) {
        List<Guess> list = new ArrayList<>();
        for (String name : names) {
            list.add(of(name));
        }
        return list;
    }

    private List<Guess> walk(Block block, boolean compile) {
        for (Statement statement : block.statements()) {
            certain &= statement instanceof Compiled;
            step(statement, compile);
        }
        return of(block.results());
    }

    private void step(Statement statement, boolean compile) {
        put(
                statement.outputs(),
                switch (statement) {
                    case Compiled(Region region) -> regionOrParts(region, compile);
                    case Operation(Resolved resolved) ->
                        ((HostOperator) resolved.operator())
                                .guess(resolved.node(), of(resolved.node().inputs()));
                    case Branch branch -> branch(branch, compile);
                    case Repeat repeat -> repeat(repeat, compile);
                    case Stored _ -> List.of();
                });
    }

    private void put(List<String> names, List<Guess> results) {
        for (int position = 0; position < names.size(); position++) {
            put(names.get(position), position < results.size() ? results.get(position) : Guess.NOTHING);
        }
    }

    private void put(String name, Guess guess) {
        if (!name.isEmpty()) {
            guesses.put(name, Guesses.plain(name, guess));
        }
    }

    private List<Guess> regionOrParts(Region region, boolean compile) {
        try {
            return region(region, compile && !obstructed);
        } catch (Replan obstacle) {
            if (partition.isAmongConstants(obstacle)) {
                throw obstacle;
            }
            partition.learn(obstacle);
            obstructed = true;
            certain = false;
            scout(region, compile);
            return of(region.outputs);
        }
    }

    /**
     * Finds all the obstacles in a region. Each part is tried at twice the length until it meets one, since to set up all
     * the rest after each would take quadratic time.
     */
    private void scout(Region region, boolean compile) {
        List<Statement> run = region.statements;
        Map<String, Integer> lastReader = new HashMap<>();
        for (int position = 0; position < run.size(); position++) {
            for (String name : run.get(position).reads()) {
                lastReader.put(name, position);
            }
        }
        region.outputs.forEach(name -> lastReader.put(name, run.size()));
        for (int start = 0, length = FIRST_LENGTH; start < run.size(); ) {
            if (!partition.isInside(run.get(start))) {
                step(partition.withRegions(run.get(start++)), compile);
                continue;
            }
            int end = endOfPart(run, start, length);
            Region part = partition.region(run.subList(start, end), name -> lastReader.getOrDefault(name, -1) >= end);
            try {
                List<Guess> results = region(part, false);
                if (end < run.size() && partition.continues(run.get(end))) {
                    length *= 2;
                } else {
                    put(part.outputs, results);
                    start = end;
                    length = FIRST_LENGTH;
                }
            } catch (Replan obstacle) {
                if (partition.isAmongConstants(obstacle) || !partition.learn(obstacle)) {
                    throw obstacle;
                }
            }
        }
    }

    private int endOfPart(List<Statement> run, int start, int length) {
        int end = start + 1;
        while (end < run.size() && end - start < length && partition.continues(run.get(end))) {
            end++;
        }
        return end;
    }

    private List<Guess> region(Region region, boolean compile) {
        try {
            return Objects.requireNonNullElse(region.foresee(of(region.inputs), compile), List.of());
        } catch (WeftException fault) {
            if (certain) {
                throw fault;
            }
            return List.of();
        }
    }

    private List<Guess> branch(Branch branch, boolean compile) {
        List<Guess> first = walk(branch.whenTrue(), compile);
        List<Guess> second = walk(branch.whenFalse(), compile);
        List<Guess> joined = new ArrayList<>();
        for (Guess guess : first) {
            joined.add(guess.or(second.get(joined.size())));
        }
        return joined;
    }

    private List<Guess> repeat(Repeat repeat, boolean compile) {
        put(repeat.counter(), Guess.of(DataType.INT64));
        for (Repeat.Scanned scanned : repeat.scanned()) {
            Guess whole = of(scanned.source());
            List<Formula> shape = whole.shape();
            put(
                    scanned.name(),
                    scanned.order() == Order.SEQUENCE || shape == null || shape.isEmpty()
                            ? whole.anyOfItsKind()
                            : new Guess(whole.type(), shape.subList(1, shape.size()), null));
        }
        for (Repeat.Carried carried : repeat.carried()) {
            Guess initial = of(carried.initial());
            put(carried.name(), initial.withType(initial.type()));
        }
        // A loop that is only being explored takes one pass, or nested loops would take exponential time.
        List<Guess> results = walk(repeat.body(), false);
        for (int pass = 1; widen(repeat, results) && compile && pass < MOST_WIDENINGS; pass++) {
            results = walk(repeat.body(), false);
        }
        results = compile ? walk(repeat.body(), true) : results;
        List<Guess> outputs = new ArrayList<>();
        for (Repeat.Carried carried : repeat.carried()) {
            outputs.add(of(carried.name()).or(results.get(outputs.size())));
        }
        Formula trips = repeat.scanned().isEmpty()
                ? Formula.symbol("trips of node " + repeat.origin().index())
                : of(repeat.scanned().getFirst().source()).extent(0);
        for (Repeat.Collected collected : repeat.collected()) {
            Guess part = results.get(outputs.size());
            List<Formula> shape = part.shape() == null ? null : new ArrayList<>(part.shape());
            if (shape != null && collected.order() != Order.SEQUENCE) {
                shape.addFirst(trips);
            }
            outputs.add(new Guess(part.type(), shape, null));
        }
        return outputs;
    }

    /** Makes each carried value's guess hold for the next trip too. Says whether any changed. */
    private boolean widen(Repeat repeat, List<Guess> results) {
        boolean changed = false;
        for (int position = 0; position < repeat.carried().size(); position++) {
            String name = repeat.carried().get(position).name();
            Guess joined = Guesses.plain(name, of(name).or(results.get(position)));
            // If the rank changes, the first trip still has the initial one.
            if (joined.shape() != null && !joined.equals(of(name))) {
                put(name, joined);
                changed = true;
            }
        }
        return changed;
    }
}
