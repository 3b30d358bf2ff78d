/**
 * How a run ends early. A thread's interrupt or a deadline comes in, and a {@code RunStoppedException} goes out of the next
 * check. Whatever works or waits for more than a few milliseconds on behalf of a run does so through this package.
 */
@NullMarked
package dev.weft.interrupt;

import org.jspecify.annotations.NullMarked;
