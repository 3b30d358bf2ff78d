/**
 * The seam to GPUs. Source text, bytes and launches go in; results and device times come out. The drivers are called
 * through {@code java.lang.foreign} where they are installed, and nothing above this package knows which one it has.
 */
@NullMarked
package dev.weft.device;

import org.jspecify.annotations.NullMarked;
