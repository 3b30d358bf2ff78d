package dev.weft.flow;

import dev.weft.flow.Statement.Repeat;
import dev.weft.flow.Statement.Repeat.Carried;
import dev.weft.flow.Statement.Repeat.Collected;
import dev.weft.flow.Statement.Repeat.Order;
import dev.weft.flow.Statement.Repeat.Scanned;
import dev.weft.onnx.file.GraphProto;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.operators.Fragment;
import dev.weft.onnx.operators.LinearRecurrence;
import dev.weft.onnx.operators.Recurrence;
import dev.weft.onnx.operators.Recurrent;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Writes a node that repeats something as a {@link Repeat}, with dense statements before and after it. */
final class Loops {
    private final Translation outer;
    private final NodeProto node;
    private final List<String> inputs;

    private final List<Carried> carried = new ArrayList<>();
    private final List<Scanned> scanned = new ArrayList<>();
    private final List<Collected> collected = new ArrayList<>();

    Loops(Translation outer, NodeProto node) {
        this.outer = outer;
        this.node = node;
        this.inputs = node.inputs();
    }

    void loop() {
        GraphProto graph = node.graph("body");
        Translation body = outer.nested(graph.captures());
        List<String> parameters = body.parameters(node, graph, Math.max(inputs.size(), 2));
        String condition = input(1);
        if (condition.isEmpty()) {
            condition = outer.fresh("true");
            outer.add(node, Fragment.TRUE, List.of(), List.of(condition));
        }
        carried.add(new Carried(condition, parameters.get(1)));
        carry(2, inputs.size(), parameters.subList(2, parameters.size()));
        List<String> outputs = new ArrayList<>(List.of(""));
        outputs.addAll(outputs(graph, 1));
        collect(graph, Collections.nCopies(outputs.size() - carried.size(), Order.FORWARD));
        // With a count and no condition it is a plain "for". With neither, only the body's condition can end it.
        boolean conditional = !input(1).isEmpty() || input(0).isEmpty();
        repeat(input(0), conditional, parameters.getFirst(), body.finish(body.inline(graph)), outputs);
    }

    void scan(long opset) {
        if (opset < 9) {
            scanBatches();
            return;
        }
        GraphProto graph = node.graph("body");
        int states = stateCount(inputs.size());
        List<String> outputs = outputs(graph, 0);
        List<Long> inputAxes = perValue("scan_input_axes", inputs.size() - states);
        List<String> sources = new ArrayList<>(inputs.subList(states, inputs.size()));
        for (int position = 0; position < sources.size(); position++) {
            if (inputAxes.get(position) != 0) {
                String moved = outer.fresh(sources.get(position));
                Fragment move = Fragment.moveAxis(inputAxes.get(position), 0);
                outer.add(node, move, List.of(sources.set(position, moved)), List.of(moved));
            }
        }
        Block body = scanBody(inputs.subList(0, states), sources, "scan_input_directions");
        collect(graph, orders("scan_output_directions", outputs.size() - states));
        List<Long> outputAxes = perValue("scan_output_axes", collected.size());
        List<String> stacked = new ArrayList<>(outputs);
        for (int position = 0; position < collected.size(); position++) {
            if (outputAxes.get(position) != 0 && !outputs.get(states + position).isEmpty()) {
                stacked.set(states + position, outer.fresh(outputs.get(states + position)));
            }
        }
        repeat("", false, "", body, stacked);
        for (int position = states; position < outputs.size(); position++) {
            if (!stacked.get(position).equals(outputs.get(position))) {
                Fragment move = Fragment.moveAxis(0, outputAxes.get(position - states));
                outer.add(node, move, List.of(stacked.get(position)), List.of(outputs.get(position)));
            }
        }
    }

    /** Opset 8: a loop over the batch, around a scan of as many steps as that entry's length says. */
    private void scanBatches() {
        GraphProto graph = node.graph("body");
        int states = stateCount(inputs.size() - 1);
        List<String> outputs = outputs(graph, 0);
        List<String> rows = new ArrayList<>();
        for (String input : inputs) {
            rows.add(input.isEmpty() ? "" : outer.fresh(input));
            if (!input.isEmpty()) {
                scanned.add(new Scanned(input, rows.getLast(), Order.FORWARD));
            }
        }
        List<String> results = new ArrayList<>();
        for (int position = 0; position < outputs.size(); position++) {
            results.add(outer.fresh(graph.outputs().get(position).name()));
            collected.add(new Collected(Order.FORWARD, Guess.NOTHING));
        }
        Translation entry = outer.nested(graph.captures());
        Loops steps = new Loops(entry, node);
        Block body = steps.scanBody(rows.subList(1, 1 + states), rows.subList(1 + states, rows.size()), "directions");
        steps.collect(graph, Collections.nCopies(outputs.size() - states, Order.FORWARD));
        steps.repeat(rows.getFirst(), false, "", body, results);
        repeat("", false, "", entry.finish(results), outputs);
    }

    private int stateCount(int values) {
        long count = node.integer("num_scan_inputs", 0);
        if (count < 1 || count > values) {
            throw Translation.fault(node, "num_scan_inputs must be from 1 to " + values + ", not " + count);
        }
        int states = values - (int) count;
        requireResults(node.graph("body"), states);
        return states;
    }

    private Block scanBody(List<String> states, List<String> sources, String directions) {
        GraphProto graph = node.graph("body");
        Translation body = outer.nested(graph.captures());
        List<String> parameters = body.parameters(node, graph, states.size() + sources.size());
        for (String state : states) {
            carried.add(new Carried(state, parameters.get(carried.size())));
        }
        for (Order order : orders(directions, sources.size())) {
            scanned.add(
                    new Scanned(sources.get(scanned.size()), parameters.get(states.size() + scanned.size()), order));
        }
        return body.finish(body.inline(graph));
    }

    void sequenceMap() {
        GraphProto graph = node.graph("body");
        Translation body = outer.nested(graph.captures());
        for (String parameter : body.parameters(node, graph, inputs.size())) {
            scanned.add(new Scanned(inputs.get(scanned.size()), parameter, Order.SEQUENCE));
        }
        collect(graph, Collections.nCopies(graph.outputs().size(), Order.SEQUENCE));
        repeat("", false, "", body.finish(body.inline(graph)), outputs(graph, 0));
    }

    /** One loop for each direction. All their products with X come first, so that they share a region. */
    void recur(Recurrent kind) {
        Recurrence recurrence = new Recurrence(kind, node);
        List<List<String>> starts = new ArrayList<>();
        for (int direction = 0; direction < recurrence.directions(); direction++) {
            starts.add(freshNames("projected", "active", "H", "C"));
            outer.add(node, recurrence.start(direction), inputs, starts.getLast());
        }
        List<String> ends = new ArrayList<>(List.of(input(0), input(4)));
        for (int direction = 0; direction < recurrence.directions(); direction++) {
            ends.addAll(new Loops(outer, node).steps(recurrence, direction, starts.get(direction)));
        }
        outer.add(node, recurrence.end(), ends, node.outputs());
    }

    /** Gives the names of Y and of the last H and C, with those that nothing needs left out. */
    private List<String> steps(Recurrence recurrence, int direction, List<String> start) {
        Order order = recurrence.isBackward(direction) ? Order.BACKWARD : Order.FORWARD;
        List<String> now = freshNames("projected", "active", "H", "C");
        scanned.add(new Scanned(start.get(0), now.get(0), order));
        if (input(4).isEmpty()) {
            now.set(1, "");
        } else {
            scanned.add(new Scanned(start.get(1), now.get(1), order));
        }
        List<String> next = freshNames("H", "C");
        List<String> end = freshNames("Y", "H", "C");
        carried.add(new Carried(start.get(2), now.get(2)));
        if (recurrence.hasCell()) {
            carried.add(new Carried(start.get(3), now.get(3)));
        } else {
            now.set(3, "");
            next.removeLast();
            end.set(2, "");
        }
        now.addAll(List.of(input(2), input(3), input(7)));
        Translation body = outer.nested(List.of());
        body.add(node, recurrence.step(direction), now, List.copyOf(next));
        List<String> outputs = new ArrayList<>(end.subList(1, 1 + carried.size()));
        if (node.outputs().getFirst().isEmpty()) {
            end.set(0, "");
        } else {
            collected.add(new Collected(order, Guess.NOTHING));
            next.add(next.getFirst());
            outputs.add(end.getFirst());
        }
        repeat("", false, "", body.finish(next), outputs);
        return end;
    }

    /** Linear attention, a token at a time. */
    void attend() {
        String[] parts = {"state", "query", "key", "value", "decay", "beta"};
        List<String> start = freshNames(parts);
        List<String> now = freshNames(parts);
        carried.add(new Carried(start.getFirst(), now.getFirst()));
        for (int part = 1; part < parts.length; part++) {
            if (part > 3 && input(part).isEmpty()) {
                start.set(part, "");
                now.set(part, "");
            } else {
                scanned.add(new Scanned(start.get(part), now.get(part), Order.FORWARD));
            }
        }
        outer.add(node, LinearRecurrence.START, inputs, start);
        Translation body = outer.nested(List.of());
        List<String> next = freshNames("state", "output");
        body.add(node, LinearRecurrence.STEP, now, next);
        collected.add(new Collected(Order.FORWARD, Guess.NOTHING));
        List<String> end = freshNames("state", "outputs");
        repeat("", false, "", body.finish(next), end);
        outer.add(node, LinearRecurrence.END, List.of(input(0), input(3), end.get(0), end.get(1)), node.outputs());
    }

    private List<String> freshNames(String... wanted) {
        List<String> names = new ArrayList<>();
        for (String name : wanted) {
            names.add(outer.fresh(name));
        }
        return names;
    }

    private String input(int position) {
        return position < inputs.size() ? inputs.get(position) : "";
    }

    private void carry(int first, int end, List<String> parameters) {
        for (int position = first; position < end; position++) {
            if (inputs.get(position).isEmpty()) {
                throw Translation.fault(node, "its input " + position + " is missing");
            }
            carried.add(new Carried(inputs.get(position), parameters.get(position - first)));
        }
    }

    /** A name for each of the body's outputs but the first few. The node may leave out the last ones. */
    private List<String> outputs(GraphProto body, int skipped) {
        requireResults(body, Math.max(carried.size(), skipped + node.outputs().size()));
        List<String> outputs = new ArrayList<>(node.outputs());
        outputs.addAll(Collections.nCopies(body.outputs().size() - skipped - outputs.size(), ""));
        return outputs;
    }

    private void requireResults(GraphProto body, int count) {
        if (body.outputs().size() < count) {
            throw Translation.fault(
                    node,
                    "its body must have " + count + " outputs, not "
                            + body.outputs().size());
        }
    }

    private void collect(GraphProto body, List<Order> orders) {
        for (Order order : orders) {
            int position = carried.size() + collected.size();
            collected.add(new Collected(
                    order, Guess.declared(body.outputs().get(position).type())));
        }
    }

    private List<Order> orders(String attribute, int count) {
        List<Order> orders = new ArrayList<>();
        for (long direction : perValue(attribute, count)) {
            if (direction != 0 && direction != 1) {
                throw Translation.fault(node, attribute + " must hold 0 or 1, not " + direction);
            }
            orders.add(direction == 0 ? Order.FORWARD : Order.BACKWARD);
        }
        return orders;
    }

    private List<Long> perValue(String attribute, int count) {
        List<Long> given = node.integers(attribute);
        if (!given.isEmpty() && given.size() != count) {
            throw Translation.fault(node, attribute + " must have " + count + " entries, not " + given.size());
        }
        return given.isEmpty() ? Collections.nCopies(count, 0L) : given;
    }

    private void repeat(String limit, boolean conditional, String counter, Block body, List<String> outputs) {
        outer.add(new Repeat(node.origin(), limit, conditional, counter, carried, scanned, collected, body, outputs));
    }
}
