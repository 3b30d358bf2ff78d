/**
 * What an operator that runs as plain Java is given: its node, its arguments, and guesses about them at load. A value is
 * a {@code Tensor}, a {@code List} for a sequence, or a {@code Map}. An optional is its value, or null.
 */
@NullMarked
package dev.weft.onnx.host;

import org.jspecify.annotations.NullMarked;
