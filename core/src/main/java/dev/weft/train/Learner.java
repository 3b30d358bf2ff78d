package dev.weft.train;

import dev.weft.Options;
import dev.weft.graph.ConstantData;
import dev.weft.runtime.Engine;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import dev.weft.training.State;
import dev.weft.training.Step;
import dev.weft.training.Trainable;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Holds a network's values and the optimiser's state while a trainer is open, and compiles the steps that use them. */
final class Learner implements AutoCloseable {
    /** The least recently used step beyond these is dropped. */
    private static final int KEPT = 64;

    private static final long LARGE_WORKSPACE_BYTES = 128 << 20;

    static final long LAYERS_FORWARD = Hook.setOf(Hook.LAYER_FORWARD_BEGIN, Hook.LAYER_FORWARD_END);
    static final long LAYERS_BACKWARD = Hook.setOf(Hook.LAYER_BACKWARD_BEGIN, Hook.LAYER_BACKWARD_END);
    static final long EACH_UPDATE = Hook.setOf(Hook.WEIGHTS_OPTIMIZE_BEGIN, Hook.WEIGHTS_OPTIMIZE_END);
    static final long LAYERS_EVALUATED = Hook.setOf(Hook.LAYER_EVALUATE_FORWARD_BEGIN, Hook.LAYER_EVALUATE_FORWARD_END);
    private static final long BEFORE_UPDATE = Hook.setOf(Hook.BACKWARD_END, Hook.OPTIMIZE_BEGIN);

    /**
     * What a step is compiled for.
     *
     * @param updated in the order of their updates; none for a step that ends with the objective
     * @param cuts the segments before which it returns to its caller
     */
    private record Request(
            boolean training, List<TensorInfo> arrays, List<Weights> updated, BitSet cuts, boolean showLayers) {}

    /** @param layerOutputs empty unless they were asked for */
    record Compiled(Step step, List<StepGraph.Mean> means, List<StepGraph.Kept> layerOutputs, Labelling labelling) {}

    final Engine engine;
    final Trainable trainable;
    final Loss loss;
    final Optimizer optimizer;
    final List<Measure> measures;
    final List<Weights> weights;

    /** The values and the optimiser's moments, by name. */
    final Map<String, State.Cell> lasting = new LinkedHashMap<>();

    private final State state;
    private final State.Cell stepCell;
    private final Map<Weights, State.Cell> coefficients = new HashMap<>();
    private final Map<String, ConstantData> lent = new HashMap<>();
    private final Map<Request, Compiled> compiled = new LinkedHashMap<>(KEPT, 0.75f, true);
    private final int layers;
    private List<Object> lastKind = List.of();

    Learner(Trainable trainable, Loss loss, Optimizer optimizer, List<Measure> measures, long seed, Options options) {
        this.trainable = trainable;
        this.loss = loss;
        this.optimizer = optimizer;
        this.measures = measures;
        this.layers = trainable.layers().size();
        this.engine = new Engine(options.target(), options.threads(), options.memoryLimit(), options.tf32());
        try {
            engine.tuned().open(options.cache());
            this.state = new State(engine.newSlabs());
            state.add(StepGraph.SEED, StepGraph.COUNTER).tensor().data().set(ValueLayout.JAVA_LONG, 0, seed);
            this.stepCell = state.add(StepGraph.STEP, StepGraph.COUNTER);
            StepGraph.changing(trainable).forEach(this::borrow);
            this.weights = trainable.parameters().stream().map(this::weightsFor).toList();
            trainable.lend(lent);
        } catch (RuntimeException | Error failure) {
            engine.close();
            throw failure;
        }
    }

    private void borrow(Trainable.Variable variable) {
        State.Cell cell = state.add(StepGraph.VALUE + variable.name(), variable.type());
        trainable.data(variable.name()).copyTo(cell.tensor().data());
        lasting.put(StepGraph.VALUE + variable.name(), cell);
        lent.put(
                variable.name(),
                destination -> destination.copyFrom(cell.tensor().data()));
    }

    private Weights weightsFor(Trainable.Variable parameter) {
        Weights made = new Weights(trainable, parameter, state.find(StepGraph.VALUE + parameter.name()));
        if (!made.isFrozen()) {
            for (String moment : optimizer.momentsOf(parameter.name())) {
                lasting.put(moment, state.add(moment, parameter.type()));
            }
            coefficients.put(
                    made, state.add(StepGraph.COEFFICIENTS + parameter.name(), StepGraph.coefficientsOf(parameter)));
        }
        return made;
    }

    /** Fails if the network or the loss cannot take such a batch. Otherwise as {@link Comparison#labelling}. */
    Labelling check(Feed.Batch batch) {
        List<TensorInfo> arrays = infoOf(batch);
        for (Map.Entry<Request, Compiled> known : compiled.entrySet()) {
            if (known.getKey().arrays.equals(arrays)) {
                return known.getValue().labelling;
            }
        }
        return new StepGraph(trainable, false, arrays, loss, measures).labelling;
    }

    private static List<TensorInfo> infoOf(Feed.Batch batch) {
        List<TensorInfo> arrays = new ArrayList<>();
        for (Tensor array : batch.arrays().values()) {
            arrays.add(array.info());
        }
        return arrays;
    }

    /** A whole step, cut where these hooks fall. */
    Compiled learning(Feed.Batch batch, List<Weights> updated, long hooks) {
        int update = StepGraph.updateSegment(layers, 0);
        BitSet cuts = new BitSet();
        cuts.set(1, layers + 1, (hooks & LAYERS_FORWARD) != 0);
        cuts.set(layers + 1, update + 1, (hooks & LAYERS_BACKWARD) != 0);
        cuts.set(update + 1, update + updated.size(), (hooks & EACH_UPDATE) != 0);
        if (Hook.FORWARD_END.isIn(hooks)) {
            cuts.set(layers);
        }
        if (Hook.BACKWARD_BEGIN.isIn(hooks)) {
            cuts.set(layers + 1);
        }
        if ((hooks & (BEFORE_UPDATE | EACH_UPDATE)) != 0) {
            cuts.set(update);
        }
        return find(new Request(true, infoOf(batch), updated, cuts, Hook.LAYER_FORWARD_END.isIn(hooks)));
    }

    /** A step as far as the objective, which changes nothing. It is cut where these hooks of evaluation fall. */
    Compiled evaluating(Feed.Batch batch, boolean training, long hooks) {
        BitSet cuts = new BitSet();
        cuts.set(1, layers + 1, (hooks & LAYERS_EVALUATED) != 0);
        if (Hook.EVALUATE_FORWARD_END.isIn(hooks)) {
            cuts.set(layers);
        }
        return find(new Request(training, infoOf(batch), List.of(), cuts, Hook.LAYER_EVALUATE_FORWARD_END.isIn(hooks)));
    }

    private Compiled find(Request request) {
        // Validation and a short last batch come once an epoch, so their workspaces need not lie beside the usual one.
        List<Object> kind =
                List.of(request.training, request.arrays.getLast().shape().getFirst());
        if (!kind.equals(lastKind) && engine.working().idleBytes() > LARGE_WORKSPACE_BYTES) {
            engine.working().clear();
        }
        lastKind = kind;
        Compiled found = compiled.get(request);
        if (found == null) {
            found = compile(request);
            compiled.put(request, found);
            if (compiled.size() > KEPT) {
                compiled.remove(compiled.keySet().iterator().next());
            }
        }
        return found;
    }

    private Compiled compile(Request request) {
        StepGraph graph = new StepGraph(trainable, request.training, request.arrays, loss, measures);
        List<StepGraph.Kept> outputs = request.showLayers ? graph.keepLayerOutputs() : List.of();
        int count = layers + 1;
        if (!request.updated.isEmpty()) {
            graph.learn(request.updated, optimizer, request.cuts.get(StepGraph.updateSegment(layers, 0)));
            count = StepGraph.updateSegment(layers, request.updated.size());
        }
        Map<String, Integer> lastKept = graph.segments.lastKept();
        for (StepGraph.Mean mean : graph.means) {
            lastKept.put(mean.sum(), count);
        }
        for (Weights updated : request.updated) {
            lastKept.put(StepGraph.GRADIENT + updated.name(), count);
        }
        Step step = new Step(
                engine,
                state,
                graph.cut(request.cuts, count),
                lastKept,
                graph.means.getFirst().sum());
        return new Compiled(step, graph.means, outputs, graph.labelling);
    }

    /** What dropout draws from, with the seed. */
    void setStep(long step) {
        stepCell.tensor().data().set(ValueLayout.JAVA_LONG, 0, step);
    }

    /** For the next update of each. */
    void setLearningRate(List<Weights> updated, double rate) {
        double[] values = {};
        long computedFor = -1;
        for (Weights one : updated) {
            if (one.updates != computedFor) {
                computedFor = one.updates;
                values = optimizer.coefficients(rate, computedFor + 1);
            }
            Tensor tensor = Objects.requireNonNull(coefficients.get(one)).tensor();
            for (int position = 0; position < values.length; position++) {
                if (tensor.type() == DataType.FLOAT64) {
                    tensor.data().setAtIndex(ValueLayout.JAVA_DOUBLE, position, values[position]);
                } else {
                    tensor.data().setAtIndex(ValueLayout.JAVA_FLOAT, position, (float) values[position]);
                }
            }
        }
    }

    /** Hands the values back to the network. */
    @Override
    public void close() {
        try {
            // First, so that the copies do not raise the peak of memory.
            engine.working().clear();
            state.keepOnly(Set.copyOf(
                    lent.keySet().stream().map(name -> StepGraph.VALUE + name).toList()));
            if (!state.isLost()) {
                trainable.reclaim();
            }
        } finally {
            engine.close();
        }
    }
}
