package dev.weft.tune;

import java.util.function.LongSupplier;

/**
 * How to search.
 *
 * @param clock in nanoseconds
 */
public record Settings(
        int population,
        int generations,
        int crossoverPercent,
        int mutationPercent,
        int elites,
        long seed,
        LongSupplier clock) {}
