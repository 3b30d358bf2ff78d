package dev.weft.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.fuse.Fusion;
import dev.weft.fuse.Group;
import dev.weft.graph.Graph;
import dev.weft.kernel.Kernel;
import dev.weft.optimize.Optimizer;
import dev.weft.schedule.ScheduleHints;
import dev.weft.schedule.Scheduler;
import dev.weft.target.x86.X86Target;
import dev.weft.target.x86.assembler.Objdump;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KernelListingTest {
    private static final String LAYERS = """
            def layers(float(B, K) X, float(K, K) W, float(K, K) V) -> (H, Y) {
                H(b, u) +=! X(b, k) * W(u, k)
                H(b, u) = exp(H(b, u))
                Y(b, u) +=! X(b, k) * V(u, k)
                Y(b, u) = exp(Y(b, u))
            }
            """;

    @TempDir
    Path folder;

    private String describe(String source, String target) throws IOException {
        Path file = Files.writeString(folder.resolve("layers.tc"), source);
        try (Model model = Weft.load(file, Options.defaults().withTarget(target))) {
            Tensor x = Tensor.zeros(DataType.FLOAT32, 9, 70);
            Tensor w = Tensor.zeros(DataType.FLOAT32, 70, 70);
            return model.describe("asm", Map.of("X", x, "W", w, "V", w));
        }
    }

    @Test
    void aSharedKernelIsListedOnceUnderAllItsSourceLines() throws IOException {
        X86Target target = X86Target.avx2();
        assumeTrue(target.obstacle() == null, target.obstacle());
        assertThat(describe(LAYERS, "avx2"))
                .containsOnlyOnce(" for avx2\n")
                .containsSubsequence("# launched as", "layers.tc:2:", "X(b, k)", "# launched as", "layers.tc:4:")
                .containsSubsequence("L0:", "vfmadd231ps", "ret", "C0:");
        assertThat(describe(LAYERS.replace("exp(Y", "tgamma(Y"), "avx2")).contains(" for avx2\n", " for jvm\n");
    }

    @Test
    void theJvmTargetListsBytecode() throws IOException {
        assertThat(describe(LAYERS, "jvm")).containsSubsequence(" for jvm\n", "layers.tc:2:", "INVOKE", "IRETURN");
    }

    @Test
    void listingsOfRandomGraphsAgreeWithObjdump() throws IOException {
        int listed = 0;
        for (long seed = 0; seed < 15; seed++) {
            Graph graph = Optimizer.optimize(new RandomGraph(seed).graph, true);
            for (Group group : Fusion.fuse(graph, true)) {
                for (X86Target target : List.of(X86Target.avx2(), X86Target.avx512())) {
                    Scheduler scheduler = new Scheduler(group.routine());
                    if (!scheduler.needsJava()) {
                        Kernel kernel = scheduler
                                .schedule(target, ScheduleHints.DEFAULT, 2)
                                .kernel();
                        Objdump.assertLists(target.listing(kernel), target.machineCode(kernel), folder);
                        listed++;
                    }
                }
            }
        }
        assertThat(listed).isGreaterThan(20);
    }
}
