/** What Weft's own packages may do with a tensor, and its users may not. Not exported. */
@NullMarked
package dev.weft.tensor.internal;

import org.jspecify.annotations.NullMarked;
