package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostCall;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.host.Sequence;
import dev.weft.onnx.host.Slices;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Operators on sequences and optionals. */
enum Sequences implements HostOperator {
    SequenceEmpty("11: dtype=int"),
    SequenceConstruct("11: inputs*"),
    SequenceInsert("11: sequence tensor position?"),
    SequenceErase("11: sequence position?"),
    SequenceAt("11: sequence position"),
    SequenceLength("11: sequence"),
    SplitToSequence("11: input split? axis=int keepdims=int"),
    ConcatFromSequence("11: sequence axis=int! new_axis=int"),
    Optional("15: input? type=type_proto"),
    OptionalHasElement("15: input 18: input?"),
    OptionalGetElement("15: input");

    /** An empty tensor can have any number of rows, and each part takes some hundred bytes of the heap. */
    private static final int MOST_PARTS = 1 << 22;

    private final String signatures;

    Sequences(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public Body prepare(HostNode node) {
        return call -> Collections.singletonList(run(node.proto(), call));
    }

    private @Nullable Object run(NodeProto node, HostCall call) {
        return switch (this) {
            case SequenceEmpty -> List.of();
            case SequenceConstruct -> {
                Sequence sequence = Sequence.of(List.of());
                while (sequence.size() < call.count()) {
                    sequence = sequence.append(sameType(sequence, call.tensor(sequence.size())));
                }
                yield sequence;
            }
            case SequenceInsert -> insert(call, call.sequence(0));
            case SequenceErase -> {
                List<Object> rest = new ArrayList<>(call.sequence(0));
                rest.remove(position(call.has(1) ? call.integer(1) : -1, rest.size(), rest.size() - 1));
                yield rest;
            }
            case SequenceAt -> {
                List<?> sequence = call.sequence(0);
                yield sequence.get(position(call.integer(1), sequence.size(), sequence.size() - 1));
            }
            case SequenceLength -> Tensor.scalar((long) call.sequence(0).size());
            case SplitToSequence -> split(node, call, call.tensor(0));
            case ConcatFromSequence -> concatenate(node, call.sequence(0));
            case Optional -> call.has(0) ? call.value(0) : null;
            case OptionalHasElement -> Tensor.scalar(call.has(0));
            case OptionalGetElement -> call.value(0);
        };
    }

    private static Tensor sameType(List<?> sequence, Tensor tensor) {
        if (!sequence.isEmpty() && !(sequence.getFirst() instanceof Tensor first && first.type() == tensor.type())) {
            throw new WeftException(
                    "a sequence cannot hold both " + HostCall.describe(sequence.getFirst()) + " and " + tensor);
        }
        return tensor;
    }

    private static List<?> insert(HostCall call, List<?> sequence) {
        Tensor tensor = sameType(sequence, call.tensor(1));
        int position = call.has(2) ? position(call.integer(2), sequence.size(), sequence.size()) : sequence.size();
        if (position == sequence.size()) {
            return Sequence.of(sequence).append(tensor);
        }
        List<Object> longer = new ArrayList<>(sequence);
        longer.add(position, tensor);
        return longer;
    }

    private static int position(long given, int length, int highest) {
        if (given < -length || given > highest) {
            throw new WeftException("position " + given + " is out of range for a sequence of " + length);
        }
        return (int) (given < 0 ? given + length : given);
    }

    private static List<Tensor> split(NodeProto node, HostCall call, Tensor whole) {
        int axis = Slices.axis(node.integer("axis", 0), whole.rank());
        boolean keep = call.has(1) || node.integer("keepdims", 1) != 0;
        long[] shape = whole.shape();
        long inner = Slices.product(shape, axis + 1, shape.length);
        long outer = whole.elementCount() == 0 ? 0 : Slices.product(shape, 0, axis);
        List<Tensor> parts = new ArrayList<>();
        long start = 0;
        for (long length : lengths(call, whole.size(axis))) {
            Interrupts.check();
            Slices part = new Slices(whole.type(), outer * length * inner);
            for (long block = 0; block < outer; block++) {
                Interrupts.pace(block);
                part.copy(block * length * inner, whole, (block * whole.size(axis) + start) * inner, length * inner);
            }
            shape[axis] = length;
            parts.add(part.finish(keep ? shape : without(shape, axis)));
            start += length;
        }
        return parts;
    }

    private static long[] without(long[] shape, int axis) {
        return LongStream.concat(Arrays.stream(shape, 0, axis), Arrays.stream(shape, axis + 1, shape.length))
                .toArray();
    }

    private static long[] lengths(HostCall call, long extent) {
        if (call.has(1) && call.tensor(1).rank() > 0) {
            long[] lengths = call.tensor(1).toLongArray();
            if (!call.tensor(1).type().isInteger()
                    || Arrays.stream(lengths).anyMatch(length -> length < 0)
                    || Arrays.stream(lengths).reduce(0, Math::addExact) != extent) {
                throw new WeftException("split must hold integers from 0 on that add up to " + extent);
            }
            return lengths;
        }
        long chunk = call.has(1) ? call.integer(1) : 1;
        if (chunk < 1 || Math.ceilDiv(extent, chunk) > MOST_PARTS) {
            throw new WeftException("cannot split " + extent + " into at most " + MOST_PARTS + " parts of " + chunk);
        }
        return LongStream.range(0, Math.ceilDiv(extent, chunk))
                .map(part -> Math.min(chunk, extent - part * chunk))
                .toArray();
    }

    private static Tensor concatenate(NodeProto node, List<?> sequence) {
        if (sequence.isEmpty() || !(sequence.getFirst() instanceof Tensor first)) {
            throw new WeftException("it needs a sequence of one tensor or more");
        }
        boolean stacks = node.integer("new_axis", 0) != 0;
        int axis = Slices.axis(node.integer("axis", 0), first.rank() + (stacks ? 1 : 0));
        long[] common = stacks ? first.shape() : without(first.shape(), axis);
        long extent = 0;
        for (Object element : sequence) {
            Tensor part = (Tensor) element;
            if (part.rank() != first.rank()
                    || !Arrays.equals(common, stacks ? part.shape() : without(part.shape(), axis))) {
                throw new WeftException("cannot concatenate " + first + " and " + part + " along axis " + axis);
            }
            extent = Math.addExact(extent, stacks ? 1 : part.size(axis));
        }
        long[] shape = new long[common.length + 1];
        for (int other = 0; other < shape.length; other++) {
            shape[other] = other == axis ? extent : common[other < axis ? other : other - 1];
        }
        long count = Slices.product(shape, 0, shape.length);
        long outer = count == 0 ? 0 : Slices.product(shape, 0, axis);
        Slices whole = new Slices(first.type(), count);
        long position = 0;
        for (long block = 0; block < outer; block++) {
            Interrupts.pace(block);
            for (Object element : sequence) {
                long run = ((Tensor) element).elementCount() / outer;
                whole.copy(position, (Tensor) element, block * run, run);
                position += run;
            }
        }
        return whole.finish(shape);
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        Guess first = inputs.isEmpty() ? Guess.NOTHING : inputs.getFirst();
        return List.of(
                switch (this) {
                    case SequenceEmpty -> Guess.NOTHING;
                    case SequenceConstruct -> inputs.stream().reduce(first, Guess::or);
                    case SequenceInsert -> first.or(inputs.get(1));
                    case SequenceErase, OptionalGetElement -> first;
                    case SequenceAt -> first.anyOfItsKind();
                    case SequenceLength -> Guess.of(DataType.INT64);
                    case OptionalHasElement -> Guess.of(DataType.BOOL);
                    case Optional -> {
                        Attribute type = node.attribute("type");
                        yield first.type() != null || type == null
                                ? first
                                : Guess.declared(type.types().getFirst());
                    }
                    case SplitToSequence, ConcatFromSequence -> guessAlongAxis(node, first);
                });
    }

    private Guess guessAlongAxis(NodeProto node, Guess given) {
        List<Formula> shape = given.shape() == null ? null : new ArrayList<>(given.shape());
        boolean stacks = node.integer("new_axis", 0) != 0;
        int rank = shape == null ? 0 : shape.size() + (stacks ? 1 : 0);
        long axis = node.integer("axis", 0);
        if (shape == null || axis < -rank || axis >= rank) {
            return new Guess(given.type(), null, null);
        }
        int position = Slices.axis(axis, rank);
        boolean singles = this == SplitToSequence
                && (node.inputs().size() < 2 || node.inputs().get(1).isEmpty());
        if (!stacks) {
            shape.remove(position);
        }
        if (!singles || node.integer("keepdims", 1) != 0) {
            shape.add(position, singles ? Formula.ONE : Guess.ANY);
        }
        return new Guess(given.type(), shape, null);
    }
}
