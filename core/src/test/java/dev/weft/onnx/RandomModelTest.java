package dev.weft.onnx;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.runtime.Targets;
import dev.weft.target.Target;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Rewrites change no result. Each seeded model is written with its values as constants, as inputs and mixed, and the
 * unoptimised graph, the compiled model and the saved executable must all give what ONNX Runtime gives node by node.
 * {@code -Dweft.random.first} and {@code -Dweft.random.count} choose other seeds.
 */
@Tag("thorough")
class RandomModelTest {
    private static final List<String> TARGETS =
            Targets.usable().stream().map(Target::name).toList();

    @TempDir
    Path folder;

    static LongStream seeds() {
        long first = Long.getLong("weft.random.first", 0);
        return LongStream.range(first, first + Long.getLong("weft.random.count", 30));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void everySpellingGivesTheSameResults(long seed) throws IOException {
        RandomModel model = new RandomModel(seed);
        List<RandomModel.Spelling> spellings = List.of(
                // As exporters write them: one input, of any size.
                model.spell(value -> !value.name().equals("d0"), true),
                model.spell(value -> !value.name().equals("d0"), false),
                model.spell(_ -> false, model.random.nextBoolean()),
                model.spell(_ -> model.random.nextInt(4) > 0, model.random.nextBoolean()));
        for (RandomModel.Spelling spelling : spellings) {
            String target = TARGETS.get(model.random.nextInt(TARGETS.size()));
            try {
                check(spelling, model.expected(), target);
            } catch (RuntimeException | AssertionError failure) {
                throw new AssertionError("seed " + seed + " on " + target + ": " + spelling.text(), failure);
            }
        }
    }

    private void check(RandomModel.Spelling spelling, List<Tensor> expected, String target) throws IOException {
        Path file = spelling.model().write(folder);
        try (OnnxSource source = OnnxSource.open(file)) {
            // The interpreter has no control flow.
            if (source.isDense()) {
                List<Tensor> inputs = List.copyOf(spelling.inputs().values());
                assertClose("unoptimised", Runs.interpret(source, inputs).outputs(), expected);
            }
        }
        Options options = Options.defaults().withTarget(target);
        Path saved = folder.resolve("model.weft");
        try (Model model = Weft.load(file, options)) {
            assertClose("optimised", List.copyOf(model.run(spelling.inputs()).values()), expected);
            model.executable(spelling.inputs()).saveToFile(saved);
        }
        try (Model model = Weft.load(saved, options)) {
            assertClose("saved", List.copyOf(model.run(spelling.inputs()).values()), expected);
        }
    }

    /** A sum that cancels keeps the rounding errors of its terms, so the allowance follows the largest value. */
    private static void assertClose(String what, List<Tensor> actual, List<Tensor> expected) {
        double largest = expected.stream()
                .flatMapToDouble(tensor -> Arrays.stream(tensor.toDoubleArray()))
                .map(Math::abs)
                .reduce(1, Math::max);
        Runs.assertClose(what, actual, expected, 1e-5 * largest);
    }
}
