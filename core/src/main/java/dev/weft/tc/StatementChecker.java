package dev.weft.tc;

import dev.weft.graph.Operation;
import dev.weft.graph.Reducer;
import dev.weft.tc.Syntax.Expression;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Resolves the names of one statement, and checks its ranks, its types and its use of the target. */
final class StatementChecker {
    private final Scope scope;
    private final Syntax.Assignment syntax;
    private final String target;
    private final List<Token> indices = new ArrayList<>();
    private final Map<String, Integer> indexNumbers = new HashMap<>();
    private final Map<String, Term> lets = new HashMap<>();
    private final Map<Integer, Statement.Range> ranges = new LinkedHashMap<>();
    private final List<Term> exists = new ArrayList<>();

    private StatementChecker(Scope scope, Syntax.Assignment syntax) {
        this.scope = scope;
        this.syntax = syntax;
        this.target = syntax.target().text();
    }

    /** Also makes the target readable in the scope. */
    static Statement check(Scope scope, Syntax.Assignment syntax) {
        return new StatementChecker(scope, syntax).check();
    }

    private Statement check() {
        if (scope.isParameter(target)) {
            throw syntax.target().error("cannot write to parameter " + target + ", which is read-only");
        }
        List<Term> subscripts = new ArrayList<>();
        for (Token name : syntax.indices()) {
            requireUnhidden(name, "index");
            if (indexNumbers.containsKey(name.text())) {
                throw name.error("index " + name.text() + " is repeated on the left side");
            }
            subscripts.add(index(name));
        }
        DataType fixedType = fixedType();
        for (Syntax.Clause clause : syntax.clauses()) {
            switch (clause) {
                case Syntax.Range range -> range(range);
                case Syntax.Let let -> let(let);
                case Syntax.Exists(Expression value) -> exists.add(term(value));
            }
        }
        Term value = stored(term(syntax.value()), fixedType);
        terms(syntax.annotation());
        Term earlier = scope.readable(target) == null
                ? null
                : new Term(new Term.Read(target), value.type(), subscripts, syntax.target());
        Statement statement = new Statement(
                syntax.target(),
                subscripts.size(),
                List.copyOf(indices),
                syntax.operator(),
                syntax.reducer(),
                syntax.reducer() != null && !syntax.resets(),
                value,
                ranges,
                exists,
                earlier);
        checkReduction(statement);
        checkReadsOfTarget(statement);
        scope.written(target, new Scope.Signature(value.type(), subscripts.size()));
        return statement;
    }

    /** The type that an earlier write or a declaration gave the target, whose rank must then agree. */
    private @Nullable DataType fixedType() {
        Scope.Signature fixed = scope.readable(target);
        Syntax.Declaration result = scope.result(target);
        if (result != null && result.type() != null) {
            fixed = new Scope.Signature(result.type(), result.dimensions().size());
        }
        if (fixed != null && fixed.rank() != syntax.indices().size()) {
            throw syntax.target()
                    .error(target + " has rank " + fixed.rank() + ", but is written with "
                            + Words.count(syntax.indices().size(), "subscript"));
        }
        return fixed == null ? null : fixed.type();
    }

    private Term stored(Term value, @Nullable DataType fixedType) {
        boolean counts = syntax.reducer() == Reducer.SUM || syntax.reducer() == Reducer.PRODUCT;
        DataType type = fixedType == null ? value.type() : Types.common(fixedType, value.type());
        type = counts ? Types.arithmetic(type) : type;
        if (fixedType != null && type != fixedType) {
            DataType found = counts ? Types.arithmetic(value.type()) : value.type();
            throw syntax.value()
                    .start()
                    .error("cannot store " + found + " in " + target + ", which is " + fixedType
                            + "; narrowing needs a cast such as " + fixedType + "(...)");
        }
        return value.convert(type);
    }

    private void checkReduction(Statement statement) {
        long reduced = statement.reductionIndices();
        if (reduced != 0 && statement.reducer() == null) {
            Token index = statement.first(reduced);
            throw index.error("index " + index.text() + " is not on the left side, so it is a reduction index, and "
                    + target + " needs a reduction operator such as +=! instead of =");
        }
    }

    private void checkReadsOfTarget(Statement statement) {
        for (Term part : statement.value().parts()) {
            if (!(part.form() instanceof Term.Read(String tensor) && tensor.equals(target))) {
                continue;
            }
            if (syntax.resets() || statement.reductionIndices() != 0) {
                String cause = syntax.resets() ? syntax.operator().quoted() : "a reduction index";
                throw part.token().error("a statement with " + cause + " may not read its target " + target);
            }
            for (int axis = 0; axis < statement.rank(); axis++) {
                if (!(part.argument(axis).form() instanceof Term.Index(int number) && number == axis)) {
                    throw part.token()
                            .error("a statement may read its target only at the left side's subscripts, " + target + "("
                                    + statement.names(statement.outputIndices()) + ")");
                }
            }
        }
    }

    private void let(Syntax.Let let) {
        Token name = let.name();
        requireUnhidden(name, "let binding");
        Term value = term(let.value());
        if (indexNumbers.containsKey(name.text())) {
            throw name.error(name.text() + " is already an index; a let binding must come before its uses");
        }
        if (lets.put(name.text(), value) != null) {
            throw name.error("let binding " + name.text() + " is defined twice");
        }
    }

    private void range(Syntax.Range range) {
        Token name = range.index();
        String meaning = meaning(name.text());
        if (meaning != null) {
            throw name.error("only an index can have a range, but " + name.text() + " is " + meaning);
        }
        int number = indexNumber(name);
        if (ranges.put(number, new Statement.Range(name, bound(range.low()), bound(range.high()))) != null) {
            throw name.error("index " + name.text() + " has two ranges");
        }
    }

    private Term bound(Expression expression) {
        Term bound = term(expression);
        // From the outside in, so that X(i) is reported as a read and not as an index.
        for (Term part : bound.parts().reversed()) {
            String name = part.token().text();
            if (part.form() instanceof Term.Read && !scope.isIntegerScalar(name)) {
                throw part.token().error("a range bound may not read the tensor " + name);
            }
            if (part.form() instanceof Term.Index) {
                throw part.token()
                        .error(
                                scope.isResultSize(name)
                                        ? "the sizes of the inputs do not determine the result extent " + name
                                        : "a range bound may not use the index " + name);
            }
        }
        return integer(bound, expression, "a range bound");
    }

    private static Term integer(Term term, Expression expression, String role) {
        if (term.type().isFloat()) {
            throw expression.start().error(role + " must be an integer, but is " + term.type());
        }
        return term.convert(Types.arithmetic(term.type()));
    }

    private List<Term> terms(List<Expression> expressions) {
        List<Term> terms = new ArrayList<>();
        for (Expression expression : expressions) {
            terms.add(term(expression));
        }
        return terms;
    }

    private Term term(Expression expression) {
        Token token = expression.token();
        return switch (expression.shape()) {
            case NUMBER -> Typing.number(token);
            case NAME -> name(token);
            case EXTENT -> extent(token, expression.arguments().getFirst().token());
            case CAST -> Typing.cast(token, term(expression.arguments().getFirst()));
            case OPERATOR -> Typing.operator(expression, terms(expression.arguments()));
            case CALL -> {
                Operation builtin = Builtins.named(token.text());
                yield builtin == null
                        ? read(token, expression.arguments())
                        : Typing.builtin(builtin, token, terms(expression.arguments()));
            }
        };
    }

    private Term name(Token name) {
        Term let = lets.get(name.text());
        if (let != null) {
            return let;
        }
        Term.Extent size = scope.size(name.text());
        if (size != null) {
            return new Term(size, DataType.INT32, List.of(), name);
        }
        return scope.isTensor(name.text()) ? read(name, List.of()) : index(name);
    }

    private Term index(Token name) {
        return new Term(new Term.Index(indexNumber(name)), DataType.INT32, List.of(), name);
    }

    private int indexNumber(Token name) {
        Integer known = indexNumbers.get(name.text());
        if (known != null) {
            return known;
        }
        Builtins.requireUnreserved(name);
        if (indices.size() == Limits.INDICES) {
            throw name.error("a statement may have at most " + Limits.INDICES + " indices");
        }
        indexNumbers.put(name.text(), indices.size());
        indices.add(name);
        return indices.size() - 1;
    }

    private Term extent(Token name, Token axisToken) {
        int rank = tensor(name).rank();
        long axis = Typing.integer(axisToken);
        if (axis >= rank) {
            throw axisToken.error(name.text() + " has rank " + rank + ", so it has no dimension " + axis);
        }
        return new Term(new Term.Extent(name.text(), (int) axis), DataType.INT32, List.of(), name);
    }

    private Term read(Token name, List<Expression> arguments) {
        Scope.Signature tensor = tensor(name);
        if (tensor.rank() != arguments.size()) {
            throw name.error(name.text() + " has rank " + tensor.rank() + ", but is read with "
                    + Words.count(arguments.size(), "subscript"));
        }
        List<Term> subscripts = new ArrayList<>();
        for (Expression argument : arguments) {
            subscripts.add(integer(term(argument), argument, "a subscript of " + name.text()));
        }
        return new Term(new Term.Read(name.text()), tensor.type(), subscripts, name);
    }

    private Scope.Signature tensor(Token token) {
        String name = token.text();
        Scope.Signature signature = scope.readable(name);
        if (signature != null) {
            return signature;
        }
        Builtins.requireUnreserved(token);
        if (scope.isTensor(name)) {
            throw token.error("tensor " + name + " is used before any statement has written it");
        }
        String meaning = indexNumbers.containsKey(name) ? "an index" : meaning(name);
        throw token.error(
                meaning == null ? "unknown tensor or function " + name : name + " is " + meaning + ", not a tensor");
    }

    private void requireUnhidden(Token name, String role) {
        Builtins.requireUnreserved(name);
        if (scope.isTensor(name.text()) || scope.size(name.text()) != null) {
            throw name.error(role + " " + name.text() + " would hide " + meaning(name.text()) + " of that name");
        }
    }

    /** What a name is, or null if it is or could be an index. */
    private @Nullable String meaning(String name) {
        if (scope.isTensor(name)) {
            return "a tensor";
        }
        return scope.size(name) != null ? "a size variable" : lets.containsKey(name) ? "a let binding" : null;
    }
}
