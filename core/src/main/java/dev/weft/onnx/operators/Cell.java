package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.List;

/** The equations of one step of a recurrent layer, in one direction. Gates lie side by side in the order of R's rows. */
final class Cell {
    private static final Formula ENTRY = Formula.index(0);
    private static final Formula UNIT = Formula.index(1);

    private final Call call;
    private final Formula way;
    private final List<Gate> activations;
    private final Value projected;
    private final Value state;
    private final Formula batch;
    private final Formula hidden;

    Cell(Call call, int way, List<Gate> activations) {
        this.call = call;
        this.way = Formula.of(way);
        this.activations = activations;
        this.projected = call.get("projected");
        this.state = call.get("H");
        // All these were checked before the loop, but here they may be symbols that nothing else connects.
        Value weights = call.get("R");
        this.batch = call.equate(state.extent(0), projected.extent(0), "step");
        this.hidden = call.equate(state.extent(1), weights.extent(2), "step");
        call.equate(projected.extent(1), weights.extent(1), "step");
    }

    List<Value> simple() {
        Value sums = product(state, 0, 1);
        Step step = step();
        return List.of(next(step, state, activate(0, sum(step, sums, 0))));
    }

    List<Value> gated(boolean resetsLate) {
        Value sums = product(state, 0, resetsLate ? 3 : 2);
        Step step = step();
        Expr recurrent;
        if (resetsLate) {
            recurrent = gate(step, sums, 2);
            if (call.has("B")) {
                recurrent = recurrent.plus(step.read(call.get("B"), List.of(way, UNIT.plus(hidden.times(5)))));
            }
            recurrent = activate(0, sum(step, sums, 1)).times(recurrent);
        } else {
            Step reset = step();
            Value kept = reset.map(activate(0, sum(reset, sums, 1)).times(gate(reset, state, 0)));
            recurrent = gate(step, product(kept, 2, 1), 0);
        }
        Expr candidate = activate(1, gate(step, projected, 2).plus(recurrent));
        Expr update = activate(0, sum(step, sums, 0));
        return List.of(next(step, state, complement(update).times(candidate).plus(update.times(gate(step, state, 0)))));
    }

    List<Value> longTerm(boolean coupled) {
        Value sums = product(state, 0, 4);
        Value old = call.get("C");
        Step step = step();
        Expr before = gate(step, old, 0);
        Expr input = activate(0, peeping(step, sums, 0, before));
        Expr forget = coupled ? complement(input) : activate(0, peeping(step, sums, 2, before));
        Value cell = next(step, old, forget.times(before).plus(input.times(activate(1, sum(step, sums, 3)))));
        Step last = step();
        Expr after = gate(last, cell, 0);
        Expr output = activate(0, peeping(last, sums, 1, after));
        // As in ONNX Runtime, clip bounds the sums of the gates but not the cell.
        return List.of(next(last, state, output.times(activations.get(2).apply(after))), cell);
    }

    /** The product of a state with R's rows for some of the gates. */
    private Value product(Value left, int firstGate, int gates) {
        Step step = call.step(List.of(batch, hidden.times(gates)));
        Formula depth = Formula.index(2);
        Expr weight = step.read(call.get("R"), List.of(way, UNIT.plus(hidden.times(firstGate)), depth));
        return step.reduce(
                Reducer.SUM,
                List.of(hidden),
                step.read(left, List.of(ENTRY, depth)).times(weight));
    }

    private Step step() {
        return call.step(List.of(batch, hidden));
    }

    private Expr gate(Step step, Value value, int gate) {
        return step.read(value, List.of(ENTRY, UNIT.plus(hidden.times(gate))));
    }

    private Expr sum(Step step, Value sums, int gate) {
        return gate(step, projected, gate).plus(gate(step, sums, gate));
    }

    private Expr peeping(Step step, Value sums, int gate, Expr cell) {
        Expr sum = sum(step, sums, gate);
        return call.has("P")
                ? sum.plus(step.read(call.get("P"), List.of(way, UNIT.plus(hidden.times(gate))))
                        .times(cell))
                : sum;
    }

    private Expr activate(int activation, Expr x) {
        if (!call.has("clip")) {
            return activations.get(activation).apply(x);
        }
        float limit = call.node().number("clip", 0);
        Expr capped = Expr.apply(Operator.MIN, x, Expr.number(x.type(), limit));
        return activations.get(activation).apply(Expr.apply(Operator.MAX, capped, Expr.number(x.type(), -limit)));
    }

    private static Expr complement(Expr x) {
        return Expr.number(x.type(), 1).minus(x);
    }

    /** A sequence that has ended, or not yet begun, keeps its state. */
    private Value next(Step step, Value old, Expr value) {
        return step.map(
                call.has("active")
                        ? Expr.select(step.read(call.get("active"), List.of(ENTRY)), value, gate(step, old, 0))
                        : value);
    }
}
