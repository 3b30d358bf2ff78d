package dev.weft;

import dev.weft.flow.Procedure;
import dev.weft.graph.GraphSource;
import dev.weft.onnx.OnnxSource;
import dev.weft.runtime.Engine;
import dev.weft.runtime.GraphRunner;
import dev.weft.runtime.Runner;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds what runs a call. Old exporters list every weight as an input too, so those are compiled as constants, and a
 * call that overrides some gets a runner of its own, compiled when first reached.
 */
final class Runners {
    /** The least recently used one beyond these is dropped. */
    private static final int KEPT = 16;

    final Runner usual;
    final List<GraphSource.Port> overridable;

    private final GraphSource source;
    private final Engine engine;
    private final Map<Set<String>, Runner> overriding = new LinkedHashMap<>(KEPT, 0.75f, true);

    Runners(GraphSource source, Engine engine) {
        this.source = source;
        this.engine = engine;
        this.usual = compile(source);
        this.overridable = source instanceof OnnxSource onnx ? onnx.overridableInputs() : List.of();
    }

    private Runner compile(GraphSource from) {
        if (!(from instanceof OnnxSource onnx)) {
            return new GraphRunner(from, engine);
        }
        Runner graph = onnx.isDense() ? new GraphRunner(from, engine) : null;
        return graph != null && graph.isGeneral() ? graph : new Procedure(onnx, engine);
    }

    Runner serving(Map<String, ?> inputs) {
        if (overridable.isEmpty()) {
            return usual;
        }
        Set<String> names = new HashSet<>();
        for (GraphSource.Port port : overridable) {
            if (inputs.containsKey(port.name())) {
                names.add(port.name());
            }
        }
        return names.isEmpty() ? usual : overriding(names);
    }

    private Runner overriding(Set<String> names) {
        Runner known = known(names);
        return known != null
                ? known
                : engine.compiling(() -> {
                    Runner meanwhile = known(names);
                    return meanwhile != null
                            ? meanwhile
                            : keep(names, compile(((OnnxSource) source).overriding(names)));
                });
    }

    private synchronized @Nullable Runner known(Set<String> names) {
        return overriding.get(names);
    }

    private synchronized Runner keep(Set<String> names, Runner runner) {
        overriding.put(names, runner);
        if (overriding.size() > KEPT) {
            overriding.remove(overriding.keySet().iterator().next());
        }
        return runner;
    }
}
