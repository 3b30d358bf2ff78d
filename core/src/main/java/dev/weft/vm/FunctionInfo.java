package dev.weft.vm;

import dev.weft.WeftException;
import java.util.List;

/**
 * An entry of the function table.
 *
 * @param kind where its body is
 * @param name unique in the table
 * @param start its first instruction
 * @param end the instruction after its last
 * @param argumentCount how many arguments it takes, or -2 for a packed function, which decides that itself
 * @param registerCount the size of its register file
 * @param parameterNames one for each argument, or none
 */
public record FunctionInfo(
        Kind kind,
        String name,
        int start,
        int end,
        int argumentCount,
        long registerCount,
        List<String> parameterNames) {
    static final int NO_BODY = -1;
    private static final int PACKED_ARGUMENT_COUNT = -2;

    /** Later releases may add constants. */
    public enum Kind {
        /** Only a name, bound to a host function or a builtin when a VM is made. */
        PACKED,
        /** Bytecode. */
        VM_FUNCTION
    }

    /** Copies the list. */
    public FunctionInfo {
        parameterNames = List.copyOf(parameterNames);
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
