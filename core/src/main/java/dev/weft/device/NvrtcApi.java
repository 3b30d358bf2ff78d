package dev.weft.device;

/** What Weft uses of {@code nvrtc.h}, all of it in CUDA 11.2. */
final class NvrtcApi {
    static final int NVRTC_SUCCESS = 0;
    static final int NVRTC_ERROR_COMPILATION = 6;
    static final int NVRTC_ERROR_BUILTIN_OPERATION_FAILURE = 7;

    static final Prototype VERSION = Prototype.of("int nvrtcVersion", "* major", "* minor");
    static final Prototype GET_ERROR_STRING = Prototype.of("* nvrtcGetErrorString", "int result");
    static final Prototype GET_NUM_SUPPORTED_ARCHS = Prototype.of("int nvrtcGetNumSupportedArchs", "* numArchs");
    static final Prototype GET_SUPPORTED_ARCHS = Prototype.of("int nvrtcGetSupportedArchs", "* supportedArchs");
    static final Prototype CREATE_PROGRAM = Prototype.of(
            "int nvrtcCreateProgram", "* prog", "* src", "* name", "int numHeaders", "* headers", "* includeNames");
    static final Prototype COMPILE_PROGRAM =
            Prototype.of("int nvrtcCompileProgram", "* prog", "int numOptions", "* options");
    static final Prototype GET_PROGRAM_LOG_SIZE = Prototype.of("int nvrtcGetProgramLogSize", "* prog", "* logSizeRet");
    static final Prototype GET_PROGRAM_LOG = Prototype.of("int nvrtcGetProgramLog", "* prog", "* log");
    static final Prototype GET_CUBIN_SIZE = Prototype.of("int nvrtcGetCUBINSize", "* prog", "* cubinSizeRet");
    static final Prototype GET_CUBIN = Prototype.of("int nvrtcGetCUBIN", "* prog", "* cubin");
    static final Prototype GET_PTX_SIZE = Prototype.of("int nvrtcGetPTXSize", "* prog", "* ptxSizeRet");
    static final Prototype GET_PTX = Prototype.of("int nvrtcGetPTX", "* prog", "* ptx");
    static final Prototype DESTROY_PROGRAM = Prototype.of("int nvrtcDestroyProgram", "* prog");

    private NvrtcApi() {}
}
