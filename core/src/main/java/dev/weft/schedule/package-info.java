/**
 * Turns a routine into a kernel for one machine.
 *
 * <p>{@link dev.weft.schedule.Scheduler} flattens the stages into nests over flat buffers and merges the loops that can
 * merge. One of two templates then cuts the work into tiles: a lone contraction by rows and column panels, anything else
 * by rows. Tiles never split a reduction, and its order depends on sizes alone, so results are the same bits for any
 * number of threads.
 */
@NullMarked
package dev.weft.schedule;

import org.jspecify.annotations.NullMarked;
