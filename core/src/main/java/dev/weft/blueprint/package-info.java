/**
 * A compiled program as pure data, the same for every target: fused groups go in, and a
 * {@link dev.weft.blueprint.Blueprint} comes out, which the runtime turns into code and the codecs into bytes and back.
 * A blueprint that was read is well-formed, and its routines have yet to be proved safe.
 */
@NullMarked
package dev.weft.blueprint;

import org.jspecify.annotations.NullMarked;
