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

/** Operators that copy elements to places that follow from the shapes alone. */
enum Movement implements OnnxOperator {
    Transpose("1: data perm=ints"),
    Expand("8: data shape"),
    Tile("1: data tiles axis 6: data repeats"),
    Concat("1: data* axis=int 4: data* axis=int!"),
    Split("1: data split? split=ints axis=int ->* 2: data split=ints axis=int ->* 13: data split? axis=int ->*"
            + " 18: data split? axis=int num_outputs=int ->*"),
    Slice("1: data starts=ints! ends=ints! axes=ints 10: data starts ends axes? steps?"),
    Pad("1: data paddings=ints! mode=string value=float 2: data pads=ints! mode=string value=float"
            + " 11: data pads constant_value? mode=string 18: data pads constant_value? axes? mode=string");

    private final String signatures;

    Movement(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return this == Pad ? Borders.unsupported(node) : null;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value data = call.input(0);
        return switch (this) {
            case Transpose -> List.of(transpose(call, data));
            case Expand -> List.of(expand(call, data));
            case Tile -> List.of(tile(call, data));
            case Concat -> List.of(concatenate(call, data));
            case Split -> split(call, data);
            case Slice -> List.of(Slicing.slice(call, data));
            case Pad -> List.of(Borders.pad(call, data));
        };
    }

    private static Value transpose(Call call, Value data) throws Underdetermined {
        List<Integer> permutation = call.has("perm")
                ? call.axes("perm", data.rank())
                : Axes.from(0, data).reversed();
        if (permutation.size() != data.rank()) {
            throw call.fail("perm " + permutation + " must list " + data.rank() + " axes");
        }
        List<Formula> shape = new ArrayList<>();
        List<Formula> subscripts = new ArrayList<>();
        for (int axis = 0; axis < data.rank(); axis++) {
            shape.add(data.extent(permutation.get(axis)));
            subscripts.add(Formula.index(permutation.indexOf(axis)));
        }
        Step step = call.step(shape);
        return step.map(step.read(data, subscripts));
    }

    private static Value expand(Call call, Value data) throws Underdetermined {
        List<Formula> shape = call.broadcast(data.shape(), call.extents("shape"));
        Step step = call.step(shape);
        return shape.equals(data.shape()) ? data : step.map(step.read(data));
    }

    private static Value tile(Call call, Value data) throws Underdetermined {
        List<Formula> repeats;
        if (call.opset() >= 6) {
            repeats = call.extents("repeats");
        } else {
            List<Integer> axes = call.axes("axis", data.rank());
            List<Formula> tiles = call.extents("tiles");
            if (axes.size() != 1 || tiles.size() != 1) {
                throw call.fail("tiles and axis must be one value each");
            }
            repeats = new ArrayList<>(Collections.nCopies(data.rank(), Formula.ONE));
            repeats.set(axes.getFirst(), tiles.getFirst());
        }
        if (repeats.size() != data.rank()) {
            throw call.fail("repeats " + repeats + " must have " + data.rank() + " entries");
        }
        List<Formula> shape = new ArrayList<>();
        List<Formula> subscripts = new ArrayList<>();
        for (int axis = 0; axis < data.rank(); axis++) {
            shape.add(data.extent(axis).times(repeats.get(axis)));
            subscripts.add(
                    repeats.get(axis).is(1)
                            ? Formula.index(axis)
                            : Formula.index(axis).modulo(data.extent(axis)));
        }
        Step step = call.step(shape);
        return step.map(step.read(data, subscripts));
    }

    private static Value concatenate(Call call, Value first) {
        int axis = call.axis(call.node().integer("axis", 1), first.rank());
        List<Formula> shape = new ArrayList<>(first.shape());
        List<Value> parts = new ArrayList<>();
        List<Formula> starts = new ArrayList<>();
        Formula total = Formula.ZERO;
        for (Value part : call.inputs()) {
            call.requireSameType(first, part);
            if (part.rank() != first.rank()) {
                throw call.fail("cannot concatenate ranks " + first.rank() + " and " + part.rank());
            }
            for (int other = 0; other < shape.size(); other++) {
                if (other != axis) {
                    shape.set(other, call.equate(shape.get(other), part.extent(other), "concatenate"));
                }
            }
            if (!part.extent(axis).is(0)) {
                parts.add(part);
                starts.add(total);
                total = total.plus(part.extent(axis));
            }
        }
        shape.set(axis, total);
        if (parts.size() <= 1) {
            return call.reshape(parts.isEmpty() ? first : parts.getFirst(), shape);
        }
        Step step = call.step(shape);
        return step.map(choose(step, axis, parts, starts));
    }

    /** A binary search for the part that holds the position, so that many parts do not make a deep expression. */
    private static Expr choose(Step step, int axis, List<Value> parts, List<Formula> starts) {
        int count = parts.size();
        if (count == 1) {
            List<Formula> subscripts = step.indices();
            subscripts.set(axis, Formula.index(axis).minus(starts.getFirst()));
            return step.read(parts.getFirst(), subscripts);
        }
        int half = count / 2;
        return Expr.select(
                Expr.of(Formula.index(axis)).lessThan(Expr.of(starts.get(half))),
                choose(step, axis, parts.subList(0, half), starts.subList(0, half)),
                choose(step, axis, parts.subList(half, count), starts.subList(half, count)));
    }

    private static List<Value> split(Call call, Value data) throws Underdetermined {
        int axis = call.axis(call.node().integer("axis", 0), data.rank());
        List<Value> parts = new ArrayList<>();
        Formula start = Formula.ZERO;
        for (Formula length : lengths(call, data.extent(axis))) {
            List<Formula> shape = new ArrayList<>(data.shape());
            shape.set(axis, length);
            Step step = call.step(shape);
            List<Formula> subscripts = step.indices();
            subscripts.set(axis, Formula.index(axis).plus(start));
            parts.add(step.map(step.read(data, subscripts)));
            start = start.plus(length);
        }
        return parts;
    }

    private static List<Formula> lengths(Call call, Formula extent) throws Underdetermined {
        int count = call.node().outputs().size();
        if (call.has("num_outputs")) {
            if (call.has("split") || call.node().integer("num_outputs", 0) != count) {
                throw call.fail("num_outputs must be the number of outputs, and excludes split");
            }
            Formula length = extent.dividedUp(count);
            Formula last = extent.minus(length.times(count - 1));
            if (!call.sizes().assumeAtMost(Formula.ZERO, last)) {
                throw call.fail("cannot split " + extent + " into " + count + " parts");
            }
            List<Formula> lengths = new ArrayList<>(Collections.nCopies(count - 1, length));
            lengths.add(last);
            return lengths;
        }
        List<Formula> lengths =
                call.has("split") ? call.extents("split") : Collections.nCopies(count, extent.dividedBy(count));
        if (lengths.size() != count) {
            throw call.fail("split " + lengths + " must have an entry for each of the " + count + " outputs");
        }
        Formula total = Formula.ZERO;
        for (Formula length : lengths) {
            total = total.plus(length);
        }
        call.equate(extent, total, "split into " + count + " parts");
        return lengths;
    }
}
