/**
 * ONNX files as plain data. Wire bytes come in; a model goes out whose nodes are in order and whose names are each
 * defined once. Nothing here knows what an operator means, and weights stay in the file.
 */
@NullMarked
package dev.weft.onnx.file;

import org.jspecify.annotations.NullMarked;
