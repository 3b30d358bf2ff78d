/**
 * The container of a .weft file: numbers, strings and blocks of bytes go in, and the same come out. Nothing is decoded
 * before its checksum has matched, and no count is believed beyond the bytes that remain. What the values mean is for
 * each module to say.
 */
@NullMarked
package dev.weft.format;

import org.jspecify.annotations.NullMarked;
