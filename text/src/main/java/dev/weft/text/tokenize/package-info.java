/**
 * Hugging Face's tokenizer.json comes in, and a {@link dev.weft.text.tokenize.Pipeline} goes out, which turns text into
 * the tokens that Hugging Face's library gives, quirks included. Every stage is immutable, sees only well-formed
 * UTF-16, and recurses over the file's structure alone, never over the text.
 */
@NullMarked
package dev.weft.text.tokenize;

import org.jspecify.annotations.NullMarked;
