package dev.weft.tc;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.Origin;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** One def, with everything checked that needs no sizes. Immutable. */
public final class Definition {
    private final Syntax.Def syntax;
    private final List<Statement> statements = new ArrayList<>();
    private final List<Port> inputs;
    private final List<Port> outputs;
    private final List<Integer> pinnedInputs;

    private Definition(Syntax.Def syntax) {
        this.syntax = syntax;
        Builtins.requireUnreserved(syntax.name());
        Scope scope = new Scope(syntax);
        Set<String> pinned = new HashSet<>();
        for (Syntax.Assignment assignment : syntax.body()) {
            Statement statement = StatementChecker.check(scope, assignment);
            statements.add(statement);
            pinned.addAll(PinnedScalars.of(statement, scope));
        }
        List<Port> results = new ArrayList<>();
        for (Syntax.Declaration result : syntax.results()) {
            Token name = result.name();
            Scope.Signature written = scope.readable(name.text());
            if (written == null) {
                throw name.error("no statement writes the result " + name.text());
            }
            results.add(port(result, written.type()));
        }
        List<Port> parameters = new ArrayList<>();
        List<Integer> positions = new ArrayList<>();
        for (Syntax.Declaration parameter : syntax.parameters()) {
            String name = parameter.name().text();
            if (pinned.contains(name) || scope.isResultSize(name)) {
                positions.add(parameters.size());
            }
            parameters.add(port(parameter, Objects.requireNonNull(parameter.type())));
        }
        this.inputs = List.copyOf(parameters);
        this.outputs = List.copyOf(results);
        this.pinnedInputs = List.copyOf(positions);
    }

    /** All defs of a source, in order. Warnings are logged once the whole source has passed. */
    public static List<Definition> parseAll(String fileName, String text) {
        List<Definition> definitions = new ArrayList<>();
        Map<String, Definition> byName = new HashMap<>();
        for (Syntax.Def def : Parser.parse(fileName, text)) {
            Definition definition = new Definition(def);
            Definition earlier = byName.put(definition.name(), definition);
            if (earlier != null) {
                throw definition.clashWith(earlier);
            }
            definitions.add(definition);
        }
        for (Definition definition : definitions) {
            definition.warn();
        }
        return definitions;
    }

    private static Port port(Syntax.Declaration declaration, DataType type) {
        List<Formula> shape = new ArrayList<>();
        for (Token size : declaration.dimensions()) {
            shape.add(size.kind() == Token.Kind.NAME ? Formula.symbol(size.text()) : Formula.of(Typing.integer(size)));
        }
        return new Port(declaration.name().text(), type, declaration.type() == null ? null : List.copyOf(shape));
    }

    private void warn() {
        for (Statement statement : statements) {
            if (statement.continues() && statement.earlier() == null) {
                String operator = statement.operator().text();
                String problem = operator + " is the first write to "
                        + statement.target().text()
                        + ", so it continues from the caller's buffer if there is one; write " + operator
                        + "! to start from the identity";
                System.getLogger("dev.weft.tc")
                        .log(
                                System.Logger.Level.WARNING,
                                statement.operator().origin().describe(problem));
            }
        }
    }

    /** The error for a def that has the name of an earlier one. */
    public WeftException clashWith(Definition earlier) {
        return syntax.name().error("def " + name() + " is already defined at " + earlier.origin());
    }

    public String name() {
        return syntax.name().text();
    }

    public Origin origin() {
        return syntax.name().origin();
    }

    /** Size variables are symbols. */
    public List<Port> inputs() {
        return inputs;
    }

    /** Each has its type; only typed results have a shape. */
    public List<Port> outputs() {
        return outputs;
    }

    /** The positions of the integer scalars whose values, like sizes, are part of a {@link Specialization}. */
    public List<Integer> pinnedInputs() {
        return pinnedInputs;
    }

    Syntax.Def syntax() {
        return syntax;
    }

    List<Statement> statements() {
        return statements;
    }
}
