package dev.weft.autodiff;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.onnx.OnnxSource;
import dev.weft.runtime.Engine;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Every operator of ONNX's node tests that takes floats and gives floats, against finite differences. A few cases of each
 * run; with {@code -Dweft.gradients.all=true} all do, and their gradients are compiled too.
 */
@Tag("large")
class OperatorGradientsTest {
    private static final boolean ALL = Boolean.getBoolean("weft.gradients.all");
    private static final int CASES_PER_OPERATOR = 3;

    /** Larger cases take the interpreter seconds, and have smaller twins. */
    private static final long MOST_POINTS = ALL ? 100_000 : 30_000;

    /** From worst to best. An operator gets the best of its cases, and a wrong gradient in any fails the test. */
    private enum Verdict {
        NOT_DENSE,
        DECIDES_A_SHAPE,
        MAKES_INTEGERS,
        ZERO,
        MATCHES
    }

    private static final Map<Verdict, String> EXCEPTIONS = Map.of(
            Verdict.NOT_DENSE,
            "Compress Det LinearAttention Loop OptionalGetElement RoiAlign Scan Unique ai.onnx.ml.TreeEnsemble",
            Verdict.DECIDES_A_SHAPE,
            "Range",
            Verdict.MAKES_INTEGERS,
            "DynamicQuantizeLinear",
            Verdict.ZERO,
            "Bernoulli Ceil Floor Hardmax MelWeightMatrix Round Sign ai.onnx.ml.Binarizer");

    private final Map<String, Verdict> verdicts = new TreeMap<>();
    private final Map<String, Integer> matches = new HashMap<>();
    private final List<String> failures = new ArrayList<>();

    @TempDir
    Path scratch;

    @Test
    void everyOperatorMatchesFiniteDifferencesOrIsListed() throws IOException {
        Path archive = Path.of(System.getProperty("weft.shared", ""), "onnx-tests", "node.zip");
        assumeTrue(Files.exists(archive), "needs onnx-tests/node.zip under -Dweft.shared");
        try (FileSystem zip = FileSystems.newFileSystem(archive);
                Stream<Path> folders = Files.list(zip.getPath("/"))) {
            for (Path folder : folders.filter(Files::isDirectory).sorted().toList()) {
                try {
                    if (ALL || !folder.toString().contains("_expanded")) {
                        examine(folder);
                    }
                } catch (RuntimeException | AssertionError failure) {
                    failures.add(folder + ": " + failure);
                }
            }
        }
        assertThat(failures).isEmpty();
        Map<Verdict, String> found = new TreeMap<>();
        verdicts.forEach((operator, verdict) -> found.merge(verdict, operator, (a, b) -> a + " " + b));
        assertThat(found.remove(Verdict.MATCHES).split(" ").length)
                .as("operators that match")
                .isEqualTo(128);
        assertThat(found).isEqualTo(EXCEPTIONS);
    }

    private Path unpacked(Path entry) throws IOException {
        return Files.write(scratch.resolve(entry.getFileName().toString()), Files.readAllBytes(entry));
    }

    private void examine(Path folder) throws IOException {
        Path file = unpacked(folder.resolve("model.onnx"));
        try (OnnxSource source = OnnxSource.open(file)) {
            List<Integer> wanted = floats(source.inputs());
            // The others are spelt out in several nodes, or have a node's subgraph.
            boolean single =
                    source.graph().nodes().size() == 1 && !folder.toString().contains("_expanded");
            String operator = source.graph().nodes().getFirst().operator();
            if (wanted.isEmpty()
                    || floats(source.outputs()).isEmpty()
                    || (!ALL && (!single || matches.getOrDefault(operator, 0) >= CASES_PER_OPERATOR))) {
                return;
            }
            Verdict verdict = Verdict.NOT_DENSE;
            if (source.fitsAGraph()) {
                List<Tensor> inputs = new ArrayList<>();
                while (inputs.size() < source.inputs().size()) {
                    inputs.add(TensorFiles.read(
                            unpacked(folder.resolve("test_data_set_0/input_" + inputs.size() + ".pb"))));
                }
                verdict = examine(source, inputs, wanted);
            } else {
                Options options = Options.defaults()
                        .withGradients(source.inputs().get(wanted.getFirst()).name());
                assertThatThrownBy(() -> Weft.load(file, options)).hasMessageContaining("has no gradient");
            }
            if (single && verdict != null) {
                verdicts.merge(operator, verdict, (a, b) -> a.compareTo(b) > 0 ? a : b);
                matches.merge(operator, verdict == Verdict.MATCHES ? 1 : 0, Integer::sum);
            }
        }
    }

    private static List<Integer> floats(List<GraphSource.Port> ports) {
        return IntStream.range(0, ports.size())
                .filter(position -> ports.get(position).kind().equals(GraphSource.Port.TENSOR)
                        && (ports.get(position).type() == DataType.FLOAT32
                                || ports.get(position).type() == DataType.FLOAT64))
                .boxed()
                .toList();
    }

    /** Null if the case is too large. */
    private static Verdict examine(OnnxSource source, List<Tensor> given, List<Integer> floats) {
        Map<Integer, List<Long>> pinned = new HashMap<>();
        Graph graph = build(source, given, pinned);
        if (graph.nodes().stream()
                        .mapToLong(node -> Formula.product(node.domain()).constant())
                        .sum()
                > MOST_POINTS) {
            return null;
        }
        List<Integer> wanted = floats.stream()
                .filter(position -> !pinned.containsKey(position))
                .toList();
        if (wanted.isEmpty()) {
            return Verdict.DECIDES_A_SHAPE;
        }
        Random random = new Random(1);
        List<Tensor> inputs = new ArrayList<>(given);
        wanted.forEach(position -> inputs.set(position, shaken(given.get(position), random)));
        List<Tensor> wide = inputs.stream()
                .map(tensor -> tensor.type() == DataType.FLOAT32 ? Differences.widened(tensor) : tensor)
                .toList();
        Verdict verdict = null;
        for (int output : floats(source.outputs())) {
            Verdict own;
            try {
                Differences differences = new Differences(graph, output, wanted);
                if (ALL) {
                    assertCompiledAgrees(differences.backward, inputs);
                }
                if (reinterpretsFloats(graph)) {
                    continue;
                }
                int compared = new Differences(Differences.widened(graph), output, wanted)
                        .check(wide, random, () -> "output " + output);
                own = compared > 0 ? Verdict.MATCHES : Verdict.ZERO;
            } catch (WeftException refusal) {
                assertThat(refusal).hasMessageMatching("node .*: it has no gradient: it makes integers.*");
                own = Verdict.MAKES_INTEGERS;
            }
            verdict = verdict == null || own.compareTo(verdict) > 0 ? own : verdict;
        }
        return verdict;
    }

    private static Graph build(OnnxSource source, List<Tensor> inputs, Map<Integer, List<Long>> values) {
        Map<Integer, List<Long>> shapes = new HashMap<>();
        inputs.forEach(input -> shapes.put(shapes.size(), input.info().shape()));
        try {
            return source.build(new GraphSource.Pinning(shapes, values));
        } catch (GraphSource.Underdetermined need) {
            int before = values.size();
            for (int position : need.valuesWanted()) {
                Tensor tensor = inputs.get(position);
                values.put(
                        position,
                        IntStream.range(0, (int) tensor.elementCount())
                                .mapToObj(element -> Scalars.load(tensor.data(), tensor.type(), element))
                                .toList());
            }
            assertThat(values.size()).isGreaterThan(before);
            return build(source, inputs, values);
        }
    }

    /** The cases like whole numbers, which sit on ties and kinks, and NaNs, which would hide every slope. */
    private static Tensor shaken(Tensor tensor, Random random) {
        Tensor shaken = Tensor.zeros(tensor.type(), tensor.shape());
        for (long element = 0; element < tensor.elementCount(); element++) {
            double given = Double.isFinite(tensor.getDouble(element)) ? tensor.getDouble(element) : 1;
            double value = given * random.nextDouble(0.9, 0.98) + random.nextDouble(0.005, 0.02);
            Scalars.store(shaken.data(), tensor.type(), element, Scalars.fromDouble(tensor.type(), value));
        }
        return shaken;
    }

    private static boolean reinterpretsFloats(Graph graph) {
        return graph.nodes().stream()
                .anyMatch(node -> node.op() instanceof Op.Comprehension op
                        && Expressions.parts(op.body()).stream()
                                .anyMatch(part ->
                                        part instanceof Expr.Apply apply && apply.operation() == Operator.REINTERPRET));
    }

    private static void assertCompiledAgrees(Graph graph, List<Tensor> inputs) {
        List<Tensor> expected = Interpreter.run(graph, inputs);
        try (Engine engine = new Engine("auto", 1)) {
            List<Tensor> actual = engine.compile(graph, ScheduleHints.DEFAULT).run(inputs);
            for (int output = 1; output < expected.size(); output++) {
                double largest = 1;
                for (long element = 0; element < expected.get(output).elementCount(); element++) {
                    double size = Math.abs(expected.get(output).getDouble(element));
                    largest = Double.isFinite(size) ? Math.max(largest, size) : largest;
                }
                for (long element = 0; element < expected.get(output).elementCount(); element++) {
                    assertThat(actual.get(output).getDouble(element))
                            .as("compiled gradient %d", output)
                            .isCloseTo(expected.get(output).getDouble(element), within(1e-4 * largest));
                }
            }
        }
    }
}
