/**
 * Turns a routine into a kernel for one machine.
 *
 * <p>{@link dev.weft.schedule.Scheduler} flattens the stages into nests over flat buffers and merges the loops that can
 * merge. A template then cuts the work into tiles: a lone contraction by rows and column panels, a window by lines or
 * squares of its image, anything else by rows. The templates for chains of images and for concatenations run others
 * inside their own tiles. Tiles never split a reduction, and its order depends on sizes alone, so results are the same
 * bits for any number of threads.
 *
 * <p>{@link dev.weft.schedule.GridScheduler} turns the same nests into passes for a GPU, each the program of one thread.
 */
@NullMarked
package dev.weft.schedule;

import org.jspecify.annotations.NullMarked;
