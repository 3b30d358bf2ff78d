/**
 * Scores the columns of a Spark Dataset with {@link dev.weft.spark.WeftTransformer}. The driver compiles the model and
 * broadcasts its bytes; each executor loads them once and streams its partitions through that model.
 */
@NullMarked
package dev.weft.spark;

import org.jspecify.annotations.NullMarked;
