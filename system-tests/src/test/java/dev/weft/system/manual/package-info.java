/**
 * Runs the examples of README.md and docs/ straight from the Markdown.
 *
 * <p>A page runs from top to bottom in a folder that has {@code ./weft}, {@code examples/} and {@code target/models/}.
 * Its {@code java} blocks are the body of one method. A {@code sh} block must succeed. A {@code console} block holds
 * commands after {@code $} and what they print, and an {@code output} block what the block before it printed; in both,
 * {@code ...} stands for any text. A comment that begins with the line {@code <!-- setup java} or {@code <!-- setup sh}
 * is a block that readers do not see. Comments just above a block mark it:
 *
 * <ul>
 *   <li>{@code not run: REASON}: it is only compiled, or parsed with the arguments of {@code weft}.
 *   <li>{@code quotes FILE}: its lines stand in that file, in order.
 *   <li>{@code numbers vary}: a number in its output matches any number.
 *   <li>{@code file NAME}: it is written to that file.
 * </ul>
 */
@NullMarked
package dev.weft.system.manual;

import org.jspecify.annotations.NullMarked;
