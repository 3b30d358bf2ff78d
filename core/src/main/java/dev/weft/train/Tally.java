package dev.weft.train;

import dev.weft.graph.Node;

/** A mean over a batch, as a scalar sum and its number of terms. The division is left to double precision. */
record Tally(Node sum, long count) {}
