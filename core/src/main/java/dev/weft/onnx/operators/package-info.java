/**
 * The operators of the default domain, an enum for each family, with constants spelt as ONNX spells them. A call that
 * fits its signature comes in and values go out. To add an operator, add a constant and its case to a family.
 */
@NullMarked
package dev.weft.onnx.operators;

import org.jspecify.annotations.NullMarked;
