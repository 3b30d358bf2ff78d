package dev.weft.target.gpu;

import dev.weft.WeftException;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.kernel.GridKernel;
import dev.weft.kernel.Statement.Place.Coordinate;
import dev.weft.tensor.DataType;

/** The words in which CUDA C and OpenCL C differ. */
public enum Dialect {
    /** It needs no header. Shared memory is dynamic, so a launch must ask for {@link GridKernel#sharedBytes}. */
    CUDA,
    /** Version 1.2. Division and square root of float32 are exact only if the build asks for that. */
    OPENCL;

    private String either(String cuda, String openCl) {
        return this == CUDA ? cuda : openCl;
    }

    /** Names the types, and defines GLOBAL, SHARED and DEVICE, which qualify pointers and helper functions.
     * WEFT_BUILTINS is explained in scripts/pocl/builtins.h. */
    String prelude() {
        return either("""
                #define GLOBAL
                #define SHARED
                #define DEVICE static __device__ __forceinline__
                typedef long long i64; typedef unsigned long long u64;
                """, """
                #ifdef WEFT_BUILTINS
                #include "builtins.h"
                #endif
                #pragma OPENCL FP_CONTRACT OFF
                #define GLOBAL __global
                #define SHARED __local
                #define DEVICE static inline
                typedef long i64; typedef unsigned long u64;
                """) + """
                typedef int i32; typedef unsigned int u32;
                typedef short i16; typedef unsigned short u16;
                typedef signed char i8; typedef unsigned char u8;
                """;
    }

    /**
     * Unless told that one block on a multiprocessor is enough, ptxas spills a few registers to fit in another. That is
     * for it to weigh in a map, but not in a kernel that carries sums round a loop.
     */
    String kernel(int threads, boolean hasVariables) {
        return either(
                "extern \"C\" __global__ void __launch_bounds__(" + threads + (hasVariables ? ", 1)" : ")"),
                "__kernel __attribute__((reqd_work_group_size(" + threads + ", 1, 1))) void");
    }

    String declareShared(String name, long bytes) {
        return either(
                "extern __shared__ __align__(16) u8 " + name + "[];",
                "__local u8 " + name + "[" + bytes + "] __attribute__((aligned(16)));");
    }

    String place(Coordinate coordinate) {
        return switch (coordinate) {
            case THREAD -> either("threadIdx.x", "get_local_id(0)");
            case BLOCK -> either("blockIdx.x", "get_group_id(0)");
            case BLOCKS -> either("gridDim.x", "get_num_groups(0)");
        };
    }

    String barrier() {
        return either("__syncthreads();", "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
    }

    String compareAndSwap() {
        return either("atomicCAS", "atomic_cmpxchg");
    }

    String longSuffix() {
        return either("LL", "L");
    }

    /** CUDA's intrinsics are never fused or approximated, whatever the compiler's options. */
    String arithmetic(Operator operator, DataType type, String a, String b) {
        String prefix = type == DataType.FLOAT32 ? "__f" : "__d";
        String arguments = "_rn(" + a + ", " + b + ")";
        return switch (operator) {
            case ADD -> either(prefix + "add" + arguments, a + " + " + b);
            case SUBTRACT -> either(prefix + "sub" + arguments, a + " - " + b);
            case MULTIPLY -> either(prefix + "mul" + arguments, a + " * " + b);
            case DIVIDE -> either(prefix + "div" + arguments, a + " / " + b);
            case SQRT -> either(prefix + "sqrt_rn(", "sqrt(") + a + ")";
            default -> throw new IllegalStateException(operator + " does not round");
        };
    }

    /** The function of C's library with this name, for a float type. */
    String library(String name, DataType type) {
        return this == CUDA && type == DataType.FLOAT32 ? name + "f" : name;
    }

    String library(MathFunction function, DataType type) {
        if (lacks(function)) {
            throw new WeftException("OpenCL has no function " + function);
        }
        return library(function.toString(), type);
    }

    /** Whether every device of this kind takes the parameters of a kernel with so many buffers and sizes. */
    public boolean takes(int bufferCount, int sizeCount) {
        return Convention.parameterBytes(bufferCount, sizeCount) <= (this == CUDA ? 4096 : 1024);
    }

    /** Whether a kernel that calls the function cannot be rendered. */
    public boolean lacks(MathFunction function) {
        return this == OPENCL
                && switch (function) {
                    case CYL_BESSEL_I0, CYL_BESSEL_I1, J0, J1, Y0, Y1, ERFCX, ERFINV, ERFCINV, NORMCDFINV -> true;
                    // Schedules expand these, so they are never called.
                    case NORMCDF, RCBRT, RHYPOT, NORM3D, RNORM3D, NORM4D, RNORM4D -> true;
                    default -> false;
                };
    }

    /** The float with the bits of a signed integer of its size. */
    String floatOfBits(DataType type) {
        return type == DataType.FLOAT32
                ? either("__int_as_float", "as_float")
                : either("__longlong_as_double", "as_double");
    }

    String bitsOfFloat(DataType type) {
        return type == DataType.FLOAT32
                ? either("__float_as_int", "as_int")
                : either("__double_as_longlong", "as_long");
    }
}
