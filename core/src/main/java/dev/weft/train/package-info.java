/**
 * Training and fine-tuning. A {@link dev.weft.train.Network} comes from {@link dev.weft.train.Layer}s or from an ONNX
 * file, holds the parameters that training changes, and is saved as ONNX or as an executable.
 */
@NullMarked
package dev.weft.train;

import org.jspecify.annotations.NullMarked;
