package dev.weft.vm;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What {@link VmModule#of} makes. */
final class JavaFunctions implements VmModule {
    private final Map<String, PackedFunction> functions;
    private final Imports imports = new Imports();

    JavaFunctions(Map<String, ? extends PackedFunction> functions) {
        this.functions = Map.copyOf(functions);
    }

    @Override
    public String typeKey() {
        return "weft.Functions";
    }

    @Override
    public @Nullable PackedFunction getFunction(String name) {
        return functions.get(name);
    }

    @Override
    public Imports imports() {
        return imports;
    }
}
