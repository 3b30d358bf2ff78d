/**
 * The machinery of training. What is trained is always an ONNX model whose variables are initialisers; it is lowered
 * into the graph of a step with those as inputs. Nothing here knows the public package {@code train}.
 */
@NullMarked
package dev.weft.training;

import org.jspecify.annotations.NullMarked;
