package dev.weft.flow;

import dev.weft.graph.Atom;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Op;
import dev.weft.memory.Storage;
import dev.weft.onnx.host.Guess;
import dev.weft.runtime.Listing;
import dev.weft.runtime.Program;
import dev.weft.runtime.Variants;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A region's programs for inputs that meet one list of guesses. Only {@link #bindCompiled} and {@link #listing} may be used beside compiling. */
final class Specialisation {
    private static final Storage NO_BYTES = Storage.borrowed(MemorySegment.NULL);

    private final Region region;
    private final List<Guess> given;
    private final RegionSource source;
    private volatile @Nullable Variants variants;
    private @Nullable List<Guess> results;

    Specialisation(Region region, List<Guess> given) {
        this.region = region;
        this.given = given;
        this.source = new RegionSource(region, given);
    }

    /** Null if no graph has symbolic sizes. */
    @Nullable
    List<Guess> foresee(boolean compile) {
        Graph graph = general();
        if (compile && graph != null && storedOutput(graph) == null) {
            variants();
        }
        return results;
    }

    private @Nullable Graph general() {
        try {
            Graph graph = source.build(Pinning.NONE);
            results = results == null ? source.results : results;
            return graph;
        } catch (Underdetermined untilACall) {
            return null;
        }
    }

    /** The one output, if it is a constant as it stands. Copying that needs no code. */
    private static Graph.@Nullable Output storedOutput(Graph graph) {
        Graph.Output first = graph.outputs().getFirst();
        return graph.inputs().isEmpty()
                        && graph.outputs().size() == 1
                        && first.node().base().op() instanceof Op.Constant
                ? first
                : null;
    }

    private Variants variants() {
        Variants made = variants;
        if (made == null) {
            made = new Variants(source, region.engine);
            variants = made;
        }
        return made;
    }

    /** The tensors meet the guesses, with these values of the symbols. */
    Binding bind(List<Tensor> tensors, Map<Atom, Long> sizes) {
        Graph graph = tensors.isEmpty() ? general() : null;
        Graph.Output stored = graph == null ? null : storedOutput(graph);
        if (stored != null) {
            Tensor value = stored.node().base().loadConstant().reinterpret(stored.declared());
            return new Binding(source, value.reshape(stored.type().staticShape()));
        }
        List<Tensor> all = withPhantoms(tensors, sizes);
        return new Binding(source, given, variants().programFor(all), all, region.statements.isEmpty());
    }

    /** The same, or null if that would have to compile. */
    @Nullable
    Binding bindCompiled(List<Tensor> tensors, Map<Atom, Long> sizes) {
        Variants made = variants;
        List<Tensor> all = withPhantoms(tensors, sizes);
        Program program = made == null ? null : made.known(all);
        return program == null ? null : new Binding(source, given, program, all, region.statements.isEmpty());
    }

    private List<Tensor> withPhantoms(List<Tensor> tensors, Map<Atom, Long> sizes) {
        List<Tensor> phantoms = new ArrayList<>();
        for (Atom symbol : source.phantoms) {
            phantoms.add(TensorAccess.over(NO_BYTES, 0, DataType.UINT8, 0, Objects.requireNonNull(sizes.get(symbol))));
        }
        List<Tensor> all = new ArrayList<>(tensors);
        all.addAll(phantoms);
        return all;
    }

    @Nullable
    Listing listing() {
        Variants made = variants;
        Program general = made == null ? null : made.general();
        return general == null ? null : general.listing();
    }
}
