package dev.weft.graph;

import dev.weft.tensor.DataType;

/** How a comprehension combines its terms. Any order and grouping is allowed. */
public enum Reducer {
    SUM(Operator.ADD),
    PRODUCT(Operator.MULTIPLY),
    MIN(Operator.MIN),
    MAX(Operator.MAX);

    private final Operator operator;

    Reducer(Operator operator) {
        this.operator = operator;
    }

    public Operator operator() {
        return operator;
    }

    /** The result over no terms. */
    public Expr.Literal identity(DataType type) {
        return new Expr.Literal(
                type,
                switch (this) {
                    case SUM -> 0;
                    case PRODUCT -> Scalars.fromDouble(type, 1);
                    case MIN -> Scalars.highest(type);
                    case MAX -> Scalars.lowest(type);
                });
    }
}
