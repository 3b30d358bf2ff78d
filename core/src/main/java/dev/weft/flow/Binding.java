package dev.weft.flow;

import dev.weft.graph.Atom;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.Scalars;
import dev.weft.graph.TensorType;
import dev.weft.memory.Storage;
import dev.weft.onnx.host.Guess;
import dev.weft.runtime.Listing;
import dev.weft.runtime.Program;
import dev.weft.runtime.Replay;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.vm.internal.Caller;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** The program that serves a region for one set of shapes, with all that follows from those worked out. Thread-safe. */
final class Binding {
    /** What an input must be. The elements are null unless the program was chosen by them. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and read in every trip.
    private record Input(DataType type, long[] shape, long @Nullable [] elements) {}

    @SuppressWarnings("ArrayRecordComponent") // Likewise.
    private record Output(DataType type, long[] shape, long bytes) {}

    private final List<Input> inputs = new ArrayList<>();
    private final List<Tensor> phantoms;
    private final List<Output> outputs = new ArrayList<>();
    private final List<Guess> results;
    private final List<String> strings;
    private final @Nullable Program program;
    private final boolean isConstant;
    private long[] heap = {};
    private ToLongFunction<Atom> sizes = _ -> 0;
    private boolean hasStrings;

    /** A race can only delay the replay, or make it twice. */
    private int fills;

    private volatile @Nullable Replay replay;

    /** The one output of a region that depends on nothing, once it has been computed. */
    private volatile @Nullable Tensor constant;

    Binding(RegionSource source, List<Guess> given, Program program, List<Tensor> tensors, boolean isConstant) {
        this.results = source.results;
        this.strings = source.strings;
        this.program = program;
        this.isConstant = isConstant;
        this.phantoms = List.copyOf(tensors.subList(given.size(), tensors.size()));
        for (Guess guess : given) {
            Tensor tensor = tensors.get(inputs.size());
            inputs.add(new Input(tensor.type(), tensor.shape(), guess.elements() == null ? null : bits(tensor)));
            hasStrings |= tensor.type() == DataType.STRING;
        }
        this.sizes = Objects.requireNonNull(program.boundary().bind(tensors));
        this.heap = program.heapFor(sizes);
        for (Port port : program.boundary().outputs()) {
            TensorType type = new TensorType(Objects.requireNonNull(port.type()), Objects.requireNonNull(port.shape()));
            hasStrings |= results.get(outputs.size()).type() == DataType.STRING;
            TensorInfo info = TensorInfo.of(type.element(), type.evaluate(sizes));
            outputs.add(new Output(info.type(), info.shapeArray(), info.byteSize()));
        }
    }

    /** For a constant that needs no program. */
    Binding(RegionSource source, Tensor value) {
        this.results = source.results;
        this.strings = source.strings;
        this.program = null;
        this.isConstant = true;
        this.phantoms = List.of();
        boolean isText = results.getFirst().type() == DataType.STRING;
        this.constant = readOnly(isText ? new StringNumbers(strings).spell(value) : value);
    }

    private static long[] bits(Tensor tensor) {
        long[] bits = new long[(int) tensor.elementCount()];
        for (int position = 0; position < bits.length; position++) {
            bits[position] = Scalars.load(tensor.data(), tensor.type(), position);
        }
        return bits;
    }

    /** So that it is copied if it becomes a result. */
    private static Tensor readOnly(Tensor tensor) {
        return tensor.type() == DataType.STRING
                ? tensor
                : TensorAccess.over(Storage.borrowed(tensor.data().asReadOnly()), 0, tensor.type(), tensor.shape());
    }

    boolean serves(@Nullable Object[] arguments) {
        for (int position = 0; position < arguments.length; position++) {
            if (!(arguments[position] instanceof Tensor tensor && matches(inputs.get(position), tensor))) {
                return false;
            }
        }
        return true;
    }

    private static boolean matches(Input input, Tensor tensor) {
        boolean same = tensor.type() == input.type && tensor.rank() == input.shape.length;
        for (int axis = 0; same && axis < input.shape.length; axis++) {
            same = tensor.size(axis) == input.shape[axis];
        }
        for (int position = 0; same && input.elements != null && position < input.elements.length; position++) {
            same = Scalars.load(tensor.data(), input.type, position) == input.elements[position];
        }
        return same;
    }

    Object[] run(@Nullable Object[] arguments, Caller caller, boolean[] pooled) {
        Tensor known = constant;
        if (known != null) {
            return new Object[] {known};
        }
        StringNumbers numbers = hasStrings ? new StringNumbers(strings) : null;
        Tensor[] all = new Tensor[arguments.length + phantoms.size() + outputs.size()];
        int count = 0;
        for (Object argument : arguments) {
            Tensor tensor = (Tensor) Objects.requireNonNull(argument);
            all[count++] = numbers != null && tensor.type() == DataType.STRING ? numbers.number(tensor) : tensor;
        }
        for (int position = 0; position < phantoms.size(); position++) {
            all[count++] = phantoms.get(position);
        }
        Object[] made = new Object[outputs.size()];
        for (int position = 0; position < made.length; position++) {
            Output output = outputs.get(position);
            Storage storage = pooled[position] && !isConstant
                    ? caller.allocate(output.bytes)
                    : caller.allocateResult(output.bytes);
            all[count] = TensorAccess.over(storage, 0, output.type, output.shape);
            made[position] = all[count++];
        }
        fill(all, caller);
        for (int position = 0; numbers != null && position < made.length; position++) {
            if (results.get(position).type() == DataType.STRING) {
                made[position] = numbers.spell((Tensor) made[position]);
            }
        }
        if (isConstant) {
            made[0] = readOnly((Tensor) made[0]);
            constant = (Tensor) made[0];
        }
        return made;
    }

    private void fill(Tensor[] tensors, Caller caller) {
        Replay quick = replay;
        if (quick != null && caller.observers().isEmpty()) {
            quick.run(tensors, caller);
            return;
        }
        Object[] arguments = new Object[1 + tensors.length];
        arguments[0] = heap;
        System.arraycopy(tensors, 0, arguments, 1, tensors.length);
        Objects.requireNonNull(program).fill(arguments, caller.observers());
        // Shapes that change in every trip are not worth it.
        if (quick == null && fills < 2 && ++fills >= 2) {
            replay = program.replay(sizes);
        }
    }

    @Nullable
    Listing listing() {
        return program == null ? null : program.listing();
    }
}
