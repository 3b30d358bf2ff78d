package dev.weft.runtime;

import dev.weft.device.Devices;
import dev.weft.graph.Interpreter;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The GPU targets against the interpreter, bit for bit. Building the kernels is slow, so there are few seeds by default. */
class GpuRandomGraphTest {
    @Test
    void openClAgreesWithTheInterpreter() {
        Devices.openCl();
        agree("opencl", Long.getLong("weft.gpu.count", 6));
    }

    @Test
    @Tag("cuda")
    void cudaAgreesWithTheInterpreter() {
        Devices.cuda();
        agree("cuda", Long.getLong("weft.gpu.count", 200));
    }

    private static void agree(String target, long count) {
        long first = Long.getLong("weft.random.first", 0);
        for (long seed = first; seed < first + count; seed++) {
            RandomGraph random = new RandomGraph(seed);
            ScheduleHints hints = seed % 3 == 0 ? RandomHints.of(seed) : ScheduleHints.DEFAULT;
            String context = "seed " + seed + " with " + hints + " and " + random.inputs + "\n" + random.graph;
            try (Engine engine = new Engine(target, 1)) {
                List<Tensor> actual = engine.compile(random.graph, hints).run(random.inputs);
                Agreement.assertAgree(Interpreter.run(random.graph, random.inputs), actual, 0, () -> context);
            } catch (RuntimeException failure) {
                throw new AssertionError(context, failure);
            }
        }
    }
}
