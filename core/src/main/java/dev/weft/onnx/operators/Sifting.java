package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostCall;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.host.Slices;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;

/** Operators that keep some of what they are given, so that the size of the result depends on data. */
enum Sifting implements HostOperator {
    NonZero("9: X"),
    Compress("9: input condition axis=int"),
    Unique("11: X axis=int sorted=int ->4"),
    NonMaxSuppression(
            "10: boxes scores max_output_boxes_per_class? iou_threshold? score_threshold? center_point_box=int");

    private final String signatures;

    Sifting(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public Body prepare(HostNode hostNode) {
        NodeProto node = hostNode.proto();
        return switch (this) {
            case NonZero -> call -> List.of(nonZero(call.tensor(0)));
            case Compress -> call -> List.of(compress(node, call));
            case Unique -> call -> unique(node, call.tensor(0));
            case NonMaxSuppression -> call -> List.of(new Suppression(node, call).select());
        };
    }

    /** The flat positions of the elements that are not 0, or not empty if they are strings. */
    private static long[] positions(Tensor tensor) {
        LongStream.Builder found = LongStream.builder();
        long count = tensor.elementCount();
        if (tensor.type() == DataType.BOOL) {
            MemorySegment data = tensor.data();
            for (long position = 0; position < count; position++) {
                Interrupts.pace(position);
                if (data.get(ValueLayout.JAVA_BYTE, position) != 0) {
                    found.add(position);
                }
            }
        } else {
            boolean isText = tensor.type() == DataType.STRING;
            for (long position = 0; position < count; position++) {
                Interrupts.pace(position);
                if (isText ? !tensor.getString(position).isEmpty() : tensor.getDouble(position) != 0) {
                    found.add(position);
                }
            }
        }
        return found.build().toArray();
    }

    private static Tensor nonZero(Tensor tensor) {
        long[] positions = positions(tensor);
        Tensor result = Tensor.zeros(DataType.INT64, tensor.rank(), positions.length);
        MemorySegment data = result.data();
        for (int axis = tensor.rank() - 1; axis >= 0; axis--) {
            long extent = tensor.size(axis);
            for (int found = 0; found < positions.length; found++) {
                Interrupts.pace(found);
                data.setAtIndex(
                        ValueLayout.JAVA_LONG, (long) axis * positions.length + found, positions[found] % extent);
                positions[found] /= extent;
            }
        }
        return result;
    }

    /** Without the attribute, the tensor is taken as a vector. */
    private static Tensor along(NodeProto node, Tensor tensor) {
        return node.attribute("axis") == null ? tensor.reshape(tensor.elementCount()) : tensor;
    }

    private static Tensor compress(NodeProto node, HostCall call) {
        Tensor data = along(node, call.tensor(0));
        int axis = Slices.axis(node.integer("axis", 0), data.rank());
        Tensor condition = call.tensor(1);
        if (condition.type() != DataType.BOOL || condition.rank() != 1) {
            throw new WeftException("its condition must be a vector of bool, but is " + condition);
        }
        long[] kept = positions(condition);
        if (kept.length > 0 && kept[kept.length - 1] >= data.size(axis)) {
            throw new WeftException(
                    "its condition keeps position " + kept[kept.length - 1] + ", but there are " + data.size(axis));
        }
        return Slices.take(data, axis, kept);
    }

    /** One of the different slices, known by the position where it first stands. */
    private static final class Distinct {
        final long first;

        /** How many others appear before it. */
        final int number;

        long count;

        Distinct(long first, int number) {
            this.first = first;
            this.number = number;
        }
    }

    private static List<Tensor> unique(NodeProto node, Tensor given) {
        Tensor data = along(node, given);
        int axis = Slices.axis(node.integer("axis", 0), data.rank());
        boolean wantsInverse = node.outputs().size() > 2;
        Tensor inverse = Tensor.zeros(DataType.INT64, wantsInverse ? data.size(axis) : 0);
        MemorySegment indices = inverse.data();
        Map<Long, Distinct> sorted = new TreeMap<>(sliceOrder(data, axis));
        List<Distinct> appearing = new ArrayList<>();
        for (long position = 0; position < data.size(axis); position++) {
            Interrupts.check();
            Distinct slice = sorted.computeIfAbsent(position, first -> new Distinct(first, appearing.size()));
            if (slice.count++ == 0) {
                appearing.add(slice);
            }
            if (wantsInverse) {
                indices.setAtIndex(ValueLayout.JAVA_LONG, position, slice.number);
            }
        }
        long[] firsts = new long[appearing.size()];
        long[] counts = new long[appearing.size()];
        int[] ranks = new int[appearing.size()];
        int rank = 0;
        for (Distinct slice : node.integer("sorted", 1) == 0 ? appearing : sorted.values()) {
            Interrupts.pace(rank);
            firsts[rank] = slice.first;
            counts[rank] = slice.count;
            ranks[slice.number] = rank++;
        }
        for (long position = 0; position < inverse.elementCount(); position++) {
            Interrupts.pace(position);
            int number = (int) indices.getAtIndex(ValueLayout.JAVA_LONG, position);
            indices.setAtIndex(ValueLayout.JAVA_LONG, position, ranks[number]);
        }
        return List.of(Slices.take(data, axis, firsts), Tensor.of(firsts), inverse, Tensor.of(counts));
    }

    /** Compares the slices at two positions of an axis, element by element. */
    private static Comparator<Long> sliceOrder(Tensor data, int axis) {
        long inner = Slices.product(data.shape(), axis + 1, data.rank());
        long stride = inner * data.size(axis);
        return (a, b) -> {
            for (long block = 0; block < data.elementCount(); block += stride) {
                for (long offset = block; offset < block + inner; offset++) {
                    int order = compare(data, offset + a * inner, offset + b * inner);
                    if (order != 0) {
                        return order;
                    }
                }
            }
            return 0;
        };
    }

    private static int compare(Tensor data, long a, long b) {
        if (data.type() == DataType.STRING) {
            return data.getString(a).compareTo(data.getString(b));
        }
        if (data.type().isFloat()) {
            // Adding 0 makes the two zeros one. NaNs are one value, the largest.
            return Double.compare(data.getDouble(a) + 0.0, data.getDouble(b) + 0.0);
        }
        return data.type().isSigned()
                ? Long.compare(data.getLong(a), data.getLong(b))
                : Long.compareUnsigned(data.getLong(a), data.getLong(b));
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        Guess data = inputs.getFirst();
        List<Formula> shape = data.shape();
        Guess indices = Guess.of(DataType.INT64, Guess.ANY);
        return switch (this) {
            case NonZero ->
                List.of(Guess.of(DataType.INT64, shape == null ? Guess.ANY : Formula.of(shape.size()), Guess.ANY));
            case NonMaxSuppression -> List.of(Guess.of(DataType.INT64, Guess.ANY, Formula.of(3)));
            case Compress, Unique -> List.of(guessKept(node, data), indices, indices, indices);
        };
    }

    private static Guess guessKept(NodeProto node, Guess data) {
        if (node.attribute("axis") == null) {
            return Guess.of(data.type(), Guess.ANY);
        }
        long axis = node.integer("axis", 0);
        List<Formula> shape = data.shape() == null ? null : new ArrayList<>(data.shape());
        if (shape != null && axis >= -shape.size() && axis < shape.size()) {
            shape.set(Slices.axis(axis, shape.size()), Guess.ANY);
        }
        return new Guess(data.type(), shape, null);
    }
}
