package dev.weft.bench;

import java.nio.file.Path;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * How ONNX Runtime and PyTorch take part.
 *
 * @param onnxRuntimeJar a build to use in place of the usual one, which has no CUDA provider
 */
record Peer(Device device, @Nullable Path onnxRuntimeJar) {
    enum Device {
        CPU,
        CUDA;

        /** As PyTorch spells it. */
        String word() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
