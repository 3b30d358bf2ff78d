package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.flow.Statement.Operation;
import dev.weft.flow.Statement.Stored;
import dev.weft.graph.Expr;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.onnx.Lowering;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Finds the counts and conditions that the importer folds from constants, before there is any region. */
final class Literals {
    /** Exporters write a constant and a cast or two. */
    private static final int LONGEST_CHAIN = 4;

    private final OnnxSource source;
    private final Map<String, Statement> definitions = new HashMap<>();

    Literals(OnnxSource source) {
        this.source = source;
    }

    void note(Statement statement) {
        statement.outputs().forEach(name -> definitions.put(name, statement));
    }

    /** The one element of a value of that type, or null if it is not known or is anything else. */
    @Nullable
    Long of(String name, DataType type) {
        try {
            Value value = source.lower(lowering -> lower(lowering, name, LONGEST_CHAIN))
                    .value(name);
            return value.logical() == type
                            && value.type().elementCount().is(1)
                            && value.splat() instanceof Expr.Literal literal
                    ? literal.bits()
                    : null;
        } catch (Underdetermined | WeftException _) {
            // A fault is reported if a run comes to it.
            return null;
        }
    }

    private void lower(Lowering lowering, String name, int steps) throws Underdetermined {
        if (lowering.values.containsKey(name)) {
            return;
        }
        switch (definitions.get(name)) {
            case Stored stored -> lowering.values.put(name, lowering.emitter.initializer(stored.tensor()));
            case Operation operation
            when steps > 0 -> {
                for (String read : operation.reads()) {
                    lower(lowering, read, steps - 1);
                }
                if (!lowering.canLower(operation.resolved())) {
                    throw new Underdetermined();
                }
                lowering.lower(operation.resolved());
            }
            case null, default -> throw new Underdetermined();
        }
    }
}
