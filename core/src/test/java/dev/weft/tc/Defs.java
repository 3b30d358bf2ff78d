package dev.weft.tc;

import dev.weft.graph.Graph;
import dev.weft.graph.GraphVerifier;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.List;

/** Runs the first def of a source through the interpreter. */
final class Defs {
    private Defs() {}

    static Definition parse(String source) {
        return Definition.parseAll("t.tc", source).getFirst();
    }

    static Specialization specialize(String source, Tensor... inputs) {
        Definition definition = parse(source);
        return new Specialization(definition, Specialization.Signature.of(definition, List.of(inputs)));
    }

    static Graph graph(String source, Tensor... inputs) {
        Graph graph = specialize(source, inputs).graph();
        GraphVerifier.verify(graph, "lowering");
        return graph;
    }

    /** The first result. */
    static Tensor run(String source, Tensor... inputs) {
        return Interpreter.run(graph(source, inputs), List.of(inputs)).getFirst();
    }

    /** The float32 values 1, 2, 3 and so on. */
    static Tensor counting(long... shape) {
        Tensor tensor = Tensor.zeros(DataType.FLOAT32, shape);
        for (long element = 0; element < tensor.elementCount(); element++) {
            Scalars.store(tensor.data(), tensor.type(), element, Scalars.fromDouble(tensor.type(), element + 1.0));
        }
        return tensor;
    }

    static Tensor ints(int... values) {
        return Tensor.of(values);
    }
}
