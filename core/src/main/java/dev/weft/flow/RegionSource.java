package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.flow.Replan.Remedy;
import dev.weft.flow.Statement.Branch;
import dev.weft.flow.Statement.Operation;
import dev.weft.flow.Statement.Stored;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.onnx.Lowering;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A region as a source of graphs, for inputs of given types and ranks. A symbol that stands for an element is bound by a
 * further input, an empty tensor with that extent, so the compiler needs no second kind of symbol.
 */
final class RegionSource implements GraphSource {
    /** The region has learnt that it must know more of an input, so its guesses are to be fitted again. */
    static final class Refit extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Refit() {
            super(null, null, false, false);
        }
    }

    /** The symbols that the further inputs bind, in their order. */
    final List<Atom> phantoms;

    /** As the latest graph has them. Types and strings are the same in all. */
    volatile List<Guess> results = List.of();

    volatile List<String> strings = List.of();

    private final Region region;
    private final List<Guess> given;
    private final List<Port> ports = new ArrayList<>();
    private @Nullable Graph general;
    private @Nullable Branch guessed;

    RegionSource(Region region, List<Guess> given) {
        this.region = region;
        this.given = given;
        Set<Atom> unbound = new LinkedHashSet<>();
        for (Guess guess : given) {
            ports.add(new Port(region.inputs.get(ports.size()), guess.type(), guess.shape()));
            for (Formula element : Objects.requireNonNullElse(guess.elements(), List.<Formula>of())) {
                unbound.addAll(element.variables());
            }
        }
        for (Port port : ports) {
            for (Formula extent : Objects.requireNonNull(port.shape())) {
                unbound.remove(extent.asAtom());
            }
        }
        this.phantoms = List.copyOf(unbound);
        for (Atom symbol : phantoms) {
            ports.add(new Port("size " + symbol, DataType.UINT8, List.of(Formula.ZERO, Formula.of(symbol))));
        }
    }

    @Override
    public List<Port> inputs() {
        return ports;
    }

    @Override
    public List<Port> outputs() {
        List<Port> outputs = new ArrayList<>();
        for (String name : region.outputs) {
            outputs.add(new Port(name, null, null));
        }
        return outputs;
    }

    @Override
    public Map<String, Integer> operatorCounts() {
        return Map.of();
    }

    @Override
    public Graph build(Pinning pinning) throws Underdetermined {
        if (pinning.shapes().isEmpty() && general != null) {
            return general;
        }
        if (guessed != null && isExact(pinning)) {
            // Rather than a graph for every size, let the branch be taken at run time.
            throw new Replan(guessed, Remedy.OUTSIDE);
        }
        Lowering lowering = region.source.lower(attempt -> write(attempt, pinning));
        List<Guess> found = new ArrayList<>();
        for (String name : region.outputs) {
            Value value = lowering.value(name);
            found.add(new Guess(value.logical(), value.shape(), value.knownIntegers()));
        }
        results = found;
        strings = lowering.emitter.strings();
        Graph graph = lowering.build();
        if (pinning.shapes().isEmpty()) {
            general = graph;
        }
        return graph;
    }

    private static boolean isExact(Pinning pinning) {
        for (List<Long> shape : pinning.shapes().values()) {
            if (shape.contains(Pinning.FREE)) {
                return false;
            }
        }
        return !pinning.shapes().isEmpty();
    }

    private void write(Lowering lowering, Pinning pinning) throws Underdetermined {
        declare(lowering, pinning);
        for (Statement statement : region.statements) {
            try {
                lower(lowering, statement);
            } catch (Underdetermined need) {
                learn(statement, need.valuesWanted());
                throw need;
            } catch (WeftException fault) {
                if (guessed != null) {
                    throw new Replan(guessed, Remedy.OUTSIDE);
                }
                throw fault;
            }
        }
        lowerConstants(lowering, region.outputs);
        for (String name : region.outputs) {
            lowering.output(name);
        }
    }

    private void declare(Lowering lowering, Pinning pinning) {
        Map<Atom, Formula> pinned = new HashMap<>();
        for (Map.Entry<Integer, List<Long>> shape : pinning.shapes().entrySet()) {
            List<Formula> declared =
                    Objects.requireNonNull(ports.get(shape.getKey()).shape());
            for (int axis = 0; axis < declared.size(); axis++) {
                long size = shape.getValue().get(axis);
                Atom symbol = declared.get(axis).asAtom();
                if (size != Pinning.FREE && symbol != null) {
                    pinned.put(symbol, Formula.of(size));
                }
            }
        }
        for (Port port : ports) {
            List<Formula> shape = new ArrayList<>();
            for (Formula extent : Objects.requireNonNull(port.shape())) {
                shape.add(extent.substitute(pinned::get));
            }
            lowering.input(port.name(), Objects.requireNonNull(port.type()), shape);
        }
        for (int position = 0; position < given.size(); position++) {
            List<Formula> elements = given.get(position).elements();
            if (elements != null) {
                List<Formula> resolved = new ArrayList<>();
                for (Formula element : elements) {
                    resolved.add(lowering.resolve(element.substitute(pinned::get)));
                }
                lowering.know(region.inputs.get(position), resolved);
            }
        }
    }

    private void lower(Lowering lowering, Statement statement) throws Underdetermined {
        switch (statement) {
            case Stored stored -> lowering.values.put(stored.name(), lowering.emitter.initializer(stored.tensor()));
            case Operation operation -> {
                lowerConstants(lowering, operation.reads());
                if (!lowering.canLower(operation.resolved())) {
                    throw new Replan(statement, Remedy.OUTSIDE);
                }
                lowering.lower(operation.resolved());
            }
            case Branch branch -> inline(lowering, branch);
            default -> throw new IllegalStateException(statement.key() + " is not dense");
        }
    }

    /** Lowers those of these that are constants, after what they read. Chains of them can be too long to recurse. */
    private void lowerConstants(Lowering lowering, List<String> names) throws Underdetermined {
        ArrayDeque<String> pending = new ArrayDeque<>(names);
        while (!pending.isEmpty()) {
            if (lowering.values.containsKey(pending.getFirst())) {
                pending.pop();
                continue;
            }
            Statement constant = Objects.requireNonNull(region.constants.get(pending.getFirst()));
            if (lowering.values.keySet().containsAll(constant.reads())) {
                lower(lowering, constant);
            } else {
                constant.reads().forEach(pending::push);
            }
        }
    }

    private void inline(Lowering lowering, Branch branch) throws Underdetermined {
        lowerConstants(lowering, List.of(branch.condition()));
        Block arm = decide(lowering, branch) ? branch.whenTrue() : branch.whenFalse();
        for (Statement statement : arm.statements()) {
            if (!region.constants.containsKey(statement.key())) {
                lower(lowering, statement);
            }
        }
        lowerConstants(lowering, arm.results());
        for (int position = 0; position < arm.results().size(); position++) {
            if (!branch.outputs().get(position).isEmpty()) {
                lowering.values.put(
                        branch.outputs().get(position),
                        lowering.value(arm.results().get(position)));
            }
        }
    }

    private boolean decide(Lowering lowering, Branch branch) {
        Value condition = lowering.value(branch.condition());
        if (condition.element() == DataType.BOOL
                && condition.type().elementCount().is(1)) {
            if (condition.splat() instanceof Expr.Literal truth) {
                return truth.bits() != 0;
            }
            // PyTorch's squeeze asks whether a size is 1. That case gets its own graph, as it does in a broadcast.
            if (lowering.emitter.node(condition).base().op() instanceof Op.Comprehension op
                    && op.body() instanceof Expr.Apply test
                    && test.operation() == Operator.EQUAL
                    && symbolOf(test.argument(0)) instanceof Atom.Symbol size
                    && Formula.ONE.equals(test.argument(1).asFormula())) {
                lowering.emitter.at(branch.origin());
                lowering.emitter.sizes.guessPlural(Formula.of(size));
                guessed = branch;
                return false;
            }
        }
        throw new Replan(branch, Remedy.OUTSIDE);
    }

    private static @Nullable Atom symbolOf(Expr expression) {
        Formula formula = expression.asFormula();
        return formula == null ? null : formula.asAtom();
    }

    /** Finds a way for the statement to see what it needs. If it returns, only the exact shapes are left to try. */
    private void learn(Statement statement, int[] wanted) {
        boolean sizeLike = wanted.length > 0;
        for (int position : wanted) {
            sizeLike &= isSizeLike(given.get(position));
        }
        if (!sizeLike && statement instanceof Branch) {
            throw new Replan(statement, Remedy.OUTSIDE);
        }
        if (!sizeLike && !statement.key().equals(region.statements.getFirst().key())) {
            throw new Replan(statement, Remedy.BORDER);
        }
        if (wanted.length > 0) {
            for (int position : wanted) {
                region.require(position, Region.Need.SYMBOLS);
            }
            throw new Refit();
        }
        // Axes and steps, which must be numbers, come after the bounds and sizes that need not be.
        for (String name : statement.reads().reversed()) {
            int position = region.inputs.indexOf(name);
            List<Formula> elements = position < 0 ? null : given.get(position).elements();
            if (elements != null && !Formula.allConstant(elements)) {
                region.require(position, Region.Need.NUMBERS);
                throw new Refit();
            }
        }
        // Likewise the extents that decide a rank or a window come last, as in GatherND's indices or Conv's weights.
        for (String name : statement.reads().reversed()) {
            int position = region.inputs.indexOf(name);
            List<Formula> shape = position < 0
                    ? List.of()
                    : Objects.requireNonNull(given.get(position).shape());
            for (int axis = shape.size() - 1; axis >= 0; axis--) {
                if (!shape.get(axis).isConstant()) {
                    region.fix(position, axis);
                    throw new Refit();
                }
            }
        }
    }

    /** A number or a short list of them. Anything larger is more likely data, from which a size is yet to be computed. */
    private static boolean isSizeLike(Guess guess) {
        long count = Guesses.count(guess);
        return Guesses.canBeSymbolic(guess.type(), count)
                && count <= 8
                && Objects.requireNonNull(guess.shape()).size() <= 1;
    }

    /** The model's own source has the file. */
    @Override
    public void close() {}
}
