/** What every writer of files shares. Content comes in, and a file goes out whole or not at all. */
@NullMarked
package dev.weft.io;

import org.jspecify.annotations.NullMarked;
