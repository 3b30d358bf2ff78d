package dev.weft.device;

import dev.weft.WeftException;
import java.util.function.Supplier;
import org.junit.jupiter.api.Assumptions;

/**
 * Real devices and compilers for tests. Without one a test is skipped, saying why, unless {@code -Dweft.require} lists it:
 * {@code opencl}, {@code nvrtc} or {@code cuda}.
 */
public final class Devices {
    private Devices() {}

    public static Gpu openCl() {
        return orSkip("opencl", Driver.OPENCL::open);
    }

    /** Tag the test {@code cuda}, so that scripts/test-cuda runs it. */
    public static Gpu cuda() {
        return orSkip("cuda", Driver.CUDA::open);
    }

    public static Nvrtc nvrtc() {
        return orSkip("nvrtc", Nvrtc::open);
    }

    private static <T> T orSkip(String name, Supplier<T> open) {
        try {
            return open.get();
        } catch (WeftException absent) {
            if (System.getProperty("weft.require", "").contains(name)) {
                throw absent;
            }
            return Assumptions.abort("skipped: " + absent.getMessage());
        }
    }
}
