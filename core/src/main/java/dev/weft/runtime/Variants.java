package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.blueprint.Boundary;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.Scalars;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Finds the program that serves a call. The general one is compiled at load, with symbolic sizes. A call that it does not
 * fit gets one with the extents that are 0 or 1 pinned, which is how a broadcast is found, or else with all extents pinned.
 * Those are compiled when first reached.
 */
public final class Variants {
    /** The least recently used one beyond these is dropped, and compiled again if it is reached again. */
    private static final int KEPT = 256;

    /** An input whose values decide shapes is a list of sizes or axes, so this is far above real use. */
    public static final int MAXIMUM_PINNED_VALUES = 1 << 16;

    private static final class Variant {
        final Graph graph;
        final Pinning pinning;

        volatile @Nullable Program program;

        Variant(Graph graph, Pinning pinning) {
            this.pinning = pinning;
            this.graph = graph;
        }
    }

    private final GraphSource source;
    private final Engine engine;
    private final @Nullable Program general;

    // Changed only on the compiler's thread, and guarded by this, which is never held while compiling.
    private final Map<Pinning, Variant> pinned = new LinkedHashMap<>(16, 0.75f, true);
    private final Set<Pinning> unsuitable = new HashSet<>();
    private final Set<Integer> valuesWanted = new TreeSet<>();

    public Variants(GraphSource source, Engine engine) {
        this.source = source;
        this.engine = engine;
        this.general = source instanceof SavedSource saved ? saved.link(engine) : compileGeneral(source, engine);
    }

    private static @Nullable Program compileGeneral(GraphSource source, Engine engine) {
        try {
            Graph graph = source.build(Pinning.NONE);
            return engine.compile(graph, Boundary.of(graph, source, Map.of()), ScheduleHints.DEFAULT);
        } catch (GraphSource.Underdetermined untilACall) {
            return null;
        }
    }

    /** Null if the model cannot be compiled before its inputs are seen. */
    public @Nullable Program general() {
        return general;
    }

    /** The inputs have the declared types and ranks. */
    public Program programFor(List<Tensor> inputs) {
        Program known = known(inputs);
        return known != null ? known : engine.compiling(inputs, this::specialised);
    }

    /** The same if it has been compiled, and otherwise null. */
    public @Nullable Program known(List<Tensor> inputs) {
        return general != null && general.boundary().bind(inputs) != null ? general : knownVariant(inputs);
    }

    private synchronized @Nullable Program knownVariant(List<Tensor> inputs) {
        Pinning ones = general == null ? null : pinning(inputs, false);
        if (ones != null && !unsuitable.contains(ones)) {
            Variant variant = pinned.get(ones);
            if (variant == null || variant.graph.bind(inputs) != null) {
                return variant == null ? null : variant.program;
            }
        }
        Variant variant = pinned.get(pinning(inputs, true));
        return variant == null ? null : variant.program;
    }

    private Program specialised(List<Tensor> inputs) {
        Variant variant = general == null ? null : broadcasting(inputs);
        if (variant == null) {
            variant = exact(inputs);
        }
        Program program = variant.program;
        if (program == null) {
            Boundary boundary = Boundary.of(variant.graph, source, variant.pinning.values());
            program = engine.compile(variant.graph, boundary, ScheduleHints.DEFAULT);
            variant.program = program;
        }
        return program;
    }

    private @Nullable Variant broadcasting(List<Tensor> inputs) {
        Pinning pinning = pinning(inputs, false);
        if (unsuitable.contains(pinning)) {
            return null;
        }
        try {
            Variant variant = variant(pinning);
            return variant.graph.bind(inputs) == null ? null : variant;
        } catch (GraphSource.Underdetermined | WeftException _) {
            // The exact variant either works or reports the fault with its real sizes.
            synchronized (this) {
                if (unsuitable.size() < KEPT) {
                    unsuitable.add(pinning);
                }
            }
            return null;
        }
    }

    private Variant exact(List<Tensor> inputs) {
        while (true) {
            try {
                return variant(pinning(inputs, true));
            } catch (GraphSource.Underdetermined need) {
                boolean more = false;
                synchronized (this) {
                    for (int position : need.valuesWanted()) {
                        more |= valuesWanted.add(position);
                    }
                }
                if (!more) {
                    throw new IllegalStateException(
                            "a graph is underdetermined although all it asks for is pinned", need);
                }
            }
        }
    }

    private Variant variant(Pinning pinning) throws GraphSource.Underdetermined {
        synchronized (this) {
            Variant known = pinned.get(pinning);
            if (known != null) {
                return known;
            }
        }
        Variant variant = new Variant(source.build(pinning), pinning);
        synchronized (this) {
            pinned.put(pinning, variant);
            if (pinned.size() > KEPT) {
                pinned.remove(pinned.keySet().iterator().next());
            }
        }
        return variant;
    }

    private Pinning pinning(List<Tensor> inputs, boolean exact) {
        Map<Integer, List<Long>> shapes = new HashMap<>();
        Map<Integer, List<Long>> values = new HashMap<>();
        for (int position = 0; position < inputs.size(); position++) {
            List<Long> shape = new ArrayList<>();
            for (long extent : inputs.get(position).shape()) {
                shape.add(exact || extent <= 1 ? extent : Pinning.FREE);
            }
            shapes.put(position, shape);
            if (exact && valuesWanted.contains(position)) {
                values.put(position, elements(inputs.get(position), position));
            }
        }
        return new Pinning(shapes, values);
    }

    private List<Long> elements(Tensor tensor, int position) {
        if (tensor.elementCount() > MAXIMUM_PINNED_VALUES) {
            throw new WeftException(
                    "input " + source.inputs().get(position).name() + " decides a shape, so it may have "
                            + MAXIMUM_PINNED_VALUES + " elements at most, but it is " + tensor);
        }
        List<Long> elements = new ArrayList<>();
        for (long element = 0; element < tensor.elementCount(); element++) {
            elements.add(Scalars.load(tensor.data(), tensor.type(), element));
        }
        return elements;
    }
}
