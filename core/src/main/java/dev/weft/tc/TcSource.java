package dev.weft.tc;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource;
import dev.weft.tensor.TensorInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** One def of a source file as a model. It gives a graph only once every size and pinned scalar is known. */
public final class TcSource implements GraphSource {
    private final Definition definition;
    private final List<String> functionNames;

    private TcSource(Definition definition, List<String> functionNames) {
        this.definition = definition;
        this.functionNames = List.copyOf(functionNames);
    }

    /** Checks all defs of the text. The function may be left out if there is only one. */
    public static TcSource parse(String fileName, String text, @Nullable String function) {
        List<Definition> definitions = Definition.parseAll(fileName, text);
        List<String> names = new ArrayList<>();
        for (Definition definition : definitions) {
            names.add(definition.name());
        }
        if (names.isEmpty()) {
            throw new WeftException(fileName + " holds no def");
        }
        int chosen = function != null ? names.indexOf(function) : names.size() == 1 ? 0 : -1;
        if (chosen < 0) {
            String problem = function == null ? " holds several defs" : " holds no def named " + function;
            throw new WeftException(fileName + problem + "; choose a function from: " + String.join(", ", names));
        }
        return new TcSource(definitions.get(chosen), names);
    }

    /** The names of all defs in the file, in order. */
    public List<String> functionNames() {
        return functionNames;
    }

    @Override
    public List<Port> inputs() {
        return definition.inputs();
    }

    @Override
    public List<Port> outputs() {
        return definition.outputs();
    }

    /** Statements, by their assignment operator. */
    @Override
    public Map<String, Integer> operatorCounts() {
        Map<String, Integer> counts = new TreeMap<>();
        for (Statement statement : definition.statements()) {
            String operator = statement.operator().text();
            counts.put(operator, counts.getOrDefault(operator, 0) + 1);
        }
        return counts;
    }

    @Override
    public Graph build(Pinning pinning) throws Underdetermined {
        List<Integer> pinned = definition.pinnedInputs();
        List<Long> values = new ArrayList<>();
        for (int position : pinned) {
            List<Long> value = pinning.values().get(position);
            if (value == null) {
                throw wanting(pinned);
            }
            values.add(value.getFirst());
        }
        List<TensorInfo> infos = new ArrayList<>();
        for (Port input : inputs()) {
            List<Long> shape = pinning.shapes().get(infos.size());
            shape = shape != null ? shape : declaredShape(input);
            if (shape.contains(Pinning.FREE)) {
                throw new Underdetermined();
            }
            infos.add(new TensorInfo(Objects.requireNonNull(input.type()), shape));
        }
        return new Specialization(definition, new Specialization.Signature(infos, values)).graph();
    }

    private static Underdetermined wanting(List<Integer> inputs) {
        int[] positions = new int[inputs.size()];
        for (int position = 0; position < positions.length; position++) {
            positions[position] = inputs.get(position);
        }
        return new Underdetermined(positions);
    }

    private static List<Long> declaredShape(Port input) {
        List<Long> shape = new ArrayList<>();
        for (Formula extent : Objects.requireNonNull(input.shape())) {
            shape.add(extent.isConstant() ? extent.constant() : Pinning.FREE);
        }
        return shape;
    }

    /** A source text holds no file open. */
    @Override
    public void close() {}
}
