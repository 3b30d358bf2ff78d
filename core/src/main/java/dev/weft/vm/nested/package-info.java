/** How Weft's own host functions take part in the invocation that calls them. Not exported. */
@NullMarked
package dev.weft.vm.nested;

import org.jspecify.annotations.NullMarked;
