package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * The dense parts of a recurrent node: what comes before the loop of each direction, one step of it, and what comes after
 * them all. Only the product with R is left in the step.
 */
public final class Recurrence {
    private static final Formula FIRST = Formula.index(0);
    private static final Formula SECOND = Formula.index(1);
    private static final Formula THIRD = Formula.index(2);

    private final Recurrent kind;
    private final NodeProto node;
    private final String direction;
    private final boolean batchFirst;
    private final List<Gate> gates;

    /** Refuses attributes that are not valid. */
    public Recurrence(Recurrent kind, NodeProto node) {
        this.kind = kind;
        this.node = node;
        this.direction = node.text("direction", "forward");
        this.batchFirst = node.integer("layout", 0) != 0;
        if (!List.of("forward", "reverse", "bidirectional").contains(direction)) {
            throw new WeftException(node.origin().describe("there is no direction \"" + direction + "\""));
        }
        this.gates = Gate.of(node, kind.usualActivations, directions());
    }

    public int directions() {
        return direction.equals("bidirectional") ? 2 : 1;
    }

    public boolean isBackward(int way) {
        return way == 1 || direction.equals("reverse");
    }

    public boolean hasCell() {
        return kind == Recurrent.LSTM;
    }

    /**
     * From the node's inputs: X's product with W, plus the biases, as [steps, batch, gates]; whether each step is within
     * its sequence, as [steps, batch]; and the first H and C.
     */
    public Fragment start(int way) {
        return new Fragment("1: X W R B? sequence_lens? initial_h? initial_c? P?", call -> {
            Value x = call.require(call.get("X"), Operator.DIVIDE);
            if (x.rank() != 3 || call.get("R").rank() != 3) {
                throw call.fail("X and R must have three axes");
            }
            Formula steps = x.extent(batchFirst ? 1 : 0);
            Formula batch = x.extent(batchFirst ? 0 : 1);
            Formula hidden = call.get("R").extent(2);
            if (call.has("hidden_size")) {
                hidden = call.equate(hidden, Formula.of(node.integer("hidden_size", 0)), "take R for that hidden_size");
            }
            checkShapes(call, batch, hidden);
            return List.of(
                    project(call, way, List.of(steps, batch, hidden.times(kind.gates)), hidden),
                    activeSteps(call, steps, batch),
                    initial(call, "initial_h", way, List.of(batch, hidden)),
                    initial(call, "initial_c", way, List.of(batch, hidden)));
        });
    }

    private void checkShapes(Call call, Formula batch, Formula hidden) {
        Formula ways = Formula.of(directions());
        Formula all = hidden.times(kind.gates);
        List<Formula> state = batchFirst ? List.of(batch, ways, hidden) : List.of(ways, batch, hidden);
        checkShape(call, "W", List.of(ways, all, call.get("X").extent(2)));
        checkShape(call, "R", List.of(ways, all, hidden));
        checkShape(call, "B", List.of(ways, all.times(2)));
        checkShape(call, "sequence_lens", List.of(batch));
        checkShape(call, "initial_h", state);
        checkShape(call, "initial_c", state);
        checkShape(call, "P", List.of(ways, hidden.times(3)));
    }

    private static void checkShape(Call call, String name, List<Formula> shape) {
        if (!call.has(name)) {
            return;
        }
        Value value = call.get(name);
        if (name.equals("sequence_lens")) {
            call.require(value, value.element().isInteger());
        } else {
            call.requireSameType(call.input(0), value);
        }
        if (value.rank() != shape.size()) {
            throw call.fail(name + " must have the shape " + shape);
        }
        for (int axis = 0; axis < shape.size(); axis++) {
            call.equate(value.extent(axis), shape.get(axis), "take " + name + " as " + shape);
        }
    }

    private Value project(Call call, int way, List<Formula> shape, Formula hidden) {
        Value x = call.get("X");
        Formula depth = Formula.index(3);
        Step product = call.step(shape);
        Value projected = product.reduce(
                Reducer.SUM,
                List.of(x.extent(2)),
                product.read(x, batchFirst ? List.of(SECOND, FIRST, depth) : List.of(FIRST, SECOND, depth))
                        .times(product.read(call.get("W"), List.of(Formula.of(way), THIRD, depth))));
        if (!call.has("B")) {
            return wide(projected);
        }
        Step sum = call.step(List.of(shape.get(2)));
        Expr second = sum.read(call.get("B"), List.of(Formula.of(way), FIRST.plus(shape.get(2))));
        if (resetsLate()) {
            second = Expr.select(Expr.of(FIRST).lessThan(Expr.of(hidden.times(2))), second, zero(x));
        }
        Value bias =
                sum.map(sum.read(call.get("B"), List.of(Formula.of(way), FIRST)).plus(second));
        return wide(call.apply(Operator.ADD, projected, bias));
    }

    /** What passes from part to part is not rounded to a narrow type. */
    private static Value wide(Value value) {
        return value.as(value.element());
    }

    private static Expr zero(Value like) {
        return Expr.number(like.element(), 0);
    }

    /** Whether a GRU's reset gate scales the product with R, and its bias, rather than H. */
    private boolean resetsLate() {
        return node.integer("linear_before_reset", 0) != 0;
    }

    private Value activeSteps(Call call, Formula steps, Formula batch) {
        Step step = call.step(List.of(steps, batch));
        if (!call.has("sequence_lens")) {
            return step.map(Expr.bool(true));
        }
        // A length is checked as a subscript into the steps and their end.
        Expr length = step.read(call.get("sequence_lens"), List.of(SECOND));
        Expr.Site site = new Expr.Site(node.origin(), "the possible sequence_lens", 0);
        Step ends = call.step(List.of(steps.plus(1)));
        Value positions = ends.map(Expr.of(FIRST));
        Expr checked = step.gather(positions, List.of(new Expr.Checked(length, steps.plus(1), false, site)));
        return step.map(Expr.of(FIRST).lessThan(checked));
    }

    private Value initial(Call call, String name, int way, List<Formula> shape) {
        Step step = call.step(shape);
        Formula own = Formula.of(way);
        return wide(step.map(
                call.has(name)
                        ? step.read(
                                call.get(name), batchFirst ? List.of(FIRST, own, SECOND) : List.of(own, FIRST, SECOND))
                        : zero(call.input(0))));
    }

    /** From one step's rows of what {@link #start} gives, and R, B and P: the next H and C. */
    public Fragment step(int way) {
        return new Fragment("1: projected active? H C? R B? P?", call -> {
            int count = kind.usualActivations.size();
            Cell cell = new Cell(call, way, gates.subList(way * count, (way + 1) * count));
            List<Value> next = new ArrayList<>();
            for (Value state : switch (kind) {
                case RNN -> cell.simple();
                case GRU -> cell.gated(resetsLate());
                case LSTM -> cell.longTerm(node.integer("input_forget", 0) != 0);
            }) {
                next.add(wide(state));
            }
            return next;
        });
    }

    /** From X and sequence_lens, and then Y and the last H and C of each direction: the node's outputs. */
    public Fragment end() {
        return new Fragment("1: X sequence_lens? states?*", call -> {
            List<Value> outputs = new ArrayList<>();
            for (int output = 0; output < node.outputs().size(); output++) {
                outputs.add(node.outputs().get(output).isEmpty() ? call.input(0) : join(call, output));
            }
            return outputs;
        });
    }

    private Value join(Call call, int output) {
        Value x = call.input(0);
        Formula steps = x.extent(batchFirst ? 1 : 0);
        Formula batch = x.extent(batchFirst ? 0 : 1);
        Formula hidden = call.input(3).extent(1);
        List<Formula> shape = new ArrayList<>(List.of(Formula.of(directions()), hidden));
        if (output == 0) {
            shape.addFirst(steps);
        }
        int batchAxis = batchFirst ? 0 : shape.size() - 1;
        shape.add(batchAxis, batch);
        Step step = call.step(shape);
        List<Formula> others = step.indices();
        Formula entry = others.remove(batchAxis);
        Formula way = others.get(others.size() - 2);
        Formula time = output == 0 ? others.getFirst() : Formula.ZERO;
        Expr value = null;
        for (int source = directions() - 1; source >= 0; source--) {
            Value part = call.input(2 + 3 * source + output);
            List<Formula> expected = output == 0 ? List.of(steps, batch, hidden) : List.of(batch, hidden);
            // A loop with no trips cannot know its result's other sizes.
            call.equate(part.type().elementCount(), Formula.product(expected), "join the steps");
            Expr read = step.read(
                    call.reshape(part, expected),
                    output == 0 ? List.of(time, entry, others.getLast()) : List.of(entry, others.getLast()));
            value = value == null ? read : Expr.select(Expr.of(way).lessThan(Expr.of(Formula.ONE)), read, value);
        }
        Expr result = Objects.requireNonNull(value).cast(x.element());
        if (call.has("sequence_lens")) {
            Value lengths = call.get("sequence_lens");
            call.equate(lengths.extent(0), batch, "take sequence_lens");
            Expr within =
                    Expr.of(time).lessThan(step.read(lengths, List.of(entry)).cast(DataType.INT64));
            result = Expr.select(within, result, zero(x));
        }
        return step.map(result);
    }
}
