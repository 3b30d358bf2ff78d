/**
 * Runs the graph's primitives as plain Java, the same on every target. A routine comes in, and a plan and its code go out
 * in the form that generated kernels have, so threads, weights and the profiler treat both alike. All memory is reached
 * through segments, which check their bounds.
 */
@NullMarked
package dev.weft.primitive;

import org.jspecify.annotations.NullMarked;
