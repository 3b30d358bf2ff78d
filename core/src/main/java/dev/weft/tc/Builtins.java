package dev.weft.tc;

import dev.weft.graph.MathFunction;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The built-in functions, whose names are reserved. */
final class Builtins {
    private static final Map<String, Operation> BY_NAME = byName();

    private Builtins() {}

    static @Nullable Operation named(String name) {
        return BY_NAME.get(name);
    }

    static void requireUnreserved(Token name) {
        if (BY_NAME.containsKey(name.text())) {
            throw name.error(name.text() + " is a built-in function, and its name cannot be used for anything else");
        }
    }

    private static Map<String, Operation> byName() {
        Map<String, Operation> operations = new HashMap<>();
        operations.put("ceil", Operator.CEIL);
        operations.put("fabs", Operator.ABS);
        operations.put("fdivide", Operator.DIVIDE);
        operations.put("floor", Operator.FLOOR);
        operations.put("fma", Operator.FMA);
        operations.put("sqrt", Operator.SQRT);
        operations.put("trunc", Operator.TRUNCATE);
        for (MathFunction function : MathFunction.values()) {
            operations.put(function.toString(), function);
        }
        return Map.copyOf(operations);
    }
}
