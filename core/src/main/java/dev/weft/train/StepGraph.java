package dev.weft.train;

import dev.weft.autodiff.Gradients;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphSource;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.graph.TensorType;
import dev.weft.tensor.DataType;
import dev.weft.tensor.TensorInfo;
import dev.weft.training.Forward;
import dev.weft.training.Segments;
import dev.weft.training.Trainable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Forward pass, loss, metrics, backward pass and update for one shape of batch, as one computation. Its segments are, in
 * order: each layer forward, the objective, each layer backward, and the update of each parameter.
 */
final class StepGraph {
    // What the names of inputs and outputs start with. Those of the state are also a checkpoint's.
    static final String DATA = "data/";
    static final String VALUE = "value/";
    static final String GRADIENT = "gradient/";
    static final String COEFFICIENTS = "coefficients/";
    static final String SEED = "seed";
    static final String STEP = "step";

    static final TensorType COUNTER = new TensorType(DataType.INT64, List.of());

    /** A tensor that the step keeps for its caller. */
    record Kept(String name, TensorType type) {}

    /** A {@link Tally} by the name of its sum. */
    record Mean(String sum, long count) {}

    /** The loss, then each metric. */
    final List<Mean> means = new ArrayList<>();

    final Segments segments = new Segments();
    final Labelling labelling;

    private final GraphBuilder builder;
    private final Trainable trainable;
    private final Map<String, Node> variables = new LinkedHashMap<>();
    private final Forward forward;
    private final Comparison comparison;
    private final Loss loss;
    private final Node lossSum;
    private final int layers;

    /** Builds as far as the objective. The arrays are the network's inputs, and then the target. */
    StepGraph(Trainable trainable, boolean training, List<TensorInfo> arrays, Loss loss, List<Measure> measures) {
        this.trainable = trainable;
        this.loss = loss;
        this.layers = trainable.layers().size();
        this.builder = new GraphBuilder(trainable.name());
        List<Node> inputs = new ArrayList<>();
        for (GraphSource.Port port : trainable.inputs()) {
            Node given = data(port.name(), arrays.get(inputs.size()));
            DataType type = port.type();
            inputs.add(type == null || !type.isArithmetic() ? given : Comparison.cast(builder, given, type));
        }
        Node target = data(Dataset.TARGET, arrays.getLast());
        for (Trainable.Variable variable : changing(trainable)) {
            variables.put(variable.name(), builder.input(VALUE + variable.name(), variable.type()));
            builder.label(variable(variable.name()), variable.name());
        }
        this.forward = trainable.forward(
                builder, training, inputs, variables, builder.input(SEED, COUNTER), builder.input(STEP, COUNTER));
        segments.place(forward.output(), forward::layerOf);

        at("loss", loss.toString());
        this.comparison = new Comparison(builder, forward.output(), target);
        Tally objective = loss.value(comparison);
        this.lossSum = objective.sum();
        keep(objective);
        for (Measure measure : measures) {
            at(measure.name(), "metric");
            keep(measure.value(comparison));
        }
        this.labelling = comparison.labelling();
    }

    /** The variables that are no constants. */
    static List<Trainable.Variable> changing(Trainable trainable) {
        List<Trainable.Variable> changing = new ArrayList<>(trainable.parameters());
        changing.removeIf(parameter -> trainable.isFrozen(parameter.name()));
        changing.addAll(trainable.statistics());
        return changing;
    }

    static TensorType coefficientsOf(Trainable.Variable parameter) {
        return new TensorType(parameter.type().element(), Formula.listOf(Optimizer.COEFFICIENTS));
    }

    static int backwardSegment(int layers, int layer) {
        return 2 * layers - layer;
    }

    static int updateSegment(int layers, int position) {
        return 2 * layers + 1 + position;
    }

    private void at(String name, String kind) {
        builder.at(new Origin.OnnxNode(name, kind, Origin.OnnxNode.ADDED));
    }

    private Node data(String name, TensorInfo array) {
        at(name, "input");
        Node node = builder.input(DATA + name, new TensorType(array.type(), Formula.listOf(array.shapeArray())));
        builder.label(node, name);
        return node;
    }

    private Node variable(String name) {
        return Objects.requireNonNull(variables.get(name));
    }

    private void keep(Tally tally) {
        segments.place(tally.sum(), _ -> layers);
        means.add(new Mean(segments.keep(tally.sum(), layers), tally.count()));
    }

    /** Each lasts to the end of its layer's segment. */
    List<Kept> keepLayerOutputs() {
        List<Kept> kept = new ArrayList<>();
        for (Node output : forward.layerOutputs()) {
            segments.place(output, forward::layerOf);
            kept.add(new Kept(segments.keep(output, kept.size()), output.type()));
        }
        return kept;
    }

    /**
     * Adds the backward pass and the update.
     *
     * @param updated in the order of their updates
     * @param showGradients whether each gradient leaves the step as a tensor of its own, and comes back in for the update
     */
    void learn(List<Weights> updated, Optimizer optimizer, boolean showGradients) {
        forward.statistics().forEach(this::replaceStatistic);
        at("loss", loss.toString());
        Node seed = loss.gradient(comparison);
        segments.place(seed, _ -> layers);
        Map<Node, Node> madeFor = new HashMap<>();
        List<Node> values =
                updated.stream().map(weights -> variable(weights.name())).toList();
        List<Boolean> used = values.stream().map(segments::isPlaced).toList();
        List<Node> gradients = Gradients.of(builder, forward.output(), seed, values, madeFor);
        for (int position = 0; position < updated.size(); position++) {
            Trainable.Variable parameter = updated.get(position).variable;
            Node gradient = gradients.get(position);
            segments.place(gradient, node -> {
                Node source = madeFor.get(node);
                int layer = source == null ? -1 : forward.layerOf(source);
                return backwardSegment(layers, layer < 0 ? layers - 1 : layer);
            });
            at(parameter.name(), "update");
            if (showGradients) {
                segments.output(
                        GRADIENT + parameter.name(), gradient, backwardSegment(layers, Math.max(0, parameter.layer())));
                gradient = builder.input(GRADIENT + parameter.name(), parameter.type());
            }
            // As in PyTorch, what the loss does not depend on does not decay either.
            if (used.get(position)) {
                update(parameter, gradient, optimizer, updateSegment(layers, position));
            }
        }
    }

    private void replaceStatistic(String name, Node changed) {
        segments.place(changed, forward::layerOf);
        at(name, "update");
        Node old = variable(name);
        Node guarded = builder.map(
                List.of(lossSum, changed, old),
                old.shape(),
                Optimizer.ifFinite(lossSum, Comparison.element(changed, 1), Comparison.element(old, 2)));
        segments.output(VALUE + name, guarded, layers);
    }

    private void update(Trainable.Variable parameter, Node gradient, Optimizer optimizer, int segment) {
        List<String> names = new ArrayList<>(optimizer.momentsOf(parameter.name()));
        List<Node> moments = names.stream()
                .map(name -> builder.input(name, parameter.type()))
                .toList();
        Node coefficients = builder.input(COEFFICIENTS + parameter.name(), coefficientsOf(parameter));
        List<Node> results =
                optimizer.update(builder, lossSum, variable(parameter.name()), gradient, moments, coefficients);
        names.add(VALUE + parameter.name());
        for (int position = 0; position < names.size(); position++) {
            segments.output(names.get(position), results.get(position), segment);
        }
    }

    List<Segments.Piece> cut(BitSet cuts, int count) {
        return segments.cut(trainable.name(), builder, cuts, count);
    }
}
