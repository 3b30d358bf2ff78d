package dev.weft.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.WeftException;
import dev.weft.autodiff.Differences;
import dev.weft.graph.Graph;
import dev.weft.graph.Interpreter;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Gradients of random graphs against finite differences. Every fourth is also compiled, and run between guard pages. */
@Tag("thorough")
class RandomGradientTest {
    @Test
    void gradientsMatchFiniteDifferences() {
        long first = Long.getLong("weft.random.first", 0);
        long count = Long.getLong("weft.random.count", 600);
        int compared = 0;
        for (long seed = first; seed < first + count; seed++) {
            compared += check(seed);
        }
        assertThat(compared).as("slopes that are not zero").isGreaterThan((int) count / 2);
    }

    private static int check(long seed) {
        RandomGraph random = new RandomGraph(seed, true);
        Graph graph = random.graph;
        int last = graph.outputs().size() - 1;
        if (!graph.outputs().get(last).declared().isFloat()) {
            return 0;
        }
        List<Integer> positions = new ArrayList<>();
        for (int position : Differences.floats(graph)) {
            try {
                new Differences(graph, last, List.of(position));
                positions.add(position);
            } catch (WeftException refusal) {
                assertThat(refusal).hasMessageContaining("it makes integers");
            }
        }
        Differences differences = new Differences(graph, last, positions);
        Supplier<String> context = () -> "seed " + seed + " with " + random.inputs + "\n" + differences.backward;
        try {
            if (seed % 4 == 0) {
                List<Tensor> expected = Interpreter.run(differences.backward, random.inputs);
                try (Engine engine =
                        new Engine(new GuardedTarget(Targets.usable().getFirst()), 1)) {
                    Program program = engine.compile(differences.backward, ScheduleHints.DEFAULT);
                    Agreement.assertAgree(expected, program.run(random.inputs), 1e-7, context);
                }
            }
            return differences.check(random.inputs, new Random(seed), context);
        } catch (RuntimeException failure) {
            throw new AssertionError(context.get(), failure);
        }
    }
}
