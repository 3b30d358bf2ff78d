package dev.weft.target.gpu;

import dev.weft.tensor.DataType;

/**
 * The helper functions behind  {@code DotBytes} and {@code WarpProduct}. In CUDA they are PTX instructions of sm_80.
 * OpenCL has no such instructions, and its threads exchange their operands through local memory: that is slow, and lets
 * a schedule for tensor cores be checked on any device.
 */
final class TensorCores {
    /** Four words of the left operand and two of the right. */
    static final int EXCHANGE_BYTES_PER_THREAD = 6 * Integer.BYTES;

    private TensorCores() {}

    /** Defines {@code to_tf32(x)}, the word of the nearest TF32 number. Ties go away from zero. */
    static String toTf32(Dialect dialect) {
        return switch (dialect) {
            case CUDA -> """
                    DEVICE i32 to_tf32(float x) {
                      i32 word;
                      asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(x));
                      return word;
                    }
                    """;
            case OPENCL -> """
                    DEVICE i32 to_tf32(float x) {
                      return x != x ? 0x7FFFE000 : (i32)((as_uint(x) + 0x1000) & 0xFFFFE000);
                    }
                    """;
        };
    }

    /** Defines {@code dot_bytes(unsigned, signed, sum)}. */
    static String dotBytes() {
        // Cards before sm_61 lack the instruction, and OpenCL does not define the macro.
        return """
                DEVICE i32 dot_bytes(i32 a, i32 b, i32 sum) {
                #if __CUDA_ARCH__ >= 610
                  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
                  return sum;
                #else
                  return (u32)sum + (u32)((u8)a * (i8)b + (u8)(a >> 8) * (i8)(b >> 8)
                    + (u8)(a >> 16) * (i8)(b >> 16) + (u8)(a >> 24) * (b >> 24));
                #endif
                }
                """;
    }

    static String productName(DataType operand) {
        return "product_" + operand;
    }

    /** Defines a function of four pointers to sums and six words, and in OpenCL of the memory for the exchange. */
    static String product(Dialect dialect, DataType operand) {
        String sum = operand == DataType.UINT8 ? "i32" : "float";
        // If the call remains, PoCL 3.1 turns the local memory into one global array, on which its blocks then race.
        String inlined = dialect == Dialect.OPENCL ? "__attribute__((always_inline)) " : "";
        return inlined + "DEVICE void " + productName(operand)
                + "(@* c0, @* c1, @* c2, @* c3, i32 a0, i32 a1, i32 a2, i32 a3, i32 b0, i32 b1".replace("@", sum)
                + (dialect == Dialect.CUDA ? byInstruction(operand) : byExchange(operand));
    }

    private static String byInstruction(DataType operand) {
        String shape = switch (operand) {
            case FLOAT32 -> "m16n8k8.row.col.f32.tf32.tf32.f32";
            case UINT8 -> "m16n8k32.row.col.s32.u8.s8.s32";
            default -> throw new IllegalStateException("tensor cores do not take " + operand);
        };
        return """
                ) {
                  asm volatile(
                    "mma.sync.aligned.SHAPE {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                    : "+@"(*c0), "+@"(*c1), "+@"(*c2), "+@"(*c3)
                    : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
                }
                """.replace("SHAPE", shape).replace("@", operand == DataType.UINT8 ? "r" : "f");
    }

    private static String byExchange(DataType operand) {
        String step = switch (operand) {
            case FLOAT32 -> "$1 += as_float(*($2)) * as_float(*($3))";
            case UINT8 -> "$1 = dot_bytes(*($2), *($3), $1)";
            default -> throw new IllegalStateException("tensor cores do not take " + operand);
        };
        return """
                , SHARED u8* exchange) {
                  int lane = get_local_id(0) % 32;
                  SHARED i32* warp = (SHARED i32*)exchange + (get_local_id(0) - lane) * 6;
                  SHARED i32* own = warp + lane * 6;
                  own[0] = a0; own[1] = a1; own[2] = a2; own[3] = a3; own[4] = b0; own[5] = b1;
                  barrier(CLK_LOCAL_MEM_FENCE);
                  for (int d = 0; d < 8; d++) {
                    SHARED i32* a = warp + (lane / 4 * 4 + d % 4) * 6 + d / 4 * 2;
                    SHARED i32* b = warp + (lane % 4 * 8 + d % 4) * 6 + 4 + d / 4;
                    STEP(*c0, a, b);
                    STEP(*c1, a, b + 4 * 6);
                    STEP(*c2, a + 1, b);
                    STEP(*c3, a + 1, b + 4 * 6);
                  }
                  barrier(CLK_LOCAL_MEM_FENCE);
                }
                """.replaceAll("STEP\\((.*), (.*), (.*)\\)", step);
    }
}
