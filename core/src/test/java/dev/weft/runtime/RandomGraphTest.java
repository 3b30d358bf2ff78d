package dev.weft.runtime;

import dev.weft.graph.Interpreter;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tensor.Tensor;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every target against the interpreter, bit for bit, between guard pages. A stray access kills the JVM. */
@Tag("thorough")
class RandomGraphTest {
    private static final int SEEDS_PER_TEST = 50;

    static LongStream firstSeeds() {
        long first = Long.getLong("weft.random.first", 0);
        return LongStream.range(0, Long.getLong("weft.random.count", 400) / SEEDS_PER_TEST)
                .map(block -> first + block * SEEDS_PER_TEST);
    }

    @ParameterizedTest
    @MethodSource("firstSeeds")
    void compiledGraphsAgreeWithTheInterpreter(long firstSeed) {
        for (long seed = firstSeed; seed < firstSeed + SEEDS_PER_TEST; seed++) {
            RandomGraph random = new RandomGraph(seed);
            List<Tensor> expected = Interpreter.run(random.graph, random.inputs);
            ScheduleHints hints = seed % 4 == 0 ? RandomHints.of(seed) : ScheduleHints.DEFAULT;
            for (Target target : Agreement.targets()) {
                String context = "seed " + seed + " on " + target.name() + " with " + random.inputs + "\n";
                List<Tensor> actual;
                try (Engine engine = new Engine(new GuardedTarget(target), 1)) {
                    actual = engine.compile(random.graph, hints).run(random.inputs);
                } catch (RuntimeException | VerifyError failure) {
                    throw new AssertionError(context + random.graph, failure);
                }
                Agreement.assertAgree(expected, actual, 0, () -> context + random.graph);
            }
        }
    }
}
