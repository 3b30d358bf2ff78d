/**
 * The {@code weft} command. Arguments come in; results go to standard output, notes and errors to standard error.
 * Of the library it uses what is exported, and two helpers for files. No output depends on the locale, and only a fault in
 * Weft prints a stack trace. The public classes serve the bench module and are not an API.
 */
@NullMarked
package dev.weft.cli;

import org.jspecify.annotations.NullMarked;
