package dev.weft.kernel;

/**
 * The program of one thread of a GPU, which is launched as any number of blocks of threads. It is scalar, and differs
 * from a CPU's kernel in these ways:
 *
 * <ul>
 *   <li>It finds its work by {@link Statement.Place}. Of the scalar arguments it has only the sizes, which keep their
 *       positions from {@link Kernel#FIRST_SIZE} on.
 *   <li>{@link Pointer#SCRATCH} is one buffer for the whole launch, of which nothing is reserved.
 *   <li>A thread that fails a {@link Statement.Check} records it and goes on, since barriers may follow. From then on
 *       its loads give zero and its stores do nothing. It still reads shared memory at an address that comes only
 *       from constants, sizes and loops over those, so such a value may decide whether the block reaches a barrier.
 *   <li>A store may be masked, and offsets, indices and loops may be int32.
 * </ul>
 *
 * @param threads in each block
 * @param sharedBytes the size of {@link Pointer#SHARED}
 */
public record GridKernel(Kernel kernel, int threads, long sharedBytes) {}
