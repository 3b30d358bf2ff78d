package dev.weft.device;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.junit.jupiter.api.Assumptions.abort;

import org.junit.jupiter.api.Test;

class NvtxTest {
    /** Only a profiler sees a range, so this shows no more than that the real library takes the calls. */
    @Test
    void rangesAreAccepted() {
        Nvtx nvtx = Nvtx.find().orElseGet(() -> abort("NVTX is not installed"));
        assertThatCode(() -> nvtx.end(nvtx.start("läuft"))).doesNotThrowAnyException();
    }
}
