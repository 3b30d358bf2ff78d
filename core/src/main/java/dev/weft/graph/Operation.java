package dev.weft.graph;

/** What an {@link Expr.Apply} does: a primitive that every target has, or a function of the mathematical library. */
public sealed interface Operation permits Operator, MathFunction {
    int arity();
}
