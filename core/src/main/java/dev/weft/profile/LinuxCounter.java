package dev.weft.profile;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import org.jspecify.annotations.Nullable;

/** One event of one thread, and of the threads it starts later, counted in user mode through {@code perf_event_open}. */
@SuppressWarnings("restricted")
final class LinuxCounter implements PerfCollector.Counter {
    // The first published form of struct perf_event_attr, which every kernel accepts.
    private static final int ATTRIBUTE_BYTES = 64;
    private static final long TYPE_OFFSET = 0;
    private static final long SIZE_OFFSET = 4;
    private static final long CONFIG_OFFSET = 8;
    private static final long READ_FORMAT_OFFSET = 32;
    private static final long FLAGS_OFFSET = 40;

    private static final long FORMAT_TOTAL_TIME_ENABLED = 1;
    private static final long FORMAT_TOTAL_TIME_RUNNING = 1 << 1;
    private static final long INHERIT = 1 << 1;
    private static final long EXCLUDE_KERNEL = 1 << 5;
    private static final long EXCLUDE_HYPERVISOR = 1 << 6;
    private static final long FLAG_FD_CLOEXEC = 1 << 3;
    private static final long ANY_PROCESSOR = -1;
    private static final long NO_GROUP = -1;

    private static final int EPERM = 1;
    private static final int ENOENT = 2;
    private static final int ESRCH = 3;
    private static final int EACCES = 13;
    private static final int ENODEV = 19;
    private static final int EOPNOTSUPP = 95;

    /** The C library's {@code syscall}, with this architecture's numbers for it. */
    private record Calls(MethodHandle syscall, long perfEventOpen, long read, long close) {}

    private static @Nullable Calls linked;

    private final Calls calls;
    private final long descriptor;
    private final MemorySegment state;
    private final MemorySegment values = Arena.ofAuto().allocate(JAVA_LONG, 3);

    private LinuxCounter(Calls calls, long descriptor, MemorySegment state) {
        this.calls = calls;
        this.descriptor = descriptor;
        this.state = state;
    }

    /** See {@link PerfCollector.Opener#open}. */
    static @Nullable LinuxCounter open(PerfEvent event, int thread) throws IOException {
        Calls calls = link();
        MemorySegment state = Arena.ofAuto().allocate(Linker.Option.captureStateLayout());
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment attributes = arena.allocate(ATTRIBUTE_BYTES, Long.BYTES);
            attributes.set(JAVA_INT, TYPE_OFFSET, event.type);
            attributes.set(JAVA_INT, SIZE_OFFSET, ATTRIBUTE_BYTES);
            attributes.set(JAVA_LONG, CONFIG_OFFSET, event.config);
            attributes.set(JAVA_LONG, READ_FORMAT_OFFSET, FORMAT_TOTAL_TIME_ENABLED | FORMAT_TOTAL_TIME_RUNNING);
            attributes.set(JAVA_LONG, FLAGS_OFFSET, INHERIT | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR);
            long descriptor = call(
                    calls,
                    state,
                    calls.perfEventOpen(),
                    attributes.address(),
                    thread,
                    ANY_PROCESSOR,
                    NO_GROUP,
                    FLAG_FD_CLOEXEC);
            if (descriptor >= 0) {
                return new LinuxCounter(calls, descriptor, state);
            }
        }
        int error = errno(state);
        if (error == ESRCH) {
            return null;
        }
        throw new IOException(
                switch (error) {
                    case EPERM, EACCES -> "permission is denied (see kernel.perf_event_paranoid)";
                    case ENOENT, ENODEV, EOPNOTSUPP -> "this machine has no such counter";
                    default -> "perf_event_open failed with error " + error;
                });
    }

    @Override
    public PerfCollector.Reading read() {
        if (call(calls, state, calls.read(), descriptor, values.address(), values.byteSize(), 0, 0)
                != values.byteSize()) {
            throw new IllegalStateException("reading a performance counter failed with error " + errno(state));
        }
        return new PerfCollector.Reading(
                values.getAtIndex(JAVA_LONG, 0), values.getAtIndex(JAVA_LONG, 1), values.getAtIndex(JAVA_LONG, 2));
    }

    @Override
    public void close() {
        call(calls, state, calls.close(), descriptor, 0, 0, 0, 0);
    }

    private static synchronized Calls link() throws IOException {
        if (linked == null) {
            String processor = System.getProperty("os.arch", "");
            boolean x86 = processor.equals("amd64") || processor.equals("x86_64");
            if (!System.getProperty("os.name", "").equals("Linux") || !(x86 || processor.equals("aarch64"))) {
                throw new IOException("counters need Linux on x86-64 or AArch64");
            }
            try {
                Linker linker = Linker.nativeLinker();
                MethodHandle syscall = linker.downcallHandle(
                        linker.defaultLookup().findOrThrow("syscall"),
                        FunctionDescriptor.of(
                                JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                        Linker.Option.firstVariadicArg(1),
                        Linker.Option.captureCallState("errno"));
                linked = x86 ? new Calls(syscall, 298, 0, 3) : new Calls(syscall, 241, 63, 57);
            } catch (IllegalCallerException e) {
                throw new IOException("native access is denied (see --enable-native-access)", e);
            } catch (RuntimeException | LinkageError e) {
                throw new IOException("this JVM cannot call the C library (" + e + ")", e);
            }
        }
        return linked;
    }

    private static long call(Calls calls, MemorySegment state, long number, long a, long b, long c, long d, long e) {
        try {
            return (long) calls.syscall().invokeExact(state, number, a, b, c, d, e);
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    private static int errno(MemorySegment state) {
        return state.get(
                JAVA_INT,
                Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno")));
    }
}
