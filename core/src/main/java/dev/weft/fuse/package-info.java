/**
 * Cuts an optimised graph into the groups that become kernels. A group's work is a {@link dev.weft.fuse.Routine}: plain
 * data that names no node, weight or target, so identical layers have equal routines and share their code.
 */
@NullMarked
package dev.weft.fuse;

import org.jspecify.annotations.NullMarked;
