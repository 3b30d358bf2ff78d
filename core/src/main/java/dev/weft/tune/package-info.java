/**
 * Searches for schedule parameters, and keeps what was found.
 *
 * <p>{@link dev.weft.tune.Search} takes a {@link dev.weft.tune.Subject}, which compiles and runs candidates, and gives
 * those that computed the right result, best first. One comes before the baseline only if it also won when the two ran in
 * turns. All time comes from a clock that is passed in, and all chance from a seed.
 */
@NullMarked
package dev.weft.tune;

import org.jspecify.annotations.NullMarked;
