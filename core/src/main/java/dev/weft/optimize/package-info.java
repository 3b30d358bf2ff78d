/**
 * Passes from graph to graph, listed in order in {@link dev.weft.optimize.Optimizer}. They know nothing of targets, and
 * keep every node's origins.
 */
@NullMarked
package dev.weft.optimize;

import org.jspecify.annotations.NullMarked;
