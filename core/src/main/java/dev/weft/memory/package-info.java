/**
 * Off-heap memory and who owns it. Byte counts come in and {@link dev.weft.memory.Storage} goes out. Whatever is
 * allocated here starts on a 64-byte boundary, and no restricted method is used, so it works where native access is
 * denied.
 */
@NullMarked
package dev.weft.memory;

import org.jspecify.annotations.NullMarked;
