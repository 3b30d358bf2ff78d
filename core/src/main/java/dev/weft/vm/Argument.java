package dev.weft.vm;

import dev.weft.WeftException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An operand of an instruction. {@link ExecutableBuilder} has short ways to make one.
 *
 * @param kind what the value means
 * @param value a register's number, an integer, or an index; its magnitude is below 2<sup>55</sup>
 */
public record Argument(Kind kind, long value) {
    static final long LARGEST = (1L << 55) - 1;
    static final long VOID_REGISTER = 1L << 54;
    static final long VM_REGISTER = VOID_REGISTER + 1;
    private static final int VALUE_BITS = 56;

    /** The register that reads as null and drops what is written to it. */
    public static final Argument VOID = new Argument(Kind.REGISTER, VOID_REGISTER);

    /** The register that reads as the running {@link VirtualMachine}. */
    public static final Argument VM = new Argument(Kind.REGISTER, VM_REGISTER);

    /** In the order of their codes in an argument word. */
    public enum Kind {
        REGISTER,
        IMMEDIATE,
        CONSTANT,
        FUNCTION
    }

    /** Refuses a value that does not fit an argument word. */
    public Argument {
        if (value > LARGEST || value < -LARGEST) {
            throw new WeftException(value + " does not fit the 56 bits of an argument");
        }
    }

    static Argument fromWord(long word) {
        int code = (int) (word >>> VALUE_BITS);
        Kind[] kinds = Kind.values();
        if (code >= kinds.length) {
            throw new WeftException("unknown argument kind " + code);
        }
        return new Argument(kinds[code], (word << (Long.SIZE - VALUE_BITS)) >> (Long.SIZE - VALUE_BITS));
    }

    static boolean isSpecial(long register) {
        return register >= VOID_REGISTER;
    }

    /** The kind in the top 8 bits and the value in the low 56. */
    @SuppressWarnings("EnumOrdinal") // The order is the encoding.
    public long word() {
        return ((long) kind.ordinal() << VALUE_BITS) | (value & ((1L << VALUE_BITS) - 1));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Argument that && kind == that.kind && value == that.value;
    }

    @Override
    public int hashCode() {
        return Objects.hash(kind, value);
    }
}
