package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.graph.ConstantData;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.TensorType;
import dev.weft.onnx.write.NodeWriter;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.train.Assembly.Flow;
import dev.weft.training.AddedLayer;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** What one layer's recipe writes with. It starts at the layer's input, and the recipe moves it on to its result. */
final class LayerWriter {
    /** A gibibyte of float32, which is half of what one ONNX file holds. */
    private static final long MAXIMUM_ELEMENTS = 1L << 28;

    final Assembly assembly;
    final NodeWriter nodes;
    final String name;

    /** What came in before the layers that a residual layer goes round. */
    final Flow shortcut;

    private final Layer layer;
    private final Flow input;
    private final List<String> parameters = new ArrayList<>();
    private final List<String> statistics = new ArrayList<>();
    private Flow flow;

    LayerWriter(Assembly assembly, Layer layer, String name, Flow input, Flow shortcut) {
        this.assembly = assembly;
        this.layer = layer;
        this.name = name;
        this.nodes = new NodeWriter(name, assembly.opset);
        this.input = input;
        this.shortcut = shortcut;
        this.flow = input;
    }

    Flow flow() {
        return flow;
    }

    /** The input's, in a list that the caller may change. */
    List<Formula> shape() {
        return new ArrayList<>(input.shape());
    }

    int rank() {
        return input.shape().size();
    }

    boolean isBiased() {
        return layer.biased;
    }

    /** The input as float32. */
    String floats() {
        return as(input, DataType.FLOAT32);
    }

    String as(Flow value, DataType type) {
        return value.type() == type ? value.name() : nodes.cast(value.name(), type);
    }

    /** The value, which is float32, must be that of the last node written. */
    void result(String value, List<Formula> shape) {
        flow = Flow.of(value, DataType.FLOAT32, shape);
    }

    void rename(String output) {
        flow = new Flow(nodes.alias(flow.name(), output), flow.type(), flow.shape());
    }

    WeftException fail(String problem) {
        return new WeftException(
                "layer \"" + name + "\" on " + new TensorType(input.type(), input.shape()) + ": " + problem);
    }

    void requireRank(int least, int most, String layout) {
        if (rank() < least || rank() > most) {
            throw fail("it takes " + layout);
        }
    }

    void requireOpset(int oldest) {
        if (nodes.opset() < oldest) {
            throw fail("it needs opset " + oldest + " or later, but the model has " + nodes.opset());
        }
    }

    /** An extent of the input that a parameter depends on. */
    long size(int axis) {
        Formula extent = input.shape().get(axis);
        if (!extent.isConstant() || extent.constant() < 1) {
            throw fail("axis " + axis + " must have a fixed size of at least 1");
        }
        return extent.constant();
    }

    /** An input of the network with a number for each token, as float32. */
    String mask(String mask) {
        List<Formula> tokens = input.shape().subList(0, 2);
        for (Port port : assembly.inputs) {
            if (port.name().equals(mask)) {
                List<Formula> shape = port.shape();
                if (shape != null && (shape.size() != 2 || differ(shape.get(1), tokens.get(1)))) {
                    throw fail("its mask \"" + mask + "\" must have the shape " + tokens + ", not " + shape);
                }
                return nodes.cast(mask, DataType.FLOAT32);
            }
        }
        if (mask.isEmpty() || !assembly.claim(mask)) {
            throw fail("its mask \"" + mask + "\" cannot be an input, since the name is empty or in use");
        }
        Port port = new Port(mask, DataType.INT64, List.copyOf(tokens));
        assembly.inputs.add(port);
        assembly.edit.input(port);
        return nodes.cast(mask, DataType.FLOAT32);
    }

    /** Whether two extents cannot be equal. */
    static boolean differ(Formula one, Formula other) {
        return one.isConstant() && other.isConstant() && !one.equals(other);
    }

    /** A parameter whose first axis counts outputs, and whose second counts inputs. */
    String weight(String part, Initializer usual, long... shape) {
        long count = count(part, shape);
        Initializer chosen = layer.initializers.getOrDefault(part, layer.initializers.getOrDefault("", usual));
        return shape.length < 2
                ? variable(parameters, part, chosen, count, count, shape)
                : variable(parameters, part, chosen, count / shape[0], count / shape[1], shape);
    }

    String bias(String part, Initializer usual, long fanIn, long size) {
        return variable(parameters, part, layer.initializers.getOrDefault(part, usual), fanIn, size, size);
    }

    String statistic(String part, double first, long size) {
        return variable(statistics, part, Initializer.constant(first), size, size, size);
    }

    private long count(String part, long[] shape) {
        double count = 1;
        for (long size : shape) {
            count *= (double) size;
        }
        if (count < 1 || count > MAXIMUM_ELEMENTS) {
            throw fail("its " + part + " of the shape " + Formula.listOf(shape) + " must have 1 to " + MAXIMUM_ELEMENTS
                    + " elements");
        }
        return (long) count;
    }

    private String variable(
            List<String> kind, String part, Initializer initializer, long fanIn, long fanOut, long... shape) {
        String full = name + "." + part;
        if (!assembly.claim(full)) {
            throw fail("the name \"" + full + "\" is already used in the network");
        }
        long count = count(part, shape);
        // Random's algorithms are specified, but it needs its seed well mixed.
        long stream = new SplittableRandom(assembly.seed).nextLong() + full.hashCode();
        Random random = new Random(new SplittableRandom(stream).nextLong());
        Tensor values = Tensor.zeros(DataType.FLOAT32, shape);
        for (long element = 0; element < count; element++) {
            values.data().setAtIndex(ValueLayout.JAVA_FLOAT_UNALIGNED, element, (float)
                    initializer.next(random, fanIn, fanOut));
        }
        assembly.edit.initializer(full, values.info(), ConstantData.of(values));
        kind.add(full);
        return full;
    }

    AddedLayer finish() {
        for (String part : layer.initializers.keySet().stream().sorted().toList()) {
            if (part.isEmpty() ? parameters.isEmpty() : !parameters.contains(name + "." + part)) {
                throw fail("it has no parameter " + (part.isEmpty() ? "" : "\"" + part + "\" ") + "to initialise");
            }
        }
        assembly.edit.append(nodes);
        return new AddedLayer(name, layer.type, nodes.results(), parameters, statistics);
    }
}
