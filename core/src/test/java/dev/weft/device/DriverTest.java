package dev.weft.device;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.WeftException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Finding and choosing devices. A library cannot be unloaded, so what is absent is tried in a JVM of its own. */
class DriverTest {
    private static final String NATIVE = "--enable-native-access=ALL-UNNAMED";

    @TempDir
    Path empty;

    static final class Probe {
        private Probe() {}

        static void main() {
            for (Runnable open : List.<Runnable>of(Driver.OPENCL::open, Driver.CUDA::open, Nvrtc::open)) {
                try {
                    open.run();
                } catch (WeftException e) {
                    System.out.println(e.getMessage());
                }
            }
            System.out.println("NVTX: " + Nvtx.find().isPresent());
        }
    }

    private static String probe(Map<String, String> variables, String... flags)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.addAll(List.of(flags));
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), Probe.class.getName()));
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().putAll(variables);
        Process process = builder.start();
        String output = process.inputReader().readAllAsString();
        assertThat(process.waitFor()).as(output).isZero();
        return output;
    }

    /** The toolkit's libcuda for linking, which has every symbol of the driver and runs nothing. */
    private static Path stub() {
        Path stub = Path.of(Settings.get(Settings.CUDA_HOME).orElse(""), "lib", "stubs", "libcuda.so");
        assumeTrue(Files.exists(stub), "WEFT_CUDA_HOME has no lib/stubs/libcuda.so");
        return stub;
    }

    @Test
    void aMissingLibrarySaysWhatToInstall() throws Exception {
        String absent = empty.resolve("absent.so").toString();
        Map<String, String> variables = Map.of("WEFT_OPENCL_LIBRARY", absent, "WEFT_CUDA_LIBRARY", absent);
        assertThat(probe(variables, NATIVE, "-Dweft.cuda.home=" + empty))
                .contains("OpenCL is not installed: " + absent, "pocl-opencl-icd")
                .contains("CUDA needs an NVIDIA card", "nvidia-driver")
                .contains("libnvrtc was not found under " + empty, "cuda-nvrtc")
                .contains("NVTX: false");
    }

    @Test
    void deniedNativeAccessIsNamed() throws Exception {
        assertThat(probe(Map.of(), "--illegal-native-access=deny").lines())
                .hasSize(4)
                .filteredOn(line -> line.contains("--enable-native-access"))
                .hasSize(3);
    }

    @Test
    void aLoaderWithoutDriversSaysWhatToInstall() throws Exception {
        Devices.openCl();
        assertThat(probe(Map.of("OCL_ICD_VENDORS", empty.toString()), NATIVE))
                .contains("OpenCL finds no device. Install");
    }

    @Test
    void theStubIsNotTakenForADriver() throws Exception {
        assertThat(probe(Map.of("WEFT_CUDA_LIBRARY", stub().toString()), NATIVE))
                .contains("the toolkit's stub");
    }

    @Test
    @SuppressWarnings("restricted")
    void theDriverExportsEverySymbol() throws IllegalAccessException {
        try (Arena arena = Arena.ofConfined()) {
            SymbolLookup symbols = SymbolLookup.libraryLookup(stub(), arena);
            for (Field field : CudaApi.class.getDeclaredFields()) {
                if (field.get(null) instanceof Prototype function) {
                    assertThat(symbols.find(function.symbol()))
                            .as(function.symbol())
                            .isPresent();
                }
            }
        }
    }

    @Test
    void aDeviceIsChosenByPositionOrName() {
        List<String> names = List.of("NVIDIA GeForce RTX 4090", "NVIDIA H100", "cpu (a CPU)");
        assertThat(Driver.CUDA.choose(names, "1")).isEqualTo(1);
        assertThat(Driver.CUDA.choose(names, "h100")).isEqualTo(1);
        assertThat(Driver.CUDA.choose(names, "4090")).isZero();
        assertThatThrownBy(() -> Driver.CUDA.choose(names, "4"))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("WEFT_CUDA_DEVICE", "'4'", "0: NVIDIA GeForce RTX 4090; 1: NVIDIA H100");
    }
}
