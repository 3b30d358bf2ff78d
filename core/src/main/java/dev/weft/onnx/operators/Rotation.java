package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/**
 * Rotary positions: pairs among the first elements of each head turn by angles that depend on the position.
 *
 * @param cosines {@code [batch or 1, position, pair]}, as are the sines
 * @param interleaved whether a pair is two neighbours, rather than one element from each half
 */
record Rotation(Value cosines, Value sines, boolean interleaved) {
    /** From the rows of the node's {@code cos_cache} and {@code sin_cache} at {@code [batch or 1, position]}. */
    static Rotation at(Call call, Value positions, boolean interleaved) {
        return new Rotation(
                Heads.rows(call, "cos_cache", positions), Heads.rows(call, "sin_cache", positions), interleaved);
    }

    /** Consecutive positions from each entry of a vector on. */
    static Value positionsFrom(Call call, Value starts, Formula count) {
        Step step = call.step(List.of(starts.extent(0), count));
        Expr start = step.read(call.require(starts, starts.element().isInteger()), Formula.indices(1));
        return step.map(start.cast(DataType.INT64).plus(Expr.of(Formula.index(1))));
    }

    /** Turns {@link Heads}, or a sequence of this many, over the node's {@code rotary_embedding_dim} or else wholly. */
    Value turnInput(Call call, Value x, Formula heads) throws Underdetermined {
        Value split = x.rank() == 4 ? x : Heads.split(call, x, heads);
        long given = call.node().integer("rotary_embedding_dim", 0);
        Formula width = given == 0 ? split.extent(3) : Formula.of(given);
        call.equate(width, cosines.extent(2).times(2), "turn " + width + " elements by the cached angles");
        return x.rank() == 4 ? turn(call, x) : Heads.merge(call, turn(call, split));
    }

    Value turn(Call call, Value heads) {
        call.requireSameType(heads, cosines);
        call.requireSameType(heads, sines);
        Formula pairs = call.equate(cosines.extent(2), sines.extent(2), "pair cosines with sines");
        Formula width = pairs.times(2);
        if (!call.sizes().assumeAtMost(width, heads.extent(3))) {
            throw call.fail("cannot turn " + width + " elements of a head of " + heads.extent(3));
        }
        Step step = call.step(heads.shape());
        Formula element = Formula.index(3);
        Expr turned;
        if (interleaved) {
            // With tables as wide as the head, every read steps evenly, and the loop is vectorised.
            Expr zero = Expr.number(heads.element(), 0);
            Expr odd = Expr.apply(Operator.AND, Expr.of(element), Expr.integer(DataType.INT64, 1))
                    .cast(DataType.BOOL);
            Expr previous = Expr.select(isBelow(element, Formula.ONE), zero, read(step, heads, element.plus(-1)));
            Expr next = Expr.select(isBelow(element, width.plus(-1)), read(step, heads, element.plus(1)), zero);
            Expr partner = Expr.select(odd, previous, Expr.apply(Operator.NEGATE, next));
            turned =
                    new Rotation(doubled(call, cosines), doubled(call, sines), true).mix(step, heads, element, partner);
        } else {
            Expr second = Expr.apply(Operator.NEGATE, read(step, heads, element.plus(pairs)));
            Expr first = read(step, heads, element.minus(pairs));
            turned = Expr.select(
                    isBelow(element, pairs),
                    mix(step, heads, element, second),
                    mix(step, heads, element.minus(pairs), first));
        }
        return step.map(
                width.equals(heads.extent(3))
                        ? turned
                        : Expr.select(isBelow(element, width), turned, step.read(heads)));
    }

    private Expr mix(Step step, Value heads, Formula column, Expr partner) {
        return step.read(heads)
                .times(angle(step, heads, cosines, column))
                .plus(partner.times(angle(step, heads, sines, column)));
    }

    private static Expr angle(Step step, Value heads, Value table, Formula column) {
        List<Formula> subscripts = step.broadcast(
                List.of(table.extent(0), Formula.ONE, table.extent(1)),
                heads.shape().subList(0, 3));
        return step.read(table, List.of(subscripts.get(0), subscripts.get(2), column));
    }

    private static Value doubled(Call call, Value table) {
        Step step = call.step(
                List.of(table.extent(0), table.extent(1), table.extent(2).times(2)));
        List<Formula> subscripts = step.indices();
        subscripts.set(2, Formula.index(2).dividedBy(2));
        return step.map(step.read(table, subscripts));
    }

    private static Expr read(Step step, Value heads, Formula element) {
        List<Formula> subscripts = step.indices();
        subscripts.set(3, element);
        return step.read(heads, subscripts);
    }

    private static Expr isBelow(Formula element, Formula limit) {
        return Expr.of(element).lessThan(Expr.of(limit));
    }
}
