package dev.weft.profile;

/** Something that a thread, named here, did between two readings of {@link System#nanoTime}. */
public record Span(String name, String thread, long startNanos, long endNanos) {}
