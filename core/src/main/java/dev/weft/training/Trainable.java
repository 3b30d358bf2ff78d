package dev.weft.training;

import dev.weft.WeftException;
import dev.weft.graph.ConstantData;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.Node;
import dev.weft.graph.TensorType;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.write.ModelEdit;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** A model's structure, with the current values of its variables and which of them are frozen. Not thread-safe. */
public final class Trainable {
    /**
     * A parameter or a running statistic.
     *
     * @param type float32 for one that the file holds in fewer bits
     * @param layer the first that reads it
     */
    public record Variable(String name, TensorType type, int layer) {}

    public record LayerInfo(String name, String type) {}

    private final Structure structure;
    private final Set<String> frozen;

    /** What they give never changes, so copies share them. Those that are still the file's take no memory. */
    private final Map<String, ConstantData> values;

    private Map<String, ? extends ConstantData> lent = Map.of();

    /** With the values that the file has. */
    public Trainable(Structure structure) {
        this(structure, Map.of(), Set.of());
    }

    private Trainable(Structure structure, Map<String, ConstantData> given, Set<String> frozen) {
        this.structure = structure;
        this.values = structure.firstValues();
        this.values.putAll(given);
        this.frozen = Set.copyOf(frozen);
    }

    /** A copy, with a structure that has at least its variables and with more of them frozen. */
    public Trainable copy(Structure extended, Set<String> alsoFrozen) {
        Set<String> all = new HashSet<>(frozen);
        all.addAll(alsoFrozen);
        return new Trainable(extended, snapshot(), all);
    }

    public Structure structure() {
        return structure;
    }

    public String name() {
        return structure.source.file().shortName();
    }

    public List<Port> inputs() {
        return structure.source.inputs();
    }

    /** In the file's order, with the frozen ones. */
    public List<Variable> parameters() {
        return structure.parameters;
    }

    public List<Variable> statistics() {
        return structure.statistics;
    }

    public boolean isFrozen(String name) {
        return frozen.contains(name);
    }

    public List<LayerInfo> layers() {
        return structure.layers.infos;
    }

    /** Of the operators, their wiring and the variables' types, but of no values. It is the same in every process. */
    public long fingerprint() {
        CRC32C checksum = new CRC32C();
        for (NodeProto node : structure.graph().nodes()) {
            checksum.update((node.operator() + node.inputs() + node.outputs()).getBytes(StandardCharsets.UTF_8));
        }
        for (Variable variable : variables()) {
            checksum.update((variable.name() + variable.type()).getBytes(StandardCharsets.UTF_8));
        }
        return checksum.getValue();
    }

    /** The current elements of a variable. */
    public ConstantData data(String name) {
        ConstantData live = lent.get(name);
        return live != null ? live : Objects.requireNonNull(values.get(name), name);
    }

    /** A copy. */
    public Tensor value(String name) {
        TensorType type = structure.variable(name).type();
        Tensor tensor = Tensor.zeros(type.element(), type.staticShape());
        data(name).copyTo(tensor.data());
        return tensor;
    }

    /** Takes the tensor over. */
    public void set(String name, Tensor value) {
        TensorType type = structure.variable(name).type();
        if (!type.equals(TensorType.of(value))) {
            throw new WeftException("\"" + name + "\" is " + type + ", not " + TensorType.of(value));
        }
        if (lent.containsKey(name)) {
            throw new WeftException("\"" + name + "\" cannot be set while a trainer holds it");
        }
        values.put(name, ConstantData.of(value));
    }

    /** Until {@link #reclaim}, these variables are wherever a trainer keeps them. */
    public void lend(Map<String, ? extends ConstantData> live) {
        if (!lent.isEmpty()) {
            throw new WeftException("the network is in use by another trainer; close that first, or train a copy");
        }
        lent = Map.copyOf(live);
    }

    /** Copies what was lent, so that the trainer may free it. */
    public void reclaim() {
        try {
            values.putAll(snapshot());
        } finally {
            lent = Map.of();
        }
    }

    private Map<String, ConstantData> snapshot() {
        Map<String, ConstantData> all = new HashMap<>(values);
        lent.keySet().forEach(name -> all.put(name, ConstantData.of(value(name))));
        return all;
    }

    /**
     * Lowers the model.
     *
     * @param training whether dropout and batch normalisation, if added or so exported, drop elements and use the batch's statistics, and statistics are updated
     * @param inputs in the order of {@link #inputs}, with extents that are numbers
     * @param variables by name; one that is absent becomes a constant with its current value
     * @param seed an int64 scalar, as is the step; together they choose what dropout drops
     */
    public Forward forward(
            GraphBuilder builder,
            boolean training,
            List<Node> inputs,
            Map<String, Node> variables,
            Node seed,
            Node step) {
        ForwardLowering lowering = new ForwardLowering(
                structure, builder, training, new Dropout(builder, seed, step), forDeclaredBatch(inputs));
        Map<String, Node> all = new HashMap<>(variables);
        for (Variable variable : variables()) {
            all.computeIfAbsent(variable.name(), name -> builder.constant(name, variable.type(), data(name)));
        }
        return lowering.lower(inputs, all);
    }

    /** Null unless the file fixes another size of batch than these inputs have. Only its shapes are of use. */
    private @Nullable ForwardLowering forDeclaredBatch(List<Node> inputs) {
        List<Formula> shape = inputs.isEmpty() ? null : inputs().getFirst().shape();
        if (shape == null
                || shape.isEmpty()
                || !shape.getFirst().isConstant()
                || shape.getFirst().equals(inputs.getFirst().shape().getFirst())) {
            return null;
        }
        GraphBuilder builder = new GraphBuilder(name());
        Node counter = builder.input("counter", new TensorType(DataType.INT64, List.of()));
        ForwardLowering lowering =
                new ForwardLowering(structure, builder, false, new Dropout(builder, counter, counter), null);
        List<Node> resized = new ArrayList<>();
        for (Node input : inputs) {
            List<Formula> extents = ForwardLowering.withFirst(input.shape(), shape.getFirst());
            resized.add(builder.input(
                    "data/" + resized.size(), new TensorType(input.type().element(), extents)));
        }
        Map<String, Node> unknown = new HashMap<>();
        variables().forEach(one -> unknown.put(one.name(), builder.input("value/" + one.name(), one.type())));
        lowering.lower(resized, unknown);
        return lowering;
    }

    private List<Variable> variables() {
        List<Variable> all = new ArrayList<>(parameters());
        all.addAll(statistics());
        return all;
    }

    /** The file in inference mode, with the current values, rounded to the types that it had. */
    public ModelEdit withValues() {
        ModelEdit edit = new ModelEdit(structure.source.file());
        structure.switches.forEach(edit::trim);
        for (Variable variable : variables()) {
            String name = variable.name();
            TensorInfo stored = structure.initializer(name).info();
            edit.initializer(
                    name,
                    stored,
                    stored.type() == variable.type().element()
                            ? data(name)
                            : destination -> destination.copyFrom(
                                    value(name).to(stored.type()).data()));
        }
        return edit;
    }
}
