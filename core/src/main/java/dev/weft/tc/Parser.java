package dev.weft.tc;

import dev.weft.WeftException;
import dev.weft.tc.Syntax.Expression;
import dev.weft.tc.Syntax.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Reads tokens into {@link Syntax} by recursive descent, and stops at the first error. */
final class Parser {
    private static final Set<String> ASSIGNMENTS =
            Set.of("=", "+=", "*=", "min=", "max=", "+=!", "*=!", "min=!", "max=!");

    private final List<Token> tokens;
    private int position;
    private int nesting;

    private Parser(List<Token> tokens) {
        this.tokens = tokens;
    }

    static List<Syntax.Def> parse(String fileName, String text) {
        Parser parser = new Parser(Lexer.tokens(fileName, text));
        List<Syntax.Def> defs = new ArrayList<>();
        while (parser.peek().kind() != Token.Kind.END) {
            defs.add(parser.def());
        }
        return defs;
    }

    private Syntax.Def def() {
        expect("def");
        Token name = expect(Token.Kind.NAME, "the name of the def");
        List<Syntax.Declaration> parameters = declarations(true);
        expect("->");
        List<Syntax.Declaration> results = declarations(false);
        expect("{");
        List<Syntax.Assignment> body = new ArrayList<>();
        while (!accept("}")) {
            body.add(assignment());
        }
        return new Syntax.Def(name, parameters, results, body);
    }

    private List<Syntax.Declaration> declarations(boolean parameters) {
        List<Syntax.Declaration> declarations = new ArrayList<>();
        expect("(");
        while (continuesList(declarations)) {
            declarations.add(peek().kind() == Token.Kind.TYPE ? typed() : untyped(parameters));
        }
        return declarations;
    }

    private Syntax.Declaration typed() {
        Token type = next();
        List<Token> dimensions = new ArrayList<>();
        if (accept("(")) {
            while (continuesList(dimensions)) {
                dimensions.add(
                        peek().kind() == Token.Kind.INTEGER
                                ? next()
                                : expect(Token.Kind.NAME, "a size name or an integer"));
            }
        }
        requireModestRank(dimensions);
        return new Syntax.Declaration(expect(Token.Kind.NAME, "a name"), Types.named(type.text()), dimensions);
    }

    private Syntax.Declaration untyped(boolean parameter) {
        Token name = expect(Token.Kind.NAME, parameter ? "a scalar type" : "a scalar type or the name of a result");
        if (peek().kind() == Token.Kind.NAME || peek().is("(")) {
            throw name.error("expected a scalar type, such as float or int32, but found " + name.quoted());
        }
        if (parameter) {
            throw name.error("parameter " + name.text() + " has no type");
        }
        return new Syntax.Declaration(name, null, List.of());
    }

    private static void requireModestRank(List<Token> dimensions) {
        if (dimensions.size() > Limits.RANK) {
            throw dimensions.get(Limits.RANK).error("a tensor may have at most " + Limits.RANK + " dimensions");
        }
    }

    private Syntax.Assignment assignment() {
        Token target = expect(Token.Kind.NAME, "a statement or '}'");
        List<Token> indices = new ArrayList<>();
        if (accept("(")) {
            while (continuesList(indices)) {
                indices.add(expect(Token.Kind.NAME, "an index name"));
            }
        }
        requireModestRank(indices);
        if (!ASSIGNMENTS.contains(peek().text())) {
            throw unexpected("an assignment operator (=, +=, *=, min= or max=, the last four with or without !)");
        }
        Token operator = next();
        Expression value = expression();
        List<Expression> annotation = List.of();
        if (accept("<=>")) {
            expect(Token.Kind.NAME, "a name");
            annotation = arguments();
        }
        List<Syntax.Clause> clauses = new ArrayList<>();
        while (accept(clauses.isEmpty() ? "where" : ",")) {
            clauses.add(clause());
        }
        return new Syntax.Assignment(target, indices, operator, value, annotation, clauses);
    }

    private Syntax.Clause clause() {
        if (accept("exists")) {
            return new Syntax.Exists(expression());
        }
        Token name = expect(Token.Kind.NAME, "a range, a let binding or 'exists'");
        if (accept("=")) {
            return new Syntax.Let(name, expression());
        }
        if (!accept("in")) {
            throw unexpected("'in' or '='");
        }
        Expression low = expression();
        expect(":");
        return new Syntax.Range(name, low, expression());
    }

    private Expression expression() {
        descend();
        Expression result = binary(1);
        if (peek().is("?")) {
            Token question = next();
            Expression whenTrue = expression();
            expect(":");
            result = Expression.of(Shape.OPERATOR, question, List.of(result, whenTrue, expression()));
        }
        nesting--;
        return result;
    }

    private Expression binary(int loosest) {
        Expression left = unary();
        while (precedence(peek()) >= loosest) {
            Token operator = next();
            descend();
            left = Expression.of(Shape.OPERATOR, operator, List.of(left, binary(precedence(operator) + 1)));
            nesting--;
        }
        return left;
    }

    /** 0 for what is no binary operator. */
    private static int precedence(Token token) {
        return switch (token.text()) {
            case "||" -> 1;
            case "&&" -> 2;
            case "<", ">", "<=", ">=", "==", "!=" -> 3;
            case "+", "-" -> 4;
            case "*", "/", "%" -> 5;
            default -> 0;
        };
    }

    private Expression unary() {
        if (!peek().is("-") && !peek().is("!")) {
            return primary();
        }
        descend();
        Token operator = next();
        Expression operand = unary();
        nesting--;
        return Expression.of(Shape.OPERATOR, operator, List.of(operand));
    }

    private Expression primary() {
        Token token = peek();
        if (token.kind() == Token.Kind.INTEGER || token.kind() == Token.Kind.FLOAT) {
            return Expression.of(Shape.NUMBER, next(), List.of());
        }
        if (token.kind() == Token.Kind.TYPE) {
            return Expression.of(Shape.CAST, next(), List.of(parenthesised()));
        }
        if (token.is("(")) {
            return parenthesised();
        }
        if (accept("min") || accept("max")) {
            List<Expression> arguments = arguments();
            if (arguments.size() != 2) {
                throw token.error(token.text() + " takes 2 arguments, but has " + arguments.size());
            }
            return Expression.of(Shape.OPERATOR, token, arguments);
        }
        expect(Token.Kind.NAME, "an expression");
        if (accept(".")) {
            Token axis = expect(Token.Kind.INTEGER, "the number of a dimension");
            return Expression.of(Shape.EXTENT, token, List.of(Expression.of(Shape.NUMBER, axis, List.of())));
        }
        return peek().is("(")
                ? Expression.of(Shape.CALL, token, arguments())
                : Expression.of(Shape.NAME, token, List.of());
    }

    private Expression parenthesised() {
        expect("(");
        Expression inner = expression();
        expect(")");
        return inner;
    }

    private List<Expression> arguments() {
        List<Expression> arguments = new ArrayList<>();
        expect("(");
        while (continuesList(arguments)) {
            arguments.add(expression());
        }
        return arguments;
    }

    /** Takes the comma before the next item, or the closing parenthesis. */
    private boolean continuesList(List<?> items) {
        if (accept(")")) {
            return false;
        }
        if (!items.isEmpty() && !accept(",")) {
            throw unexpected("',' or ')'");
        }
        return true;
    }

    private void descend() {
        if (++nesting > Limits.NESTING) {
            throw peek().error("the expression nests more than " + Limits.NESTING + " levels deep");
        }
    }

    private Token peek() {
        return tokens.get(position);
    }

    private Token next() {
        return tokens.get(position++);
    }

    private boolean accept(String symbol) {
        boolean found = peek().is(symbol);
        position += found ? 1 : 0;
        return found;
    }

    private void expect(String symbol) {
        if (!accept(symbol)) {
            throw unexpected("'" + symbol + "'");
        }
    }

    private Token expect(Token.Kind kind, String description) {
        if (peek().kind() != kind) {
            throw unexpected(description);
        }
        return next();
    }

    private WeftException unexpected(String expected) {
        return peek().error("expected " + expected + ", but found " + peek().quoted());
    }
}
