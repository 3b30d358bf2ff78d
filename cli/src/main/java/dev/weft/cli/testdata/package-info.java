/**
 * Folders in ONNX's test-data layout come in; their tensors, and verdicts on a model's outputs, go out. A malformed
 * folder and a wrong output are both a {@code WeftException}. A folder with nothing to compare never passes.
 */
@NullMarked
package dev.weft.cli.testdata;

import org.jspecify.annotations.NullMarked;
