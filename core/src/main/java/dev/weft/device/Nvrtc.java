package dev.weft.device;

import static dev.weft.device.NvrtcApi.*;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.WeftException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;

/** NVIDIA's compiler of CUDA C as a library. It needs neither a card nor a driver, and threads may share it. */
public final class Nvrtc {
    private final Library library;
    private final String version;
    private final List<Integer> architectures;

    /**
     * What a compilation gave.
     *
     * @param image a CUBIN, or PTX and a zero if the card is newer than this compiler
     * @param log warnings, and with a CUBIN the assembler's count of registers and spills
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Compiled(byte[] image, String log) {}

    private Nvrtc(Library library) {
        this.library = library;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment numbers = arena.allocate(JAVA_INT, 2);
            call(VERSION, numbers.address(), numbers.address() + Integer.BYTES);
            version = numbers.getAtIndex(JAVA_INT, 0) + "." + numbers.getAtIndex(JAVA_INT, 1);
            call(GET_NUM_SUPPORTED_ARCHS, numbers.address());
            MemorySegment supported = arena.allocate(JAVA_INT, numbers.get(JAVA_INT, 0));
            call(GET_SUPPORTED_ARCHS, supported.address());
            architectures =
                    IntStream.of(supported.toArray(JAVA_INT)).sorted().boxed().toList();
        }
    }

    /** Throws a {@link WeftException} that says what to install if there is none. */
    public static Nvrtc open() {
        // Version 12 comes first, since drivers of both 12 and 13 load what it makes.
        List<String> files = Library.inToolkit(
                "libnvrtc.so.12",
                "libnvrtc.so.13",
                "libnvrtc.so.11.2",
                "libnvrtc.so",
                "nvrtc64_120_0.dll",
                "nvrtc64_130_0.dll");
        return new Nvrtc(Library.find(files)
                .orElseThrow(() -> new WeftException("CUDA needs NVRTC, and libnvrtc was not found"
                        + Settings.get(Settings.CUDA_HOME)
                                .map(home -> " under " + home)
                                .orElse("")
                        + ". Install the CUDA toolkit or conda-forge's cuda-nvrtc, and set "
                        + Settings.variable(Settings.CUDA_HOME) + " to the folder that holds its lib")));
    }

    /** Such as 12.9. */
    public String version() {
        return version;
    }

    /**
     * Compiles for a card such as 80, which is sm_80. No header can be included.
     *
     * @throws IllegalStateException with the log, if the source is wrong
     */
    public Compiled compile(String source, int computeCapability) {
        List<String> options = options(computeCapability);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment handle = arena.allocate(JAVA_LONG);
            long text = arena.allocateFrom(source).address();
            call(
                    CREATE_PROGRAM,
                    handle.address(),
                    text,
                    arena.allocateFrom("weft.cu").address(),
                    0,
                    0,
                    0);
            long program = handle.get(JAVA_LONG, 0);
            try {
                long[] pointers = options.stream()
                        .mapToLong(option -> arena.allocateFrom(option).address())
                        .toArray();
                long status = library.call(
                        COMPILE_PROGRAM,
                        program,
                        pointers.length,
                        arena.allocateFrom(JAVA_LONG, pointers).address());
                String log = fetch(arena, program, GET_PROGRAM_LOG_SIZE, GET_PROGRAM_LOG)
                        .getString(0);
                if (status == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE) {
                    throw new WeftException(
                            "NVRTC cannot load libnvrtc-builtins. Add the folder of both to LD_LIBRARY_PATH: " + log);
                }
                if (status == NVRTC_ERROR_COMPILATION) {
                    throw new IllegalStateException("NVRTC cannot compile a kernel:\n" + log);
                }
                check(COMPILE_PROGRAM, status);
                MemorySegment image = architectures.contains(computeCapability)
                        ? fetch(arena, program, GET_CUBIN_SIZE, GET_CUBIN)
                        : fetch(arena, program, GET_PTX_SIZE, GET_PTX);
                return new Compiled(image.toArray(JAVA_BYTE), log);
            } finally {
                call(DESTROY_PROGRAM, handle.address());
            }
        }
    }

    /** A CUBIN loads on any driver of the same major version, whereas PTX needs one as new as the compiler. */
    List<String> options(int computeCapability) {
        int known = architectures.reversed().stream()
                .filter(architecture -> architecture <= computeCapability)
                .findFirst()
                .orElseThrow(() -> new WeftException("NVRTC " + version + " compiles for sm_" + architectures.getFirst()
                        + " and later, not for sm_" + computeCapability + ". Install an older CUDA toolkit"));
        return List.of(
                "--gpu-architecture=" + (known == computeCapability ? "sm_" : "compute_") + known,
                // Kernels say where they want a fused multiply-add, as on every other target.
                "--fmad=false",
                "--ptxas-options=--verbose");
    }

    private MemorySegment fetch(Arena arena, long program, Prototype size, Prototype content) {
        MemorySegment bytes = arena.allocate(JAVA_LONG);
        call(size, program, bytes.address());
        MemorySegment result = arena.allocate(Math.max(1, bytes.get(JAVA_LONG, 0)));
        call(content, program, result.address());
        return result;
    }

    private void call(Prototype function, long... arguments) {
        check(function, library.call(function, arguments));
    }

    private void check(Prototype function, long status) {
        if (status != NVRTC_SUCCESS) {
            throw new IllegalStateException(
                    function.symbol() + " gave " + Library.text(library.call(GET_ERROR_STRING, status)));
        }
    }
}
