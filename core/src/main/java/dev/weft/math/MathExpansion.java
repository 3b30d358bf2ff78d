package dev.weft.math;

import dev.weft.graph.Expr;
import dev.weft.graph.MathFunction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes library functions in primitive operators. */
public final class MathExpansion {
    private MathExpansion() {}

    /** The function of these arguments, or null if it has no expansion for their type and has to be called. */
    public static @Nullable Expr expand(MathFunction function, List<Expr> arguments) {
        Real x = new Real(arguments.getFirst());
        Real result =
                switch (function) {
                    case EXP -> Exponentials.exp(x);
                    case TANH -> Exponentials.tanh(x);
                    case ERF -> x.isSingle() ? Gaussians.erfSingle(x) : null;
                    default -> null;
                };
        return result == null ? null : result.expr();
    }
}
