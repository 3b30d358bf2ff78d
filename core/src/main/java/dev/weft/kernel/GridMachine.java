package dev.weft.kernel;

/**
 * What a schedule needs to know of a GPU.
 *
 * @param maximumThreads in a block
 * @param sharedBytes the most that a block may use
 * @param multiprocessors how many units run blocks side by side
 * @param tensorCores whether {@link Statement.WarpProduct} is worth using
 * @param allowsTf32 whether the user lets products of float32 round their operands to TF32
 */
public record GridMachine(
        int maximumThreads,
        long sharedBytes,
        int multiprocessors,
        boolean float64,
        boolean tensorCores,
        boolean allowsTf32) {}
