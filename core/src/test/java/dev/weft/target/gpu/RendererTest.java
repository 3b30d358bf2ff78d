package dev.weft.target.gpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.WeftException;
import dev.weft.device.Devices;
import dev.weft.device.Gpu;
import dev.weft.graph.MathFunction;
import java.util.List;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Rendered kernels mean what {@code Scalars} and the statements say. */
class RendererTest {
    abstract static class OnDevice {
        abstract Gpu gpu();

        @Test
        void operatorsAgreeWithScalars() {
            assertThat(Probes.operators().mismatches(gpu())).isEmpty();
        }

        @Test
        void eachOperatorRoundsOnce() {
            assertThat(Probes.rounding().mismatches(gpu())).isEmpty();
        }

        @Test
        void functionsWithoutAnExpansionAreTheDevices() {
            List<MathFunction> functions = List.of(
                    MathFunction.POW,
                    MathFunction.SIN,
                    MathFunction.COS,
                    MathFunction.TAN,
                    MathFunction.FMOD,
                    MathFunction.REMAINDER,
                    MathFunction.LGAMMA,
                    MathFunction.TGAMMA);
            assertThat(Probes.calls(functions).mismatches(gpu())).isEmpty();
        }

        @Test
        void threadsCooperateAndAFailedCheckStopsOnlyItsOwnAccesses() {
            Probe probe = Probes.cooperation();
            assertThat(probe.mismatches(gpu())).isEmpty();
            assertThat(probe.fault).containsExactly(Probes.STATUS, 1L << 44, Probe.LAUNCH);
        }

        @Test
        void warpsMultiplyMatrices() {
            assertThat(Probes.tensorCores().mismatches(gpu())).isEmpty();
        }
    }

    @Nested
    class OnOpenCl extends OnDevice {
        @Override
        Gpu gpu() {
            return Devices.openCl();
        }
    }

    @Nested
    @Tag("cuda")
    class OnCuda extends OnDevice {
        @Override
        Gpu gpu() {
            return Devices.cuda();
        }
    }

    @Test
    void nvrtcCompilesAllThatIsRendered() {
        for (Probe probe : List.of(
                Probes.operators(),
                Probes.calls(List.of(MathFunction.values())),
                Probes.cooperation(),
                Probes.tensorCores())) {
            assertThat(Devices.nvrtc()
                            .compile(Renderer.render(probe.kernel(), Dialect.CUDA), 80)
                            .image())
                    .isNotEmpty();
        }
    }

    @Test
    void productsOfBytesCompileForCardsWithoutTheirInstruction() {
        String source = Renderer.render(Probes.dotProduct().kernel(), Dialect.CUDA);
        assertThat(Devices.nvrtc().compile(source, 60).image()).isNotEmpty();
    }

    @Test
    void aFunctionThatOpenClLacksIsRefusedByName() {
        Probe probe = Probes.calls(List.of(MathFunction.ERFINV));
        assertThatThrownBy(() -> Renderer.render(probe.kernel(), Dialect.OPENCL))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("OpenCL has no function erfinv");
    }
}
