package dev.weft.tc;

import dev.weft.tensor.DataType;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The tensors and size variables of one def, as the statements checked so far have left them. */
final class Scope {
    record Signature(DataType type, int rank) {}

    private final Set<String> parameters = new HashSet<>();
    private final Map<String, Syntax.Declaration> results = new HashMap<>();
    private final Map<String, Term.Extent> sizes = new HashMap<>();
    private final Set<String> resultSizes = new HashSet<>();
    /** Those that only a later statement writes too. */
    private final Set<String> tensors = new HashSet<>();

    private final Map<String, Signature> readable = new HashMap<>();

    /** Checks the def's head. */
    Scope(Syntax.Def def) {
        for (Syntax.Declaration parameter : def.parameters()) {
            Token name = parameter.name();
            declare(name);
            if (!parameters.add(name.text())) {
                throw name.error("parameter " + name.text() + " is declared twice");
            }
            DataType type = Objects.requireNonNull(parameter.type());
            readable.put(name.text(), new Signature(type, parameter.dimensions().size()));
        }
        for (Syntax.Declaration result : def.results()) {
            Token name = result.name();
            declare(name);
            if (isParameter(name.text())) {
                throw name.error(name.text() + " is both a parameter and a result");
            }
            if (results.put(name.text(), result) != null) {
                throw name.error("result " + name.text() + " is listed twice");
            }
        }
        for (Syntax.Declaration parameter : def.parameters()) {
            declareSizes(parameter, true);
        }
        for (Syntax.Declaration result : def.results()) {
            declareSizes(result, false);
        }
        for (Syntax.Assignment assignment : def.body()) {
            declare(assignment.target());
        }
    }

    private void declare(Token tensor) {
        Builtins.requireUnreserved(tensor);
        if (sizes.containsKey(tensor.text())) {
            throw tensor.error("cannot write to " + tensor.text() + ", which is a size variable");
        }
        tensors.add(tensor.text());
    }

    private void declareSizes(Syntax.Declaration declaration, boolean parameter) {
        for (int axis = 0; axis < declaration.dimensions().size(); axis++) {
            Token size = declaration.dimensions().get(axis);
            Builtins.requireUnreserved(size);
            if (size.kind() == Token.Kind.INTEGER) {
                Typing.integer(size);
            } else if (isTensor(size.text()) && (parameter || !isIntegerScalar(size.text()))) {
                throw size.error(size.text() + " is both a tensor and a size variable");
            } else if (parameter) {
                sizes.putIfAbsent(
                        size.text(), new Term.Extent(declaration.name().text(), axis));
            } else {
                resultSizes.add(size.text());
            }
        }
    }

    boolean isTensor(String name) {
        return tensors.contains(name);
    }

    boolean isParameter(String name) {
        return parameters.contains(name);
    }

    boolean isIntegerScalar(String name) {
        Signature signature = readable.get(name);
        return isParameter(name)
                && signature != null
                && signature.rank() == 0
                && signature.type().isInteger();
    }

    /** Whether the name stands in the dimensions of a result. */
    boolean isResultSize(String name) {
        return resultSizes.contains(name);
    }

    Term.@Nullable Extent size(String name) {
        return sizes.get(name);
    }

    Syntax.@Nullable Declaration result(String name) {
        return results.get(name);
    }

    /** Null for a tensor that nothing has written yet. */
    @Nullable
    Signature readable(String name) {
        return readable.get(name);
    }

    void written(String name, Signature signature) {
        readable.put(name, signature);
    }
}
