package dev.weft.schedule;

import dev.weft.fuse.Stage;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.math.MathExpansion;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Attention on a GPU as one kernel whose scores never leave shared memory. A block takes some queries through the keys, a
 * tile at a time. Each query keeps its largest score so far, and whenever that grows, what has been summed is scaled down
 * to match. The mask is the epilogue of the scores, whatever it is, and the tiles after the last that it shows are skipped.
 *
 * <p>Between the two products, each query has a few neighbouring threads, its lanes, which share its keys.
 */
final class GridAttention {
    /** The tiles of the two products, which have the same rows and threads. */
    record Shapes(BlockShape scoring, BlockShape weighing) {
        int lanes() {
            int threads = scoring.threads();
            return Math.min(Math.max(FEWEST_LANES, threads / scoring.rows()), Math.min(threads, scoring.columns()));
        }

        /** The four queries of a warp then lie in different banks. */
        int scoreStride() {
            return scoring.columns() + FEWEST_LANES;
        }

        /** The products' stages, the scores, a value for each lane, and a factor for each query. */
        List<Integer> sharedElements() {
            int rows = scoring.rows();
            return List.of(
                    Math.max(scoring.sharedElements(), weighing.sharedElements()),
                    rows * scoreStride(),
                    rows * lanes(),
                    rows);
        }
    }

    /** They read a sector of a mask together. */
    private static final int FEWEST_LANES = 8;

    private static final int QUERIES = 64;
    private static final int FEW_QUERIES = 8;
    private static final int KEYS = 64;

    /** Wider values are cut, and each part computes the scores again. */
    private static final int MOST_FEATURES = 128;

    /** What a thread knows of one query: the row in the tile, its largest score, and this lane's sum of weights. */
    private record Query(Formula row, Value largest, Value weights) {}

    private final GridLoops block;
    private final Loops loops;
    private final KernelBuilder builder;
    private final AttentionChain chain;
    private final Shapes shapes;
    private final DataType type;
    private final int rows;
    private final int keys;
    private final int lanes;
    private final Formula lane;
    private final long stages;
    private final long scores;
    private final long ofLanes;
    private final long factors;

    private GridAttention(GridLoops block, AttentionChain chain, Shapes shapes) {
        this.block = block;
        this.loops = block.loops;
        this.builder = block.builder;
        this.chain = chain;
        this.shapes = shapes;
        this.type = chain.scores().store().type();
        this.rows = shapes.scoring.rows();
        this.keys = shapes.scoring.columns();
        this.lanes = shapes.lanes();
        this.lane = loops.named(block.thread().modulo(Formula.of(lanes)));
        List<Integer> elements = shapes.sharedElements();
        this.stages = block.shared(type, elements.get(0));
        this.scores = block.shared(type, elements.get(1));
        this.ofLanes = block.shared(type, elements.get(2));
        this.factors = block.shared(type, elements.get(3));
    }

    /** The attention that starts at a stage, if there is one and the options leave room for it. */
    static @Nullable AttentionChain at(Grid grid, List<Nest> nests, int position) {
        AttentionChain chain = AttentionChain.at(grid.routine, nests, position);
        boolean fits = chain != null
                && grid.allows(Parameter.PANELS)
                && shapes(grid, chain, FEW_QUERIES) != null
                && shapes(grid, chain, QUERIES) != null;
        return fits ? chain : null;
    }

    static void schedule(Grid grid, AttentionChain chain) {
        grid.ifAtMost(
                Nest.points(chain.queries()),
                Formula.of(2 * FEW_QUERIES),
                () -> schedule(grid, chain, FEW_QUERIES),
                () -> schedule(grid, chain, QUERIES));
    }

    private static void schedule(Grid grid, AttentionChain chain, int queries) {
        Shapes shapes = Objects.requireNonNull(shapes(grid, chain, queries));
        boolean prefetches = grid.allows(Parameter.PREFETCH);
        grid.pass(
                "attention",
                shapes.scoring.threads(),
                block -> new GridAttention(block, chain, shapes).emit(prefetches));
    }

    private static @Nullable Shapes shapes(Grid grid, AttentionChain chain, int usualRows) {
        Matrices scoring = scoring(chain);
        Formula features = chain.feature().extent();
        DataType type = scoring.type();
        boolean few = usualRows == FEW_QUERIES;
        int mostThreads = grid.threads(few ? Grid.USUAL_THREADS / 2 : Grid.USUAL_THREADS);
        // The code of the softmax is repeated for each query of a thread.
        int rows = BlockShape.lowered(
                grid.choose(Parameter.ROWS, scoring.rows(), usualRows), Math.max(1, mostThreads / 2));
        int keys = BlockShape.lowered(grid.choose(Parameter.COLUMNS, scoring.columns(), KEYS), MOST_FEATURES);
        int width =
                BlockShape.covering(features.isConstant() ? features.constant() : KEYS, FEWEST_LANES, MOST_FEATURES);
        long depth = grid.choose(Parameter.DEPTH, scoring.depth(), few ? 16 : 8);
        boolean keepsSums = grid.allows(Parameter.PRIVATE);
        Arithmetic arithmetic = grid.machine.allowsTf32() ? Arithmetic.of(grid.machine, scoring) : Arithmetic.SCALAR;
        long room = grid.sharedBytes();
        while (true) {
            int threads = Math.min(mostThreads, rows * Math.min(keys, width));
            BlockShape first = BlockShape.near(rows, keys, depth, threads, keepsSums, type, arithmetic);
            BlockShape second = BlockShape.near(
                    rows, width, Math.min(depth, first.columns()), threads, keepsSums, type, arithmetic);
            Shapes shapes = new Shapes(first, second);
            long bytes = shapes.sharedElements().stream()
                    .mapToLong(elements -> GridLoops.sharedBytes(type, elements))
                    .sum();
            if (first.rows() == second.rows() && bytes <= room) {
                return shapes;
            }
            int longest = Math.max(rows, Math.max(keys, width));
            if (longest == 1) {
                return null;
            }
            rows = Math.min(rows, longest / 2);
            keys = Math.min(keys, longest / 2);
            width = Math.min(width, longest / 2);
        }
    }

    private static Matrices scoring(AttentionChain chain) {
        return Matrices.of(chain.scores(), chain.queries(), List.of(chain.key()));
    }

    private void emit(boolean prefetches) {
        Matrices scoring = scoring(chain);
        Expr sum = chain.sum().store().read();
        Expr kept = at(Nest.flatPosition(chain.queries())
                        .modulo(Formula.of(rows))
                        .plus(factors))
                .read();
        Matrices weighing = Matrices.of(
                chain.weighted().rewrite(part -> part.equals(sum) ? kept : part),
                chain.queries(),
                List.of(chain.feature()));
        int width = shapes.weighing.columns();
        List<Formula> counts =
                List.of(scoring.rows().dividedUp(rows), weighing.columns().dividedUp(width));
        block.forEachTile(scoring.batch(), counts, tile -> {
            Formula firstRow = tile.getFirst().times(rows);
            Formula firstFeature = tile.getLast().times(width);
            List<Query> queries = begin(firstRow);
            boolean looks = chain.hidesKeys() && !Bounds.isAtMost(scoring.columns(), Formula.of(keys));
            Value lastTile = looks ? lastVisibleTile(queries, scoring, firstRow) : null;
            BlockProduct result = new BlockProduct(block, shapes.weighing, type, stages);
            block.forEach(Formula.ZERO, scoring.columns(), keys, firstKey -> {
                if (lastTile != null) {
                    builder.beginIf(builder.compute(Operator.LESS_EQUAL, tileOf(firstKey), lastTile));
                }
                BlockProduct product = new BlockProduct(block, shapes.scoring, type, stages);
                product.add(scoring, firstRow, firstKey, prefetches);
                product.write(scores, shapes.scoreStride());
                block.barrier();
                queries.forEach(query -> mask(query, scoring, firstRow, firstKey));
                block.barrier();
                queries.forEach(this::exponentiate);
                block.barrier();
                result.scale(row -> block.load(at(row.plus(factors))));
                weigh(result, weighing.right(), firstFeature, firstKey, prefetches);
                if (lastTile != null) {
                    builder.end();
                }
            });
            end(queries, firstRow);
            result.finish(weighing, firstRow, firstFeature);
        });
    }

    /** The maximum of no scores is the floor that the maximum's own epilogue may set. */
    private List<Query> begin(Formula firstRow) {
        List<Query> queries = new ArrayList<>();
        Formula team = loops.named(block.thread().dividedBy(lanes));
        for (int step = 0; step < rows; step += block.threads / lanes) {
            Formula row = team.plus(step);
            bind(firstRow.plus(row));
            Value floor = block.result(chain.maximum(), number(Double.NEGATIVE_INFINITY), Map.of());
            queries.add(new Query(row, builder.variable(floor), builder.variable(number(0))));
        }
        return queries;
    }

    /**
     * The last tile of keys that any of the block's queries sees, which is the same in all threads. A query that sees
     * none weighs all alike, so it needs every tile.
     */
    private Value lastVisibleTile(List<Query> queries, Matrices scoring, Formula firstRow) {
        for (Query query : queries) {
            Value last = builder.variable(number(Double.NEGATIVE_INFINITY));
            block.forEach(lane, scoring.columns(), lanes, key -> {
                Value mask = scoring.result(block, firstRow.plus(query.row), key, rows, 1, number(0));
                Value hidden = builder.compute(Operator.LESS_EQUAL, mask, number(VisibleKeys.HIDDEN));
                assign(last, builder.compute(Operator.SELECT, hidden, last, tileOf(key)));
            });
            block.store(ofLane(query, lane), last, null);
        }
        block.barrier();
        for (Query query : queries) {
            Value last = ofAllLanes(query, Operator.MAX);
            last = builder.compute(Operator.SELECT, isLowest(last), number(Double.POSITIVE_INFINITY), last);
            block.store(at(query.row.plus(factors)), last, block.below(lane, Formula.ONE));
        }
        block.barrier();
        Value last = builder.variable(number(0));
        block.forEach(
                Formula.ZERO,
                Formula.of(rows),
                1,
                row -> assign(last, builder.compute(Operator.MAX, last, block.load(at(row.plus(factors))))));
        return last;
    }

    /** A float, so that it can pass through the memory of the softmax. Rounding keeps the order. */
    private Value tileOf(Formula key) {
        return builder.compute(Operator.CAST, type, loops.value(key.dividedBy(keys)));
    }

    /** Turns the lane's products into scores, and notes the largest. */
    private void mask(Query query, Matrices scoring, Formula firstRow, Formula firstKey) {
        Value largest = builder.variable(query.largest);
        block.forEach(Formula.ZERO, Formula.of(keys), lanes, step -> {
            Access place = score(query.row, lane.plus(step));
            Formula key = firstKey.plus(lane).plus(step);
            Value score = scoring.result(block, firstRow.plus(query.row), key, rows, keys, block.load(place));
            Value inside = Operand.inside(block, key, scoring.columns(), keys);
            if (inside != null) {
                score = builder.compute(Operator.SELECT, inside, score, number(Double.NEGATIVE_INFINITY));
            }
            block.store(place, score, null);
            assign(largest, builder.compute(Operator.MAX, largest, score));
        });
        block.store(ofLane(query, lane), largest, null);
    }

    /** Turns the lane's scores into weights, and notes the factor for what earlier keys gave. */
    private void exponentiate(Query query) {
        Value largest = ofAllLanes(query, Operator.MAX);
        // While all keys are hidden they weigh 0, where an infinity less itself would spoil the later ones.
        Value shift = builder.compute(Operator.SELECT, isLowest(largest), number(0), largest);
        Value factor = exp(builder.compute(Operator.SUBTRACT, query.largest, shift));
        assign(query.largest, largest);
        assign(query.weights, builder.compute(Operator.MULTIPLY, query.weights, factor));
        block.store(at(query.row.plus(factors)), factor, block.below(lane, Formula.ONE));
        block.forEach(Formula.ZERO, Formula.of(keys), lanes, step -> {
            Access place = score(query.row, lane.plus(step));
            Value weight = exp(builder.compute(Operator.SUBTRACT, block.load(place), shift));
            block.store(place, weight, null);
            assign(query.weights, builder.compute(Operator.ADD, query.weights, weight));
        });
    }

    /** Keys beyond the last weigh 0. What is fetched beyond the tile is never multiplied, but must lie within it. */
    private void weigh(
            BlockProduct result, Operand values, Formula firstFeature, Formula firstKey, boolean prefetches) {
        Formula count = Operand.isWhole(values.depth(), keys)
                ? Formula.of(keys)
                : loops.named(values.depth().minus(firstKey).min(Formula.of(keys)));
        boolean overruns = BlockProduct.overruns(count, shapes.weighing) || !Operand.isWhole(values.depth(), keys);
        int width = shapes.weighing.columns();
        result.add(
                new BlockProduct.Side(true, (row, key) -> block.load(score(row, key.modulo(Formula.of(keys))))),
                new BlockProduct.Side(
                        values.liesAlongDepth(),
                        (feature, key) ->
                                values.at(block, firstFeature.plus(feature), width, firstKey.plus(key), overruns)),
                count,
                prefetches);
    }

    /** Leaves the finished sum of each query's weights, usually its inverse, where the last epilogue reads it. */
    private void end(List<Query> queries, Formula firstRow) {
        queries.forEach(query -> block.store(ofLane(query, lane), query.weights, null));
        block.barrier();
        for (Query query : queries) {
            // The softmax of nothing but negative infinities is NaN.
            Value undefined = builder.compute(
                    Operator.AND,
                    isLowest(query.largest),
                    loops.less(Formula.ZERO, chain.key().extent()));
            Value total =
                    builder.compute(Operator.SELECT, undefined, number(Double.NaN), ofAllLanes(query, Operator.ADD));
            bind(firstRow.plus(query.row));
            Value finished = block.result(chain.sum(), total, Map.of());
            block.store(at(query.row.plus(factors)), finished, block.below(lane, Formula.ONE));
        }
        block.barrier();
    }

    private Value ofAllLanes(Query query, Operator operator) {
        Value all = block.load(ofLane(query, Formula.ZERO));
        for (int other = 1; other < lanes; other++) {
            all = builder.compute(operator, all, block.load(ofLane(query, Formula.of(other))));
        }
        return all;
    }

    private void bind(Formula query) {
        block.bind(chain.queries(), Operand.clamped(loops, query, Nest.points(chain.queries()), rows));
    }

    private Value exp(Value argument) {
        Expr power = MathExpansion.expOfNonPositive(new Expr.Read(type, Stage.TOTAL, List.of()));
        return block.result(new Nest(List.of(), null, power, at(Formula.ZERO), null), argument, Map.of());
    }

    private Value isLowest(Value score) {
        return builder.compute(Operator.EQUAL, score, number(Double.NEGATIVE_INFINITY));
    }

    private Value number(double value) {
        return builder.constant(type, 1, Scalars.fromDouble(type, value));
    }

    private void assign(Value variable, Value source) {
        builder.add(new Statement.Assign(variable, source));
    }

    private Access score(Formula row, Formula key) {
        return at(row.times(shapes.scoreStride()).plus(key).plus(scores));
    }

    private Access ofLane(Query query, Formula which) {
        return at(query.row.times(lanes).plus(which).plus(ofLanes));
    }

    private Access at(Formula offset) {
        return new Access(type, Pointer.SHARED, offset);
    }
}
