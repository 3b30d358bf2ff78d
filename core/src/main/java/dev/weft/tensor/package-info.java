/**
 * Tensors and their files. Java arrays and .npy, .npz or .pb files come in and go out. Every tensor is dense,
 * row-major, little-endian and off the heap, and its size in bytes fits a {@code long}.
 */
@NullMarked
package dev.weft.tensor;

import org.jspecify.annotations.NullMarked;
