package dev.weft.runtime;

import dev.weft.fuse.Routine;
import dev.weft.fuse.Stage;
import dev.weft.fuse.Workload;
import dev.weft.graph.GraphPrinter;
import dev.weft.graph.Origin;
import dev.weft.profile.Metric;
import java.util.AbstractMap;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;

/** What a launch tells observers about itself, for one set of sizes. To all but {@link RunProfile} it is just metrics. */
final class LaunchFacts extends AbstractMap<String, Metric> {
    final Workload workload;
    final String origins;

    /** The last step of the computation, which best names its result. */
    final String producer;

    final long scratchBytes;

    /** For each tensor argument, whether the kernel writes it. */
    final List<Boolean> written = new ArrayList<>();

    private final Map<String, Metric> metrics = new TreeMap<>();

    LaunchFacts(Routine routine, List<Origin> merged, Workload workload, long scratchBytes) {
        this.workload = workload;
        this.scratchBytes = scratchBytes;
        for (int slot : Launch.argumentSlots(routine)) {
            written.add(routine.slots().get(slot).role() == Routine.Role.OUTPUT);
        }
        List<Origin> ordered = new ArrayList<>(merged);
        ordered.sort((a, b) -> Integer.compare(position(a), position(b)));
        StringJoiner places = new StringJoiner("; ");
        Set<String> operators = new LinkedHashSet<>();
        for (Origin origin : ordered) {
            places.add(origin.toString());
            operators.add(operator(origin));
        }
        this.origins = places.toString();
        this.producer = ordered.isEmpty() ? "" : ordered.getLast().toString();
        metrics.put("Hash", new Metric.Text(hash(routine)));
        metrics.put("Origins", new Metric.Text(origins));
        metrics.put("Operators", new Metric.Text(String.join(", ", operators)));
        metrics.put("FLOPs", new Metric.Count(workload.operations()));
        metrics.put("Bytes", new Metric.Count(workload.bytes()));
    }

    private LaunchFacts(LaunchFacts facts) {
        this.workload = facts.workload;
        this.origins = facts.origins;
        this.producer = facts.producer;
        this.scratchBytes = facts.scratchBytes;
        written.addAll(facts.written);
        metrics.putAll(facts.metrics);
    }

    /** A copy with what is true of one launch only. */
    LaunchFacts with(Map<String, Metric> more) {
        LaunchFacts copy = new LaunchFacts(this);
        copy.metrics.putAll(more);
        return copy;
    }

    private static String operator(Origin origin) {
        return switch (origin) {
            case Origin.Gradient gradient -> operator(gradient.forward()) + " gradient";
            case Origin.OnnxNode node -> node.operator();
            case Origin.Source source -> "line " + source.line();
        };
    }

    /** Gradients come after everything else, and in the opposite order. */
    private static int position(Origin origin) {
        return switch (origin) {
            case Origin.Gradient gradient -> Integer.MAX_VALUE - position(gradient.forward());
            case Origin.OnnxNode node -> node.index();
            case Origin.Source source -> source.line();
        };
    }

    /** Of the routine's text, since hash codes of enums differ between processes. */
    private static String hash(Routine routine) {
        StringBuilder text = new StringBuilder(routine.slots().toString()).append(routine.rowAxes());
        for (Stage stage : routine.stages()) {
            text.append(stage.shape()).append(stage.reduction()).append(stage.result());
        }
        if (routine.primitive() != null) {
            text.append(GraphPrinter.print(routine.primitive(), List.of()));
        }
        return HexFormat.of().toHexDigits(text.toString().hashCode());
    }

    @Override
    public Set<Entry<String, Metric>> entrySet() {
        return Collections.unmodifiableMap(metrics).entrySet();
    }
}
