package dev.weft.tc;

import dev.weft.graph.Reducer;
import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The source as the parser read it. No name is resolved yet. */
final class Syntax {
    private Syntax() {}

    record Def(Token name, List<Declaration> parameters, List<Declaration> results, List<Assignment> body) {}

    /**
     * @param type null for a result that declares none
     * @param dimensions names and integers
     */
    record Declaration(Token name, @Nullable DataType type, List<Token> dimensions) {}

    /** @param annotation the arguments after {@code <=>} */
    record Assignment(
            Token target,
            List<Token> indices,
            Token operator,
            Expression value,
            List<Expression> annotation,
            List<Clause> clauses) {
        /** Null for a plain {@code =}. */
        @Nullable
        Reducer reducer() {
            return switch (operator.text()) {
                case "+=", "+=!" -> Reducer.SUM;
                case "*=", "*=!" -> Reducer.PRODUCT;
                case "min=", "min=!" -> Reducer.MIN;
                case "max=", "max=!" -> Reducer.MAX;
                default -> null;
            };
        }

        boolean resets() {
            return operator.text().endsWith("!");
        }
    }

    sealed interface Clause {}

    record Range(Token index, Expression low, Expression high) implements Clause {}

    record Let(Token name, Expression value) implements Clause {}

    record Exists(Expression value) implements Clause {}

    enum Shape {
        NUMBER,
        NAME,
        /** {@code T.n}; the one argument is the number. */
        EXTENT,
        /** A read or a built-in. */
        CALL,
        CAST,
        /** Unary, binary, {@code ?}, {@code min} or {@code max}. */
        OPERATOR
    }

    /** @param token the number, name, type or operator, at which errors point */
    record Expression(Shape shape, Token token, List<Expression> arguments, int depth) {
        static Expression of(Shape shape, Token token, List<Expression> arguments) {
            int deepest = 0;
            for (Expression argument : arguments) {
                deepest = Math.max(deepest, argument.depth);
            }
            if (deepest >= Limits.DEPTH) {
                throw token.error(Limits.TOO_DEEP);
            }
            return new Expression(shape, token, List.copyOf(arguments), deepest + 1);
        }

        /** The leftmost token, parentheses aside. */
        Token start() {
            boolean infix = shape == Shape.OPERATOR && arguments.size() > 1 && !token.is("min") && !token.is("max");
            return infix ? arguments.getFirst().start() : token;
        }
    }
}
