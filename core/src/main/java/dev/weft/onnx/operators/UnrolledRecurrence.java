package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Signature;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A recurrent node with every step written out. A run takes the loop; only a graph has gradients. */
final class UnrolledRecurrence {
    /** Each step has kernels of its own, so the time to compile sets the limit. */
    private static final int MOST_STEPS = 512;

    private final Call call;
    private final Recurrence recurrence;

    UnrolledRecurrence(Recurrent kind, Call call) {
        this.call = call;
        this.recurrence = new Recurrence(kind, call.node());
    }

    List<Value> outputs() throws Underdetermined {
        List<@Nullable Value> ends = new ArrayList<>();
        ends.add(call.input(0));
        ends.add(optional("sequence_lens"));
        for (int way = 0; way < recurrence.directions(); way++) {
            ends.addAll(direction(way));
        }
        return apply(recurrence.end(), ends);
    }

    /** Y, and the last H and C. */
    private List<Value> direction(int way) throws Underdetermined {
        List<Value> start = recurrence.start(way).lower(call);
        Formula length = start.getFirst().extent(0);
        if (!length.isConstant()) {
            throw new Underdetermined();
        }
        if (length.constant() < 1 || length.constant() > MOST_STEPS) {
            throw call.fail("it has a gradient only for 1 to " + MOST_STEPS + " steps, not " + length);
        }
        Value[] states = new Value[(int) length.constant()];
        List<Value> now = start.subList(2, 4);
        for (int turn = 0; turn < states.length; turn++) {
            int time = recurrence.isBackward(way) ? states.length - 1 - turn : turn;
            now = apply(
                    recurrence.step(way),
                    Arrays.asList(
                            at(start.get(0), time),
                            call.has("sequence_lens") ? at(start.get(1), time) : null,
                            now.getFirst(),
                            now.getLast(),
                            call.get("R"),
                            optional("B"),
                            optional("P")));
            states[time] = now.getFirst();
        }
        return List.of(apply(Fragment.STACK, Arrays.asList(states)).getFirst(), now.getFirst(), now.getLast());
    }

    private Value at(Value sequence, int time) {
        Step step = call.step(sequence.shape().subList(1, sequence.rank()));
        List<Formula> subscripts = step.indices();
        subscripts.addFirst(Formula.of(time));
        return step.map(step.read(sequence, subscripts));
    }

    private @Nullable Value optional(String name) {
        return call.has(name) ? call.get(name) : null;
    }

    private List<Value> apply(Fragment part, List<? extends @Nullable Value> inputs) throws Underdetermined {
        List<String> names = new ArrayList<>();
        Map<String, Value> values = new HashMap<>();
        for (Value input : inputs) {
            names.add(input == null ? "" : "operand " + names.size());
            if (input != null) {
                values.put(names.getLast(), input);
            }
        }
        NodeProto node = call.node();
        return part.lower(call.nested(
                new NodeProto(node.origin(), node.domain(), names, node.outputs(), node.attributes()),
                Objects.requireNonNull(Signature.parse(part.signatures(), 1)),
                Fragment.OPSET,
                values));
    }
}
