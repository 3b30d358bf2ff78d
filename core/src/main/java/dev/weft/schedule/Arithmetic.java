package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.GridMachine;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.List;

/** How a GPU multiplies the tiles of a contraction. */
enum Arithmetic {
    /** Each thread on its own, by fused multiply-adds or dot products of bytes. */
    SCALAR,
    /** On tensor cores, exactly for bytes, and with floats rounded to TF32. */
    WARP,
    /**
     * On tensor cores, with a right side of 16-bit floats, which TF32 holds exactly. The left side has the precision and
     * range of float32 even in a float16 model, and keeps both as the sum of two TF32 values.
     */
    SPLIT_LEFT,
    /** The same with the sides exchanged. */
    SPLIT_RIGHT;

    /** The bits of a float32 that TF32 has too. */
    private static final int TF32_BITS = -1 << 13;

    static Arithmetic of(GridMachine machine, Matrices matrices) {
        if (!machine.tensorCores() || matrices.type() == DataType.FLOAT64) {
            return SCALAR;
        }
        if (matrices.type() == DataType.INT32 || machine.allowsTf32()) {
            return WARP;
        }
        return isHalf(matrices.right().nest().result())
                ? SPLIT_LEFT
                : isHalf(matrices.left().nest().result()) ? SPLIT_RIGHT : SCALAR;
    }

    /** {@code sum + left * right} in one thread. */
    static Value multiplyAdd(KernelBuilder builder, Value left, Value right, Value sum) {
        return sum.type().isFloat()
                ? builder.compute(Operator.FMA, left, right, sum)
                : builder.dotBytes(left, right, sum);
    }

    /** The leading 11 bits of a float32, and the rest. */
    static List<Value> split(KernelBuilder builder, Value whole) {
        Value bits = builder.compute(Operator.REINTERPRET, DataType.INT32, whole);
        Value kept = builder.compute(Operator.AND, bits, builder.constant(DataType.INT32, 1, TF32_BITS));
        Value high = builder.compute(Operator.REINTERPRET, DataType.FLOAT32, kept);
        // An infinity less itself would be NaN.
        Value low = builder.compute(
                Operator.SELECT,
                builder.compute(Operator.EQUAL, whole, high),
                builder.constant(DataType.FLOAT32, 1, 0),
                builder.compute(Operator.SUBTRACT, whole, high));
        return List.of(high, low);
    }

    /** Whether it is decoded from 16 bits into a value that TF32 holds, or chooses by position among such and zeros. */
    private static boolean isHalf(Expr element) {
        if (element instanceof Expr.Apply select
                && select.operation() == Operator.SELECT
                && Expressions.reads(select.argument(0)).isEmpty()) {
            return select.arguments().stream().skip(1).allMatch(arm -> isZero(arm) || isHalf(arm));
        }
        List<Expr.Read> reads = Expressions.reads(element);
        return reads.size() == 1 && reads.getFirst().type() == DataType.UINT16 && fitsForEveryCode(element);
    }

    private static boolean isZero(Expr element) {
        return element instanceof Expr.Literal literal && literal.bits() == 0;
    }

    /** A decoding is bit arithmetic that earlier passes may have rewritten, so it is tried and not recognised. */
    private static boolean fitsForEveryCode(Expr decoding) {
        Expr code = new Expr.Read(DataType.UINT16, 0, List.of());
        List<Expr> parts =
                Expressions.parts(Expressions.rewrite(decoding, part -> part instanceof Expr.Read ? code : part));
        int[][] arguments = new int[parts.size()][];
        for (int position = 0; position < arguments.length; position++) {
            Expr part = parts.get(position);
            if (part instanceof Expr.Indexed || Expressions.isUnsafeDivision(part)) {
                return false;
            }
            arguments[position] =
                    Expressions.children(part).stream().mapToInt(parts::indexOf).toArray();
        }
        long[] values = new long[parts.size()];
        for (int bits = 0; bits <= Character.MAX_VALUE; bits++) {
            for (int position = 0; position < values.length; position++) {
                long[] given = new long[arguments[position].length];
                for (int argument = 0; argument < given.length; argument++) {
                    given[argument] = values[arguments[position][argument]];
                }
                values[position] = switch (parts.get(position)) {
                    case Expr.Literal literal -> literal.bits();
                    case Expr.Apply apply ->
                        Scalars.apply(
                                apply.operation(), apply.arguments().getLast().type(), apply.type(), given);
                    case Expr.Read _, Expr.Indexed _, Expr.Checked _ -> bits;
                };
            }
            int result = (int) values[values.length - 1];
            if ((result & ~TF32_BITS) != 0 && !Float.isNaN(Float.intBitsToFloat(result))) {
                return false;
            }
        }
        return true;
    }
}
