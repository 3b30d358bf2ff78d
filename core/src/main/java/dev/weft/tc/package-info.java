/**
 * The Tensor Comprehensions front end: source text comes in and a graph goes out.
 *
 * <p>{@link dev.weft.tc.Definition#parseAll} lexes, parses and checks, and reports every fault that needs no sizes.
 * {@link dev.weft.tc.Specialization} takes the actual sizes, infers each statement's ranges and lowers to a graph
 * without symbols. Every fault in the source is a {@code WeftException} with its line and column.
 */
@NullMarked
package dev.weft.tc;

import org.jspecify.annotations.NullMarked;
