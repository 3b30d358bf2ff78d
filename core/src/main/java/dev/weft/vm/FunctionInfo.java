package dev.weft.vm;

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

    String wrongArgumentCount(int given) {
        return name + (parameterNames.isEmpty() ? "" : "(" + String.join(", ", parameterNames) + ")") + " takes "
                + argumentCount + (argumentCount == 1 ? " argument" : " arguments") + ", but got " + given;
    }
}
