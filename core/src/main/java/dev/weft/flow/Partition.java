package dev.weft.flow;

import dev.weft.flow.Statement.Branch;
import dev.weft.flow.Statement.Compiled;
import dev.weft.flow.Statement.Operation;
import dev.weft.flow.Statement.Repeat;
import dev.weft.flow.Statement.Stored;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.operators.HostOperator;
import dev.weft.runtime.Engine;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Gathers each run of dense statements into a region. What depends on no input belongs to no block: every region that
 * reads it takes it in as a constant, and whatever else reads it gets a region just for that.
 */
final class Partition {
    private final OnnxSource source;
    private final Engine engine;
    private final BiConsumer<Region, Replan> obstructed;
    private final Block whole;
    private final Set<String> borders = new HashSet<>();
    private final Set<String> outside = new HashSet<>();

    /** By their statements and ports, so that a new plan compiles only what it changes. */
    private Map<List<List<String>>, Region> regions = new LinkedHashMap<>();

    private Map<List<List<String>>, Region> earlier = Map.of();

    // What the current plan has found out.
    private Map<String, Statement> constants = Map.of();
    private final Set<String> dense = new HashSet<>();
    private final Set<String> fromSizes = new HashSet<>();

    /** The key of the statement whose block holds each. */
    private final Map<String, String> enclosing = new HashMap<>();

    Partition(OnnxSource source, Engine engine, BiConsumer<Region, Replan> obstructed) {
        this.obstructed = obstructed;
        this.source = source;
        this.engine = engine;
        this.whole = Translation.of(source);
    }

    /** False if that was known, as it may be when two threads meet the same obstacle. */
    boolean learn(Replan obstacle) {
        if (obstacle.remedy == Replan.Remedy.BORDER) {
            return borders.add(obstacle.key);
        }
        for (String key = obstacle.key; key != null; key = enclosing.get(key)) {
            dense.remove(key);
        }
        return outside.add(obstacle.key);
    }

    /** Grows with each obstacle that is learnt. */
    int obstacleCount() {
        return borders.size() + outside.size();
    }

    /** Any region may have taken such a statement in, so only a new plan can get round it. */
    boolean isAmongConstants(Replan obstacle) {
        return constants.containsKey(obstacle.key);
    }

    /** Whether the statement still belongs in a region. */
    boolean isInside(Statement statement) {
        return dense.contains(statement.key());
    }

    /** Whether it can share a region with the statement before it. */
    boolean continues(Statement statement) {
        return isInside(statement) && !borders.contains(statement.key());
    }

    /** The model with its dense statements replaced by regions. */
    Block plan() {
        earlier = regions;
        regions = new LinkedHashMap<>();
        constants = new HashMap<>();
        dense.clear();
        fromSizes.clear();
        classify(whole, null);
        Block block = partition(whole);
        earlier = Map.of();
        return block;
    }

    /** True if all the block's statements are dense. */
    private boolean classify(Block block, @Nullable Statement owner) {
        boolean all = true;
        for (Statement statement : block.statements()) {
            if (owner != null) {
                enclosing.put(statement.key(), owner.key());
            }
            if (isDense(statement) && !outside.contains(statement.key())) {
                dense.add(statement.key());
                trace(statement);
            } else {
                all = false;
            }
        }
        return all;
    }

    private boolean isDense(Statement statement) {
        return switch (statement) {
            case Stored _, Compiled _ -> true;
            case Operation(Resolved resolved) ->
                !(resolved.operator() instanceof HostOperator host && host.runsOnHost(resolved.node(), false));
            case Branch branch -> {
                boolean first = classify(branch.whenTrue(), branch);
                yield classify(branch.whenFalse(), branch) && first && fromSizes.contains(branch.condition());
            }
            case Repeat repeat -> {
                classify(repeat.body(), repeat);
                yield false;
            }
        };
    }

    /** Notes whether a dense statement's outputs follow from constants, or from those and sizes. */
    private void trace(Statement statement) {
        boolean measures = false;
        if (statement instanceof Operation(Resolved resolved)) {
            if (resolved.operator().isRandom()) {
                return;
            }
            measures = List.of("Shape", "Size").contains(resolved.operator().name());
        }
        if (statement instanceof Branch branch) {
            for (int position = 0; position < branch.outputs().size(); position++) {
                if (fromSizes.contains(branch.whenTrue().results().get(position))
                        && fromSizes.contains(branch.whenFalse().results().get(position))) {
                    fromSizes.add(branch.outputs().get(position));
                }
            }
            return;
        }
        if (measures || fromSizes.containsAll(statement.reads())) {
            fromSizes.addAll(statement.outputs());
        }
        if (constants.keySet().containsAll(statement.reads())) {
            for (String output : statement.outputs()) {
                constants.put(output, statement);
            }
        }
    }

    private Block partition(Block block) {
        // Backwards, since a region's outputs are what later statements read.
        List<Statement> reversed = new ArrayList<>();
        Set<String> wanted = new HashSet<>();
        read(block.results(), wanted, reversed);
        List<Statement> run = new ArrayList<>();
        for (Statement statement : block.statements().reversed()) {
            if (constants.containsKey(statement.key())) {
                continue;
            }
            boolean isDense = dense.contains(statement.key());
            if (isDense) {
                run.add(statement);
            }
            if (!run.isEmpty() && (!isDense || borders.contains(statement.key()))) {
                reversed.add(gather(run.reversed(), wanted));
                run.clear();
            }
            if (!isDense) {
                reversed.add(withRegions(statement));
                read(operands(statement), wanted, reversed);
                wanted.addAll(statement.reads());
            }
        }
        if (!run.isEmpty()) {
            reversed.add(gather(run.reversed(), wanted));
        }
        return Block.of(reversed.reversed(), block.results());
    }

    private void read(List<String> names, Set<String> wanted, List<Statement> reversed) {
        wanted.addAll(names);
        for (String name : new LinkedHashSet<>(names)) {
            if (!name.isEmpty() && constants.containsKey(name)) {
                reversed.add(new Compiled(region(List.of(), List.of(), List.of(name))));
            }
        }
    }

    /** What a statement reads itself, rather than through its blocks. */
    private static List<String> operands(Statement statement) {
        if (statement instanceof Repeat repeat) {
            List<String> names = new ArrayList<>(List.of(repeat.limit()));
            repeat.carried().forEach(value -> names.add(value.initial()));
            repeat.scanned().forEach(value -> names.add(value.source()));
            return names;
        }
        return statement instanceof Branch branch ? List.of(branch.condition()) : statement.reads();
    }

    Statement withRegions(Statement statement) {
        if (statement instanceof Branch branch) {
            return new Branch(
                    branch.origin(),
                    branch.condition(),
                    partition(branch.whenTrue()),
                    partition(branch.whenFalse()),
                    branch.outputs());
        }
        return statement instanceof Repeat repeat ? repeat.with(partition(repeat.body())) : statement;
    }

    private Statement gather(List<Statement> run, Set<String> wanted) {
        Region region = region(run, wanted::contains);
        wanted.addAll(region.inputs);
        return new Compiled(region);
    }

    /** Its outputs are those of the run's values that are wanted. */
    Region region(List<Statement> run, Predicate<String> wanted) {
        Set<String> defined = new HashSet<>();
        Set<String> inputs = new LinkedHashSet<>();
        List<String> outputs = new ArrayList<>();
        for (Statement statement : run) {
            for (String name : statement.reads()) {
                if (!defined.contains(name) && !constants.containsKey(name)) {
                    inputs.add(name);
                }
            }
            for (String name : statement.outputs()) {
                if (!name.isEmpty() && defined.add(name) && wanted.test(name)) {
                    outputs.add(name);
                }
            }
        }
        return region(List.copyOf(run), List.copyOf(inputs), outputs);
    }

    private Region region(List<Statement> run, List<String> inputs, List<String> outputs) {
        List<String> keys = new ArrayList<>();
        for (Statement statement : run) {
            keys.add(statement.key());
        }
        List<List<String>> key = List.of(keys, inputs, outputs);
        Region region = regions.getOrDefault(key, earlier.get(key));
        if (region == null) {
            region = new Region(source, engine, run, constants, inputs, outputs, obstructed);
        }
        regions.put(key, region);
        return region;
    }
}
