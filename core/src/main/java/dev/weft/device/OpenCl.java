package dev.weft.device;

import static dev.weft.device.OpenClApi.*;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.WeftException;
import dev.weft.memory.Shortage;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A device of OpenCL 1.2 or later, reached through the loader of installed drivers. */
final class OpenCl implements Backend {
    static final String LIBRARY_SETTING = "weft.opencl.library";
    private static final String DRIVERS = "the OpenCL driver of the GPU's maker (on Debian: nvidia-opencl-icd,"
            + " intel-opencl-icd or mesa-opencl-icd), or pocl-opencl-icd, which runs on the processor";

    /** NVIDIA's compiler adds a few bytes to a kernel's local memory, and then refuses one that asked for all of it. */
    private static final long NVIDIA_RESERVED_BYTES = 64;

    private record Found(long platform, long device, String name) {}

    private final Library library;
    private final long device;
    private final long context;
    private final String name;
    private final Gpu.Limits limits;
    private final String options;
    private final String toolchain;

    OpenCl(int index) {
        library = library();
        Found found = find(library).get(index);
        device = found.device();
        name = found.name();
        String version = text(library, GET_DEVICE_INFO, device, CL_DEVICE_VERSION);
        require(!version.matches("OpenCL 1\\.[01]\\b.*"), "OpenCL 1.2 (it has " + version + ")");
        require(number(CL_DEVICE_COMPILER_AVAILABLE) != 0, "a compiler");
        require(number(CL_DEVICE_ENDIAN_LITTLE) != 0, "little-endian memory");
        String extensions = text(library, GET_DEVICE_INFO, device, CL_DEVICE_EXTENSIONS);
        limits = new Gpu.Limits(
                (int) Math.min(number(CL_DEVICE_MAX_WORK_GROUP_SIZE), number(CL_DEVICE_MAX_WORK_ITEM_SIZES)),
                (int) number(CL_DEVICE_MAX_COMPUTE_UNITS),
                number(CL_DEVICE_LOCAL_MEM_SIZE) - (extensions.contains("cl_nv_") ? NVIDIA_RESERVED_BYTES : 0),
                number(CL_DEVICE_GLOBAL_MEM_SIZE),
                number(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                extensions.contains("cl_khr_fp64"),
                0);
        // Otherwise a division may be off by 2.5 units in the last place. Some drivers print warnings themselves.
        boolean roundsCorrectly = (number(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
        options = "-cl-std=CL1.2 -w" + (roundsCorrectly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
        toolchain = String.join(
                "\n",
                text(library, GET_PLATFORM_INFO, found.platform(), CL_PLATFORM_VERSION),
                name,
                version,
                text(library, GET_DEVICE_INFO, device, CL_DRIVER_VERSION),
                options);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment properties = arena.allocateFrom(JAVA_LONG, CL_CONTEXT_PLATFORM, found.platform(), 0);
            context = Signals.keptAcross(
                    () -> create(CREATE_CONTEXT, properties.address(), 1, pointerTo(arena, device), 0, 0));
        } catch (IllegalStateException e) {
            throw new WeftException(name + " cannot be opened: " + e.getMessage(), e);
        }
    }

    static List<String> names() {
        return find(library()).stream().map(Found::name).toList();
    }

    private static Library library() {
        List<String> files = Settings.get(LIBRARY_SETTING)
                .map(List::of)
                .orElse(List.of(
                        "libOpenCL.so.1",
                        "libOpenCL.so",
                        "OpenCL.dll",
                        "/System/Library/Frameworks/OpenCL.framework/OpenCL"));
        return Library.find(files)
                .orElseThrow(() -> new WeftException("OpenCL is not installed: " + files.getFirst()
                        + " cannot be loaded. Install ocl-icd-libopencl1 and " + DRIVERS));
    }

    /** Drivers are loaded and started by the first question. */
    private static synchronized List<Found> find(Library library) {
        return Signals.keptAcross(() -> enumerate(library));
    }

    private static List<Found> enumerate(Library library) {
        List<Found> found = new ArrayList<>();
        long[] platforms = list(library, GET_PLATFORM_IDS);
        for (int type : List.of(CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU)) {
            for (long platform : platforms) {
                for (long device : list(library, GET_DEVICE_IDS, platform, type)) {
                    String name = text(library, GET_DEVICE_INFO, device, CL_DEVICE_NAME);
                    if (found.stream().noneMatch(other -> other.device() == device)) {
                        found.add(new Found(platform, device, type == CL_DEVICE_TYPE_CPU ? name + " (a CPU)" : name));
                    }
                }
            }
        }
        if (found.isEmpty()) {
            throw new WeftException("OpenCL finds no device. Install " + DRIVERS);
        }
        return found;
    }

    /** Having none is an error to OpenCL, and one broken driver must not hide the others, so any error means none. */
    private static long[] list(Library library, Prototype query, long... subject) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment count = arena.allocate(JAVA_INT);
            if (library.call(query, append(subject, 0, 0, count.address())) != CL_SUCCESS) {
                return new long[0];
            }
            int length = count.get(JAVA_INT, 0);
            MemorySegment handles = arena.allocate(JAVA_LONG, length);
            return library.call(query, append(subject, length, handles.address(), 0)) == CL_SUCCESS
                    ? handles.toArray(JAVA_LONG)
                    : new long[0];
        }
    }

    /** The answer to any of the clGet...Info functions, and zeros that end a text or widen a number. */
    private static MemorySegment info(Library library, Arena arena, Prototype query, long... subject) {
        MemorySegment size = arena.allocate(JAVA_LONG);
        check(query, library.call(query, append(subject, 0, 0, size.address())));
        long bytes = size.get(JAVA_LONG, 0);
        MemorySegment answer = arena.allocate(bytes + Long.BYTES, Long.BYTES);
        check(query, library.call(query, append(subject, bytes, answer.address(), 0)));
        return answer;
    }

    private static String text(Library library, Prototype query, long... subject) {
        try (Arena arena = Arena.ofConfined()) {
            return info(library, arena, query, subject).getString(0).strip();
        }
    }

    private long number(int property) {
        try (Arena arena = Arena.ofConfined()) {
            return info(library, arena, GET_DEVICE_INFO, device, property).get(JAVA_LONG, 0);
        }
    }

    /** For an answer that is known to have eight bytes. */
    private long word(Prototype query, long... subject) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment answer = arena.allocate(JAVA_LONG);
            call(query, append(subject, Long.BYTES, answer.address(), 0));
            return answer.get(JAVA_LONG, 0);
        }
    }

    private static long[] append(long[] first, long... rest) {
        long[] all = Arrays.copyOf(first, first.length + rest.length);
        System.arraycopy(rest, 0, all, first.length, rest.length);
        return all;
    }

    private static long pointerTo(Arena arena, long value) {
        return arena.allocateFrom(JAVA_LONG, value).address();
    }

    private void require(boolean holds, String feature) {
        if (!holds) {
            throw new WeftException(name + " lacks " + feature + ". Update its driver, or choose another device with "
                    + Settings.variable(Driver.OPENCL.deviceSetting()));
        }
    }

    private static boolean isShortage(long status) {
        return status == CL_MEM_OBJECT_ALLOCATION_FAILURE
                || status == CL_OUT_OF_RESOURCES
                || status == CL_OUT_OF_HOST_MEMORY;
    }

    private static void check(Prototype function, long status) {
        if (status != CL_SUCCESS) {
            String failure = function.symbol() + " gave error " + status;
            throw isShortage(status)
                    ? new Shortage("the OpenCL device is out of memory or other resources (" + failure
                            + "). Use smaller inputs, or close other programs that use it")
                    : new IllegalStateException(failure);
        }
    }

    private void call(Prototype function, long... arguments) {
        check(function, library.call(function, arguments));
    }

    /** For the functions that give an object, and their status through a last parameter. */
    private long create(Prototype function, long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment status = arena.allocate(JAVA_INT);
            long object = library.call(function, append(arguments, status.address()));
            check(function, status.get(JAVA_INT, 0));
            return object;
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public Gpu.Limits limits() {
        return limits;
    }

    @Override
    public String toolchain() {
        return toolchain;
    }

    @Override
    public long allocate(long bytes) {
        return library.call(CREATE_BUFFER, context, CL_MEM_READ_WRITE, bytes, 0, 0);
    }

    @Override
    public void free(long buffer) {
        call(RELEASE_MEM_OBJECT, buffer);
    }

    @Override
    public Built build(String source, boolean wantsBinary) {
        try (Arena arena = Arena.ofConfined()) {
            long strings = pointerTo(arena, arena.allocateFrom(source).address());
            long program = create(CREATE_PROGRAM_WITH_SOURCE, context, 1, strings, 0);
            try {
                long status = compile(program);
                if (status == CL_BUILD_PROGRAM_FAILURE) {
                    throw new IllegalStateException(name + " cannot compile a kernel:\n"
                            + text(library, GET_PROGRAM_BUILD_INFO, program, device, CL_PROGRAM_BUILD_LOG));
                }
                check(BUILD_PROGRAM, status);
                MemorySegment binary =
                        arena.allocate(wantsBinary ? word(GET_PROGRAM_INFO, program, CL_PROGRAM_BINARY_SIZES) : 0);
                if (binary.byteSize() > 0) {
                    long binaries = pointerTo(arena, binary.address());
                    call(GET_PROGRAM_INFO, program, CL_PROGRAM_BINARIES, Long.BYTES, binaries, 0);
                }
                return new Built(program, binary.toArray(JAVA_BYTE));
            } catch (RuntimeException e) {
                unload(program);
                throw e;
            }
        }
    }

    private long compile(long program) {
        try (Arena arena = Arena.ofConfined()) {
            long text = arena.allocateFrom(options).address();
            // Some drivers load their compiler only now.
            return Signals.keptAcross(
                    () -> library.call(BUILD_PROGRAM, program, 1, pointerTo(arena, device), text, 0, 0));
        }
    }

    @Override
    public long load(byte[] binary) {
        try (Arena arena = Arena.ofConfined()) {
            long devices = pointerTo(arena, device);
            long lengths = pointerTo(arena, binary.length);
            long binaries =
                    pointerTo(arena, arena.allocateFrom(JAVA_BYTE, binary).address());
            long program = library.call(CREATE_PROGRAM_WITH_BINARY, context, 1, devices, lengths, binaries, 0, 0);
            if (program != 0 && compile(program) != CL_SUCCESS) {
                unload(program);
                return 0;
            }
            return program;
        }
    }

    @Override
    public void unload(long module) {
        call(RELEASE_PROGRAM, module);
    }

    @Override
    public long function(long module, String name) {
        try (Arena arena = Arena.ofConfined()) {
            return create(CREATE_KERNEL, module, arena.allocateFrom(name).address());
        }
    }

    @Override
    public int threadsPerBlock(long function) {
        return (int) word(GET_KERNEL_WORK_GROUP_INFO, function, device, CL_KERNEL_WORK_GROUP_SIZE);
    }

    @Override
    public void releaseFunction(long function) {
        call(RELEASE_KERNEL, function);
    }

    @Override
    public long newQueue() {
        return create(CREATE_COMMAND_QUEUE, context, device, CL_QUEUE_PROFILING_ENABLE);
    }

    @Override
    public void releaseQueue(long queue) {
        call(RELEASE_COMMAND_QUEUE, queue);
    }

    @Override
    public void upload(long queue, long address, long buffer, long offset, long bytes) {
        call(ENQUEUE_WRITE_BUFFER, queue, buffer, CL_TRUE, offset, bytes, address, 0, 0, 0);
        // A blocking write only promises to have read the host's memory, and another queue may use the buffer next.
        finish(queue);
    }

    @Override
    public void download(long queue, long buffer, long offset, long address, long bytes) {
        call(ENQUEUE_READ_BUFFER, queue, buffer, CL_TRUE, offset, bytes, address, 0, 0, 0);
    }

    @Override
    public void copy(long queue, long source, long sourceOffset, long destination, long destinationOffset, long bytes) {
        call(ENQUEUE_COPY_BUFFER, queue, source, destination, sourceOffset, destinationOffset, bytes, 0, 0, 0);
    }

    @Override
    public void fill(long queue, long buffer, long offset, long bytes, byte value) {
        try (Arena arena = Arena.ofConfined()) {
            long pattern = arena.allocateFrom(JAVA_BYTE, value).address();
            call(ENQUEUE_FILL_BUFFER, queue, buffer, pattern, 1, offset, bytes, 0, 0, 0);
        }
    }

    @Override
    public void launch(long queue, long function, long blocks, int threads, long dynamicSharedBytes, long[] arguments) {
        try (Arena arena = Arena.ofConfined()) {
            long values = arena.allocateFrom(JAVA_LONG, append(arguments, blocks * threads, threads))
                    .address();
            for (int i = 0; i < arguments.length; i++) {
                call(SET_KERNEL_ARG, function, i, Long.BYTES, values + (long) i * Long.BYTES);
            }
            long globalSize = values + (long) arguments.length * Long.BYTES;
            call(ENQUEUE_ND_RANGE_KERNEL, queue, function, 1, 0, globalSize, globalSize + Long.BYTES, 0, 0, 0);
        }
        // A driver may otherwise hold the launch back until the host waits.
        call(FLUSH, queue);
    }

    @Override
    public long mark(long queue) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment event = arena.allocate(JAVA_LONG);
            call(ENQUEUE_MARKER_WITH_WAIT_LIST, queue, 0, 0, event.address());
            call(FLUSH, queue);
            return event.get(JAVA_LONG, 0);
        }
    }

    @Override
    public void await(long event) {
        try (Arena arena = Arena.ofConfined()) {
            call(WAIT_FOR_EVENTS, 1, pointerTo(arena, event));
        }
    }

    @Override
    public long nanosecondsBetween(long earlier, long later) {
        return word(GET_EVENT_PROFILING_INFO, later, CL_PROFILING_COMMAND_END)
                - word(GET_EVENT_PROFILING_INFO, earlier, CL_PROFILING_COMMAND_END);
    }

    @Override
    public void releaseEvent(long event) {
        call(RELEASE_EVENT, event);
    }

    @Override
    public void finish(long queue) {
        call(FINISH, queue);
    }
}
