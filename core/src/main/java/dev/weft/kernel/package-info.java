/**
 * The kernel IR: structured loops over flat buffers, with masked vectors and a tile product. Schedules produce it
 * through {@link dev.weft.kernel.KernelBuilder}, and each target renders it statement by statement.
 *
 * <p>By this stage all decisions are made: invariant work is hoisted, tails are masked and checks are explicit. A
 * kernel touches only the elements that its active lanes name.
 */
@NullMarked
package dev.weft.kernel;

import org.jspecify.annotations.NullMarked;
