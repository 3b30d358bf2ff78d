package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The lowering of Pad. A negative amount crops, and borders are made from what is left after cropping. */
final class Borders {
    private static final List<String> MODES = List.of("constant", "edge", "reflect", "wrap");

    private final Call call;
    private final Value data;
    private final List<Formula> before;
    private final List<Formula> after;

    private Borders(Call call, Value data) {
        this.call = call;
        this.data = data;
        this.before = new ArrayList<>(Collections.nCopies(data.rank(), Formula.ZERO));
        this.after = new ArrayList<>(before);
    }

    static @Nullable String unsupported(NodeProto node) {
        String mode = node.text("mode", "constant");
        return MODES.contains(mode) ? null : "mode=" + mode;
    }

    static Value pad(Call call, Value data) throws Underdetermined {
        List<Integer> axes = call.has("axes") ? call.axes("axes", data.rank()) : Axes.from(0, data);
        List<Formula> pads = call.formulas(call.opset() < 2 ? "paddings" : "pads");
        if (pads.size() != 2 * axes.size()) {
            throw call.fail("pads " + pads + " must have " + 2 * axes.size() + " entries");
        }
        Borders borders = new Borders(call, data);
        List<Formula> shape = new ArrayList<>(data.shape());
        for (int entry = 0; entry < axes.size(); entry++) {
            int axis = axes.get(entry);
            borders.before.set(axis, pads.get(entry));
            borders.after.set(axis, pads.get(axes.size() + entry));
            shape.set(axis, data.extent(axis).plus(borders.before.get(axis)).plus(borders.after.get(axis)));
            if (!call.sizes().assumeAtMost(Formula.ZERO, shape.get(axis))) {
                throw call.fail("pads " + pads + " remove more than axis " + axis + " has");
            }
        }
        Step step = call.step(shape);
        String mode = call.node().text("mode", "constant");
        return step.map(mode.equals("constant") ? borders.filled(step) : borders.copied(step, mode));
    }

    private Expr filled(Step step) {
        Expr fill = Expr.number(data.element(), call.node().number("value", 0));
        if (call.has("constant_value")) {
            Value value = call.scalar("constant_value");
            call.requireSameType(data, value);
            fill = step.read(value);
        }
        if (data.type().elementCount().is(0)) {
            return fill;
        }
        List<Formula> subscripts = new ArrayList<>();
        for (int axis = 0; axis < data.rank(); axis++) {
            subscripts.add(shifted(axis));
        }
        Expr body = step.read(data, subscripts);
        for (int axis = data.rank() - 1; axis >= 0; axis--) {
            body = choose(axis, body, fill);
        }
        return body;
    }

    private Expr copied(Step step, String mode) {
        List<Formula> subscripts = new ArrayList<>();
        for (int axis = 0; axis < data.rank(); axis++) {
            subscripts.add(grows(before.get(axis)) || grows(after.get(axis)) ? source(axis, mode) : shifted(axis));
        }
        Expr anywhere = step.read(data, subscripts);
        int last = data.rank() - 1;
        if (last < 0) {
            return anywhere;
        }
        // The inside of a row gets a plain read of its own, which can be vectorised.
        subscripts.set(last, shifted(last));
        return choose(last, step.read(data, subscripts), anywhere);
    }

    /** The position that is copied, for borders of any width. */
    private Formula source(int axis, String mode) {
        Formula first = cropped(before.get(axis));
        Formula length = data.extent(axis).minus(first).minus(cropped(after.get(axis)));
        if (!call.sizes().assumeAtMost(Formula.ONE, length)) {
            throw call.fail("axis " + axis + " has no element to make a border from in mode " + mode);
        }
        Formula position = shifted(axis).minus(first);
        if (mode.equals("wrap")) {
            return first.plus(position.modulo(length));
        }
        Formula last = length.plus(-1);
        if (mode.equals("reflect")) {
            Formula period = last.times(2);
            Formula phase = position.modulo(period.max(Formula.ONE));
            position = phase.min(period.minus(phase));
        }
        // For a reflection the clamp changes nothing, but lets the subscript be proved in range.
        return first.plus(position.max(Formula.ZERO).min(last));
    }

    private Expr choose(int axis, Expr inside, Expr border) {
        Expr index = Expr.of(Formula.index(axis));
        Expr body = inside;
        if (grows(after.get(axis))) {
            body = Expr.select(index.lessThan(Expr.of(before.get(axis).plus(data.extent(axis)))), body, border);
        }
        return grows(before.get(axis)) ? Expr.select(index.lessThan(Expr.of(before.get(axis))), border, body) : body;
    }

    private Formula shifted(int axis) {
        return Formula.index(axis).minus(before.get(axis));
    }

    /** Whether the amount may be positive. */
    private boolean grows(Formula amount) {
        return !call.sizes().isAtMost(amount, Formula.ZERO);
    }

    private Formula cropped(Formula amount) {
        return call.sizes().max(amount.times(-1), Formula.ZERO);
    }
}
