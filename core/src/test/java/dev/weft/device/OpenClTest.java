package dev.weft.device;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class OpenClTest extends GpuContract {
    @Override
    Gpu gpu() {
        return Devices.openCl();
    }

    @Override
    String source() {
        return """
                #ifdef WEFT_BUILTINS
                #include "builtins.h"
                #endif
                __kernel void mirror(__global const long *from, __global long *to, long add, long last) {
                    __local long shared[64];
                    size_t position = get_group_id(0) * 64 + get_local_id(0);
                    shared[last - get_local_id(0)] = from[position];
                    barrier(CLK_LOCAL_MEM_FENCE);
                    to[position] = shared[last - 63 + get_local_id(0)] + add;
                }
                """;
    }

    /** The JVM throws from its handler of SIGFPE, which PoCL replaces with one that skips the division. */
    @Test
    void theJvmKeepsItsSignals() {
        gpu().build(source()).close();
        int zero = Integer.parseInt("0");
        assertThatThrownBy(() -> Integer.toString(1 / zero)).isInstanceOf(ArithmeticException.class);
    }
}
