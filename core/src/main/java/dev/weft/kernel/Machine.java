package dev.weft.kernel;

import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;

/**
 * What a schedule needs to know of a target. Every target has every scalar statement but the call; a loop that needs a
 * vector statement which the target lacks is left scalar.
 */
public interface Machine {
    /**
     * The width of a vector register, or 0 if there are none. A loop has as many lanes as its widest type allows, a type
     * narrower than four bytes counting as four. So vectors of different widths meet in conversions, and the bool from a
     * comparison of one type may select or mask another.
     */
    int vectorBytes();

    /**
     * Whether vectors of this type and length exist: constants, broadcasts, ramps, assignments, and loads and stores
     * with and without masks and strides.
     */
    boolean hasVector(DataType type, int lanes);

    /**
     * Whether an operator works on vectors that exist. Where add, multiply, min or max do, so does folding by them,
     * except on bool.
     *
     * @param from the type of the last argument
     */
    boolean hasVectorOperator(Operator operator, DataType from, DataType to);

    /** Whether {@link Statement.Call} is available. */
    boolean callsJava();

    /** The best tile for a product of floats or int32 words that is at most {@code columns} wide, or else the narrowest. */
    TileShape tile(DataType type, long columns);

    /** Whether a product of words is faster with the {@link Grade} of each row of its panel. */
    default boolean wantsGrades() {
        return false;
    }

    /** The side of a {@link Statement.TileTranspose} of this float type, or 0. It divides every tile's columns. */
    int transposeSize(DataType type);
}
