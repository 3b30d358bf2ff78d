package dev.weft.target.gpu;

import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Writes types, literals and operators as C, avoiding all that C leaves undefined: signed overflow, long shifts, the most
 * negative number over -1, and conversions of floats that do not fit. Arguments are names or parenthesised literals.
 */
record Operators(Dialect dialect) {
    static String type(DataType type) {
        if (!type.isArithmetic()) {
            throw new IllegalStateException("kernels do not compute in " + type);
        }
        return switch (type) {
            case BOOL -> "bool";
            case FLOAT32 -> "float";
            case FLOAT64 -> "double";
            default -> (type.isSigned() ? "i" : "u") + type.bits();
        };
    }

    String literal(DataType type, long bits) {
        if (type == DataType.BOOL) {
            return bits != 0 ? "true" : "false";
        }
        if (type.isFloat()) {
            double value = Scalars.toDouble(type, bits);
            if (!Double.isFinite(value)) {
                DataType word = word(type);
                // PoCL's library converts its arguments to integers, and its optimiser drops all code after one that
                // it knows to be NaN. It cannot know that a launch's number is never negative.
                String veil = dialect == Dialect.OPENCL ? " | (launch < 0)" : "";
                return dialect.floatOfBits(type) + "(" + literal(word, Scalars.wrap(word, bits)) + veil + ")";
            }
            String digits = Double.toHexString(value) + (type == DataType.FLOAT32 ? "f" : "");
            return digits.startsWith("-") ? "(" + digits + ")" : digits;
        }
        String suffix = dialect.longSuffix();
        if (type == DataType.INT64 && bits >= 0) {
            return bits + suffix;
        }
        // C has no negative literals, and the most negative int64 has no positive.
        String digits = bits == Long.MIN_VALUE
                ? "0x8000000000000000U" + suffix
                : bits + (Math.abs(bits) > Integer.MAX_VALUE ? suffix : "");
        return "((" + type(type) + ")" + digits + ")";
    }

    /**
     * @param from the type of the last argument
     * @param last the bits of the last argument, if it is a constant
     */
    String apply(Operator operator, DataType from, DataType to, List<String> arguments, @Nullable Long last) {
        String a = arguments.getFirst();
        String b = arguments.getLast();
        return switch (operator) {
            case SELECT -> a + " ? " + arguments.get(1) + " : " + b;
            case CAST -> cast(from, to, a);
            case REINTERPRET -> reinterpret(from, to, a);
            case LESS -> a + " < " + b;
            case LESS_EQUAL -> a + " <= " + b;
            case EQUAL -> a + " == " + b;
            case NOT_EQUAL -> a + " != " + b;
            case MIN, LESSER, MAX, GREATER -> {
                String order = operator == Operator.MIN || operator == Operator.LESSER ? " < " : " > ";
                boolean keepsNan = from.isFloat() && (operator == Operator.MIN || operator == Operator.MAX);
                yield a + order + b + (keepsNan ? " | " + a + " != " + a : "") + " ? " + a + " : " + b;
            }
            default ->
                from.isFloat()
                        ? onFloats(operator, from, arguments)
                        : "(" + type(to) + ")(" + onIntegers(operator, from, a, b, last) + ")";
        };
    }

    private String onFloats(Operator operator, DataType type, List<String> arguments) {
        String call = "(" + String.join(", ", arguments) + ")";
        return switch (operator) {
            case NEGATE -> "-" + arguments.getFirst();
            case ABS -> dialect.library("fabs", type) + call;
            case FMA -> dialect.library("fma", type) + call;
            case FLOOR -> dialect.library("floor", type) + call;
            case CEIL -> dialect.library("ceil", type) + call;
            case TRUNCATE -> dialect.library("trunc", type) + call;
            case ROUND_EVEN -> dialect.library("rint", type) + call;
            default -> dialect.arithmetic(operator, type, arguments.getFirst(), arguments.getLast());
        };
    }

    /** The result has the right low bits. */
    private static String onIntegers(Operator operator, DataType type, String a, String b, @Nullable Long constant) {
        // Narrower unsigned types would be promoted to int, whose products overflow.
        String unsigned = type.bytes() == Long.BYTES ? "(u64)" : "(u32)";
        String count = "(" + b + " & " + (type.bits() - 1) + ")";
        String negated = "0 - " + unsigned + a;
        return switch (operator) {
            case ADD -> unsigned + a + " + " + unsigned + b;
            case SUBTRACT -> unsigned + a + " - " + unsigned + b;
            case MULTIPLY -> unsigned + a + " * " + unsigned + b;
            case NEGATE -> negated;
            case ABS -> type.isSigned() ? a + " < 0 ? " + negated + " : " + unsigned + a : a;
            case SHIFT_LEFT -> unsigned + a + " << " + count;
            case SHIFT_RIGHT -> a + " >> " + count;
            case AND -> a + " & " + b;
            case OR -> a + " | " + b;
            case XOR -> a + " ^ " + b;
            case NOT -> (type == DataType.BOOL ? "!" : "~") + a;
            case FLOOR_DIVIDE, FLOOR_MODULO, TRUNCATE_DIVIDE, TRUNCATE_REMAINDER ->
                divide(operator, type, a, b, constant, negated);
            default -> throw new IllegalStateException(operator + " is not defined on " + type);
        };
    }

    private static String divide(
            Operator operator, DataType type, String a, String b, @Nullable Long constant, String negated) {
        boolean isQuotient = operator == Operator.FLOOR_DIVIDE || operator == Operator.TRUNCATE_DIVIDE;
        boolean floors = operator == Operator.FLOOR_DIVIDE || operator == Operator.FLOOR_MODULO;
        String remainder = a + " % " + b;
        String result = isQuotient ? a + " / " + b : remainder;
        if (!type.isSigned()) {
            return result;
        }
        long positive = constant == null ? 0 : Math.max(constant, 0);
        if (floors && Long.bitCount(positive) == 1) {
            return isQuotient ? a + " >> " + Long.numberOfTrailingZeros(positive) : a + " & (" + b + " - 1)";
        }
        if (floors) {
            String roundedUp =
                    positive > 0 ? remainder + " < 0" : "(" + remainder + " != 0) & ((" + a + " ^ " + b + ") < 0)";
            result += isQuotient ? " - (" + roundedUp + ")" : " + (" + roundedUp + " ? " + b + " : 0)";
        }
        return positive > 0
                ? result
                : b + " == -1 ? " + (isQuotient ? "(" + type(type) + ")(" + negated + ")" : "0") + " : " + result;
    }

    private String cast(DataType from, DataType to, String a) {
        if (to == DataType.BOOL) {
            return a + " != 0";
        }
        String plain = "(" + type(to) + ")" + a;
        if (!from.isFloat() || to.isFloat()) {
            return plain;
        }
        // Both limits are zero or powers of two, so floats hold them exactly. A NaN fails all three comparisons.
        double beyond = Math.scalb(1.0, to.bits() - (to.isSigned() ? 1 : 0));
        String high = literal(from, Scalars.fromDouble(from, beyond));
        String low = literal(from, Scalars.fromDouble(from, to.isSigned() ? -beyond : 0));
        return a + " >= " + high + " ? " + literal(to, Scalars.highest(to)) + " : " + a + " > " + low + " ? " + plain
                + " : " + a + " <= " + low + " ? " + literal(to, Scalars.lowest(to)) + " : " + literal(to, 0);
    }

    private String reinterpret(DataType from, DataType to, String a) {
        String bits = from.isFloat() ? dialect.bitsOfFloat(from) + "(" + a + ")" : a;
        return to.isFloat()
                ? dialect.floatOfBits(to) + "((" + type(word(to)) + ")" + bits + ")"
                : "(" + type(to) + ")" + bits;
    }

    private static DataType word(DataType type) {
        return type == DataType.FLOAT32 ? DataType.INT32 : DataType.INT64;
    }
}
