package dev.weft.math;

/** The error function and its relatives. */
final class Gaussians {
    /** 4 (1 - erfc(x)^(1/4)) / x - 1 on [0, 4]. */
    private static final double[] ERF_SINGLE = { 0.12837914f, 0.4774672f, -0.061878145f, -0.074374095f, 0.004608449f, 0.008088213f, -0.0010254321f, -0.00046660623f, 0.00013327796f, -1.0110841e-05f};

    private Gaussians() {}

    /**
     * Within 2.6 ULP, and never above 1 in size. The fourth root of erfc is tame enough for one polynomial. Each step
     * then squares that root while holding only its scaled distance from 1, which keeps the relative error small near 0.
     */
    static Real erfSingle(Real x) {
        Real size = x.abs().atMost(4);
        Real fourthRoot = size.fma(size.polynomial(ERF_SINGLE), size);
        Real squareRoot = fourthRoot.times(-0.125).fma(fourthRoot, fourthRoot);
        return squareRoot.times(-0.25).fma(squareRoot, squareRoot).timesSignOf(x);
    }
}
