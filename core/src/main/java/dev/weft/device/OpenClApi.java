package dev.weft.device;

/** What Weft uses of {@code cl.h}, all of it in OpenCL 1.2. */
final class OpenClApi {
    static final int CL_SUCCESS = 0;
    static final int CL_MEM_OBJECT_ALLOCATION_FAILURE = -4;
    static final int CL_OUT_OF_RESOURCES = -5;
    static final int CL_OUT_OF_HOST_MEMORY = -6;
    static final int CL_BUILD_PROGRAM_FAILURE = -11;
    static final int CL_TRUE = 1;
    static final int CL_PLATFORM_VERSION = 2305;
    static final int CL_DEVICE_TYPE_GPU = 4;
    static final int CL_DEVICE_TYPE_CPU = 2;
    static final int CL_DEVICE_TYPE_ACCELERATOR = 8;
    static final int CL_DEVICE_MAX_COMPUTE_UNITS = 4098;
    static final int CL_DEVICE_MAX_WORK_GROUP_SIZE = 4100;
    static final int CL_DEVICE_MAX_WORK_ITEM_SIZES = 4101;
    static final int CL_DEVICE_MAX_MEM_ALLOC_SIZE = 4112;
    static final int CL_DEVICE_SINGLE_FP_CONFIG = 4123;
    static final int CL_DEVICE_GLOBAL_MEM_SIZE = 4127;
    static final int CL_DEVICE_LOCAL_MEM_SIZE = 4131;
    static final int CL_DEVICE_ENDIAN_LITTLE = 4134;
    static final int CL_DEVICE_COMPILER_AVAILABLE = 4136;
    static final int CL_DEVICE_NAME = 4139;
    static final int CL_DRIVER_VERSION = 4141;
    static final int CL_DEVICE_VERSION = 4143;
    static final int CL_DEVICE_EXTENSIONS = 4144;
    static final int CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT = 128;
    static final int CL_CONTEXT_PLATFORM = 4228;
    static final int CL_QUEUE_PROFILING_ENABLE = 2;
    static final int CL_MEM_READ_WRITE = 1;
    static final int CL_PROGRAM_BINARY_SIZES = 4453;
    static final int CL_PROGRAM_BINARIES = 4454;
    static final int CL_PROGRAM_BUILD_LOG = 4483;
    static final int CL_KERNEL_WORK_GROUP_SIZE = 4528;
    static final int CL_PROFILING_COMMAND_END = 4739;

    static final Prototype GET_PLATFORM_IDS =
            Prototype.of("int clGetPlatformIDs", "int num_entries", "* platforms", "* num_platforms");
    static final Prototype GET_PLATFORM_INFO = Prototype.of(
            "int clGetPlatformInfo",
            "* platform",
            "int param_name",
            "long param_value_size",
            "* param_value",
            "* param_value_size_ret");
    static final Prototype GET_DEVICE_IDS = Prototype.of(
            "int clGetDeviceIDs", "* platform", "long device_type", "int num_entries", "* devices", "* num_devices");
    static final Prototype GET_DEVICE_INFO = Prototype.of(
            "int clGetDeviceInfo",
            "* device",
            "int param_name",
            "long param_value_size",
            "* param_value",
            "* param_value_size_ret");
    static final Prototype CREATE_CONTEXT = Prototype.of(
            "* clCreateContext",
            "* properties",
            "int num_devices",
            "* devices",
            "* pfn_notify",
            "* user_data",
            "* errcode_ret");
    static final Prototype CREATE_COMMAND_QUEUE =
            Prototype.of("* clCreateCommandQueue", "* context", "* device", "long properties", "* errcode_ret");
    static final Prototype RELEASE_COMMAND_QUEUE = Prototype.of("int clReleaseCommandQueue", "* command_queue");
    static final Prototype CREATE_BUFFER =
            Prototype.of("* clCreateBuffer", "* context", "long flags", "long size", "* host_ptr", "* errcode_ret");
    static final Prototype RELEASE_MEM_OBJECT = Prototype.of("int clReleaseMemObject", "* memobj");
    static final Prototype CREATE_PROGRAM_WITH_SOURCE = Prototype.of(
            "* clCreateProgramWithSource", "* context", "int count", "* strings", "* lengths", "* errcode_ret");
    static final Prototype CREATE_PROGRAM_WITH_BINARY = Prototype.of(
            "* clCreateProgramWithBinary",
            "* context",
            "int num_devices",
            "* device_list",
            "* lengths",
            "* binaries",
            "* binary_status",
            "* errcode_ret");
    static final Prototype BUILD_PROGRAM = Prototype.of(
            "int clBuildProgram",
            "* program",
            "int num_devices",
            "* device_list",
            "* options",
            "* pfn_notify",
            "* user_data");
    static final Prototype GET_PROGRAM_INFO = Prototype.of(
            "int clGetProgramInfo",
            "* program",
            "int param_name",
            "long param_value_size",
            "* param_value",
            "* param_value_size_ret");
    static final Prototype GET_PROGRAM_BUILD_INFO = Prototype.of(
            "int clGetProgramBuildInfo",
            "* program",
            "* device",
            "int param_name",
            "long param_value_size",
            "* param_value",
            "* param_value_size_ret");
    static final Prototype RELEASE_PROGRAM = Prototype.of("int clReleaseProgram", "* program");
    static final Prototype CREATE_KERNEL =
            Prototype.of("* clCreateKernel", "* program", "* kernel_name", "* errcode_ret");
    static final Prototype GET_KERNEL_WORK_GROUP_INFO = Prototype.of(
            "int clGetKernelWorkGroupInfo",
            "* kernel",
            "* device",
            "int param_name",
            "long param_value_size",
            "* param_value",
            "* param_value_size_ret");
    static final Prototype SET_KERNEL_ARG =
            Prototype.of("int clSetKernelArg", "* kernel", "int arg_index", "long arg_size", "* arg_value");
    static final Prototype RELEASE_KERNEL = Prototype.of("int clReleaseKernel", "* kernel");
    static final Prototype ENQUEUE_WRITE_BUFFER = Prototype.of(
            "int clEnqueueWriteBuffer",
            "* command_queue",
            "* buffer",
            "int blocking_write",
            "long offset",
            "long size",
            "* ptr",
            "int num_events_in_wait_list",
            "* event_wait_list",
            "* event");
    static final Prototype ENQUEUE_READ_BUFFER = Prototype.of(
            "int clEnqueueReadBuffer",
            "* command_queue",
            "* buffer",
            "int blocking_read",
            "long offset",
            "long size",
            "* ptr",
            "int num_events_in_wait_list",
            "* event_wait_list",
            "* event");
    static final Prototype ENQUEUE_COPY_BUFFER = Prototype.of(
            "int clEnqueueCopyBuffer",
            "* command_queue",
            "* src_buffer",
            "* dst_buffer",
            "long src_offset",
            "long dst_offset",
            "long size",
            "int num_events_in_wait_list",
            "* event_wait_list",
            "* event");
    static final Prototype ENQUEUE_FILL_BUFFER = Prototype.of(
            "int clEnqueueFillBuffer",
            "* command_queue",
            "* buffer",
            "* pattern",
            "long pattern_size",
            "long offset",
            "long size",
            "int num_events_in_wait_list",
            "* event_wait_list",
            "* event");
    static final Prototype ENQUEUE_ND_RANGE_KERNEL = Prototype.of(
            "int clEnqueueNDRangeKernel",
            "* command_queue",
            "* kernel",
            "int work_dim",
            "* global_work_offset",
            "* global_work_size",
            "* local_work_size",
            "int num_events_in_wait_list",
            "* event_wait_list",
            "* event");
    static final Prototype ENQUEUE_MARKER_WITH_WAIT_LIST = Prototype.of(
            "int clEnqueueMarkerWithWaitList",
            "* command_queue",
            "int num_events_in_wait_list",
            "* event_wait_list",
            "* event");
    static final Prototype WAIT_FOR_EVENTS = Prototype.of("int clWaitForEvents", "int num_events", "* event_list");
    static final Prototype GET_EVENT_PROFILING_INFO = Prototype.of(
            "int clGetEventProfilingInfo",
            "* event",
            "int param_name",
            "long param_value_size",
            "* param_value",
            "* param_value_size_ret");
    static final Prototype RELEASE_EVENT = Prototype.of("int clReleaseEvent", "* event");
    static final Prototype FLUSH = Prototype.of("int clFlush", "* command_queue");
    static final Prototype FINISH = Prototype.of("int clFinish", "* command_queue");

    private OpenClApi() {}
}
