package dev.weft.target.x86;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import org.jspecify.annotations.Nullable;

/**
 * What generated code needs of the operating system: executable pages, and a way to call them. So far that is Linux.
 *
 * <p>Linking a downcall is slow in a cold JVM, so there is just one, of six integers. A function that takes fewer
 * ignores the other registers.
 */
@SuppressWarnings("restricted")
final class Host {
    static final long HUGE_PAGE_BYTES = 2 << 20;
    static final String DENIED = "native access is denied (see --enable-native-access)";
    private static final int PROT_READ = 1;
    private static final int PROT_WRITE = 2;
    private static final int PROT_EXEC = 4;
    private static final int MAP_PRIVATE = 2;
    private static final int MAP_ANONYMOUS = 0x20;
    private static final int MAP_FAILED = -1;
    private static final int MADV_HUGEPAGE = 14;

    private record Library(
            MethodHandle downcall,
            MemorySegment mmap,
            MemorySegment mprotect,
            MemorySegment munmap,
            MemorySegment madvise) {}

    private static final @Nullable String OBSTACLE;
    /** The JIT trusts a record's fields, so the handle is as constant as if it had a field of its own. */
    private static final @Nullable Library LIBRARY;

    static {
        String obstacle = platformObstacle(System.getProperty("os.name", ""), System.getProperty("os.arch", ""));
        Library library = null;
        if (obstacle == null) {
            try {
                library = link();
            } catch (IllegalCallerException e) {
                obstacle = DENIED;
            } catch (RuntimeException | LinkageError e) {
                obstacle = "this JVM cannot call the C library (" + e + ")";
            }
        }
        OBSTACLE = obstacle;
        LIBRARY = library;
    }

    private Host() {}

    static @Nullable String platformObstacle(String system, String processor) {
        if (!processor.equals("amd64") && !processor.equals("x86_64")) {
            return "the processor is " + processor + ", not x86-64";
        }
        return system.equals("Linux") ? null : "the system is " + system + ", not Linux";
    }

    private static Library link() {
        Linker linker = Linker.nativeLinker();
        MethodHandle downcall = linker.downcallHandle(
                FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));
        SymbolLookup symbols = linker.defaultLookup();
        return new Library(
                downcall,
                symbols.findOrThrow("mmap"),
                symbols.findOrThrow("mprotect"),
                symbols.findOrThrow("munmap"),
                symbols.findOrThrow("madvise"));
    }

    /** Why nothing native can be called here, or null. */
    static @Nullable String obstacle() {
        return OBSTACLE;
    }

    /** Copies code to fresh pages, which are never writable and executable at once. Null if the system refuses. */
    static @Nullable MemorySegment map(byte[] code) {
        Library library = library();
        long address = call(library.mmap, 0, code.length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (address == MAP_FAILED) {
            return null;
        }
        MemorySegment pages = MemorySegment.ofAddress(address).reinterpret(code.length);
        MemorySegment.copy(code, 0, pages, JAVA_BYTE, 0, code.length);
        if ((int) call(library.mprotect, address, code.length, PROT_READ | PROT_EXEC, 0, 0) != 0) {
            unmap(pages);
            return null;
        }
        return pages;
    }

    static void unmap(MemorySegment pages) {
        if (pages.byteSize() > 0) {
            call(library().munmap, pages.address(), pages.byteSize(), 0, 0, 0);
        }
    }

    /** Untouched memory that starts on a huge page and asks to be made of them. Null if the system refuses. */
    static @Nullable MemorySegment mapHugePages(long bytes) {
        long length = bytes + HUGE_PAGE_BYTES;
        long address = call(library().mmap, 0, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (address == MAP_FAILED) {
            return null;
        }
        MemorySegment all = MemorySegment.ofAddress(address).reinterpret(length);
        long start = -address & (HUGE_PAGE_BYTES - 1);
        unmap(all.asSlice(0, start));
        unmap(all.asSlice(start + bytes));
        // Only a hint: a system without huge pages refuses it, and the memory still serves.
        call(library().madvise, address + start, bytes, MADV_HUGEPAGE, 0, 0);
        return all.asSlice(start, bytes);
    }

    /** Calls code that {@link Frame} opened and closed. */
    static int call(MemorySegment code, long argument, long second) {
        return (int) call(code, argument, second, 0, 0, 0);
    }

    private static long call(MemorySegment function, long a, long b, long c, long d, long e) {
        try {
            return (long) library().downcall.invokeExact(function, a, b, c, d, e, 0L);
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable checked) {
            throw new IllegalStateException("a downcall threw a checked exception", checked);
        }
    }

    private static Library library() {
        if (LIBRARY == null) {
            throw new IllegalStateException(OBSTACLE);
        }
        return LIBRARY;
    }
}
