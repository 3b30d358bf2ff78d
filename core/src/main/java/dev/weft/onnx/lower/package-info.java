/**
 * What operators are written with. A node and its inputs come in as a {@link dev.weft.onnx.lower.Call}, and
 * comprehensions go out. One whose few elements follow from constants and sizes is evaluated instead of emitted, so no
 * operator needs a second rule for shape arithmetic.
 */
@NullMarked
package dev.weft.onnx.lower;

import org.jspecify.annotations.NullMarked;
