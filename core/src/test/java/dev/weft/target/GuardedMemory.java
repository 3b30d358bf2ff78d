package dev.weft.target;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.List;

/**
 * Memory that borders on a page which faults when touched. Outside Linux there are no such pages, and only a segment's
 * own bounds check is left.
 */
@SuppressWarnings("restricted")
public final class GuardedMemory implements AutoCloseable {
    /** A multiple of every page size in use. */
    private static final int GUARD_BYTES = 1 << 16;

    private static final int NO_ACCESS = 0;
    private static final int READ_WRITE = 3;
    private static final MethodHandle MPROTECT = System.getProperty("os.name").equals("Linux")
            ? Linker.nativeLinker()
                    .downcallHandle(
                            Linker.nativeLinker().defaultLookup().findOrThrow("mprotect"),
                            FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, JAVA_INT))
            : null;

    private final Arena arena = Arena.ofConfined();
    private final List<MemorySegment> guards = new ArrayList<>();

    /** Zeroed memory whose last byte is the last before a guard. */
    public MemorySegment beforeGuard(long bytes) {
        long padded = Math.ceilDiv(bytes, GUARD_BYTES) * GUARD_BYTES;
        MemorySegment whole = arena.allocate(padded + GUARD_BYTES, GUARD_BYTES);
        guard(whole.asSlice(padded));
        return whole.asSlice(padded - bytes, bytes);
    }

    /** Zeroed memory whose first byte is the first after a guard. */
    public MemorySegment afterGuard(long bytes) {
        MemorySegment whole = arena.allocate(GUARD_BYTES + bytes, GUARD_BYTES);
        guard(whole.asSlice(0, GUARD_BYTES));
        return whole.asSlice(GUARD_BYTES);
    }

    private void guard(MemorySegment pages) {
        protect(pages, NO_ACCESS);
        guards.add(pages);
    }

    private static void protect(MemorySegment pages, int access) {
        int status;
        try {
            status = MPROTECT == null ? 0 : (int) MPROTECT.invokeExact(pages, pages.byteSize(), access);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
        if (status != 0) {
            throw new IllegalStateException("mprotect failed");
        }
    }

    @Override
    public void close() {
        guards.forEach(pages -> protect(pages, READ_WRITE));
        arena.close();
    }
}
