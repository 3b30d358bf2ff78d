/**
 * Weft's threads: the process's pool of workers, the short-lived threads that load and compile, and the turns that virtual
 * threads take. Work comes in as plain Java and knows nothing of who does it. Every thread is a daemon that holds nothing
 * of its starter's, and the workers end when the last model closes.
 */
@NullMarked
package dev.weft.threads;

import org.jspecify.annotations.NullMarked;
