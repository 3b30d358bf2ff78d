/** What Weft's own packages may do with a VM: share a pool, save a module, and take part in an invocation. Not exported. */
@NullMarked
package dev.weft.vm.internal;

import org.jspecify.annotations.NullMarked;
