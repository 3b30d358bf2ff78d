/**
 * Measuring runs: timers, the profiler and its reports, the time evaluator, and tracing.
 *
 * <p>Everything that watches a run is an {@link dev.weft.profile.ExecutionObserver}. Observers are given to one call, so
 * other calls of the same model pay nothing for them.
 */
@NullMarked
package dev.weft.profile;

import org.jspecify.annotations.NullMarked;
