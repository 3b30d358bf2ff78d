package dev.weft.graph;

import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A function from tensors to tensors.
 *
 * @param inputs each extent is a number or a bare symbol, and these bind every symbol of the graph
 * @param nodes the inputs and all that the outputs need, each after its operands
 */
public record Graph(
        String name, List<Node> inputs, List<Output> outputs, List<Node> nodes, List<Assumption> assumptions) {
    /** The caller sees the declared type. If that is not arithmetic, the node has its bits. */
    public record Output(String name, Node node, DataType declared) {
        /** As the caller sees it. */
        public TensorType type() {
            return new TensorType(declared, node.shape());
        }
    }

    public Graph {
        inputs = List.copyOf(inputs);
        outputs = List.copyOf(outputs);
        nodes = List.copyOf(nodes);
        assumptions = List.copyOf(assumptions);
    }

    public String inputName(int position) {
        return ((Op.Input) inputs.get(position).op()).name();
    }

    /** As the caller sees them. */
    public List<TensorType> inputTypes() {
        List<TensorType> types = new ArrayList<>();
        for (Node input : inputs) {
            types.add(new TensorType(((Op.Input) input.op()).declared(), input.shape()));
        }
        return types;
    }

    /** In the order in which the inputs bind them. */
    public List<Atom.Symbol> symbols() {
        return symbols(inputTypes());
    }

    public static List<Atom.Symbol> symbols(List<TensorType> inputs) {
        List<Atom.Symbol> symbols = new ArrayList<>();
        for (TensorType input : inputs) {
            for (Formula extent : input.shape()) {
                if (extent.asAtom() instanceof Atom.Symbol symbol && !symbols.contains(symbol)) {
                    symbols.add(symbol);
                }
            }
        }
        return symbols;
    }

    /**
     * The value of each symbol for these inputs, which have the right ranks. Null if their extents are not the graph's, or
     * break an assumption.
     */
    public @Nullable ToLongFunction<Atom> bind(List<Tensor> tensors) {
        return bind(inputTypes(), assumptions, tensors);
    }

    public static @Nullable ToLongFunction<Atom> bind(
            List<TensorType> inputs, List<Assumption> assumptions, List<Tensor> tensors) {
        Map<Atom, Long> values = new HashMap<>();
        for (int position = 0; position < inputs.size(); position++) {
            List<Formula> shape = inputs.get(position).shape();
            for (int axis = 0; axis < shape.size(); axis++) {
                long size = tensors.get(position).size(axis);
                Atom symbol = shape.get(axis).asAtom();
                Long earlier =
                        symbol == null ? Long.valueOf(shape.get(axis).constant()) : values.putIfAbsent(symbol, size);
                if (earlier != null && earlier != size) {
                    return null;
                }
            }
        }
        ToLongFunction<Atom> binding = symbol -> Objects.requireNonNull(values.get(symbol));
        for (Assumption assumption : assumptions) {
            if (!assumption.holds(binding)) {
                return null;
            }
        }
        return binding;
    }

    @Override
    public String toString() {
        return GraphPrinter.print(this);
    }
}
