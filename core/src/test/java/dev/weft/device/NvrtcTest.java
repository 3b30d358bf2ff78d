package dev.weft.device;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NvrtcTest {
    @ParameterizedTest
    @ValueSource(ints = {80, 90})
    void aKnownCardGetsItsOwnMachineCode(int capability) {
        Nvrtc.Compiled compiled = Devices.nvrtc().compile(CudaTest.SOURCE, capability);
        assertThat(new String(compiled.image(), ISO_8859_1)).startsWith("\177ELF");
        assertThat(compiled.log()).contains("'mirror' for 'sm_" + capability + "'", "0 bytes spill stores");
    }

    @Test
    void aNewerCardGetsPtxThatFusesOnlyWhereAsked() {
        String source = "extern \"C\" __global__ void f(float *x) { x[0] = x[1] * x[2] + x[3]; }";
        assertThat(new String(Devices.nvrtc().compile(source, 990).image(), ISO_8859_1))
                .contains(".entry f", "mul.rn.f32", "add.rn.f32")
                .endsWith("\0");
    }

    @Test
    void failuresSayWhy() {
        Nvrtc nvrtc = Devices.nvrtc();
        assertThatThrownBy(() -> nvrtc.compile(CudaTest.SOURCE, 20))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("not for sm_20");
        assertThatThrownBy(() -> nvrtc.compile("int broken = undeclared_name;", 80))
                .isInstanceOf(IllegalStateException.class)
                .hasMessageContaining("undeclared_name");
    }
}
