/**
 * LangChain4j's {@code EmbeddingModel} and {@code ScoringModel} on Weft. They answer as LangChain4j's own in-process
 * models do, and need no native library.
 */
@NullMarked
package dev.weft.langchain4j;

import org.jspecify.annotations.NullMarked;
