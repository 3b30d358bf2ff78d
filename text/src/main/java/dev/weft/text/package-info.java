/**
 * From text to vectors and scores, all in Java. Start with {@link dev.weft.text.Embedder} or
 * {@link dev.weft.text.CrossEncoder}; {@link dev.weft.text.Tokenizer} also serves alone.
 */
@NullMarked
package dev.weft.text;

import org.jspecify.annotations.NullMarked;
