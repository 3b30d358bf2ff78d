/**
 * Drives the compiler and runs what it makes. An {@link dev.weft.runtime.Engine} takes a graph through optimisation,
 * fusion and scheduling, and returns a {@link dev.weft.runtime.Program}: bytecode whose host functions launch kernels.
 *
 * <p>The bytecode is the same for every target. Code and packed weights belong to the engine, and are shared by all its
 * programs.
 */
@NullMarked
package dev.weft.runtime;

import org.jspecify.annotations.NullMarked;
