package dev.weft.onnx.ml;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.NodeProto;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;

/** Vectors, and the kernel function by which an example is compared with each. */
final class SupportVectors {
    enum Kernel {
        LINEAR,
        POLY,
        RBF,
        SIGMOID
    }

    private final Kernel kernel;
    private final double gamma;
    private final double offset;
    private final double degree;

    /** By feature and then by vector, so that the inner loops are not reductions and the JVM vectorises them. */
    private final double[][] byFeature;

    private SupportVectors(NodeProto node, String name, long count, Kernel kernel) {
        List<Float> parameters = node.numbers("kernel_params");
        if (!parameters.isEmpty()) {
            Attributes.requireLength("kernel_params", parameters.size(), 3);
        }
        this.kernel = kernel;
        this.gamma = parameters.isEmpty() ? 0 : parameters.get(0);
        this.offset = parameters.isEmpty() ? 0 : parameters.get(1);
        this.degree = parameters.isEmpty() ? 0 : parameters.get(2);
        List<Float> elements = node.numbers(name);
        if (count < 1 || elements.isEmpty() || elements.size() % count != 0) {
            throw new WeftException("its " + name + " has " + elements.size() + " entries for " + count + " vectors");
        }
        this.byFeature = new double[(int) (elements.size() / count)][(int) count];
        for (int i = 0; i < elements.size(); i++) {
            byFeature[i % byFeature.length][i / byFeature.length] = elements.get(i);
        }
    }

    static SupportVectors of(NodeProto node, long count) {
        return new SupportVectors(
                node, "support_vectors", count, Attributes.choice(node, "kernel_type", Kernel.LINEAR));
    }

    /** A model without support vectors is linear, and its coefficients stand in for them. */
    static SupportVectors linear(NodeProto node, long count) {
        return new SupportVectors(node, "coefficients", count, Kernel.LINEAR);
    }

    /** How many rows are worth handing to another thread: some tens of microseconds of work. */
    int blockRows() {
        return Math.max(1, (1 << 13) / count());
    }

    int count() {
        return byFeature[0].length;
    }

    /** How many rows the input has, each of which must be as long as a vector. */
    int rows(Tensor input) {
        int rows = Scores.rows(input);
        if (input.size(input.rank() - 1) != byFeature.length) {
            throw new WeftException("it takes " + byFeature.length + " features, but its input is " + input);
        }
        return rows;
    }

    /** Gives the kernel function of one row and each vector. */
    void compare(Tensor input, int row, double[] results) {
        Interrupts.check();
        Arrays.fill(results, 0);
        for (int feature = 0; feature < byFeature.length; feature++) {
            double x = input.getDouble((long) row * byFeature.length + feature);
            if (kernel == Kernel.RBF) {
                addSquaredDistances(x, byFeature[feature], results);
            } else {
                addProducts(x, byFeature[feature], results);
            }
        }
        for (int i = 0; i < results.length; i++) {
            results[i] = switch (kernel) {
                case LINEAR -> results[i];
                case POLY -> Math.pow(gamma * results[i] + offset, degree);
                case RBF -> Math.exp(-gamma * results[i]);
                case SIGMOID -> Math.tanh(gamma * results[i] + offset);
            };
        }
    }

    private static void addSquaredDistances(double x, double[] elements, double[] sums) {
        for (int i = 0; i < sums.length; i++) {
            sums[i] += (x - elements[i]) * (x - elements[i]);
        }
    }

    private static void addProducts(double x, double[] elements, double[] sums) {
        for (int i = 0; i < sums.length; i++) {
            sums[i] += x * elements[i];
        }
    }
}
