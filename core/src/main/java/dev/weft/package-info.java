/**
 * Loading and running models. Start with {@link dev.weft.Weft#load}, or with {@link dev.weft.CompilationUnit} for
 * Tensor Comprehensions in a string.
 */
@NullMarked
package dev.weft;

import org.jspecify.annotations.NullMarked;
