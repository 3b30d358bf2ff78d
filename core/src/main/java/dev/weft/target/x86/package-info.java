/**
 * The {@code avx2} and {@code avx512} targets: kernel IR goes in, and machine code that runs in this process comes out.
 *
 * <p>{@code Liveness} finds how long each value lives, {@code RegisterAllocator} gives it a register or a stack slot for
 * that time, and {@code KernelEmitter} renders the statements one by one. A few registers are never allocated, so any
 * statement can be rendered wherever its operands lie. {@code Host} and {@code Frame} alone know the operating system.
 *
 * <p>How values are held:
 *
 * <ul>
 *   <li>A scalar integer or bool fills a general register, extended as {@code Scalars} holds it. A pointer is an address.
 *   <li>A scalar float is the first lane of a 16-byte vector, and is computed on by the same instructions as vectors.
 *   <li>An integer narrower than four bytes is extended to a four-byte lane.
 *   <li>A vector of bools is a mask register on AVX-512, where bits beyond its lanes mean nothing. On AVX2 it has
 *       four-byte lanes of all zeros or all ones.
 * </ul>
 */
@NullMarked
package dev.weft.target.x86;

import org.jspecify.annotations.NullMarked;
