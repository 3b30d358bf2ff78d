package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.blueprint.Boundary;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource;
import dev.weft.graph.TensorType;
import dev.weft.memory.Budget;
import dev.weft.profile.ExecutionObserver;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.vm.Executable;
import dev.weft.vm.Tuple;
import dev.weft.vm.VirtualMachine;
import dev.weft.vm.internal.VmAccess;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** One compiled graph. Any number of threads may run it at once, until its engine closes. */
public final class Program {
    /** Places in the order of the body's launches; -1 for a tensor that none touches. */
    public record Use(int first, int last) {}

    final Engine engine;
    private final Listing listing;
    private final VirtualMachine machine;
    private final Linkage linkage;
    private final Replay.@Nullable Script script;

    /** The executable imports its kernels, which are linked now unless they have been. */
    Program(Executable executable, Listing.@Nullable Stages stages, Replay.@Nullable Script script) {
        KernelModule module = KernelModule.of(executable);
        this.linkage = module.linkage();
        this.script = script;
        this.engine = linkage.engine();
        this.listing = new Listing(stages, module.blueprint, linkage.kernels(), executable);
        this.machine = VmAccess.sharing(executable, Map.of(), engine.working());
    }

    public Boundary boundary() {
        return listing.blueprint().boundary();
    }

    String target() {
        return engine.targetName();
    }

    public Listing listing() {
        return listing;
    }

    /** New tensors, which belong to the caller. */
    public List<Tensor> run(List<Tensor> inputs) {
        return run(inputs, List.of());
    }

    /** The observers watch this call alone, and are first told of any loading and compiling that is news to them. */
    public List<Tensor> run(List<Tensor> inputs, List<ExecutionObserver> observers) {
        for (int position = 0; position < observers.size(); position++) {
            engine.timeline().tell(observers.get(position));
        }
        int count = boundary().outputs().size();
        List<Tensor> outputs = new ArrayList<>(count);
        if (invoke(BytecodeGenerator.MAIN, inputs, observers) instanceof Tuple results && results.size() == count) {
            for (int position = 0; position < count; position++) {
                if (results.get(position) instanceof Tensor tensor) {
                    outputs.add(tensor);
                }
            }
        }
        if (outputs.size() != count) {
            throw new WeftException(
                    boundary().name() + ": its bytecode did not return a tuple of " + count + " tensors");
        }
        return outputs;
    }

    /** Fills the caller's outputs, which may overlap neither an input nor each other. */
    public void runInto(List<Tensor> inputs, List<Tensor> outputs) {
        runInto(inputs, outputs, List.of());
    }

    /** The same by a {@link #replay}, for a caller that has itself checked all types, shapes and pinned values. */
    public void runInto(List<Tensor> inputs, List<Tensor> outputs, Replay replay) {
        Tensor[] arguments = arguments(inputs, outputs);
        engine.<@Nullable Object>run(boundary().name(), Arrays.asList(arguments), List.of(), () -> {
            replay.run(arguments, engine.working());
            return null;
        });
    }

    void runInto(List<Tensor> inputs, List<Tensor> outputs, List<ExecutionObserver> observers) {
        invoke(BytecodeGenerator.MAIN_INTO, Arrays.asList(arguments(inputs, outputs)), observers);
    }

    private Tensor[] arguments(List<Tensor> inputs, List<Tensor> outputs) {
        Boundary boundary = boundary();
        if (inputs.size() != boundary.inputs().size()
                || outputs.size() != boundary.outputs().size()) {
            throw new WeftException(
                    boundary.name() + " has " + boundary.inputs().size() + " inputs and "
                            + boundary.outputs().size() + " outputs, but was given " + inputs.size() + " and "
                            + outputs.size());
        }
        int inputCount = inputs.size();
        Tensor[] arguments = new Tensor[inputCount + outputs.size()];
        for (int position = 0; position < inputCount; position++) {
            arguments[position] = inputs.get(position);
        }
        for (int place = inputCount; place < arguments.length; place++) {
            arguments[place] = outputs.get(place - inputCount);
            Tensor output = arguments[place];
            String name = boundary.outputs().get(place - inputCount).name();
            if (TensorAccess.storageOf(output).isReadOnly()) {
                throw new WeftException("output " + name + " is read-only");
            }
            for (int position = 0; position < place; position++) {
                if (overlap(output, arguments[position])) {
                    throw new WeftException("output " + name + " overlaps "
                            + (position < inputCount
                                    ? "input " + boundary.inputs().get(position).name()
                                    : "an earlier output"));
                }
            }
        }
        return arguments;
    }

    private static boolean overlap(Tensor one, Tensor other) {
        if (TensorAccess.storageOf(one).mirror() == null
                && TensorAccess.storageOf(other).mirror() == null) {
            return one.data().asOverlappingSlice(other.data()).isPresent();
        }
        return TensorAccess.storageOf(one) == TensorAccess.storageOf(other)
                && Math.max(TensorAccess.offsetOf(one), TensorAccess.offsetOf(other))
                        < Math.min(
                                TensorAccess.offsetOf(one) + one.byteSize(),
                                TensorAccess.offsetOf(other) + other.byteSize());
    }

    /** The shape heap for sizes that {@link Boundary#bind} gave. */
    public long[] heapFor(ToLongFunction<Atom> sizes) {
        List<Formula> formulas = listing.blueprint().heap();
        long[] heap = new long[formulas.size()];
        for (int slot = 0; slot < heap.length; slot++) {
            heap[slot] = formulas.get(slot).evaluate(sizes);
        }
        return heap;
    }

    /**
     * Runs without matching shapes again, for a caller that repeats the same ones and keeps the engine open.
     *
     * @param arguments the {@link #heapFor heap}, the inputs that it was made for, and outputs that were just allocated
     */
    public void fill(Object[] arguments, List<ExecutionObserver> observers) {
        machine.invoke(observers, BytecodeGenerator.BODY, arguments);
        if (engine.isOnGpu()) {
            DeviceCall.join(engine.holdings, DeviceCall::endProgram);
        }
    }

    /** A quicker way to {@link #fill} for these sizes, which no observer sees; null if it would not pay. */
    public @Nullable Replay replay(ToLongFunction<Atom> sizes) {
        return script == null || engine.isOnGpu()
                ? null
                : Replay.of(script, linkage.functions(), boundary().symbols(), sizes);
    }

    /**
     * For each input and then each output, when the body first and last touches it. A caller of {@link #fill} may give an
     * output the memory of an input whose last use comes before its first.
     */
    public List<Use> uses() {
        Replay.Script body = Objects.requireNonNull(script);
        List<List<Replay.Place>> moments = new ArrayList<>();
        body.calls().forEach(call -> moments.add(call.places()));
        moments.addAll(body.copies());
        Use[] uses = new Use[boundary().inputs().size() + boundary().outputs().size()];
        Arrays.fill(uses, new Use(-1, -1));
        for (int moment = 0; moment < moments.size(); moment++) {
            for (Replay.Place place : moments.get(moment)) {
                if (place.argument() >= 0) {
                    int first = uses[place.argument()].first;
                    uses[place.argument()] = new Use(first < 0 ? moment : first, moment);
                }
            }
        }
        return List.of(uses);
    }

    private @Nullable Object invoke(String function, List<Tensor> arguments, List<ExecutionObserver> observers) {
        try {
            return engine.run(
                    boundary().name(),
                    arguments,
                    observers,
                    () -> machine.invoke(observers, function, arguments.toArray()));
        } catch (Budget.Exceeded refused) {
            List<Tensor> inputs = arguments.subList(
                    0, Math.min(arguments.size(), boundary().inputs().size()));
            String purpose = purposeOf(
                    refused.bytes,
                    function.equals(BytecodeGenerator.MAIN) ? boundary().bind(inputs) : null);
            throw new WeftException(
                    boundary().name() + " on " + inputs + ", for " + purpose + ": " + refused.getMessage(), refused);
        }
    }

    /** Bytecode names nothing that it allocates, so an output is known by its size. Null sizes rule the outputs out. */
    private String purposeOf(long bytes, @Nullable ToLongFunction<Atom> sizes) {
        for (GraphSource.Port output : boundary().outputs()) {
            TensorType type =
                    new TensorType(Objects.requireNonNull(output.type()), Objects.requireNonNull(output.shape()));
            if (sizes != null && type.byteSize().evaluate(sizes) == bytes) {
                return "output " + output.name();
            }
        }
        return "its intermediate tensors";
    }
}
