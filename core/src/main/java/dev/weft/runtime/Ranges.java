package dev.weft.runtime;

import dev.weft.device.Nvtx;
import java.util.Optional;

/** Ranges on the timeline of NVIDIA's profilers, where NVTX is installed. Only work on a GPU loads this class. */
final class Ranges {
    private static final Optional<Nvtx> NVTX = Nvtx.find();

    private Ranges() {}

    /** Returns what ends it. */
    static Runnable begin(String name) {
        if (NVTX.isEmpty()) {
            return () -> {};
        }
        long range = NVTX.get().start(name);
        return () -> NVTX.get().end(range);
    }
}
