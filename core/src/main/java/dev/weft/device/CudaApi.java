package dev.weft.device;

/** What Weft uses of {@code cuda.h}. Its macros lead to the {@code _v2} symbols: the plain ones take 32-bit sizes. */
final class CudaApi {
    static final int CUDA_SUCCESS = 0;
    static final int CUDA_ERROR_OUT_OF_MEMORY = 2;
    static final int CUDA_ERROR_STUB_LIBRARY = 34;
    static final int CUDA_ERROR_NO_DEVICE = 100;
    static final int CUDA_ERROR_ILLEGAL_ADDRESS = 700;
    static final int CUDA_ERROR_LAUNCH_TIMEOUT = 702;
    static final int CUDA_ERROR_HARDWARE_STACK_ERROR = 714;
    static final int CUDA_ERROR_ILLEGAL_INSTRUCTION = 715;
    static final int CUDA_ERROR_MISALIGNED_ADDRESS = 716;
    static final int CUDA_ERROR_INVALID_ADDRESS_SPACE = 717;
    static final int CUDA_ERROR_INVALID_PC = 718;
    static final int CUDA_ERROR_LAUNCH_FAILED = 719;
    static final int CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1;
    static final int CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8;
    static final int CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16;
    static final int CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75;
    static final int CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76;
    static final int CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97;
    static final int CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0;
    static final int CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1;
    static final int CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
    static final int CU_STREAM_NON_BLOCKING = 1;
    static final int CU_EVENT_DEFAULT = 0;

    static final Prototype INIT = Prototype.of("int cuInit", "int Flags");
    static final Prototype DRIVER_GET_VERSION = Prototype.of("int cuDriverGetVersion", "* driverVersion");
    static final Prototype GET_ERROR_NAME = Prototype.of("int cuGetErrorName", "int error", "* pStr");
    static final Prototype DEVICE_GET_COUNT = Prototype.of("int cuDeviceGetCount", "* count");
    static final Prototype DEVICE_GET = Prototype.of("int cuDeviceGet", "* device", "int ordinal");
    static final Prototype DEVICE_GET_NAME = Prototype.of("int cuDeviceGetName", "* name", "int len", "int dev");
    static final Prototype DEVICE_GET_ATTRIBUTE =
            Prototype.of("int cuDeviceGetAttribute", "* pi", "int attrib", "int dev");
    static final Prototype DEVICE_TOTAL_MEM = Prototype.of("int cuDeviceTotalMem_v2", "* bytes", "int dev");
    static final Prototype DEVICE_PRIMARY_CTX_RETAIN =
            Prototype.of("int cuDevicePrimaryCtxRetain", "* pctx", "int dev");
    static final Prototype CTX_PUSH_CURRENT = Prototype.of("int cuCtxPushCurrent_v2", "* ctx");
    static final Prototype CTX_POP_CURRENT = Prototype.of("int cuCtxPopCurrent_v2", "* pctx");
    static final Prototype CTX_SYNCHRONIZE = Prototype.of("int cuCtxSynchronize");
    static final Prototype MEM_ALLOC = Prototype.of("int cuMemAlloc_v2", "* dptr", "long bytesize");
    static final Prototype MEM_FREE = Prototype.of("int cuMemFree_v2", "long dptr");
    static final Prototype MEMCPY_HOST_TO_DEVICE_ASYNC =
            Prototype.of("int cuMemcpyHtoDAsync_v2", "long dstDevice", "* srcHost", "long ByteCount", "* hStream");
    static final Prototype MEMCPY_DEVICE_TO_HOST_ASYNC =
            Prototype.of("int cuMemcpyDtoHAsync_v2", "* dstHost", "long srcDevice", "long ByteCount", "* hStream");
    static final Prototype MEMCPY_DEVICE_TO_DEVICE_ASYNC =
            Prototype.of("int cuMemcpyDtoDAsync_v2", "long dstDevice", "long srcDevice", "long ByteCount", "* hStream");
    static final Prototype MEMSET_D8_ASYNC =
            Prototype.of("int cuMemsetD8Async", "long dstDevice", "char uc", "long N", "* hStream");
    static final Prototype MODULE_LOAD_DATA = Prototype.of("int cuModuleLoadData", "* module", "* image");
    static final Prototype MODULE_UNLOAD = Prototype.of("int cuModuleUnload", "* hmod");
    static final Prototype MODULE_GET_FUNCTION = Prototype.of("int cuModuleGetFunction", "* hfunc", "* hmod", "* name");
    static final Prototype FUNC_GET_ATTRIBUTE = Prototype.of("int cuFuncGetAttribute", "* pi", "int attrib", "* hfunc");
    static final Prototype FUNC_SET_ATTRIBUTE =
            Prototype.of("int cuFuncSetAttribute", "* hfunc", "int attrib", "int value");
    static final Prototype LAUNCH_KERNEL = Prototype.of(
            "int cuLaunchKernel",
            "* f",
            "int gridDimX",
            "int gridDimY",
            "int gridDimZ",
            "int blockDimX",
            "int blockDimY",
            "int blockDimZ",
            "int sharedMemBytes",
            "* hStream",
            "* kernelParams",
            "* extra");
    static final Prototype STREAM_CREATE = Prototype.of("int cuStreamCreate", "* phStream", "int Flags");
    static final Prototype STREAM_SYNCHRONIZE = Prototype.of("int cuStreamSynchronize", "* hStream");
    static final Prototype STREAM_DESTROY = Prototype.of("int cuStreamDestroy_v2", "* hStream");
    static final Prototype EVENT_CREATE = Prototype.of("int cuEventCreate", "* phEvent", "int Flags");
    static final Prototype EVENT_RECORD = Prototype.of("int cuEventRecord", "* hEvent", "* hStream");
    static final Prototype EVENT_SYNCHRONIZE = Prototype.of("int cuEventSynchronize", "* hEvent");
    static final Prototype EVENT_ELAPSED_TIME =
            Prototype.of("int cuEventElapsedTime", "* pMilliseconds", "* hStart", "* hEnd");
    static final Prototype EVENT_DESTROY = Prototype.of("int cuEventDestroy_v2", "* hEvent");

    private CudaApi() {}
}
