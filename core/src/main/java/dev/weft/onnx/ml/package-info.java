/**
 * The models of classical machine learning that run as plain Java. A node's attributes come in and are checked once;
 * what is made of them is immutable, and maps tensors to tensors.
 */
@NullMarked
package dev.weft.onnx.ml;

import org.jspecify.annotations.NullMarked;
