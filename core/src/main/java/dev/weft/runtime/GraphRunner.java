package dev.weft.runtime;

import dev.weft.RunStoppedException;
import dev.weft.WeftException;
import dev.weft.graph.GraphSource;
import dev.weft.profile.ExecutionObserver;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Executable;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A model that is one graph. */
public final class GraphRunner implements Runner {
    private final Engine engine;
    private final Signature signature;
    private final Variants variants;

    public GraphRunner(GraphSource source, Engine engine) {
        this.engine = engine;
        this.signature = new Signature(source.inputs());
        this.variants = new Variants(source, engine);
    }

    @Override
    public List<Tensor> run(Map<String, ?> inputs, List<ExecutionObserver> observers) {
        List<Tensor> arguments = signature.arrange(inputs);
        return programFor(arguments).run(arguments, observers);
    }

    @Override
    public void runInto(Map<String, Tensor> inputs, List<Tensor> outputs) {
        List<Tensor> arguments = signature.arrange(inputs);
        programFor(arguments).runInto(arguments, outputs);
    }

    @Override
    public void prepare(Map<String, ?> inputs) {
        programFor(signature.arrange(inputs));
    }

    private Program programFor(List<Tensor> arguments) {
        try {
            return variants.programFor(arguments);
        } catch (WeftException failure) {
            throw variants.general() == null || failure instanceof RunStoppedException
                    ? failure
                    : new WeftException(signature.describeSizes(arguments) + failure.getMessage(), failure);
        }
    }

    @Override
    public String describe(String stage, Map<String, ?> inputs) {
        return listing(inputs).describe(stage, engine);
    }

    @Override
    public boolean isGeneral() {
        return variants.general() != null;
    }

    @Override
    public Executable executable(Map<String, ?> inputs) {
        return listing(inputs).executable();
    }

    private Listing listing(Map<String, ?> inputs) {
        Program general = inputs.isEmpty() ? variants.general() : null;
        return (general != null ? general : programFor(signature.arrange(inputs))).listing();
    }

    @Override
    public long floatOperations(Map<String, ?> inputs) {
        List<Tensor> arguments = signature.arrange(inputs);
        Listing listing = programFor(arguments).listing();
        return listing.contractionOperations()
                .evaluate(Objects.requireNonNull(listing.blueprint().boundary().bind(arguments)));
    }
}
