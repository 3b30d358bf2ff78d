package dev.weft.train;

import dev.weft.graph.Formula;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** The nodes of convolutions and pools. */
final class ImageLayers {
    /** The same along each axis of the image. */
    record Window(int size, int stride, int padding) {}

    private ImageLayers() {}

    static void convolution(LayerWriter out, int filters, int groups, Window window) {
        List<Formula> shape = slide(out, window);
        long channels = out.size(1);
        if (channels % groups != 0 || filters % groups != 0) {
            throw out.fail(
                    groups + " groups must divide both its " + channels + " channels and its " + filters + " filters");
        }
        long[] weights = repeated(window.size(), out.rank());
        weights[0] = filters;
        weights[1] = channels / groups;
        long fanIn = Arrays.stream(weights).skip(1).reduce(1, (a, b) -> a * b);
        Map<String, Object> attributes = attributes(out, window);
        attributes.put("group", groups);
        String x = out.floats();
        Initializer usual = Initializer.fanInUniform();
        String weight = out.weight("weight", usual, weights);
        shape.set(1, Formula.of(filters));
        out.result(
                out.isBiased()
                        ? out.nodes.node("Conv", attributes, x, weight, out.bias("bias", usual, fanIn, filters))
                        : out.nodes.node("Conv", attributes, x, weight),
                shape);
    }

    static void pool(LayerWriter out, String operator, Window window) {
        if (window.padding() > window.size() / 2) {
            throw out.fail("its padding must be at most half its window");
        }
        List<Formula> shape = slide(out, window);
        Map<String, Object> attributes = attributes(out, window);
        if (operator.equals("AveragePool")) {
            attributes.put("count_include_pad", 1);
        }
        out.result(out.nodes.node(operator, attributes, out.floats()), shape);
    }

    static void globalPool(LayerWriter out, String reduction) {
        requireImage(out);
        out.result(
                out.nodes.reduce(
                        reduction,
                        out.floats(),
                        false,
                        LongStream.range(2, out.rank()).toArray()),
                out.shape().subList(0, 2));
    }

    private static void requireImage(LayerWriter out) {
        out.requireRank(3, 5, "a batch axis, channels, and one to three more axes");
    }

    /** The shape with one element for each place of the window. */
    private static List<Formula> slide(LayerWriter out, Window window) {
        requireImage(out);
        List<Formula> shape = out.shape();
        for (int axis = 2; axis < shape.size(); axis++) {
            Formula room = shape.get(axis).plus(2L * window.padding() - window.size());
            if (room.isConstant() && room.constant() < 0) {
                throw out.fail("its window of " + window.size() + " is larger than the padded axis " + axis);
            }
            shape.set(axis, room.dividedBy(window.stride()).plus(1));
        }
        return shape;
    }

    private static Map<String, Object> attributes(LayerWriter out, Window window) {
        int axes = out.rank() - 2;
        return new HashMap<>(Map.of(
                "kernel_shape", repeated(window.size(), axes),
                "strides", repeated(window.stride(), axes),
                "pads", repeated(window.padding(), 2 * axes)));
    }

    private static long[] repeated(long value, int count) {
        long[] values = new long[count];
        Arrays.fill(values, value);
        return values;
    }
}
