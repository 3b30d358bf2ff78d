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

    private final Map<String, Guess> guesses = new HashMap<>();

    /** Whether every run comes this far, with the types and ranks that are guessed. A fault then fails the load. */
    private boolean certain = true;

    Forecast(List<Port> inputs, Block block) {
        for (Port input : inputs) {
            guesses.put(input.name(), new Guess(input.type(), input.shape(), null));
        }
        walk(block, true);
    }

    Guess of(String name) {
        return guesses.getOrDefault(name, Guess.NOTHING);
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
            List<Guess> results = switch (statement) {
                case Compiled(Region region) -> region(region, compile);
                case Operation(Resolved resolved) ->
                    ((HostOperator) resolved.operator())
                            .guess(resolved.node(), of(resolved.node().inputs()));
                case Branch branch -> branch(branch, compile);
                case Repeat repeat -> repeat(repeat, compile);
                case Stored _ -> List.of();
            };
            for (int position = 0; position < statement.outputs().size(); position++) {
                put(
                        statement.outputs().get(position),
                        position < results.size() ? results.get(position) : Guess.NOTHING);
            }
        }
        return of(block.results());
    }

    private void put(String name, Guess guess) {
        if (!name.isEmpty()) {
            guesses.put(name, Guesses.plain(name, guess));
        }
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
