/** The work of the operators on strings, as plain Java. Everything here is immutable once made. */
@NullMarked
package dev.weft.onnx.text;

import org.jspecify.annotations.NullMarked;
