package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Port;
import dev.weft.onnx.ImportOptions;
import dev.weft.onnx.write.ModelEdit;
import dev.weft.tensor.DataType;
import dev.weft.training.AddedLayer;
import dev.weft.training.Structure;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Appends layers to a model's first output. The last of them gives its only output. */
final class Assembly {
    /** Before it, operators did not broadcast. */
    private static final int OLDEST_OPSET = 7;

    private static final String USUAL_OUTPUT = "output";

    /** A tensor between two layers. Each extent is a number or a bare symbol. */
    record Flow(String name, DataType type, List<Formula> shape) {
        /** Names the extents that are formulas. */
        static Flow of(String name, DataType type, List<Formula> extents) {
            List<Formula> shape = new ArrayList<>();
            for (Formula extent : extents) {
                boolean plain = extent.isConstant() || extent.asAtom() instanceof Atom.Symbol;
                shape.add(plain ? extent : Formula.symbol(name + "_" + shape.size()));
            }
            return new Flow(name, type, List.copyOf(shape));
        }
    }

    final long seed;
    final long opset;
    final ModelEdit edit;
    final List<Port> inputs;
    final List<ImportOptions.Operator> operators = new ArrayList<>();

    /** Why the model cannot be saved as ONNX. */
    final List<String> obstacles = new ArrayList<>();

    private final Structure base;
    private final Set<String> names;
    private final Set<String> reserved = new HashSet<>();
    private final List<AddedLayer> added = new ArrayList<>();

    Assembly(Structure base, long seed) {
        this.base = base;
        this.seed = seed;
        this.opset = base.opset();
        this.edit = new ModelEdit(base.file());
        this.inputs = new ArrayList<>(base.inputs());
        this.names = base.names();
    }

    Structure append(List<Layer> layers) {
        if (layers.isEmpty()) {
            throw new WeftException("at least one layer is needed");
        }
        if (opset < OLDEST_OPSET) {
            throw new WeftException(
                    base.file().name() + ": layers need opset " + OLDEST_OPSET + " or later, but it has " + opset);
        }
        Port first = base.output();
        DataType type = first.type();
        List<Formula> shape = first.shape();
        if (type == null || shape == null) {
            throw new WeftException(base.file().name() + ": layers cannot follow \"" + first.name()
                    + "\", whose shape is neither declared nor follows from those of the inputs");
        }
        reserve(layers);
        Flow last = write(layers, Flow.of(first.name(), type, shape), true);
        edit.outputs(List.of(new Port(last.name(), last.type(), last.shape())), base.graph());
        return base.with(edit, added, operators);
    }

    private void reserve(List<Layer> layers) {
        for (Layer layer : layers) {
            if (layer.name != null && (isTaken(layer.name) || !reserved.add(layer.name))) {
                throw new WeftException("the name \"" + layer.name + "\" is already used in the network");
            }
            reserve(layer.inner);
        }
    }

    /** A layer's parameters and nodes have names that start with its own. */
    private boolean isTaken(String name) {
        return names.contains(name)
                || names.stream().anyMatch(other -> other.startsWith(name + ".") || other.startsWith(name + "/"));
    }

    /** False if a value has that name already. */
    boolean claim(String name) {
        return !reserved.contains(name) && names.add(name);
    }

    private Flow write(List<Layer> layers, Flow input, boolean ending) {
        Flow flow = input;
        for (int position = 0; position < layers.size(); position++) {
            Layer layer = layers.get(position);
            String name = layer.name;
            for (int count = 1; name == null; count++) {
                String candidate = layer.type + count;
                name = isTaken(candidate) || reserved.contains(candidate) ? null : candidate;
            }
            names.add(name);
            LayerWriter writer = new LayerWriter(this, layer, name, write(layer.inner, flow, false), flow);
            layer.recipe.accept(writer);
            if (ending && position == layers.size() - 1) {
                writer.rename(layer.name == null && claim(USUAL_OUTPUT) ? USUAL_OUTPUT : name);
            }
            added.add(writer.finish());
            flow = writer.flow();
        }
        return flow;
    }
}
