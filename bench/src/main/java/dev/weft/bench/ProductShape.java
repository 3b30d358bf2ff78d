package dev.weft.bench;

import dev.weft.WeftException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An M × K matrix times a K × N one, either of which may be stored transposed. */
record ProductShape(int m, int n, int k, boolean leftTransposed, boolean rightTransposed) {
    private static final Pattern FORM =
            Pattern.compile("([1-9][0-9]{0,4})x([1-9][0-9]{0,4})x([1-9][0-9]{0,4})(?::([NT])([NT]))?");

    /** From text such as {@code 64x32x128} or {@code 64x32x128:NT}. */
    static ProductShape parse(String text) {
        Matcher parts = FORM.matcher(text);
        if (!parts.matches()) {
            throw new WeftException("'" + text + "' is not MxNxK, or that with :NN, :NT, :TN or :TT");
        }
        return new ProductShape(
                Integer.parseInt(parts.group(1)),
                Integer.parseInt(parts.group(2)),
                Integer.parseInt(parts.group(3)),
                "T".equals(parts.group(4)),
                "T".equals(parts.group(5)));
    }

    String source() {
        return "def product(float(%s) A, float(%s) B) -> (C) { C(m, n) +=! A(%s) * B(%s) }"
                .formatted(
                        leftTransposed ? "K, M" : "M, K",
                        rightTransposed ? "N, K" : "K, N",
                        leftTransposed ? "k, m" : "m, k",
                        rightTransposed ? "n, k" : "k, n");
    }

    long[] left() {
        return leftTransposed ? new long[] {k, m} : new long[] {m, k};
    }

    long[] right() {
        return rightTransposed ? new long[] {n, k} : new long[] {k, n};
    }

    double floatOperations() {
        return 2.0 * m * n * k;
    }

    @Override
    public String toString() {
        return m + "x" + n + "x" + k + ":" + (leftTransposed ? "T" : "N") + (rightTransposed ? "T" : "N");
    }
}
