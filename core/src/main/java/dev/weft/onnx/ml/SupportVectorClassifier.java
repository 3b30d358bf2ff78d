package dev.weft.onnx.ml;

import dev.weft.WeftException;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.host.Threads;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;

/**
 * SVMClassifier. Each pair of classes holds a contest, and the class that wins most is the label. The scores are the
 * contests' margins, or probabilities if the model is calibrated. A model without support vectors scores each class
 * linearly.
 */
public final class SupportVectorClassifier implements Predictor {
    private static final double LEAST_PROBABILITY = 1e-7;
    private static final int MAXIMUM_SWEEPS = 100;

    private final Tensor labels;
    private final int classes;
    private final boolean linear;
    private final SupportVectors vectors;

    /** Each class's vectors lie from its start to the next class's. */
    private final int[] starts;

    /** A vector's weight against each other class: a row for each of those, and a column for each vector. */
    private final float[] coefficients;

    private final float[] intercepts;
    private final float[] slopes;
    private final float[] shifts;
    private final PostTransform transform;

    public SupportVectorClassifier(HostNode host) {
        NodeProto node = host.proto();
        this.labels = Attributes.vector(host, "classlabels_");
        this.classes = (int) labels.elementCount();
        this.coefficients = Attributes.floats(node.numbers("coefficients"));
        this.intercepts = Attributes.floats(node.numbers("rho"));
        this.slopes = Attributes.floats(node.numbers("prob_a"));
        this.shifts = Attributes.floats(node.numbers("prob_b"));
        this.transform = Attributes.choice(node, "post_transform", PostTransform.NONE);
        List<Long> counts = node.integers("vectors_per_class");
        this.starts = new int[counts.size() + 1];
        for (int i = 0; i < counts.size(); i++) {
            starts[i + 1] = starts[i]
                    + Attributes.position("vectors_per_class", counts.get(i), coefficients.length - starts[i] + 1);
        }
        this.linear = starts[counts.size()] == 0;
        this.vectors = linear ? SupportVectors.linear(node, classes) : SupportVectors.of(node, starts[counts.size()]);
        if (intercepts.length == 0) {
            throw new WeftException("its rho is missing");
        }
        if (!linear) {
            Attributes.requireLength("vectors_per_class", counts.size(), classes);
            Attributes.requireLength("coefficients", coefficients.length, (classes - 1L) * vectors.count());
            Attributes.requireLength("rho", intercepts.length, classes * (classes - 1L) / 2);
            Attributes.requireLength("prob_a", slopes.length, slopes.length == 0 ? 0 : intercepts.length);
            Attributes.requireLength("prob_b", shifts.length, slopes.length);
        }
    }

    @Override
    public List<Tensor> predict(Tensor input, Threads threads) {
        int[] winners = new int[vectors.rows(input)];
        boolean perClass = linear || slopes.length > 0 || classes == 2;
        Scores scores = new Scores(DataType.FLOAT32, transform, winners.length, perClass ? classes : intercepts.length);
        threads.forRows(
                winners.length, vectors.blockRows(), (first, end) -> predict(input, first, end, winners, scores));
        return List.of(Lookup.take(labels, winners, winners.length), scores.finish());
    }

    private void predict(Tensor input, int first, int end, int[] winners, Scores scores) {
        double[] kernels = new double[vectors.count()];
        double[] margins = new double[intercepts.length];
        for (int row = first; row < end; row++) {
            vectors.compare(input, row, kernels);
            if (linear) {
                Arrays.setAll(kernels, i -> kernels[i] + intercepts[0]);
                winners[row] = Scores.best(kernels);
                scores.set(row, kernels);
            } else {
                winners[row] = contest(kernels, margins);
                scores.set(
                        row,
                        slopes.length > 0
                                ? probabilities(margins)
                                : classes == 2 ? new double[] {-margins[0], margins[0]} : margins);
            }
        }
    }

    /** Fills in each pair's margin in favour of its first class, and returns the winner. */
    private int contest(double[] kernels, double[] margins) {
        double[] wins = new double[classes];
        int pair = 0;
        for (int first = 0; first < classes; first++) {
            for (int second = first + 1; second < classes; second++, pair++) {
                margins[pair] = intercepts[pair] + weigh(kernels, first, second - 1) + weigh(kernels, second, first);
                wins[margins[pair] > 0 ? first : second]++;
            }
        }
        return Scores.best(wins);
    }

    private double weigh(double[] kernels, int owner, int opponent) {
        double sum = 0;
        for (int vector = starts[owner]; vector < starts[owner + 1]; vector++) {
            sum += coefficients[opponent * kernels.length + vector] * kernels[vector];
        }
        return sum;
    }

    /** Platt's sigmoid gives the odds of each pair, and the probabilities are those that fit the odds best. */
    private double[] probabilities(double[] margins) {
        double[][] form = new double[classes][classes];
        int pair = 0;
        for (int first = 0; first < classes; first++) {
            for (int second = first + 1; second < classes; second++, pair++) {
                double chance = Math.clamp(
                        PostTransform.logistic(-(margins[pair] * slopes[pair] + shifts[pair])),
                        LEAST_PROBABILITY,
                        1 - LEAST_PROBABILITY);
                form[first][first] += (1 - chance) * (1 - chance);
                form[second][second] += chance * chance;
                form[first][second] = -chance * (1 - chance);
                form[second][first] = form[first][second];
            }
        }
        return minimize(form);
    }

    /**
     * The distribution that minimises a quadratic form, by the second method of Wu, Lin and Weng (2004). It stops as early
     * as the libraries that fit these models do, since their answers are the expected ones.
     */
    private double[] minimize(double[][] form) {
        double[] shares = new double[classes];
        double[] gradient = new double[classes];
        Arrays.fill(shares, 1.0 / classes);
        for (int sweep = 0; sweep < MAXIMUM_SWEEPS; sweep++) {
            Arrays.setAll(gradient, i -> dot(form[i], shares));
            double value = dot(shares, gradient);
            if (Arrays.stream(gradient).allMatch(slope -> Math.abs(slope - value) < 0.005 / classes)) {
                break;
            }
            for (int moved = 0; moved < classes; moved++) {
                double step = (dot(shares, gradient) - gradient[moved]) / form[moved][moved];
                shares[moved] += step;
                for (int i = 0; i < classes; i++) {
                    shares[i] /= 1 + step;
                    gradient[i] = (gradient[i] + step * form[moved][i]) / (1 + step);
                }
            }
        }
        return shares;
    }

    private static double dot(double[] a, double[] b) {
        double sum = 0;
        for (int i = 0; i < a.length; i++) {
            sum += a[i] * b[i];
        }
        return sum;
    }
}
