package dev.weft.graph;

/** The reference value of each {@link MathFunction}, in double precision. */
public final class MathLibrary {
    private MathLibrary() {}

    /** Arguments past the function's arity are ignored. For float32 the result is rounded afterwards. */
    public static double evaluate(MathFunction function, boolean single, double a, double b, double c, double d) {
        return switch (function) {
            case EXP -> StrictMath.exp(a);
            case TANH -> StrictMath.tanh(a);
            case POW -> StrictMath.pow(a, b);
            default -> throw new UnsupportedOperationException(function.toString());
        };
    }
}
