package dev.weft.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.blueprint.Blueprint;
import dev.weft.device.Devices;
import dev.weft.device.Nvrtc;
import dev.weft.kernel.GridMachine;
import dev.weft.schedule.GridPlan;
import dev.weft.schedule.GridScheduler;
import dev.weft.target.gpu.Dialect;
import dev.weft.target.gpu.Renderer;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** NVRTC compiles every kernel of real models, and the contractions stay in registers. It needs no card. */
@EnabledIfSystemProperty(named = "weft.corpus", matches = ".+", disabledReason = "-Dweft.corpus names no folder")
@Tag("large")
class CudaModelsTest {
    private static final Pattern MEMORY_USE =
            Pattern.compile("(\\d+) bytes stack frame, (\\d+) bytes spill stores, (\\d+) bytes spill loads");

    private record Pass(String name, boolean contracts) {}

    /** A second architecture doubles the time, and so do the kernels for TF32, so one model stands for them. */
    @ParameterizedTest
    @CsvSource({"mobilenet-v2, 90, false", "minilm, 80, true", "minilm, 90, true", "decoder, 80, false"})
    void everyKernelCompilesAndNoContractionSpills(String name, int architecture, boolean tf32Too) {
        Nvrtc nvrtc = Devices.nvrtc();
        Map<String, Pass> passes =
                passesBySource(Path.of(System.getProperty("weft.corpus"), name, "model.onnx"), tf32Too);
        assertThat(passes.values()).anyMatch(Pass::contracts);
        List<String> spilling = passes.entrySet().parallelStream()
                .filter(entry -> spills(nvrtc.compile(entry.getKey(), architecture))
                        && entry.getValue().contracts())
                .map(entry -> entry.getValue().name())
                .toList();
        assertThat(spilling).as("what spills on sm_" + architecture).isEmpty();
        System.out.println(name + ": " + passes.size() + " kernels");
    }

    /** Those that prepare weights and those for rare sizes too. */
    private static Map<String, Pass> passesBySource(Path file, boolean tf32Too) {
        Blueprint blueprint;
        try (Model model = Weft.load(file)) {
            blueprint = KernelModule.of(model.executable()).blueprint;
        }
        GridMachine card = Accelerator.machine("cuda", false);
        Map<String, Pass> passes = new LinkedHashMap<>();
        for (boolean tf32 : List.of(false, tf32Too)) {
            GridMachine machine = new GridMachine(
                    card.maximumThreads(), card.sharedBytes(), card.multiprocessors(), true, true, tf32);
            for (Blueprint.Step step : blueprint.steps()) {
                if (step.routine().primitive() != null) {
                    continue;
                }
                boolean contracts = !step.routine().contractionOperations().is(0);
                GridPlan plan = new GridScheduler(step.routine()).schedule(machine, blueprint.hints());
                for (GridPlan.Launch pass : plan.passes()) {
                    passes.putIfAbsent(
                            Renderer.render(pass.kernel(), Dialect.CUDA),
                            new Pass(step.name() + (tf32 ? " with TF32" : ""), contracts));
                }
            }
        }
        return passes;
    }

    /** A stack frame counts, since registers that were put in an array are as slow as spilled ones. */
    private static boolean spills(Nvrtc.Compiled compiled) {
        Matcher use = MEMORY_USE.matcher(compiled.log());
        List<String> reports = use.results()
                .map(report -> report.group(1) + report.group(2) + report.group(3))
                .toList();
        assertThat(reports).as(compiled.log()).isNotEmpty();
        return reports.stream().anyMatch(bytes -> !bytes.equals("000"));
    }
}
