/** Targets turn kernel IR into something that runs. Each has a package of its own below this one. */
@NullMarked
package dev.weft.target;

import org.jspecify.annotations.NullMarked;
