package dev.weft.spark;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Port;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What a schema needs to know of a model's inputs and outputs. */
record Ports(List<Slot> inputs, List<Slot> outputs) {
    /** An extent that the model leaves open. */
    static final long FREE = -1;

    /**
     * @param shape null if the rank is not known
     * @param obstacle why no column can stand for it, or null
     */
    record Slot(
            String name,
            DataType type,
            @Nullable List<Long> shape,
            @Nullable String obstacle) {}

    /** Asks the executable and not its source, since that has the inferred types where a file declares wrong ones. */
    static Ports of(ModelBytes bytes) {
        try (Model model = bytes.open(Options.defaults())) {
            List<Slot> inputs = model.inputs().stream().map(Ports::declared).toList();
            List<Slot> outputs = model.outputs().stream().map(Ports::declared).toList();
            boolean known = outputs.stream().allMatch(output -> output.shape != null && output.obstacle == null);
            return new Ports(inputs, known ? outputs : tried(model, inputs, outputs));
        }
    }

    private static Slot declared(Port port) {
        List<String> shape = port.shape();
        return new Slot(
                port.name(),
                Objects.requireNonNullElse(port.type(), DataType.FLOAT32),
                shape == null
                        ? null
                        : shape.stream()
                                .map(extent -> extent.matches("\\d+") ? Long.parseLong(extent) : FREE)
                                .toList(),
                port.kind() != Port.Kind.TENSOR ? "it is not a tensor" : port.type() == null ? "it has no type" : null);
    }

    /** Learns from a run on zeros what is not declared, such as the results of a .tc program or a ZipMap's matrix. */
    private static List<Slot> tried(Model model, List<Slot> inputs, List<Slot> outputs) {
        Map<String, Tensor> results = Map.of();
        String obstacle = null;
        try {
            Map<String, Tensor> zeros = new HashMap<>();
            for (Slot input : inputs) {
                // An extent of 1 might be squeezed away.
                long[] shape = Objects.requireNonNullElse(input.shape, List.of(FREE)).stream()
                        .mapToLong(extent -> extent == FREE ? 2 : extent)
                        .toArray();
                zeros.put(input.name, Tensor.zeros(input.type, shape));
            }
            results = model.run(zeros);
        } catch (WeftException failure) {
            obstacle = "its type and rank are not declared, and a trial run failed: " + failure.getMessage();
        }
        List<Slot> learnt = new ArrayList<>();
        for (Slot output : outputs) {
            Tensor result = results.get(output.name);
            if (output.shape != null && output.obstacle == null) {
                learnt.add(output);
            } else if (result == null) {
                learnt.add(new Slot(output.name, output.type, null, obstacle));
            } else {
                learnt.add(new Slot(output.name, result.type(), Collections.nCopies(result.rank(), FREE), null));
            }
        }
        return learnt;
    }

    /**
     * The slot for each column: those that the user has named; or else those of the columns' own names, if there are such;
     * or else the first ones.
     *
     * @param kind "input" or "output"
     */
    static List<Slot> choose(String kind, List<Slot> slots, List<String> columns, List<String> named) {
        List<String> names = slots.stream().map(Slot::name).toList();
        String has = "; the model's " + kind + "s are " + String.join(", ", names);
        List<String> chosen = named;
        if (named.isEmpty()) {
            chosen = names.containsAll(columns) ? columns : names.subList(0, Math.min(columns.size(), names.size()));
        }
        if (chosen.size() != columns.size()) {
            throw new WeftException("the " + kind + " columns " + columns + " do not pair up with the " + kind + "s "
                    + chosen + (named.isEmpty() ? " of the model" : ""));
        }
        List<Slot> paired = new ArrayList<>();
        for (String name : chosen) {
            String column = columns.get(paired.size());
            if (!names.contains(name)) {
                throw new WeftException("unknown model " + kind + " " + name + has);
            }
            if (named.isEmpty() && names.contains(column) && !column.equals(name)) {
                throw new WeftException("by its place, the column " + column + " would stand for the " + kind + " "
                        + name + "; name the model's " + kind + " for each column" + has);
            }
            Slot slot = slots.get(names.indexOf(name));
            if (slot.obstacle != null) {
                throw new WeftException("no column can stand for the " + kind + " " + name + ": " + slot.obstacle);
            }
            paired.add(slot);
        }
        return paired;
    }
}
