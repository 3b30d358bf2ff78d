/**
 * Spring AI's {@code EmbeddingModel} on Weft, with no native library. Only the auto-configuration needs Spring Boot.
 */
@NullMarked
package dev.weft.springai;

import org.jspecify.annotations.NullMarked;
