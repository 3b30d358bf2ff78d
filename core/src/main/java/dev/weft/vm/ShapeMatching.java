package dev.weft.vm;

import dev.weft.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The builtins that move sizes between values and the shape heap, each size under a pair of a code and an operand. */
final class ShapeMatching {
    private static final int MATCH_EQUAL_TO_OPERAND = 0;
    private static final int MATCH_STORE_IN_HEAP = 1;
    private static final int MATCH_IGNORE = 2;
    private static final int MATCH_EQUAL_TO_HEAP = 3;
    private static final int MAKE_FROM_OPERAND = 0;
    private static final int MAKE_FROM_HEAP = 1;

    private ShapeMatching() {}

    /** {@code (value, heap, n, code, x, ..., [context, [symbol for each axis]])} */
    static @Nullable Object matchShape(Operands in) {
        int rank = pairCount(in, 2);
        int context = 3 + 2 * rank;
        in.expectCount(context, context + 1L + rank);
        long[] sizes;
        if (in.get(0) instanceof Tensor tensor) {
            sizes = tensor.shape();
        } else if (in.get(0) instanceof Shape shape) {
            sizes = shape.sizes;
        } else {
            throw in.mismatch(context, "expected a tensor or a shape, but got " + Values.describe(in.get(0)));
        }
        if (sizes.length != rank) {
            throw in.mismatch(context, "expected rank " + rank + ", but got " + Values.describe(in.get(0)));
        }
        for (int axis = 0; axis < rank; axis++) {
            int pair = 3 + 2 * axis;
            if (!matches(in, pair, sizes[axis])) {
                throw in.mismatch(
                        context,
                        "axis " + axis + " has size " + sizes[axis] + expectation(in, pair, context + 1 + axis));
            }
        }
        return null;
    }

    /** {@code (value, heap, code, x, [context, [symbol]])} */
    static @Nullable Object matchPrimValue(Operands in) {
        if (!(in.get(0) instanceof Long value)) {
            throw in.mismatch(4, "expected an integer, but got " + Values.describe(in.get(0)));
        }
        if (!matches(in, 2, value)) {
            throw in.mismatch(4, "the value is " + value + expectation(in, 2, 5));
        }
        return null;
    }

    /** {@code (heap, n, code, x, ...)} */
    static Shape makeShape(Operands in) {
        long[] sizes = new long[pairCount(in, 1)];
        in.expectCount(2 + 2L * sizes.length, 2 + 2L * sizes.length);
        for (int axis = 0; axis < sizes.length; axis++) {
            sizes[axis] = makeSize(in, 2 + 2 * axis);
        }
        return new Shape(sizes);
    }

    /** The size for the pair at that index, with the heap as argument 0. */
    static long makeSize(Operands in, int pair) {
        long code = in.integer(pair);
        if (code == MAKE_FROM_OPERAND) {
            return in.integer(pair + 1);
        } else if (code == MAKE_FROM_HEAP) {
            return in.heap(0)[slot(in, 0, pair)];
        }
        throw in.fault("unknown code " + code);
    }

    /** Applies the pair at that index, with the heap as argument 1. */
    private static boolean matches(Operands in, int pair, long size) {
        long code = in.integer(pair);
        if (code == MATCH_EQUAL_TO_OPERAND) {
            return size == in.integer(pair + 1);
        } else if (code == MATCH_EQUAL_TO_HEAP) {
            return size == in.heap(1)[slot(in, 1, pair)];
        } else if (code == MATCH_STORE_IN_HEAP) {
            in.heap(1)[slot(in, 1, pair)] = size;
        } else if (code != MATCH_IGNORE) {
            throw in.fault("unknown code " + code);
        }
        return true;
    }

    private static String expectation(Operands in, int pair, int symbolIndex) {
        String symbol = in.get(symbolIndex) instanceof String name ? name : "";
        long operand = in.integer(pair + 1);
        if (in.integer(pair) == MATCH_EQUAL_TO_OPERAND) {
            return symbol.isEmpty() ? ", but must be " + operand : ", but " + symbol + " is " + operand;
        }
        return ", but " + (symbol.isEmpty() ? "symbol " + operand : symbol) + " is " + in.heap(1)[(int) operand];
    }

    private static int pairCount(Operands in, int index) {
        long count = in.integer(index);
        if (count < 0 || count > (in.count() - index - 1) / 2) {
            throw in.fault("rank " + count + " does not fit " + in.count() + " arguments");
        }
        return (int) count;
    }

    private static int slot(Operands in, int heapIndex, int pair) {
        long slot = in.integer(pair + 1);
        int slotCount = in.heap(heapIndex).length;
        if (slot < 0 || slot >= slotCount) {
            throw in.fault("there is no heap slot " + slot + " among " + slotCount);
        }
        return (int) slot;
    }
}
