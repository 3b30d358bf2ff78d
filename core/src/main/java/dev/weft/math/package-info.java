/**
 * Library functions written in primitive operators, without branches or tables, so that every target can vectorise
 * them. {@link dev.weft.math.MathExpansion} is the way in.
 *
 * <p>An expansion is right for every argument, within the bound that its method states, and has C's special cases.
 * Bounds are in units in the last place (ULP) of the result. They rely on each operator rounding as written, so the
 * result must not be reassociated.
 */
@NullMarked
package dev.weft.math;

import org.jspecify.annotations.NullMarked;
