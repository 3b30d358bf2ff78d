package dev.weft.graph;

import dev.weft.tensor.DataType;
import java.util.Locale;
import java.util.function.IntFunction;

/**
 * The sum of the products of the four bytes of two int32 words. Those of the first word are unsigned, and those of the
 * second are signed. A sum of these is a contraction like any other, a quarter as deep as that of the bytes.
 */
public enum DotProduct implements Operation {
    BYTES;

    public static final int BYTES_PER_WORD = Integer.BYTES;

    @Override
    public int arity() {
        return 2;
    }

    @Override
    public boolean accepts(DataType type) {
        return type == DataType.INT32;
    }

    static long evaluate(long unsigned, long signed) {
        long sum = 0;
        for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
            sum += ((unsigned >> shift) & 0xFF) * (byte) (signed >> shift);
        }
        return sum;
    }

    /** The word of four int32 expressions from 0 to 255, the lowest first. */
    public static Expr word(IntFunction<Expr> byteAt) {
        Expr word = byteAt.apply(0);
        for (int place = 1; place < BYTES_PER_WORD; place++) {
            word = Expr.apply(Operator.OR, word, with(Operator.SHIFT_LEFT, byteAt.apply(place), place * Byte.SIZE));
        }
        return word;
    }

    /** The same value in primitives, since targets have this operation only in tile products. */
    public static Expr expand(Expr unsigned, Expr signed) {
        Expr sum = term(unsigned, signed, 0);
        for (int shift = Byte.SIZE; shift < Integer.SIZE; shift += Byte.SIZE) {
            sum = sum.plus(term(unsigned, signed, shift));
        }
        return sum;
    }

    private static Expr term(Expr unsigned, Expr signed, int shift) {
        int top = Integer.SIZE - Byte.SIZE;
        Expr left = with(Operator.AND, with(Operator.SHIFT_RIGHT, unsigned, shift), 0xFF);
        return left.times(with(Operator.SHIFT_RIGHT, with(Operator.SHIFT_LEFT, signed, top - shift), top));
    }

    private static Expr with(Operator operator, Expr word, int number) {
        return Expr.apply(operator, word, Expr.integer(DataType.INT32, number));
    }

    @Override
    public String toString() {
        return "dot_" + name().toLowerCase(Locale.ROOT);
    }
}
