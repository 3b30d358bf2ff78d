package dev.weft.flow;

import dev.weft.onnx.file.GraphProto;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.operators.Fragment;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes out a short Loop whose trips are known, so that they fuse with each other and with their neighbours. */
final class Unrolling {
    // Each copy costs its time to compile, and saves some microseconds in a run.
    private static final int MOST_TRIPS = 8;
    private static final int MOST_NODES = 256;

    private final Translation outer;
    private final NodeProto node;
    private final GraphProto body;

    Unrolling(Translation outer, NodeProto node) {
        this.outer = outer;
        this.node = node;
        this.body = node.graph("body");
    }

    /** The names of the node's results. Null, with nothing added, if it must stay a loop. */
    @Nullable
    List<String> attempt() {
        List<String> inputs = node.inputs();
        Long count = isRegular() ? outer.literals.of(inputs.getFirst(), DataType.INT64) : null;
        if (count == null || count > MOST_TRIPS || count * size(body) > MOST_NODES) {
            return null;
        }
        Translation all = outer.nested(body.captures());
        List<String> carried = new ArrayList<>(inputs.subList(1, inputs.size()));
        boolean conditional = !carried.getFirst().isEmpty();
        if (!conditional) {
            carried.set(0, constant(all, Fragment.TRUE));
        }
        List<List<String>> trips = new ArrayList<>();
        while (trips.size() < count) {
            Long goesOn = conditional ? outer.literals.of(carried.getFirst(), DataType.BOOL) : Long.valueOf(1);
            if (goesOn == null) {
                return null;
            }
            if (goesOn == 0) {
                break;
            }
            trips.add(trip(all, trips.size(), carried));
            carried = trips.getLast().subList(0, carried.size());
        }
        if (trips.isEmpty()) {
            return null;
        }
        outer.absorb(all);
        return results(trips, carried.size());
    }

    private static long size(GraphProto graph) {
        long size = graph.nodes().size();
        for (NodeProto inner : graph.nodes()) {
            size += inner.subgraphs().stream().mapToLong(Unrolling::size).sum();
        }
        return size;
    }

    /** What is amiss otherwise is for {@link Loops} to report. */
    private boolean isRegular() {
        List<String> inputs = node.inputs();
        return inputs.size() >= 2
                && !inputs.getFirst().isEmpty()
                && !inputs.subList(2, inputs.size()).contains("")
                && body.inputs().size() == inputs.size()
                && body.outputs().size()
                        >= Math.max(inputs.size() - 1, node.outputs().size() + 1)
                && outer.isRepeatable(body);
    }

    private List<String> trip(Translation all, int number, List<String> carried) {
        List<String> arguments = new ArrayList<>(carried);
        arguments.addFirst(constant(all, Fragment.integer(number)));
        Translation trip = all.nested(body.captures());
        trip.bind(body, arguments);
        List<String> results = trip.inline(body);
        all.absorb(trip);
        return results;
    }

    private String constant(Translation block, Fragment value) {
        String name = outer.fresh("trip");
        block.add(node, value, List.of(), List.of(name));
        return name;
    }

    private List<String> results(List<List<String>> trips, int carried) {
        List<String> results = new ArrayList<>(node.outputs());
        for (int position = 0; position < results.size(); position++) {
            int result = position + 1;
            if (results.get(position).isEmpty()) {
                continue;
            }
            if (result < carried) {
                results.set(position, trips.getLast().get(result));
            } else {
                List<String> parts =
                        trips.stream().map(trip -> trip.get(result)).toList();
                outer.add(node, Fragment.STACK, parts, List.of(results.get(position)));
            }
        }
        return results;
    }
}
