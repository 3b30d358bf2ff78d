package dev.weft;

import dev.weft.blueprint.Boundary;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.Scalars;
import dev.weft.runtime.Engine;
import dev.weft.runtime.Program;
import dev.weft.runtime.Replay;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tc.Definition;
import dev.weft.tc.Specialization;
import dev.weft.tc.Specialization.Continued;
import dev.weft.tc.Specialization.Signature;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a handle of a {@link CompilationUnit} stands for: a program, and the tensors that it accepts. */
final class CompiledDefinition {
    private final Definition definition;
    private final Signature signature;
    private final List<TensorInfo> results;
    private final List<Continued> continued;
    private final Program program;
    private final @Nullable Replay replay;
    private final Engine engine;
    private final ScheduleHints hints;

    CompiledDefinition(Definition definition, Signature signature, Engine engine, ScheduleHints hints) {
        Specialization specialization = new Specialization(definition, signature);
        this.definition = definition;
        this.engine = engine;
        this.hints = hints;
        this.signature = signature;
        this.results = specialization.outputs();
        this.continued = specialization.continued();
        this.program = engine.compile(specialization.continuingGraph(), hints);
        // A def is compiled for exact sizes, so it has no symbol to bind.
        this.replay = program.replay(_ -> 0);
    }

    Program program() {
        return program;
    }

    String name() {
        return definition.name();
    }

    /** A program that takes just the def's inputs, and so continues from no output. It shares the code that is equal. */
    Program standalone() {
        Graph graph = new Specialization(definition, signature).graph();
        Map<Integer, List<Long>> values = new HashMap<>();
        for (int input : definition.pinnedInputs()) {
            values.put(input, List.of(signature.values().get(values.size())));
        }
        return engine.compile(graph, Boundary.of(graph, null, values), hints);
    }

    /** Puts new tensors into the list where it lacks fitting ones, and returns the program's time in nanoseconds. */
    long run(List<Tensor> inputs, List<Tensor> outputs) {
        checkInputs(inputs);
        if (!outputs.isEmpty()) {
            checkCount("output", results, outputs);
        }
        List<Tensor> targets = new ArrayList<>();
        boolean[] fresh = new boolean[results.size()];
        for (int position = 0; position < results.size(); position++) {
            TensorInfo result = results.get(position);
            fresh[position] = outputs.isEmpty() || !fits(outputs.get(position), result);
            if (fresh[position] && !outputs.isEmpty()) {
                requireReplaceable(outputs, position);
            }
            targets.add(fresh[position] ? engine.newResult(result) : outputs.get(position));
        }
        for (Continued result : continued) {
            if (fresh[result.output()]) {
                Tensor target = targets.get(result.output());
                fill(target, result.reducer().identity(target.type()).bits());
            }
        }
        List<Tensor> arguments = arguments(inputs, targets);
        long start = System.nanoTime();
        program.runInto(arguments, targets);
        long elapsed = System.nanoTime() - start;
        for (int position = 0; position < fresh.length; position++) {
            if (fresh[position]) {
                put(outputs, position, targets.get(position));
            }
        }
        return elapsed;
    }

    void runInto(List<Tensor> inputs, List<Tensor> outputs) {
        checkInputs(inputs);
        checkAll("output", definition.outputs(), results, outputs);
        if (replay != null) {
            program.runInto(arguments(inputs, outputs), outputs, replay);
        } else {
            program.runInto(arguments(inputs, outputs), outputs);
        }
    }

    /** The program's inputs: the caller's, then a copy of each output that a first write continues from. */
    private List<Tensor> arguments(List<Tensor> inputs, List<Tensor> outputs) {
        if (continued.isEmpty()) {
            return inputs;
        }
        List<Tensor> arguments = new ArrayList<>(inputs);
        for (Continued result : continued) {
            arguments.add(outputs.get(result.output()).copy());
        }
        return arguments;
    }

    private void checkInputs(List<Tensor> inputs) {
        checkAll("input", definition.inputs(), signature.inputs(), inputs);
        List<Integer> pinned = definition.pinnedInputs();
        for (int position = 0; position < pinned.size(); position++) {
            long value = inputs.get(pinned.get(position)).getLong(0);
            if (value != signature.values().get(position)) {
                throw error(
                        "input " + definition.inputs().get(pinned.get(position)).name() + " is " + value
                                + ", but the handle was compiled for the value "
                                + signature.values().get(position));
            }
        }
    }

    private void checkAll(String role, List<Port> ports, List<TensorInfo> expected, List<Tensor> tensors) {
        checkCount(role, expected, tensors);
        for (int position = 0; position < tensors.size(); position++) {
            if (!fits(tensors.get(position), expected.get(position))) {
                throw mismatch(role, ports.get(position), tensors.get(position), expected.get(position));
            }
        }
    }

    private void checkCount(String role, List<TensorInfo> expected, List<Tensor> tensors) {
        if (tensors.size() != expected.size()) {
            throw error("the number of " + role + "s must be " + expected.size() + ", but is " + tensors.size());
        }
    }

    private static boolean fits(Tensor tensor, TensorInfo info) {
        boolean fits = tensor.type() == info.type() && tensor.rank() == info.rank();
        for (int axis = 0; fits && axis < info.rank(); axis++) {
            fits = tensor.size(axis) == info.shape().get(axis);
        }
        return fits;
    }

    /** Other extents come from an earlier run with other sizes; another type or rank is a mistake. */
    private void requireReplaceable(List<Tensor> outputs, int position) {
        Tensor given = outputs.get(position);
        TensorInfo result = results.get(position);
        if (given.type() != result.type() || given.rank() != result.rank()) {
            throw mismatch("output", definition.outputs().get(position), given, result);
        }
        // An immutable list is found out now, before the other outputs have been written.
        put(outputs, position, given);
    }

    private void put(List<Tensor> outputs, int position, Tensor tensor) {
        try {
            if (position < outputs.size()) {
                outputs.set(position, tensor);
            } else {
                outputs.add(tensor);
            }
        } catch (UnsupportedOperationException immutable) {
            throw error("output " + definition.outputs().get(position).name() + " must be " + results.get(position)
                    + ", and the list of outputs cannot be changed; pass that or an ArrayList");
        }
    }

    private static void fill(Tensor tensor, long bits) {
        for (long element = 0; bits != 0 && element < tensor.elementCount(); element++) {
            Scalars.store(tensor.data(), tensor.type(), element, bits);
        }
    }

    private WeftException mismatch(String role, Port port, Tensor given, TensorInfo expected) {
        return error(role + " " + port.name() + " is " + given + ", but the handle was compiled for " + expected);
    }

    private WeftException error(String problem) {
        return new WeftException(definition.origin().describe(name() + ": " + problem));
    }
}
