package dev.weft.training;

import dev.weft.graph.Graph;
import dev.weft.graph.TensorType;
import dev.weft.interrupt.Interrupts;
import dev.weft.memory.Storage;
import dev.weft.profile.ExecutionObserver;
import dev.weft.runtime.Engine;
import dev.weft.runtime.Program;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The compiled pieces of a step, and one run through them. An input or output that is named like a variable of the
 * {@link State} reads or replaces it. Any other input is given by the caller, or was an output of an earlier piece.
 *
 * <p>Every output that replaces a variable must depend on one float output, the <em>gate</em>. A failure before the gate
 * is written then leaves the state as it was.
 */
public final class Step {
    /** Where a named tensor is during a run. */
    private static final class Value {
        final State.@Nullable Cell cell;
        int lastSegment;

        @Nullable
        Tensor tensor;

        boolean owned;

        Value(State.@Nullable Cell cell) {
            this.cell = cell;
        }

        Tensor get() {
            return cell != null ? cell.tensor() : Objects.requireNonNull(tensor);
        }

        void clear() {
            if (owned && tensor != null) {
                TensorAccess.storageOf(tensor).release();
            }
            tensor = null;
            owned = false;
        }
    }

    private static final class Result {
        final Value value;
        final TensorType type;

        /** The variable whose old memory this takes. */
        State.@Nullable Cell donor;

        /** Whether another result takes the memory that this replaces. */
        boolean donates;

        Result(Value value, TensorType type) {
            this.value = value;
            this.type = type;
        }
    }

    private record Part(String name, Program program, int start, int end, List<Value> inputs, List<Result> results) {}

    private final Engine engine;
    private final State state;
    private final Map<String, Value> values = new HashMap<>();
    private final List<Part> parts = new ArrayList<>();
    private final List<Value> held = new ArrayList<>();
    private final Value gate;
    private int next;

    /** @param lastKept for the outputs that the caller reads, the last segment that may run before it does */
    public Step(Engine engine, State state, List<Segments.Piece> pieces, Map<String, Integer> lastKept, String gate) {
        this.engine = engine;
        this.state = state;
        this.gate = value(gate, 0);
        for (Segments.Piece piece : pieces) {
            Graph graph = piece.graph();
            List<Value> inputs = IntStream.range(0, graph.inputs().size())
                    .mapToObj(position -> value(graph.inputName(position), piece.start()))
                    .toList();
            List<Result> results = graph.outputs().stream()
                    .map(output -> new Result(value(output.name(), piece.start()), output.type()))
                    .toList();
            parts.add(new Part(
                    graph.name(),
                    engine.compile(graph, ScheduleHints.DEFAULT),
                    piece.start(),
                    piece.end(),
                    inputs,
                    results));
        }
        lastKept.forEach(this::value);
        parts.forEach(Step::shareMemory);
    }

    private Value value(String name, int segment) {
        Value value = values.computeIfAbsent(name, _ -> new Value(state.find(name)));
        value.lastSegment = Math.max(value.lastSegment, segment);
        return value;
    }

    /** Gives each new value of a variable the memory of the old value that was read last before it, which is in cache. */
    private static void shareMemory(Part part) {
        List<Program.Use> uses = part.program.uses();
        Map<Result, Integer> born = new HashMap<>();
        Map<Result, Integer> freed = new HashMap<>();
        List<Result> replacing = new ArrayList<>();
        for (int position = 0; position < part.results.size(); position++) {
            Result result = part.results.get(position);
            int input = part.inputs.indexOf(result.value);
            if (result.value.cell != null && input >= 0) {
                replacing.add(result);
                born.put(result, uses.get(part.inputs.size() + position).first());
                freed.put(result, uses.get(input).last());
            }
        }
        Deque<Result> dying = new ArrayDeque<>(
                replacing.stream().sorted(Comparator.comparing(freed::get)).toList());
        Map<TensorType, Deque<Result>> dead = new HashMap<>();
        replacing.sort(Comparator.comparing(born::get));
        for (Result result : replacing) {
            while (!dying.isEmpty()
                    && Objects.requireNonNull(freed.get(dying.peek())) < Objects.requireNonNull(born.get(result))) {
                dead.computeIfAbsent(dying.peek().type, _ -> new ArrayDeque<>()).push(dying.pop());
            }
            Result donor = dead.getOrDefault(result.type, new ArrayDeque<>()).poll();
            if (donor != null) {
                donor.donates = true;
                result.donor = donor.value.cell;
            }
        }
    }

    /** Sets an input for this run, if the step has it. */
    public void give(String name, Tensor tensor) {
        Value value = values.get(name);
        if (value != null) {
            value.tensor = tensor;
        }
    }

    /** Null unless the tensor has been made, and is still kept. */
    public @Nullable Tensor find(String name) {
        Value value = values.get(name);
        return value == null ? null : value.cell != null ? value.cell.tensor() : value.tensor;
    }

    /** Whether a piece that ends at this segment or before has not run yet. */
    public boolean hasWorkBefore(int segment) {
        return next < parts.size() && parts.get(next).end <= segment;
    }

    /** Runs the next piece. An interrupt stays pending, since half an update would leave no usable weights. */
    public void runNext(List<ExecutionObserver> observers) {
        Part part = parts.get(next++);
        held.removeIf(value -> {
            if (value.lastSegment < part.start) {
                value.clear();
            }
            return value.tensor == null;
        });
        int first = 1 + part.inputs.size();
        Object[] arguments = new Object[first + part.results.size()];
        arguments[0] = part.program.heapFor(_ -> 0);
        for (int position = 1; position < first; position++) {
            arguments[position] = part.inputs.get(position - 1).get();
        }
        for (int position = first; position < arguments.length; position++) {
            arguments[position] = memoryFor(part.results.get(position - first));
        }
        for (ExecutionObserver observer : observers) {
            engine.timeline().tell(observer);
        }
        try {
            engine.<@Nullable Object>run(part.name, List.of(), observers, () -> {
                // What the host has set or a hook has seen goes back to a GPU, and stays there.
                for (int position = 1; position < arguments.length; position++) {
                    Storage storage = TensorAccess.storageOf((Tensor) arguments[position]);
                    if (storage.isPooled()) {
                        storage.send();
                    }
                }
                Interrupts.defer(() -> part.program.fill(arguments, observers));
                return null;
            });
        } catch (RuntimeException | Error failure) {
            abandon(part, arguments);
            throw failure;
        }
        for (int position = first; position < arguments.length; position++) {
            Result result = part.results.get(position - first);
            State.Cell cell = result.value.cell;
            if (cell != null) {
                if (!result.donates) {
                    state.giveSpare(cell.type, cell.tensor);
                }
                cell.tensor = (Tensor) arguments[position];
            }
        }
    }

    private Tensor memoryFor(Result result) {
        Value value = result.value;
        if (value.cell != null) {
            return result.donor != null ? result.donor.tensor : state.takeSpare(result.type);
        }
        TensorType type = result.type;
        Tensor tensor = TensorAccess.over(
                engine.working().allocate(type.byteSize().constant()), 0, type.element(), type.staticShape());
        value.clear();
        value.tensor = tensor;
        value.owned = true;
        held.add(value);
        if (value.equals(gate)) {
            // All ones are a NaN in every float type.
            tensor.data().fill((byte) -1);
        }
        return tensor;
    }

    private void abandon(Part part, Object[] arguments) {
        boolean gatePassed = gate.tensor != null && !Double.isNaN(gate.tensor.getDouble(0));
        for (int position = 0; position < part.results.size(); position++) {
            Result result = part.results.get(position);
            if (result.donor != null && gatePassed) {
                state.lose();
            } else if (result.donor == null && result.value.cell != null) {
                state.giveSpare(result.type, (Tensor) arguments[1 + part.inputs.size() + position]);
            }
        }
    }

    /** Ends a run, whether or not it is complete. */
    public void finish() {
        // Steps repeat, so what one needed is worth keeping, however large.
        engine.working().keepPeak();
        values.values().forEach(Value::clear);
        held.clear();
        next = 0;
    }
}
