package dev.weft.graph;

import java.util.ArrayList;
import java.util.List;

/**
 * A function from tensors to tensors.
 *
 * @param inputs each extent is a number or a bare symbol, and these bind every symbol of the graph
 * @param nodes the inputs and all that the outputs need, each after its operands
 */
public record Graph(
        String name, List<Node> inputs, List<Output> outputs, List<Node> nodes, List<Assumption> assumptions) {
    public record Output(String name, Node node) {}

    public Graph {
        inputs = List.copyOf(inputs);
        outputs = List.copyOf(outputs);
        nodes = List.copyOf(nodes);
        assumptions = List.copyOf(assumptions);
    }

    public String inputName(int position) {
        return ((Op.Input) inputs.get(position).op()).name();
    }

    /** In the order in which the inputs bind them. */
    public List<Atom.Symbol> symbols() {
        List<Atom.Symbol> symbols = new ArrayList<>();
        for (Node input : inputs) {
            for (Formula extent : input.shape()) {
                if (extent.asAtom() instanceof Atom.Symbol symbol && !symbols.contains(symbol)) {
                    symbols.add(symbol);
                }
            }
        }
        return symbols;
    }

    @Override
    public String toString() {
        return GraphPrinter.print(this);
    }
}
