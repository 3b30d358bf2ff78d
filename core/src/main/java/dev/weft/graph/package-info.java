/**
 * The graph IR. Front ends build it through {@link dev.weft.graph.GraphBuilder}; optimisation rewrites it into
 * another graph; {@link dev.weft.graph.Interpreter} defines what it means.
 *
 * <p>A graph is pure SSA over dense row-major tensors whose extents are {@link dev.weft.graph.Formula formulas} of the
 * inputs' sizes. Every subscript in it is either proved to be in range or wrapped in a check, so later stages may
 * trust any subscript they see.
 *
 * <p>The records that every pass hashes spell out {@code equals} and {@code hashCode}. The generated ones are chains of
 * method handles, which are many times slower in the cold JVM that a compiler runs in.
 */
@NullMarked
package dev.weft.graph;

import org.jspecify.annotations.NullMarked;
