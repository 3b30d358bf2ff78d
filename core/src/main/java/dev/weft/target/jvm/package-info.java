/**
 * The target that runs anywhere: kernel IR becomes the bytecode of a hidden class, which goes when its kernel does.
 *
 * <p>Generated code reaches memory only through the segments that it is given, so it needs no native access and every
 * access is checked. A pointer's value is a byte offset in its buffer. Only generated code names the Vector API, so
 * that module is optional.
 */
@NullMarked
package dev.weft.target.jvm;

import org.jspecify.annotations.NullMarked;
