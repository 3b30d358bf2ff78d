/**
 * Encodes the x86-64 instructions that the emitter needs, and no others. Instructions go in, and position-independent
 * bytes with their constants at the end come out. Nothing here knows of kernels or runs anything.
 */
@NullMarked
package dev.weft.target.x86.assembler;

import org.jspecify.annotations.NullMarked;
