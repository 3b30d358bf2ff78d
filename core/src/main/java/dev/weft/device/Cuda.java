package dev.weft.device;

import static dev.weft.device.CudaApi.*;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.WeftException;
import dev.weft.memory.Shortage;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;

/** An NVIDIA card, through the driver API. It uses the card's primary context, as other libraries in the process do. */
final class Cuda implements Backend {
    static final String LIBRARY_SETTING = "weft.cuda.library";

    /** A context is current on a thread of the system, and a virtual thread may leave its own between two calls. */
    private static final Executor PLATFORM_THREADS = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("weft-cuda-", 0).factory());

    private final Library library;
    private final Nvrtc nvrtc;
    private final String name;
    private final Gpu.Limits limits;
    private final String driverVersion;
    private final String toolchain;
    private final long context;

    /** Where cuCtxPopCurrent writes what nobody reads. */
    private final MemorySegment popped = Arena.ofAuto().allocate(JAVA_LONG);

    Cuda(int index) {
        library = library();
        nvrtc = Nvrtc.open();
        long device = device(library, index);
        name = name(library, device);
        LongUnaryOperator attribute = key -> query(library, DEVICE_GET_ATTRIBUTE, key, device);
        long memoryBytes = query(library, DEVICE_TOTAL_MEM, device);
        limits = new Gpu.Limits(
                (int) attribute.applyAsLong(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                (int) attribute.applyAsLong(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                Math.max(
                        attribute.applyAsLong(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
                        attribute.applyAsLong(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)),
                memoryBytes,
                memoryBytes,
                true,
                (int) (10 * attribute.applyAsLong(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
                        + attribute.applyAsLong(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)));
        long version = query(library, DRIVER_GET_VERSION);
        driverVersion = version / 1000 + "." + version % 1000 / 10;
        toolchain = String.join(
                "\n",
                name,
                "CUDA " + driverVersion,
                "NVRTC " + nvrtc.version(),
                String.join(" ", nvrtc.options(limits.computeCapability())));
        try {
            context = query(library, DEVICE_PRIMARY_CTX_RETAIN, device);
        } catch (IllegalStateException e) {
            throw new WeftException(
                    name + " cannot be opened, and may be another process's alone: " + e.getMessage(), e);
        }
    }

    static List<String> names() {
        Library library = library();
        int count = (int) query(library, DEVICE_GET_COUNT);
        if (count == 0) {
            throw unusable(library, CUDA_ERROR_NO_DEVICE);
        }
        return IntStream.range(0, count)
                .mapToObj(index -> name(library, device(library, index)))
                .toList();
    }

    private static Library library() {
        List<String> files = Settings.get(LIBRARY_SETTING).map(List::of).orElse(List.of("libcuda.so.1", "nvcuda.dll"));
        Library library = Library.find(files)
                .orElseThrow(() -> new WeftException("CUDA needs an NVIDIA card and its driver, and " + files.getFirst()
                        + " cannot be loaded. Install NVIDIA's driver (on Debian: nvidia-driver and libcuda1);"
                        + " a container must also be started with --gpus all"));
        long status = library.call(INIT, 0);
        if (status != CUDA_SUCCESS) {
            throw unusable(library, status);
        }
        return library;
    }

    private static WeftException unusable(Library library, long status) {
        return new WeftException(
                switch ((int) status) {
                    case CUDA_ERROR_NO_DEVICE ->
                        "NVIDIA's driver finds no card. See what nvidia-smi lists, and whether CUDA_VISIBLE_DEVICES hides it";
                    case CUDA_ERROR_STUB_LIBRARY ->
                        "libcuda is the toolkit's stub, which is only for linking. Install NVIDIA's driver, and take the"
                                + " stubs folder off LD_LIBRARY_PATH";
                    default ->
                        "NVIDIA's driver does not start: " + errorName(library, status)
                                + ". See whether nvidia-smi works, and reinstall the driver if not";
                });
    }

    private static long device(Library library, int index) {
        return (int) query(library, DEVICE_GET, index);
    }

    private static String name(Library library, long device) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(256);
            check(library, DEVICE_GET_NAME, library.call(DEVICE_GET_NAME, text.address(), text.byteSize() - 1, device));
            return text.getString(0);
        }
    }

    private static String errorName(Library library, long status) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment text = arena.allocate(JAVA_LONG);
            library.call(GET_ERROR_NAME, status, text.address());
            return Library.text(text.get(JAVA_LONG, 0)) + " (" + status + ")";
        }
    }

    private static void check(Library library, Prototype function, long status) {
        if (status == CUDA_ERROR_OUT_OF_MEMORY) {
            throw new Shortage("the CUDA device is out of memory in " + function.symbol()
                    + ". Use smaller inputs, or close other programs that use it");
        }
        if (status != CUDA_SUCCESS) {
            String failure = function.symbol() + " gave " + errorName(library, status);
            String lost = ". No later call of this process can use the device, so restart it";
            throw switch ((int) status) {
                case CUDA_ERROR_LAUNCH_TIMEOUT ->
                    new WeftException("a kernel ran longer than a card that drives a display allows: " + failure + lost
                            + ", with smaller inputs or another card");
                case CUDA_ERROR_ILLEGAL_ADDRESS,
                        CUDA_ERROR_HARDWARE_STACK_ERROR,
                        CUDA_ERROR_ILLEGAL_INSTRUCTION,
                        CUDA_ERROR_MISALIGNED_ADDRESS,
                        CUDA_ERROR_INVALID_ADDRESS_SPACE,
                        CUDA_ERROR_INVALID_PC,
                        CUDA_ERROR_LAUNCH_FAILED -> new Crash("an earlier kernel crashed: " + failure + lost);
                default -> new IllegalStateException(failure);
            };
        }
    }

    /** Every later call fails alike, so it says nothing of the call that reports it. */
    private static final class Crash extends IllegalStateException {
        private static final long serialVersionUID = 1;

        Crash(String message) {
            super(message);
        }
    }

    /** For a function that needs no context, and answers through its first parameter. An int is the zeroed word's low half. */
    private static long query(Library library, Prototype function, long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment answer = arena.allocate(JAVA_LONG);
            check(library, function, library.call(function, prepend(answer, arguments)));
            return answer.get(JAVA_LONG, 0);
        }
    }

    /** The same for a function that needs the context. */
    private long get(Prototype function, long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment answer = arena.allocate(JAVA_LONG);
            call(function, prepend(answer, arguments));
            return answer.get(JAVA_LONG, 0);
        }
    }

    private static long[] prepend(MemorySegment first, long... rest) {
        long[] all = new long[rest.length + 1];
        all[0] = first.address();
        System.arraycopy(rest, 0, all, 1, rest.length);
        return all;
    }

    private void call(Prototype function, long... arguments) {
        check(library, function, attempt(function, arguments));
    }

    /** Gives the status. The thread's own context is put back, since another library may rely on it. */
    private long attempt(Prototype function, long... arguments) {
        if (Thread.currentThread().isVirtual()) {
            try {
                // An interrupt does not end this wait, so the memory behind the arguments outlives the call.
                return CompletableFuture.supplyAsync(() -> attempt(function, arguments), PLATFORM_THREADS)
                        .join();
            } catch (CompletionException e) {
                throw e.getCause() instanceof RuntimeException cause ? cause : e;
            }
        }
        long status = library.call(CTX_PUSH_CURRENT, context);
        if (status != CUDA_SUCCESS) {
            return status;
        }
        try {
            return library.call(function, arguments);
        } finally {
            library.call(CTX_POP_CURRENT, popped.address());
        }
    }

    /**
     * CUDA does not promise to wait for the launches that use what it frees. Errors are left for the next wait to report:
     * after a kernel's fault every call fails, and closing must not hide the first failure.
     */
    private void releaseWhenIdle(Prototype release, long handle) {
        attempt(CTX_SYNCHRONIZE);
        attempt(release, handle);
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
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment address = arena.allocate(JAVA_LONG);
            long status = attempt(MEM_ALLOC, address.address(), bytes);
            if (status == CUDA_ERROR_OUT_OF_MEMORY) {
                return 0;
            }
            check(library, MEM_ALLOC, status);
            return address.get(JAVA_LONG, 0);
        }
    }

    @Override
    public void free(long buffer) {
        releaseWhenIdle(MEM_FREE, buffer);
    }

    @Override
    public Built build(String source, boolean wantsBinary) {
        byte[] image = nvrtc.compile(source, limits.computeCapability()).image();
        try {
            return new Built(loadImage(image), image);
        } catch (Crash earlier) {
            throw earlier;
        } catch (IllegalStateException e) {
            throw new WeftException(
                    "the driver, for CUDA " + driverVersion + ", does not load a kernel from NVRTC " + nvrtc.version()
                            + ": " + e.getMessage()
                            + ". If NVRTC is the newer, update the driver or install an older one",
                    e);
        }
    }

    @Override
    public long load(byte[] binary) {
        try {
            return loadImage(binary);
        } catch (IllegalStateException rejected) {
            return 0;
        }
    }

    private long loadImage(byte[] image) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment copy = arena.allocate(image.length, Long.BYTES);
            MemorySegment.copy(image, 0, copy, JAVA_BYTE, 0, image.length);
            return get(MODULE_LOAD_DATA, copy.address());
        }
    }

    @Override
    public void unload(long module) {
        releaseWhenIdle(MODULE_UNLOAD, module);
    }

    @Override
    public long function(long module, String name) {
        try (Arena arena = Arena.ofConfined()) {
            long function =
                    get(MODULE_GET_FUNCTION, module, arena.allocateFrom(name).address());
            // A launch gets over 48 KiB only by this leave. It is a ceiling, and takes nothing from smaller launches.
            long dynamicBytes =
                    limits.sharedBytes() - get(FUNC_GET_ATTRIBUTE, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
            if (limits.computeCapability() >= 70) {
                call(FUNC_SET_ATTRIBUTE, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, dynamicBytes);
            }
            return function;
        }
    }

    @Override
    public int threadsPerBlock(long function) {
        return (int) get(FUNC_GET_ATTRIBUTE, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
    }

    @Override
    public void releaseFunction(long function) {
        // It goes with its module.
    }

    @Override
    public long newQueue() {
        return get(STREAM_CREATE, CU_STREAM_NON_BLOCKING);
    }

    @Override
    public void releaseQueue(long queue) {
        attempt(STREAM_DESTROY, queue);
    }

    @Override
    public void upload(long queue, long address, long buffer, long offset, long bytes) {
        call(MEMCPY_HOST_TO_DEVICE_ASYNC, buffer + offset, address, bytes, queue);
        finish(queue);
    }

    @Override
    public void download(long queue, long buffer, long offset, long address, long bytes) {
        call(MEMCPY_DEVICE_TO_HOST_ASYNC, address, buffer + offset, bytes, queue);
        finish(queue);
    }

    @Override
    public void copy(long queue, long source, long sourceOffset, long destination, long destinationOffset, long bytes) {
        call(MEMCPY_DEVICE_TO_DEVICE_ASYNC, destination + destinationOffset, source + sourceOffset, bytes, queue);
    }

    @Override
    public void fill(long queue, long buffer, long offset, long bytes, byte value) {
        call(MEMSET_D8_ASYNC, buffer + offset, Byte.toUnsignedInt(value), bytes, queue);
    }

    @Override
    public void launch(long queue, long function, long blocks, int threads, long dynamicSharedBytes, long[] arguments) {
        try (Arena arena = Arena.ofConfined()) {
            // The driver takes a pointer to each argument, and copies them all before it returns.
            long values = arena.allocateFrom(JAVA_LONG, arguments).address();
            MemorySegment pointers = arena.allocate(JAVA_LONG, arguments.length);
            for (int i = 0; i < arguments.length; i++) {
                pointers.setAtIndex(JAVA_LONG, i, values + (long) i * Long.BYTES);
            }
            call(
                    LAUNCH_KERNEL,
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    dynamicSharedBytes,
                    queue,
                    pointers.address(),
                    0);
        }
    }

    @Override
    public long mark(long queue) {
        long event = get(EVENT_CREATE, CU_EVENT_DEFAULT);
        call(EVENT_RECORD, event, queue);
        return event;
    }

    @Override
    public void await(long event) {
        call(EVENT_SYNCHRONIZE, event);
    }

    @Override
    public long nanosecondsBetween(long earlier, long later) {
        float milliseconds = Float.intBitsToFloat((int) get(EVENT_ELAPSED_TIME, earlier, later));
        return Math.round(milliseconds * 1e6);
    }

    @Override
    public void releaseEvent(long event) {
        attempt(EVENT_DESTROY, event);
    }

    @Override
    public void finish(long queue) {
        call(STREAM_SYNCHRONIZE, queue);
    }
}
