package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.proto.ElementTypes;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The lowering that all attention operators share: {@code softmax(scale * Q K' + bias) V} on {@link Heads}. It starts
 * with the scaled scores, which the caller adjusts before it calls {@link #normalize} and takes the result.
 *
 * <p>Scores are {@code [batch, key head, query head of that group, query, key]}, so shared keys are never copied and no
 * subscript divides. Every step reads its predecessor within one query's row, which makes all of them one kernel.
 */
final class DotProductAttention {
    private static final int GROUP = 1;
    private static final int MEMBER = 2;
    private static final int QUERY = 3;
    private static final int KEY = 4;

    private final Call call;
    private final Value values;
    private final DataType type;
    private final List<Formula> shape;
    private Value scores;

    /** What each row of the scores is still to be multiplied by. The result has fewer elements to spend that on. */
    private @Nullable Value rowFactor;

    /** @param scale null for one over the root of the heads' size */
    DotProductAttention(Call call, Value queries, Value keys, Value values, @Nullable Float scale) {
        call.requireSameType(queries, keys);
        this.call = call;
        this.values = values;
        this.type = queries.element();
        Formula batch = call.equate(queries.extent(0), keys.extent(0), "pair the batches");
        Formula groups = call.equate(keys.extent(1), values.extent(1), "pair the heads of keys and values");
        this.shape = List.of(
                call.equate(batch, values.extent(0), "pair the batches"),
                groups,
                Heads.share(call, queries.extent(1), groups),
                queries.extent(2),
                call.equate(keys.extent(2), values.extent(2), "pair keys with values"));
        Formula size = call.equate(queries.extent(3), keys.extent(3), "multiply queries by keys");

        Step step = call.step(shape);
        Formula element = Formula.index(shape.size());
        Expr query = step.read(queries, List.of(Formula.index(0), head(), Formula.index(QUERY), element));
        Expr key = step.read(keys, List.of(Formula.index(0), Formula.index(GROUP), Formula.index(KEY), element));
        Value products = step.reduce(Reducer.SUM, List.of(size), query.times(key));
        step = call.step(shape);
        this.scores = step.map(step.read(products).times(factor(type, scale, size)));
    }

    static Expr factor(DataType type, @Nullable Float scale, Formula size) {
        Expr root = Expr.apply(Operator.SQRT, Expr.of(size).cast(DataType.FLOAT64));
        return scale != null
                ? Expr.number(type, scale)
                : Expr.number(DataType.FLOAT64, 1).over(root).cast(type);
    }

    /** The attribute {@code scale} of an operator for which 0 stands for the default. */
    static @Nullable Float scaleUnlessZero(Call call) {
        float scale = call.node().number("scale", 0);
        return scale == 0 ? null : Float.valueOf(scale);
    }

    private Formula head() {
        return Formula.index(GROUP).times(shape.get(MEMBER)).plus(Formula.index(MEMBER));
    }

    Formula batch() {
        return shape.getFirst();
    }

    Formula heads() {
        return shape.get(GROUP).times(shape.get(MEMBER));
    }

    Formula queryCount() {
        return shape.get(QUERY);
    }

    Formula keyCount() {
        return shape.get(KEY);
    }

    DataType scoreType() {
        return scores.element();
    }

    /** As they are now, {@code [batch, head, query, key]}. After {@link #normalize} they are probabilities. */
    Value scores() {
        Value whole = rowFactor == null ? scores : call.apply(Operator.MULTIPLY, scores, rowFactor);
        return call.reshape(whole, List.of(batch(), heads(), queryCount(), keyCount()));
    }

    /** Takes a changed form of {@link #scores}. */
    void replaceScores(Value changed) {
        call.requireSameType(scores, changed);
        if (changed.rank() != 4) {
            throw call.fail("the changed scores must have rank 4, not " + changed.rank());
        }
        Step step = call.step(shape);
        scores = step.map(read(step, changed));
        rowFactor = null;
    }

    /** Bounds the scores smoothly by the node's {@code softcap}, if that is positive. */
    void cap() {
        float cap = call.node().number("softcap", 0);
        if (cap > 0) {
            Step step = call.step(shape);
            Expr limit = Expr.number(scoreType(), cap);
            scores = step.map(
                    Expr.apply(MathFunction.TANH, step.read(scores).over(limit)).times(limit));
        }
    }

    /** Adds what broadcasts to {@code [batch, head, query, key]}. */
    void add(Value bias) {
        Step step = call.step(shape);
        scores = step.map(step.read(scores).plus(read(step, bias).cast(scoreType())));
    }

    private Expr read(Step step, Value perHead) {
        List<Formula> subscripts = new ArrayList<>();
        List<Formula> indices = List.of(Formula.index(0), head(), Formula.index(QUERY), Formula.index(KEY));
        for (Formula subscript : step.broadcast(perHead.shape(), List.of(batch(), heads(), queryCount(), keyCount()))) {
            subscripts.add(subscript.withIndices(indices));
        }
        return step.read(perHead, subscripts);
    }

    /** Goes on in float64 if the node's {@code softmax_precision} asks for it. Narrower types count as float32. */
    void applyPrecision() {
        if (call.node().integer("softmax_precision", 0) == ElementTypes.code(DataType.FLOAT64)) {
            computeIn(DataType.FLOAT64);
        }
    }

    void computeIn(DataType precision) {
        scores = call.cast(scores, precision);
    }

    /**
     * The softmax. A query that may see no key gets zeros.
     *
     * @param sink the score of one more key, whose value is 0; it broadcasts to {@code [batch, head, query, 1]}
     */
    void normalize(@Nullable Value sink) {
        Axes row = Axes.of(scores, List.of(KEY), true);
        DataType precision = scoreType();
        Value largest = row.reduce(call, Reducer.MAX, scores);
        Step step = call.step(row.shape());
        // A finite shift keeps a row of minus infinities from turning into NaN.
        double lowest = precision == DataType.FLOAT64 ? -Double.MAX_VALUE : -Float.MAX_VALUE;
        Expr floor =
                sink == null ? Expr.number(precision, lowest) : read(step, sink).cast(precision);
        Value shift = step.map(Expr.apply(Operator.MAX, step.read(largest), floor));

        step = call.step(shape);
        scores = step.map(Expr.apply(MathFunction.EXP, step.read(scores).minus(step.read(shift))));
        Value sums = row.reduce(call, Reducer.SUM, scores);
        step = call.step(row.shape());
        Expr sum = step.read(sums);
        if (sink != null) {
            sum = sum.plus(Expr.apply(
                    MathFunction.EXP, read(step, sink).cast(precision).minus(step.read(shift))));
        }
        // The largest term is 1, so only an empty row sums to less.
        Expr one = Expr.number(precision, 1);
        rowFactor = step.map(one.over(Expr.apply(Operator.MAX, sum, one)));
    }

    /** The result as {@code [batch, head, query, element]}. */
    Value asHeads() {
        return call.reshape(weightedValues(), List.of(batch(), heads(), queryCount(), values.extent(3)));
    }

    /** The result as {@code [batch, query, head * element]}. */
    Value asSequence() throws Underdetermined {
        List<Integer> order = List.of(0, QUERY, GROUP, MEMBER, KEY);
        Value moved = Expansion.of(call, "Transpose").with("perm", order).on(weightedValues());
        return call.reshape(moved, List.of(batch(), queryCount(), heads().times(values.extent(3))));
    }

    private Value weightedValues() {
        Formula size = values.extent(3);
        List<Formula> grouped = List.of(batch(), shape.get(GROUP), shape.get(MEMBER), queryCount(), size);
        Step step = call.step(grouped);
        Formula key = Formula.index(grouped.size());
        List<Formula> row = step.indices();
        Formula element = row.set(KEY, key);
        Expr weight = step.read(scores, row);
        Expr value = step.read(values, List.of(Formula.index(0), Formula.index(GROUP), key, element));
        Value sums = step.reduce(Reducer.SUM, List.of(keyCount()), weight.times(value.cast(scoreType())));
        return call.cast(rowFactor == null ? sums : call.apply(Operator.MULTIPLY, sums, rowFactor), type);
    }
}
