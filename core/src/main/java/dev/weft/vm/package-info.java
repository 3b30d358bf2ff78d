/**
 * The bytecode virtual machine. Calls to a builder, or assembly text, come in and give a verified executable; a virtual
 * machine binds it to the functions of its imports and runs it. Bytecode does shape arithmetic, allocation, control
 * flow and launches, never work per element. No instruction runs that the verifier has not seen.
 */
@NullMarked
package dev.weft.vm;

import org.jspecify.annotations.NullMarked;
