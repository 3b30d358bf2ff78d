/**
 * Reverse-mode differentiation, from graph to graph, before any optimisation. {@link dev.weft.autodiff.Gradients} adds
 * ordinary nodes to the builder that holds the forward ones. The rules know comprehensions and primitives, and no
 * operator of any front end. A gradient that is zero is absent, never a tensor of zeros, until the caller gets it.
 */
@NullMarked
package dev.weft.autodiff;

import org.jspecify.annotations.NullMarked;
