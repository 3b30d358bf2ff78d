/**
 * The ONNX importer. A file comes in and graphs of comprehensions go out. What Weft does not support is refused when
 * the file is opened, all in one message. Opset versions end here.
 */
@NullMarked
package dev.weft.onnx;

import org.jspecify.annotations.NullMarked;
