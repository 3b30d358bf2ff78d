/**
 * Renders a {@link dev.weft.kernel.GridKernel} as source text for a GPU's own compiler. One renderer writes
 * what CUDA C and OpenCL C share, and a dialect supplies the words in which they differ. {@link Convention} says
 * how the result is called. Nothing here touches a device.
 *
 * <p>Every operator has exactly the meaning that {@link dev.weft.graph.Scalars} gives it. The source holds no name, so
 * users' text never reaches a compiler, and equal work gives equal text, which caches find again.
 */
@NullMarked
package dev.weft.target.gpu;

import org.jspecify.annotations.NullMarked;
