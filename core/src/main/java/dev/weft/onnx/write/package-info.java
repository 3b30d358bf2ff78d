/**
 * Writes ONNX. New nodes come from a {@code NodeWriter}. An existing file is changed by a {@code ModelEdit}, which
 * copies every field that it does not touch. The result refers to its weights, and holds none until it is read.
 */
@NullMarked
package dev.weft.onnx.write;

import org.jspecify.annotations.NullMarked;
