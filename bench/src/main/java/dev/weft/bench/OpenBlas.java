package dev.weft.bench;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weft.WeftException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The OpenBLAS in org.bytedeco's jar, called as Weft's own kernels are, so that neither pays for a wrapper. */
@SuppressWarnings("restricted")
final class OpenBlas {
    private static final String FOLDER = "/org/bytedeco/openblas/linux-x86_64/";

    /** Each needs those before it. */
    private static final List<String> LIBRARIES =
            List.of("libgcc_s.so.1", "libquadmath.so.0", "libgfortran.so.5", "libopenblas.so.0");

    private static final int ROW_MAJOR = 101;
    private static final int PLAIN = 111;
    private static final int TRANSPOSED = 112;

    private final MethodHandle configuration;
    private final MethodHandle setThreads;
    private final MethodHandle gemm;
    private final MethodHandle gemv;

    OpenBlas() throws IOException {
        SymbolLookup library = load();
        Linker linker = Linker.nativeLinker();
        configuration =
                linker.downcallHandle(library.findOrThrow("openblas_get_config"), FunctionDescriptor.of(ADDRESS));
        setThreads = linker.downcallHandle(
                library.findOrThrow("openblas_set_num_threads"), FunctionDescriptor.ofVoid(JAVA_INT));
        FunctionDescriptor common = FunctionDescriptor.ofVoid(
                JAVA_INT,
                JAVA_INT,
                JAVA_INT,
                JAVA_INT,
                JAVA_FLOAT,
                ADDRESS,
                JAVA_INT,
                ADDRESS,
                JAVA_INT,
                JAVA_FLOAT,
                ADDRESS,
                JAVA_INT);
        gemv = linker.downcallHandle(library.findOrThrow("cblas_sgemv"), common);
        gemm = linker.downcallHandle(
                library.findOrThrow("cblas_sgemm"), common.insertArgumentLayouts(0, JAVA_INT, JAVA_INT));
    }

    private static SymbolLookup load() throws IOException {
        if (!System.getProperty("os.name").equals("Linux")
                || !System.getProperty("os.arch").equals("amd64")) {
            throw new WeftException("the race has OpenBLAS only for Linux on x86-64");
        }
        SymbolLookup library = SymbolLookup.loaderLookup();
        for (String name : LIBRARIES) {
            Path file = Files.createTempFile("weft-race", name);
            try (InputStream packed = OpenBlas.class.getResourceAsStream(FOLDER + name)) {
                if (packed == null) {
                    throw new WeftException("the class path lacks " + FOLDER + name);
                }
                Files.write(file, packed.readAllBytes());
                library = SymbolLookup.libraryLookup(file, Arena.global());
            } finally {
                Files.delete(file);
            }
        }
        return library;
    }

    /** Its version and the processor that it chose its kernels for. */
    String describe() {
        try {
            return ((MemorySegment) configuration.invokeExact())
                    .reinterpret(Long.MAX_VALUE)
                    .getString(0);
        } catch (Throwable thrown) {
            throw new IllegalStateException(thrown);
        }
    }

    void useThreads(int count) {
        try {
            setThreads.invokeExact(count);
        } catch (Throwable thrown) {
            throw new IllegalStateException(thrown);
        }
    }

    /** With the routine that a user of BLAS would choose: sgemv if a side is a vector, and otherwise sgemm. */
    void multiply(ProductShape shape, MemorySegment left, MemorySegment right, MemorySegment result) {
        int m = shape.m();
        int n = shape.n();
        int k = shape.k();
        try {
            if (n == 1) {
                timesVector(shape.leftTransposed(), m, k, left, right, result);
            } else if (m == 1) {
                timesVector(!shape.rightTransposed(), n, k, right, left, result);
            } else {
                gemm.invokeExact(
                        ROW_MAJOR,
                        flag(shape.leftTransposed()),
                        flag(shape.rightTransposed()),
                        m,
                        n,
                        k,
                        1f,
                        left,
                        shape.leftTransposed() ? m : k,
                        right,
                        shape.rightTransposed() ? k : n,
                        0f,
                        result,
                        n);
            }
        } catch (Throwable thrown) {
            throw new IllegalStateException(thrown);
        }
    }

    private void timesVector(
            boolean transposed,
            int results,
            int depth,
            MemorySegment matrix,
            MemorySegment vector,
            MemorySegment result)
            throws Throwable {
        int rows = transposed ? depth : results;
        int columns = transposed ? results : depth;
        gemv.invokeExact(ROW_MAJOR, flag(transposed), rows, columns, 1f, matrix, columns, vector, 1, 0f, result, 1);
    }

    private static int flag(boolean transposed) {
        return transposed ? TRANSPOSED : PLAIN;
    }
}
