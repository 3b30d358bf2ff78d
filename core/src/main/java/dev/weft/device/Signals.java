package dev.weft.device;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;

/**
 * Takes back the signal handlers that a driver replaces. PoCL skips every integer division by zero in the process, so
 * that Java's would no longer throw, and LLVM takes the signals behind null checks, Ctrl-C and thread dumps.
 */
final class Signals {
    static final Prototype SIGACTION = Prototype.of("int sigaction", "int sig", "* act", "* oact");

    private static final Library C = Library.standardC();
    private static final int STANDARD_SIGNALS = 31;

    /** More than struct sigaction on any system. The handler is its first word. */
    private static final long ACTION_BYTES = 256;

    // Guarded by the class. Overlapping work shares one record, since a later one could be of a driver's handlers.
    private static MemorySegment kept = MemorySegment.NULL;
    private static int working;

    private Signals() {}

    static <T> T keptAcross(Supplier<T> work) {
        if (!C.has(SIGACTION)) {
            return work.get();
        }
        enter();
        try {
            return work.get();
        } finally {
            leave();
        }
    }

    private static synchronized void enter() {
        if (working == 0) {
            kept = actions(Arena.ofAuto());
        }
        working++;
    }

    private static synchronized void leave() {
        working--;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment after = actions(arena);
            for (int signal = 1; signal <= STANDARD_SIGNALS; signal++) {
                long offset = signal * ACTION_BYTES;
                if (after.get(JAVA_LONG, offset) != kept.get(JAVA_LONG, offset)) {
                    C.call(SIGACTION, signal, kept.address() + offset, 0);
                }
            }
        }
    }

    private static MemorySegment actions(Arena arena) {
        MemorySegment actions = arena.allocate((STANDARD_SIGNALS + 1) * ACTION_BYTES, Long.BYTES);
        for (int signal = 1; signal <= STANDARD_SIGNALS; signal++) {
            C.call(SIGACTION, signal, 0, actions.address() + signal * ACTION_BYTES);
        }
        return actions;
    }
}
