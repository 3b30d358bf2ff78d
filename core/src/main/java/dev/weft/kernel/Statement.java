package dev.weft.kernel;

import dev.weft.graph.MathFunction;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One step of a kernel. Offsets, strides, counts and loop bounds are scalar int64 values, in elements. */
public sealed interface Statement {
    /** The same bits in every lane, as {@code Scalars} holds them. A target need not keep them in a register. */
    record Constant(Value result, long bits) implements Statement {}

    /** One of the kernel's scalar arguments: {@link Kernel#FIRST_TILE}, {@link Kernel#END_TILE}, then the sizes. */
    record Argument(Value result, int position) implements Statement {}

    /**
     * A primitive, lane by lane, with the meaning that {@code Scalars} gives it. All lane counts are equal. Both arms of
     * a select are plain values here. An integer divisor is never zero.
     */
    record Compute(Value result, Operator operator, List<Value> arguments) implements Statement {}

    /** A scalar call of {@code MathLibrary}. A CPU target has these only if it runs Java. */
    record Call(Value result, MathFunction function, List<Value> arguments) implements Statement {}

    /** A scalar in every lane. */
    record Broadcast(Value result, Value scalar) implements Statement {}

    /** The vector 0, 1, 2 and so on, of int32 or int64. */
    record Ramp(Value result) implements Statement {}

    /** The bool vector whose first {@code count} lanes are true. The count is from 0 to the number of lanes. */
    record FirstLanes(Value result, Value count) implements Statement {}

    /** Combines all lanes into a scalar, always in the same order. The operator is add, multiply, min or max. */
    record Fold(Value result, Operator operator, Value vector) implements Statement {}

    /** Defines a variable or gives it a new value. */
    record Assign(Value variable, Value source) implements Statement {}

    /** Defines a pointer {@code offset} elements into its buffer. */
    record Locate(Pointer result, Value offset) implements Statement {}

    /**
     * Reads consecutive elements. Lanes that the mask leaves out are zero and touch no memory; a scalar load may be
     * masked too. Any non-zero byte is a true bool.
     */
    record Load(Value result, Address address, @Nullable Value mask) implements Statement {}

    /** As {@link Load} for a vector whose lanes lie {@code stride} elements apart. The stride may be negative. */
    record LoadStrided(
            Value result,
            Address address,
            Value stride,
            @Nullable Value mask) implements Statement {}

    /** Writes consecutive elements. Only vectors are masked. A bool is stored as 0 or 1. */
    record Store(Address address, Value source, @Nullable Value mask) implements Statement {}

    /** Asks for the cache line at an address, which may lie anywhere. A target may ignore it. */
    record Prefetch(Address address) implements Statement {}

    /** {@code for (counter = begin; counter < end; counter += step)}, with a positive step. It may not run at all. */
    record Loop(Value counter, Value begin, Value end, long step, List<Statement> body) implements Statement {}

    /** On a scalar bool. */
    record If(Value condition, List<Statement> body) implements Statement {}

    /**
     * Unless the scalar bool is true, ends the kernel with this status, which is positive, after writing the int64
     * {@code detail} to the first eight bytes of the scratch memory.
     */
    record Check(Value condition, int status, Value detail) implements Statement {}

    /**
     * The inner loop of a contraction, held in registers. For {@code r < rows} and
     * {@code c < vectors * lanes}:
     *
     * <pre>sums[r * sumsRowStride + c] (+)= sum over k &lt; depth of left[r * leftRowStride + k * leftDepthStride]
     *                                                          * right[k * vectors * lanes + c]</pre>
     *
     * Each sum takes its terms in the order of k with fused multiply-adds, so its value does not depend on the tiling.
     *
     * @param multiply {@link Operator#MULTIPLY} for floats, or a {@link dev.weft.graph.DotProduct} for int32 words
     * @param rows from 1 to the shape's rows; further rows of {@code left} and {@code sums} are not touched
     * @param depth may be 0
     * @param accumulate a scalar bool: whether to start from the sums in memory instead of from zero
     * @param ahead what a later tile will read; a target may prefetch it, which never faults
     * @param aheadStride how far {@code ahead} moves for each k, at most two cache lines
     * @param grades to a {@link Grade} for each k, or null. They change the speed and never the result.
     */
    record TileProduct(
            Operation multiply,
            TileShape shape,
            Value rows,
            Value depth,
            Pointer left,
            Value leftRowStride,
            Value leftDepthStride,
            Pointer right,
            Pointer sums,
            Value sumsRowStride,
            Value accumulate,
            Pointer ahead,
            Value aheadStride,
            @Nullable Pointer grades)
            implements Statement {
        public TileProduct(
                Operation multiply,
                TileShape shape,
                Value rows,
                Value depth,
                Pointer left,
                Value leftRowStride,
                Value leftDepthStride,
                Pointer right,
                Pointer sums,
                Value sumsRowStride,
                Value accumulate,
                Pointer ahead,
                Value aheadStride) {
            this(
                    multiply,
                    shape,
                    rows,
                    depth,
                    left,
                    leftRowStride,
                    leftDepthStride,
                    right,
                    sums,
                    sumsRowStride,
                    accumulate,
                    ahead,
                    aheadStride,
                    null);
        }
    }

    /**
     * Transposes a square of floats: {@code to[c * toStride + r] = from[r * fromStride + c]} for r and c below
     * {@code size}, which is the target's {@code transposeSize}.
     */
    record TileTranspose(int size, Pointer from, Value fromStride, Pointer to, Value toStride) implements Statement {}

    /** A statement that only a {@link GridKernel} has. */
    sealed interface OnGrid extends Statement {}

    /** Where the running thread is, as an int64. */
    record Place(Value result, Coordinate coordinate) implements OnGrid {
        public enum Coordinate {
            /** Below {@link GridKernel#threads}. */
            THREAD,
            BLOCK,
            /** How many blocks were launched. */
            BLOCKS
        }
    }

    /**
     * Waits for all threads of the block, after which each sees what the others wrote before, to shared memory or to a
     * buffer. All of them must reach it, so the loops and conditions around it do not depend on the thread.
     */
    record Barrier() implements OnGrid {}

    /** {@code sum} plus the {@link dev.weft.graph.DotProduct} of two int32 words. */
    record DotBytes(Value result, Value unsigned, Value signed, Value sum) implements OnGrid {}

    /**
     * Adds the product of a 16 by k and a k by 8 matrix to 16 by 8 sums, on tensor cores. Each run of
     * {@link #WARP} threads holds one such set of matrices, and all threads of the block must reach the statement. With
     * {@code g = thread % 32 / 4} and {@code t = thread % 4}, a thread holds these (row, column) positions:
     *
     * <pre>
     * sums   (g, 2t)  (g, 2t + 1)  (g + 8, 2t)  (g + 8, 2t + 1)
     * left   (g, t)   (g + 8, t)   (g, t + 4)   (g + 8, t + 4)
     * right  (t, g)   (t + 4, g)</pre>
     *
     * @param operand FLOAT32: k is 8, and the operands are float32 values, which are rounded to TF32. UINT8: k is 32,
     *     the operands are int32 words, of which that at depth d above holds depths 4d to 4d + 3, the bytes on the right
     *     are signed, and the sums are int32.
     * @param sums four variables, of float32 unless said otherwise
     */
    record WarpProduct(DataType operand, List<Value> sums, List<Value> left, List<Value> right) implements OnGrid {
        public static final int WARP = 32;
    }
}
