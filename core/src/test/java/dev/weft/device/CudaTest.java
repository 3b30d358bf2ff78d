package dev.weft.device;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Needs an NVIDIA card. */
@Tag("cuda")
class CudaTest extends GpuContract {
    static final String SOURCE = """
            extern "C" __global__ void mirror(const long long *from, long long *to, long long add, long long last) {
                extern __shared__ long long shared[];
                unsigned position = blockIdx.x * blockDim.x + threadIdx.x;
                shared[last - threadIdx.x] = from[position];
                __syncthreads();
                to[position] = shared[last - 63 + threadIdx.x] + add;
            }
            """;

    @Override
    Gpu gpu() {
        return Devices.cuda();
    }

    @Override
    String source() {
        return SOURCE;
    }

    @Test
    void aBlockGetsAllTheSharedMemoryThatTheLimitsPromise() {
        Gpu gpu = gpu();
        try (Gpu.Module module = gpu.build(SOURCE)) {
            assertMirrors(gpu, module.function("mirror"), 300, 7, gpu.limits().sharedBytes());
        }
    }
}
