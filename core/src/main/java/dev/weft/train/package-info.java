/**
 * Training and fine-tuning. A {@link dev.weft.train.Network} comes from {@link dev.weft.train.Layer}s or from an ONNX
 * file, holds the parameters that training changes, and is saved as ONNX or as an executable. A {@link
 * dev.weft.train.Trainer} trains it on a {@link dev.weft.train.Dataset}, and tells its {@link dev.weft.train.Callback}s.
 */
@NullMarked
package dev.weft.train;

import org.jspecify.annotations.NullMarked;
