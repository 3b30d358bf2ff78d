package dev.weft.onnx.ml;

/** What is done to a row of scores before it leaves a model. The constants are in the order of ONNX's codes. */
public enum PostTransform {
    NONE,
    SOFTMAX,
    LOGISTIC,
    /** A softmax in which a score of zero stays zero. */
    SOFTMAX_ZERO,
    /** The normal distribution's quantile, by Winitzki's approximation of the inverse error function, as ONNX has it. */
    PROBIT;

    /** Up to this magnitude a score is zero for {@link #SOFTMAX_ZERO}. */
    public static final float ZERO = 1e-7f;

    public static final double WINITZKI = 0.147;

    void apply(double[] scores) {
        if (this == SOFTMAX || this == SOFTMAX_ZERO) {
            softmax(scores);
        } else if (this != NONE) {
            for (int i = 0; i < scores.length; i++) {
                scores[i] = this == LOGISTIC ? logistic(scores[i]) : probit(scores[i]);
            }
        }
    }

    private void softmax(double[] scores) {
        double largest = scores[Scores.best(scores)];
        double sum = 0;
        for (int i = 0; i < scores.length; i++) {
            scores[i] = this == SOFTMAX_ZERO && Math.abs(scores[i]) <= ZERO ? 0 : Math.exp(scores[i] - largest);
            sum += scores[i];
        }
        for (int i = 0; i < scores.length; i++) {
            scores[i] /= sum;
        }
    }

    static double logistic(double score) {
        return 1 / (1 + Math.exp(-score));
    }

    private static double probit(double probability) {
        double logarithm = Math.log(4 * probability * (1 - probability));
        double middle = 2 / (Math.PI * WINITZKI) + logarithm / 2;
        double root = Math.sqrt(middle * middle - logarithm / WINITZKI);
        return Math.copySign(Math.sqrt(2 * (root - middle)), probability - 0.5);
    }
}
