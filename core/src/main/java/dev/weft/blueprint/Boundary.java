package dev.weft.blueprint;

import dev.weft.graph.Assumption;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.TensorType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A program as its callers see it.
 *
 * @param inputs as the model declares them, but with the extents that this program fixes
 * @param inputTypes as the program was compiled for them: each extent is a number or a bare symbol
 * @param pinnedValues by position, the inputs whose values went into the program
 */
public record Boundary(
        String name,
        List<Port> inputs,
        List<TensorType> inputTypes,
        List<Port> outputs,
        List<Assumption> assumptions,
        SortedMap<Integer, List<Long>> pinnedValues,
        SortedMap<String, Integer> operatorCounts) {
    /** The source is what the graph was built from, if that has more to declare. */
    public static Boundary of(Graph graph, @Nullable GraphSource source, Map<Integer, List<Long>> pinnedValues) {
        List<Port> inputs = new ArrayList<>();
        for (TensorType type : graph.inputTypes()) {
            int position = inputs.size();
            inputs.add(port(
                    graph.inputName(position),
                    type,
                    source == null ? null : source.inputs().get(position).shape()));
        }
        List<Port> outputs = new ArrayList<>();
        for (Graph.Output output : graph.outputs()) {
            outputs.add(port(
                    output.name(),
                    output.type(),
                    source == null ? null : source.outputs().get(outputs.size()).shape()));
        }
        return new Boundary(
                graph.name(),
                inputs,
                graph.inputTypes(),
                outputs,
                graph.assumptions(),
                new TreeMap<>(pinnedValues),
                new TreeMap<>(source == null ? Map.of() : source.operatorCounts()));
    }

    private static Port port(String name, TensorType type, @Nullable List<Formula> declared) {
        List<Formula> shape = new ArrayList<>(type.shape());
        for (int axis = 0; declared != null && declared.size() == type.rank() && axis < type.rank(); axis++) {
            if (!type.extent(axis).isConstant()) {
                shape.set(axis, declared.get(axis));
            }
        }
        return new Port(name, type.element(), List.copyOf(shape));
    }

    /** See {@link Graph#symbols()}. */
    public List<Atom.Symbol> symbols() {
        return Graph.symbols(inputTypes);
    }

    /** See {@link Graph#bind(List)}. */
    public @Nullable ToLongFunction<Atom> bind(List<Tensor> tensors) {
        return Graph.bind(inputTypes, assumptions, tensors);
    }
}
