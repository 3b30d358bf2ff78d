package dev.weft.graph;

import dev.weft.tensor.DataType;

/** What an {@link Expr.Apply} does: a primitive that every target has, a library function or a dot product. */
public sealed interface Operation permits Operator, MathFunction, DotProduct {
    int arity();

    /** Whether it is defined on arguments of this type. */
    boolean accepts(DataType type);
}
