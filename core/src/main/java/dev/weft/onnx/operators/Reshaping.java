package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.List;

/** Operators that give the same elements another shape. */
enum Reshaping implements OnnxOperator {
    Identity("1: data"),
    Reshape("1: data shape=ints consumed_inputs=ints 5: data shape 14: data shape allowzero=int"),
    Flatten("1: data axis=int"),
    Squeeze("1: data axes=ints 13: data axes?"),
    Unsqueeze("1: data axes=ints! 13: data axes");

    private final String signatures;

    Reshaping(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value data = call.input(0);
        List<Formula> shape = switch (this) {
            case Identity -> data.shape();
            case Reshape -> target(call, data);
            case Flatten -> flattened(call, data);
            case Squeeze -> squeezed(call, data);
            case Unsqueeze -> unsqueezed(call, data);
        };
        return List.of(call.reshape(data, shape));
    }

    private static List<Formula> target(Call call, Value data) throws Underdetermined {
        List<Formula> given = call.formulas("shape");
        boolean zeroCopies = call.node().integer("allowzero", 0) == 0;
        List<Formula> shape = new ArrayList<>();
        int inferred = -1;
        for (Formula entry : given) {
            int axis = shape.size();
            // An entry that is the size it would copy means the same whether or not it is 0.
            if (axis < data.rank() && ((zeroCopies && entry.is(0)) || entry.equals(data.extent(axis)))) {
                shape.add(data.extent(axis));
            } else if (entry.is(-1) && inferred < 0) {
                inferred = axis;
                shape.add(Formula.ONE);
            } else if (call.sizes().assumeAtMost(zeroCopies ? Formula.ONE : Formula.ZERO, entry)) {
                shape.add(entry);
            } else {
                throw call.fail("cannot reshape to " + given + ": entry " + axis + " is not valid");
            }
        }
        Formula count = data.type().elementCount();
        if (inferred >= 0) {
            Formula others = Formula.product(shape);
            if (!call.sizes().assumeAtMost(Formula.ONE, others)) {
                throw call.fail("cannot reshape to " + given + ": any size would do for -1");
            }
            shape.set(inferred, quotient(data.shape(), shape));
        }
        Formula product = Formula.product(shape);
        if (!count.equals(product)) {
            call.equate(count, product, "reshape to " + given);
        }
        return shape;
    }

    /** Of two products, the second positive. Shared factors cancel first, as a sum such as new + seen would not later. */
    private static Formula quotient(List<Formula> dividend, List<Formula> divisor) {
        List<Formula> above = new ArrayList<>(dividend);
        List<Formula> below = new ArrayList<>();
        for (Formula factor : divisor) {
            if (!above.remove(factor)) {
                below.add(factor);
            }
        }
        return Formula.product(above).dividedBy(Formula.product(below));
    }

    private static List<Formula> flattened(Call call, Value data) {
        long given = call.node().integer("axis", 1);
        int axis = given == data.rank() ? data.rank() : call.axis(given, data.rank());
        return List.of(
                Formula.product(data.shape().subList(0, axis)),
                Formula.product(data.shape().subList(axis, data.rank())));
    }

    private static List<Formula> squeezed(Call call, Value data) throws Underdetermined {
        List<Integer> axes = call.has("axes") ? call.axes("axes", data.rank()) : null;
        List<Formula> shape = new ArrayList<>();
        for (int axis = 0; axis < data.rank(); axis++) {
            Formula extent = data.extent(axis);
            if (axes == null ? extent.is(1) : axes.contains(axis)) {
                call.equate(extent, Formula.ONE, "squeeze axis " + axis);
                continue;
            }
            if (axes == null && !extent.isConstant()) {
                call.sizes().guessPlural(extent);
            }
            shape.add(extent);
        }
        return shape;
    }

    private static List<Formula> unsqueezed(Call call, Value data) throws Underdetermined {
        int rank = data.rank() + call.integers("axes").size();
        List<Integer> axes = call.axes("axes", rank);
        List<Formula> shape = new ArrayList<>();
        int next = 0;
        for (int axis = 0; axis < rank; axis++) {
            shape.add(axes.contains(axis) ? Formula.ONE : data.extent(next++));
        }
        return shape;
    }
}
