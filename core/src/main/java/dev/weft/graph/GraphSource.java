package dev.weft.graph;

import dev.weft.tensor.DataType;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A model as a front end has read it. One graph with symbolic sizes serves most calls. Where it cannot be built, or a
 * call breaks one of its {@link Assumption}s, the source is asked for another with more of the inputs pinned.
 */
public interface GraphSource extends AutoCloseable {
    /**
     * An input or output as it is declared.
     *
     * @param type null for an output that declares none
     * @param shape numbers and symbols; null if not even the rank is declared
     * @param kind also "sequence", "map" or "optional"; the type and shape are then of the tensors inside
     */
    record Port(
            String name, @Nullable DataType type, @Nullable List<Formula> shape, String kind) {
        public static final String TENSOR = "tensor";

        public Port(String name, @Nullable DataType type, @Nullable List<Formula> shape) {
            this(name, type, shape, TENSOR);
        }
    }

    /**
     * What is known of the inputs while building, by their positions.
     *
     * @param shapes replace the declared ones; {@link #FREE} leaves an extent symbolic
     * @param values the elements as {@link Scalars} holds them; such an input has its shape pinned too, and is still an
     *     input of the graph
     */
    record Pinning(Map<Integer, List<Long>> shapes, Map<Integer, List<Long>> values) {
        public static final long FREE = -1;
        public static final Pinning NONE = new Pinning(Map.of(), Map.of());
    }

    /** No graph can be built until more is pinned. */
    final class Underdetermined extends Exception {
        private static final long serialVersionUID = 1L;

        private final int[] valuesWanted;

        /** @param valuesWanted the inputs whose values are needed; none if only the shapes are */
        public Underdetermined(int... valuesWanted) {
            super(null, null, false, false);
            this.valuesWanted = valuesWanted.clone();
        }

        public int[] valuesWanted() {
            return valuesWanted.clone();
        }
    }

    /** What a caller must give, in the order of every graph's inputs. */
    List<Port> inputs();

    List<Port> outputs();

    /** How often each operator or kind of statement occurs, sorted by name. */
    Map<String, Integer> operatorCounts();

    /**
     * Called by one thread at a time. With all shapes pinned the graph has no assumptions: sizes that do not fit are a
     * {@code WeftException}. A weight has the same {@link ConstantData} object in every graph, so that they share it.
     */
    Graph build(Pinning pinning) throws Underdetermined;

    /** Releases the file that constants are read from. */
    @Override
    void close();
}
