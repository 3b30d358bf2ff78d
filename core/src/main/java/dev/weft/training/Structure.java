package dev.weft.training;

import dev.weft.WeftException;
import dev.weft.graph.ConstantData;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.TensorType;
import dev.weft.onnx.ImportOptions;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.file.GraphProto;
import dev.weft.onnx.file.ModelFile;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.NarrowTypes;
import dev.weft.onnx.write.ModelEdit;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import dev.weft.tensor.TensorInfo;
import dev.weft.training.Roles.Role;
import dev.weft.training.Trainable.Variable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** An ONNX model as far as its first output needs it, with its layers and the initialisers that are variables. Immutable. */
public final class Structure {
    final OnnxSource source;
    final Layers layers;
    final List<Variable> parameters;
    final List<Variable> statistics;
    final Map<String, ModelEdit.Trim> switches;

    private final Map<String, Role> roles;
    private final List<AddedLayer> added;
    private final Map<String, Variable> variables = new HashMap<>();
    private final Map<String, TensorProto> initializers = new HashMap<>();

    /** Of all values in the file, those that the first output does not need included. */
    private final Set<String> names = new HashSet<>();

    private Structure(OnnxSource whole, OnnxSource source, Map<String, Role> roles, List<AddedLayer> added) {
        this.source = source;
        this.roles = Map.copyOf(roles);
        this.added = List.copyOf(added);
        this.switches = TrainingSwitches.off(whole, name -> roles.get(name) == Role.STATISTIC);
        this.layers = new Layers(source, added, roles.keySet());
        whole.inputs().forEach(input -> names.add(input.name()));
        whole.graph().initializers().forEach(tensor -> names.add(tensor.name()));
        whole.graph().nodes().forEach(node -> names.addAll(node.outputs()));
        Map<String, Integer> firstReaders = new HashMap<>();
        for (NodeProto node : source.graph().nodes()) {
            node.reads().forEach(name -> firstReaders.putIfAbsent(name, layers.of(node)));
        }
        List<Variable> all = new ArrayList<>();
        for (TensorProto tensor : source.graph().initializers()) {
            if (roles.containsKey(tensor.name())) {
                TensorInfo info = tensor.info();
                TensorType type = new TensorType(NarrowTypes.carrier(info.type()), Formula.listOf(info.shapeArray()));
                all.add(new Variable(tensor.name(), type, firstReaders.getOrDefault(tensor.name(), -1)));
                variables.put(tensor.name(), all.getLast());
                initializers.put(tensor.name(), tensor);
            }
        }
        parameters =
                all.stream().filter(v -> roles.get(v.name()) == Role.PARAMETER).toList();
        statistics =
                all.stream().filter(v -> roles.get(v.name()) == Role.STATISTIC).toList();
    }

    /** Takes the file over, which stays open until nothing refers to it. */
    public static Structure of(ModelFile file, ImportOptions options) {
        OnnxSource whole = OnnxSource.open(file, options);
        try {
            OnnxSource source = firstOutput(whole);
            ModelEdit edit = new ModelEdit(file);
            Map<String, TensorProto> hidden = HiddenWeights.of(source, ModelEdit.producer(file));
            hidden.forEach((name, tensor) -> edit.initializer(name, tensor.info(), file.data(tensor)));
            if (!options.outputs().isEmpty()) {
                edit.outputs(typedOutputs(whole), whole.graph());
            }
            if (!hidden.isEmpty() || !options.outputs().isEmpty()) {
                whole = reopen(file, edit, options.operators());
                source = firstOutput(whole);
            }
            return new Structure(whole, source, Roles.of(source, source.graph().initializers()), List.of());
        } catch (RuntimeException failure) {
            file.close();
            throw failure;
        }
    }

    /** With the layers that an edit of its file adds, and the operators that they need. */
    public Structure with(ModelEdit edit, List<AddedLayer> more, List<ImportOptions.Operator> moreOperators) {
        List<ImportOptions.Operator> operators = new ArrayList<>(operators());
        operators.addAll(moreOperators);
        OnnxSource whole = reopen(file(), edit, operators);
        Map<String, Role> allRoles = new HashMap<>(roles);
        for (AddedLayer layer : more) {
            layer.parameters().forEach(name -> allRoles.put(name, Role.PARAMETER));
            layer.statistics().forEach(name -> allRoles.put(name, Role.STATISTIC));
        }
        List<AddedLayer> all = new ArrayList<>(added);
        all.addAll(more);
        return new Structure(whole, firstOutput(whole), allRoles, all);
    }

    private static OnnxSource reopen(ModelFile file, ModelEdit edit, List<ImportOptions.Operator> operators) {
        return OnnxSource.open(
                ModelFile.open(edit.write().bytes(file.name()), file::external),
                new ImportOptions(List.of(), operators));
    }

    private static OnnxSource firstOutput(OnnxSource whole) {
        String name = whole.file().name();
        if (whole.outputs().isEmpty()) {
            throw new WeftException(name + ": the model has no output");
        }
        OnnxSource source = whole.giving(whole.outputs().getFirst().name());
        for (Resolved resolved : source.nodes(source.graph())) {
            if (!resolved.fitsAGraph()) {
                throw new WeftException(name + ": "
                        + resolved.node()
                                .origin()
                                .describe("it cannot be trained, since it is control flow or not dense"));
            }
        }
        if (!source.fitsAGraph()) {
            throw new WeftException(name + ": only a model that takes and gives tensors of numbers can be trained");
        }
        return source;
    }

    /** As inferred, or where that needs the inputs' sizes as declared. */
    private static List<Port> typedOutputs(OnnxSource source) {
        if (!source.isDense()) {
            return source.outputs();
        }
        try {
            List<Port> ports = new ArrayList<>();
            for (Graph.Output output : source.build(Pinning.NONE).outputs()) {
                ports.add(
                        new Port(output.name(), output.declared(), output.type().shape()));
            }
            return ports;
        } catch (Underdetermined _) {
            return source.outputs();
        }
    }

    /** The first output. Finding its shape lowers the model. */
    public Port output() {
        return typedOutputs(source).getFirst();
    }

    public List<Port> inputs() {
        return source.inputs();
    }

    public ModelFile file() {
        return source.file();
    }

    public GraphProto graph() {
        return source.graph();
    }

    public long opset() {
        return source.opset();
    }

    public List<ImportOptions.Operator> operators() {
        return source.options().operators();
    }

    /** Those of its values and its layers. */
    public Set<String> names() {
        Set<String> all = new HashSet<>(names);
        layers.infos.forEach(layer -> all.add(layer.name()));
        return all;
    }

    Variable variable(String name) {
        Variable variable = variables.get(name);
        if (variable == null) {
            throw new WeftException("the network has no parameter or running statistic \"" + name + "\"");
        }
        return variable;
    }

    boolean isStatistic(String name) {
        return roles.get(name) == Role.STATISTIC;
    }

    TensorProto initializer(String variable) {
        return Objects.requireNonNull(initializers.get(variable));
    }

    Map<String, ConstantData> firstValues() {
        Map<String, ConstantData> values = new HashMap<>();
        initializers.forEach((name, tensor) -> {
            DataType type = variable(name).type().element();
            values.put(name, destination -> {
                synchronized (file()) {
                    if (type == tensor.info().type()) {
                        file().data(tensor).copyTo(destination);
                    } else {
                        destination.copyFrom(file().tensor(tensor).to(type).data());
                    }
                }
            });
        });
        return values;
    }
}
