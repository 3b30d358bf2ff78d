package dev.weft.vm;

import dev.weft.WeftException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Named functions and an ordered list of imported modules. An implementation gives a type key, finds its own functions
 * and keeps one {@link Imports}; the rest follows from those. A VM's functions, kernels and Java code all come this way.
 */
public interface VmModule {
    /** The bit of {@link #getPropertyMask} for a module that can be saved as bytes. */
    int BINARY_SERIALIZABLE = 1;

    /** The bit for a module whose functions can run as they are. */
    int RUNNABLE = 2;

    /** The bit for a module that can be exported as a native library. */
    int DSO_EXPORTABLE = 4;

    /** A module of Java functions, with the type key {@code weft.Functions}. The map is copied. */
    static VmModule of(Map<String, ? extends PackedFunction> functions) {
        return new JavaFunctions(functions);
    }

    /** A name for the kind of module that stays the same from release to release. */
    String typeKey();

    /** A function of this module itself, or null. */
    @Nullable
    PackedFunction getFunction(String name);

    /** The same object on every call. */
    Imports imports();

    /** Whether a search that reaches this module goes on into its imports. */
    default boolean sharesImports() {
        return true;
    }

    /** The sum of the bits that apply; by default {@link #RUNNABLE}. */
    default int getPropertyMask() {
        return RUNNABLE;
    }

    default boolean isBinarySerializable() {
        return (getPropertyMask() & BINARY_SERIALIZABLE) != 0;
    }

    default boolean isRunnable() {
        return (getPropertyMask() & RUNNABLE) != 0;
    }

    default boolean isDsoExportable() {
        return (getPropertyMask() & DSO_EXPORTABLE) != 0;
    }

    /** Tries this module and then, if asked to, its imports, depth first and in order. Gives null if none has it. */
    default @Nullable PackedFunction getFunction(String name, boolean queryImports) {
        PackedFunction own = getFunction(name);
        return own != null || !queryImports || !sharesImports()
                ? own
                : imports().find(name);
    }

    /** Whether {@link #getFunction(String, boolean)} would find the name. */
    default boolean implementsFunction(String name, boolean queryImports) {
        return getFunction(name, queryImports) != null;
    }

    /**
     * Tries the imports, but not this module, and then the {@link Registry}. What the imports give is remembered until
     * they are cleared.
     *
     * @throws WeftException if neither has the name
     */
    default PackedFunction getFuncFromEnv(String name) {
        PackedFunction function = imports().findInEnvironment(name);
        if (function == null) {
            throw new WeftException("neither the imports of " + typeKey() + " nor the registry have " + name);
        }
        return function;
    }

    /**
     * Appends an import.
     *
     * @throws WeftException if that module is this one or leads to it
     */
    default void importModule(VmModule module) {
        imports().append(this, module);
    }

    /** Removes all imports, and forgets what {@link #getFuncFromEnv} found in them. */
    default void clearImports() {
        imports().reset();
    }

    /**
     * The module's source code.
     *
     * @param format one that the module knows, or empty for that of {@link #getFormat}
     * @throws WeftException if the module has none
     */
    default String getSource(String format) {
        throw new WeftException("getSource is not supported by " + typeKey());
    }

    /**
     * The usual format of the module's source code.
     *
     * @throws WeftException if the module has none
     */
    default String getFormat() {
        throw new WeftException("getFormat is not supported by " + typeKey());
    }
}
