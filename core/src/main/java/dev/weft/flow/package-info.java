/**
 * Runs the ONNX models that are more than one dense graph. A model's graph comes in and a procedure goes out: bytecode
 * for its branches and loops, which calls compiled regions of dense nodes and operators in plain Java. Whatever code is
 * compiled for is checked before that code runs.
 */
@NullMarked
package dev.weft.flow;

import org.jspecify.annotations.NullMarked;
