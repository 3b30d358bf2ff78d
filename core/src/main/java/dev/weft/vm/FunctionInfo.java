package dev.weft.vm;

import dev.weft.WeftException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** An entry of the function table. */
public final class FunctionInfo {
    static final int NO_BODY = -1;
    private static final int PACKED_ARGUMENT_COUNT = -2;

    /** Later releases may add constants. */
    public enum Kind {
        /** Only a name, bound to a host function or a builtin when a VM is made. */
        PACKED,
        /** Bytecode. */
        VM_FUNCTION
    }

    private final Kind kind;
    private final String name;
    private final int start;
    private final int end;
    private final int argumentCount;
    private final long registerCount;
    private final List<String> parameterNames;

    FunctionInfo(
            Kind kind,
            String name,
            int start,
            int end,
            int argumentCount,
            long registerCount,
            List<String> parameterNames) {
        this.kind = kind;
        this.name = name;
        this.start = start;
        this.end = end;
        this.argumentCount = argumentCount;
        this.registerCount = registerCount;
        this.parameterNames = List.copyOf(parameterNames);
    }

    /** Where its body is. */
    public Kind kind() {
        return kind;
    }

    /** Unique in the table. */
    public String name() {
        return name;
    }

    /** Its first instruction. */
    public int start() {
        return start;
    }

    /** The instruction after its last. */
    public int end() {
        return end;
    }

    /** How many arguments it takes, or -2 for a packed function, which decides that itself. */
    public int argumentCount() {
        return argumentCount;
    }

    /** The size of its register file. */
    public long registerCount() {
        return registerCount;
    }

    /** One for each argument, or none. */
    public List<String> parameterNames() {
        return parameterNames;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof FunctionInfo that
                && kind == that.kind
                && name.equals(that.name)
                && start == that.start
                && end == that.end
                && argumentCount == that.argumentCount
                && registerCount == that.registerCount
                && parameterNames.equals(that.parameterNames);
    }

    @Override
    public int hashCode() {
        return Objects.hash(kind, name, start, end, argumentCount, registerCount, parameterNames);
    }

    @Override
    public String toString() {
        return kind == Kind.PACKED ? name + ": packed" : name + ": instructions " + start + " to " + end;
    }

    /** The entry of a packed function, or that of a VM function until its body is known. */
    static FunctionInfo declared(Kind kind, String name) {
        return kind == Kind.PACKED
                ? new FunctionInfo(kind, name, 0, 0, PACKED_ARGUMENT_COUNT, 0, List.of())
                : new FunctionInfo(kind, name, NO_BODY, NO_BODY, 0, 0, List.of());
    }

    void checkArgumentCount(int given) {
        if (given != argumentCount) {
            throw new WeftException(wrongArgumentCount(given));
        }
    }

    String wrongArgumentCount(int given) {
        return name + (parameterNames.isEmpty() ? "" : "(" + String.join(", ", parameterNames) + ")") + " takes "
                + argumentCount + (argumentCount == 1 ? " argument" : " arguments") + ", but got " + given;
    }
}
