package dev.weft.onnx.lower;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Op;
import dev.weft.graph.Reducer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One comprehension in the making. Its reads collect its operands; {@link #map} or {@link #reduce} ends it. */
public final class Step {
    private final Call call;
    private final Emitter emitter;
    private final List<Formula> shape;
    private final List<Value> operands = new ArrayList<>();
    private final Map<Value, Integer> positions = new HashMap<>();

    Step(Call call, Emitter emitter, List<Formula> shape) {
        this.call = call;
        this.emitter = emitter;
        this.shape = shape;
    }

    /** The indices of the output's axes, in a list that the caller may change. */
    public List<Formula> indices() {
        return new ArrayList<>(Formula.indices(shape.size()));
    }

    /** The element that NumPy's broadcasting puts at the output's position. */
    public Expr read(Value value) {
        return read(value, broadcast(value.shape(), shape));
    }

    /** The subscripts with which the axes {@code from} line up with the last of {@code to}, the first indices. */
    public List<Formula> broadcast(List<Formula> from, List<Formula> to) {
        int missing = to.size() - from.size();
        if (missing < 0) {
            throw call.fail("cannot broadcast " + from + " to " + to);
        }
        List<Formula> subscripts = new ArrayList<>(from.size());
        for (int axis = 0; axis < from.size(); axis++) {
            if (from.get(axis).is(1)) {
                subscripts.add(Formula.ZERO);
            } else {
                call.equate(from.get(axis), to.get(missing + axis), "broadcast");
                subscripts.add(Formula.index(missing + axis));
            }
        }
        return subscripts;
    }

    /** A read whose subscripts are in range by construction. */
    public Expr read(Value value, List<Formula> subscripts) {
        Expr splat = value.splat();
        if (splat != null) {
            return splat;
        }
        Value.Encoded weight = value.storedWeight();
        return weight != null
                ? NarrowTypes.decode(read(weight.bits(), subscripts), weight.type())
                : Expr.read(value.element(), position(value), subscripts);
    }

    /** A read with subscripts that may depend on data. */
    public Expr gather(Value value, List<Expr> subscripts) {
        Value.Encoded encoded = value.encoded();
        return encoded != null
                ? NarrowTypes.decode(gather(encoded.bits(), subscripts), encoded.type())
                : new Expr.Read(value.element(), position(value), subscripts);
    }

    private int position(Value value) {
        Integer earlier = positions.putIfAbsent(value, operands.size());
        if (earlier != null) {
            return earlier;
        }
        operands.add(value);
        return operands.size() - 1;
    }

    public Value map(Expr body) {
        return emitter.comprehension(operands, shape, new Op.Comprehension(List.of(), null, body));
    }

    /** The reduced indices are numbered after the output's. */
    public Value reduce(Reducer reducer, List<Formula> reduced, Expr body) {
        return reduced.isEmpty()
                ? map(body)
                : emitter.comprehension(operands, shape, new Op.Comprehension(reduced, reducer, body));
    }
}
