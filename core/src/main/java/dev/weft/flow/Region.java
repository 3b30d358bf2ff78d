package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.flow.Statement.Branch;
import dev.weft.flow.Statement.Operation;
import dev.weft.graph.Formula;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostCall;
import dev.weft.runtime.Engine;
import dev.weft.runtime.Listing;
import dev.weft.runtime.Variants;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.vm.internal.Caller;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A run of dense statements, compiled with symbolic sizes for each set of types and ranks that reaches it. */
final class Region {
    /** How much of an input's elements its graphs are built from. */
    enum Need {
        NOTHING,
        SYMBOLS,
        NUMBERS
    }

    /** The least recently used specialisation beyond these is dropped. */
    private static final int KEPT = 256;

    /** As many shapes as are likely to be in flight at once. To pass over one costs nanoseconds. */
    private static final int RECENT = 32;

    final OnnxSource source;
    final Engine engine;
    final List<Statement> statements;

    /** The statement that defines each value which depends on no input. */
    final Map<String, Statement> constants;

    final List<String> inputs;
    final List<String> outputs;

    /** Is told on the compiler's thread, since the run that met the obstacle may have been stopped by then. */
    private final BiConsumer<Region, Replan> obstructed;

    // Changed only while loading and on the compiler's thread, and guarded by this, which is never held while
    // compiling.
    private final Need[] needs;

    /** For each input, the axes whose extents its graphs must have as numbers. */
    private final BitSet[] fixedAxes;

    private List<Guess> expected;
    private final Map<List<Guess>, Specialisation> specialisations = new LinkedHashMap<>(4, 0.75f, true);

    /** The trips of a loop, and successive runs, mostly have the same shapes. */
    private volatile @Nullable Binding last;

    /** Threads that run different shapes at once displace each other's last, and must not queue to bind in every trip. */
    private volatile List<Binding> recent = List.of();

    Region(
            OnnxSource source,
            Engine engine,
            List<Statement> statements,
            Map<String, Statement> constants,
            List<String> inputs,
            List<String> outputs,
            BiConsumer<Region, Replan> obstructed) {
        this.obstructed = obstructed;
        this.source = source;
        this.engine = engine;
        this.statements = statements;
        this.constants = constants;
        this.inputs = inputs;
        this.outputs = outputs;
        this.needs = new Need[inputs.size()];
        this.expected = Collections.nCopies(inputs.size(), Guess.NOTHING);
        Arrays.fill(needs, Need.NOTHING);
        this.fixedAxes = new BitSet[inputs.size()];
        Arrays.setAll(fixedAxes, _ -> new BitSet());
    }

    synchronized void require(int input, Need need) {
        if (need.compareTo(needs[input]) <= 0) {
            throw new IllegalStateException("a region is underdetermined although it knows " + inputs.get(input));
        }
        needs[input] = need;
    }

    synchronized void fix(int input, int axis) {
        fixedAxes[input].set(axis);
    }

    /**
     * The outputs for inputs like these, or null if too little is known of those.
     *
     * @param compile whether these are the final guesses, for which code is wanted
     */
    @Nullable
    List<Guess> foresee(List<Guess> guesses, boolean compile) {
        List<Guess> plain = new ArrayList<>();
        for (Guess guess : guesses) {
            plain.add(Guesses.plain(inputs.get(plain.size()), guess));
        }
        if (compile) {
            synchronized (this) {
                expected = plain;
            }
        }
        while (true) {
            List<Guess> key = new ArrayList<>();
            for (Guess guess : plain) {
                Guess enough = complete(key.size(), guess);
                if (enough == null) {
                    return null;
                }
                key.add(enough);
            }
            try {
                return specialisation(key).foresee(compile);
            } catch (RegionSource.Refit _) {
                forget(key);
            }
        }
    }

    private @Nullable Guess complete(int input, Guess guess) {
        List<Formula> elements = guess.elements();
        if (guess.type() == null || guess.shape() == null) {
            return null;
        }
        for (int axis = 0; axis < guess.shape().size(); axis++) {
            if (fixedAxes[input].get(axis) && !guess.extent(axis).isConstant()) {
                return null;
            }
        }
        if (needs[input] == Need.NUMBERS) {
            return elements != null && Formula.allConstant(elements) ? guess : null;
        }
        if (needs[input] == Need.NOTHING || elements != null) {
            return guess;
        }
        return Guesses.canBeSymbolic(guess.type(), Guesses.count(guess))
                ? Guesses.withSymbols(inputs.get(input), guess)
                : null;
    }

    private synchronized void forget(List<Guess> key) {
        specialisations.remove(key);
    }

    private synchronized Specialisation specialisation(List<Guess> key) {
        Specialisation found = specialisations.get(key);
        if (found == null) {
            found = new Specialisation(this, key);
            specialisations.put(key, found);
            if (specialisations.size() > KEPT) {
                specialisations.remove(specialisations.keySet().iterator().next());
            }
        }
        return found;
    }

    /**
     * The outputs, in a new array.
     *
     * @param pooled whether each is to lie in the caller's pool, which suits those that do not outlive the run
     */
    Object[] run(@Nullable Object[] arguments, Caller caller, boolean[] pooled) {
        Binding binding = last;
        if (binding == null || !binding.serves(arguments)) {
            binding = find(arguments);
            last = binding;
        }
        return binding.run(arguments, caller, pooled);
    }

    private Binding find(@Nullable Object[] arguments) {
        List<Binding> known = recent;
        for (Binding binding : known) {
            if (binding.serves(arguments)) {
                return binding;
            }
        }
        List<Binding> latest = new ArrayList<>(List.of(bind(arguments)));
        // If two threads do this at once, one binding is lost and made again.
        known = recent;
        latest.addAll(known.subList(0, Math.min(known.size(), RECENT - 1)));
        recent = latest;
        return latest.getFirst();
    }

    private Binding bind(@Nullable Object[] arguments) {
        List<Tensor> tensors = new ArrayList<>();
        for (Object argument : arguments) {
            if (!(argument instanceof Tensor tensor)) {
                throw cannotTake(inputs.get(tensors.size()), "must be a tensor, but is " + HostCall.describe(argument));
            }
            tensors.add(tensor);
        }
        Binding known = bindCompiled(tensors);
        return known != null ? known : engine.compiling(tensors, this::compileAndBind);
    }

    private synchronized @Nullable Binding bindCompiled(List<Tensor> tensors) {
        Guesses guesses = new Guesses();
        Specialisation found = specialisations.get(key(guesses, tensors));
        return found == null ? null : found.bindCompiled(tensors, guesses.sizes);
    }

    private List<Guess> key(Guesses guesses, List<Tensor> tensors) {
        List<Guess> key = new ArrayList<>();
        for (Tensor tensor : tensors) {
            key.add(fit(guesses, key.size(), tensor));
        }
        return key;
    }

    private Binding compileAndBind(List<Tensor> tensors) {
        while (true) {
            Guesses guesses = new Guesses();
            List<Guess> key = key(guesses, tensors);
            try {
                return specialisation(key).bind(tensors, guesses.sizes);
            } catch (RegionSource.Refit _) {
                forget(key);
            } catch (Replan obstacle) {
                obstacle.seen = new HashMap<>();
                key.forEach(guess -> obstacle.seen.put(inputs.get(obstacle.seen.size()), guess));
                obstructed.accept(this, obstacle);
                throw obstacle;
            }
        }
    }

    private Guess fit(Guesses guesses, int input, Tensor tensor) {
        Guess guess = expected.get(input);
        String name = inputs.get(input);
        boolean foreseen = guess.elements() != null && Guesses.canBeSymbolic(tensor.type(), tensor.elementCount());
        if (needs[input] == Need.NOTHING && !foreseen) {
            return guesses.fitShape(name, guess, tensor, fixedAxes[input]);
        }
        if (tensor.elementCount() > Variants.MAXIMUM_PINNED_VALUES || tensor.type() == DataType.STRING) {
            throw cannotTake(
                    name,
                    "decides a shape, so it may have " + Variants.MAXIMUM_PINNED_VALUES + " numbers at most, but it is "
                            + tensor);
        }
        return guesses.fitElements(name, guess, tensor, needs[input] != Need.NUMBERS);
    }

    private RuntimeException cannotTake(String input, String problem) {
        for (Statement statement : statements) {
            if (statement.reads().contains(input)) {
                // A branch may only be passing it on.
                return statement instanceof Branch
                        ? new Replan(statement, Replan.Remedy.OUTSIDE)
                        : new WeftException(((Operation) statement)
                                .resolved()
                                .node()
                                .origin()
                                .describe("its input \"" + input + "\" " + problem));
            }
        }
        return new IllegalStateException("nothing reads " + input);
    }

    /** The program that ran last or, before any run, the one that was compiled at load. */
    synchronized @Nullable Listing listing() {
        Binding binding = last;
        if (binding != null) {
            return binding.listing();
        }
        return specialisations.values().stream()
                .map(Specialisation::listing)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }
}
