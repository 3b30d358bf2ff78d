package dev.weft.train;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Port;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource;
import dev.weft.onnx.ImportOptions;
import dev.weft.onnx.file.ModelFile;
import dev.weft.onnx.write.Message;
import dev.weft.onnx.write.Messages;
import dev.weft.onnx.write.ModelOutput;
import dev.weft.onnx.write.TensorPlacement;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.training.Structure;
import dev.weft.training.Trainable;
import dev.weft.training.Trainable.Variable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * What is trained: a model from layers or from an ONNX file, with the current values of its parameters. Its structure
 * never changes; its values do when a trainer trains it. It belongs to the garbage collector, and is not thread-safe.
 */
public final class Network {
    /** The first with LayerNormalization. */
    private static final int OPSET = 17;

    private static final int NAMES_SHOWN = 5;

    private final Trainable trainable;

    /** Why it cannot be saved as ONNX. */
    private final List<String> obstacles;

    private final List<Callback> callbacks = new ArrayList<>();

    private Network(Trainable trainable, List<String> obstacles) {
        this.trainable = trainable;
        this.obstacles = List.copyOf(obstacles);
    }

    /**
     * A network of layers, one after another.
     *
     * @param seed decides the parameters' first values
     * @param shape of one example, so without the batch axis; -1 is a size that may vary
     * @throws WeftException naming the layer that does not fit its input
     */
    public static Network of(long seed, String input, DataType type, long[] shape, Layer... layers) {
        if (input.isEmpty() || !type.isArithmetic()) {
            throw new WeftException(
                    "a network's input needs a name and an arithmetic type, not \"" + input + "\" and " + type);
        }
        List<Formula> extents = new ArrayList<>(List.of(Formula.symbol("batch")));
        for (long size : shape) {
            if (size < 1 && size != -1) {
                throw new WeftException("a size of input \"" + input + "\" must be at least 1, or -1, not " + size);
            }
            extents.add(size == -1 ? Formula.symbol(input + "_" + extents.size()) : Formula.of(size));
        }
        Message empty = Messages.emptyModel("network", new GraphSource.Port(input, type, extents), OPSET);
        ModelFile file = ModelFile.open(empty.bytes("network"), _ -> {
            throw new IOException("a network of layers has none");
        });
        return new Network(new Trainable(Structure.of(file, ImportOptions.NONE)), List.of()).withHead(seed, layers);
    }

    /** Loads with {@link Options#defaults}. */
    public static Network load(Path file) {
        return load(file, Options.defaults());
    }

    /**
     * An ONNX model, whose float weights become the parameters and whose first output is what the loss applies to. The
     * file stays open, and may be replaced but not rewritten in place.
     *
     * @param options only their {@linkplain Options#withOutputs outputs} and {@linkplain Options#withOperator operators}
     *     count
     * @throws WeftException as {@link Weft#load(Path)} does, and if the first output needs control flow or an operator
     *     that is not dense
     */
    public static Network load(Path file, Options options) {
        if (endsWith(file, ".weft") || endsWith(file, ".tc")) {
            throw new WeftException(file + ": only an ONNX model can be trained");
        }
        List<ImportOptions.Operator> operators = new ArrayList<>();
        options.operators().forEach((name, source) -> {
            int dot = name.lastIndexOf('.');
            operators.add(
                    new ImportOptions.Operator(name.substring(0, Math.max(dot, 0)), name.substring(dot + 1), source));
        });
        Structure structure = Structure.of(ModelFile.open(file), new ImportOptions(options.outputs(), operators));
        return new Network(new Trainable(structure), List.of());
    }

    /** A copy with these layers after its first output. They give the copy's only output. */
    public Network withHead(long seed, Layer... layers) {
        Assembly assembly = new Assembly(trainable.structure(), seed);
        Structure extended = assembly.append(List.of(layers));
        List<String> all = new ArrayList<>(obstacles);
        all.addAll(assembly.obstacles);
        assembly.obstacles.forEach(obstacle -> Advice.warn(obstacle + "; the network can be saved only as .weft"));
        return derived(trainable.copy(extended, Set.of()), all);
    }

    /**
     * A copy in which training leaves these parameters as they are. In a pattern {@code *} is any text and {@code ?} any
     * character. One that matches no parameter is tried on the layers, and freezes those of each that it matches.
     *
     * @throws WeftException if a pattern selects no parameter
     */
    public Network freeze(String... patterns) {
        return derived(trainable.copy(trainable.structure(), matching(List.of(patterns))), obstacles);
    }

    Set<String> matching(List<String> patterns) {
        Set<String> frozen = new HashSet<>();
        for (String pattern : patterns) {
            Predicate<String> matches = Pattern.compile(
                            Pattern.quote(pattern).replace("*", "\\E.*\\Q").replace("?", "\\E.\\Q"), Pattern.DOTALL)
                    .asMatchPredicate();
            List<String> chosen = names(parameter -> matches.test(parameter.name()));
            if (chosen.isEmpty()) {
                chosen = names(parameter -> parameter.layer() >= 0
                        && matches.test(
                                trainable.layers().get(parameter.layer()).name()));
            }
            if (chosen.isEmpty()) {
                List<String> all = names(_ -> true);
                throw new WeftException(trainable.name() + ": no parameter matches \"" + pattern + "\"; it has "
                        + all.size() + (all.isEmpty() ? "" : ": ")
                        + String.join(", ", all.subList(0, Math.min(all.size(), NAMES_SHOWN)))
                        + (all.size() > NAMES_SHOWN ? " and more" : ""));
            }
            frozen.addAll(chosen);
        }
        return frozen;
    }

    private Network derived(Trainable changed, List<String> allObstacles) {
        Network copy = new Network(changed, allObstacles);
        callbacks.forEach(callback -> copy.callbacks.add(callback.copy()));
        return copy;
    }

    /**
     * A copy that also has these callbacks. A trainer calls them before its own, and each further copy of the network has
     * {@linkplain Callback#copy copies} of them.
     */
    public Network withCallbacks(Callback... added) {
        Network copy = copy();
        copy.callbacks.addAll(List.of(added));
        return copy;
    }

    public List<Callback> callbacks() {
        return List.copyOf(callbacks);
    }

    /** With the current values, which from now on change apart. They take no memory of their own until then. */
    public Network copy() {
        return freeze();
    }

    private List<String> names(Predicate<Variable> wanted) {
        return trainable.parameters().stream()
                .filter(wanted)
                .map(Variable::name)
                .toList();
    }

    /** What an example must give. The first axis of each is the batch. */
    public List<Port> inputs() {
        List<Port> ports = new ArrayList<>();
        for (GraphSource.Port input : trainable.inputs()) {
            List<Formula> shape = input.shape();
            ports.add(new Port(
                    input.name(),
                    input.type(),
                    shape == null ? null : shape.stream().map(Formula::toString).toList()));
        }
        return List.copyOf(ports);
    }

    /** Their names, in the order in which they run. */
    public List<String> layers() {
        return trainable.layers().stream().map(Trainable.LayerInfo::name).toList();
    }

    /** A copy of each parameter's current value, frozen or not, in the model's order. */
    public Map<String, Tensor> parameters() {
        return values(trainable.parameters());
    }

    /** A copy of each running mean and variance. */
    public Map<String, Tensor> statistics() {
        return values(trainable.statistics());
    }

    private Map<String, Tensor> values(List<Variable> variables) {
        Map<String, Tensor> values = new LinkedHashMap<>();
        variables.forEach(variable -> values.put(variable.name(), trainable.value(variable.name())));
        return Collections.unmodifiableMap(values);
    }

    /** The names of the parameters that training leaves as they are. */
    public List<String> frozen() {
        return names(parameter -> trainable.isFrozen(parameter.name()));
    }

    /** A copy in which these parameters or running statistics have these values, of the same types and shapes. */
    public Network withValues(Map<String, Tensor> values) {
        Network copy = copy();
        values.forEach((name, value) -> copy.trainable.set(name, value.copy()));
        return copy;
    }

    /**
     * Writes the model for inference, as ONNX if the name ends in {@code .onnx} and as an executable if it ends in
     * {@code .weft}. The file is replaced atomically, and may be the one that was loaded.
     *
     * @throws WeftException if it cannot be written, or is ONNX and a comprehension uses what ONNX has no operator for
     */
    public void save(Path file) {
        checkFormat(file);
        if (endsWith(file, ".weft")) {
            try (Model model = toModel()) {
                model.executable().saveToFile(file);
            }
        } else {
            ModelOutput.save(
                    trainable.structure().file(), trainable.withValues(), file, ModelOutput.LARGEST_FILE_BYTES);
        }
    }

    /** Fails if the network cannot be saved in the format that the name asks for. */
    void checkFormat(Path file) {
        if (!endsWith(file, ".onnx") && !endsWith(file, ".weft")) {
            throw new WeftException(file + ": the name must end in .onnx or .weft");
        } else if (endsWith(file, ".onnx") && !obstacles.isEmpty()) {
            throw new WeftException(file + ": " + obstacles.getFirst() + "; save the network as .weft");
        }
    }

    /** Compiles with {@link Options#defaults}. */
    public Model toModel() {
        return toModel(Options.defaults());
    }

    /** Compiles the model for inference, with the values that it has now. The caller closes it. */
    public Model toModel(Options options) {
        Options all = options;
        for (ImportOptions.Operator operator : trainable.structure().operators()) {
            all = all.withOperator(operator.domain(), operator.type(), operator.source());
        }
        Message model = trainable
                .withValues()
                .write(TensorPlacement.within(trainable.structure().file()));
        if (model.length() > ModelOutput.LARGEST_FILE_BYTES) {
            throw new WeftException(trainable.name() + ": it passes 2 GiB, so save it as .onnx and load that");
        }
        try {
            return Weft.load(model.bytes(trainable.name()).stream(), all);
        } catch (IOException e) {
            throw new WeftException(trainable.name() + ": cannot be read: " + e.getMessage(), e);
        }
    }

    Trainable trainable() {
        return trainable;
    }

    private static boolean endsWith(Path file, String suffix) {
        return file.toString().toLowerCase(Locale.ROOT).endsWith(suffix);
    }

    @Override
    public String toString() {
        return trainable.name() + " with " + trainable.layers().size() + " layers and "
                + trainable.parameters().size() + " parameters";
    }
}
