package dev.weft.runtime;

import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.autodiff.Gradients;
import dev.weft.fuse.Fusion;
import dev.weft.fuse.Group;
import dev.weft.fuse.Routine;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.optimize.Optimizer;
import dev.weft.schedule.ScheduleHints;
import dev.weft.target.Target;
import dev.weft.tc.Definition;
import dev.weft.tc.Specialization;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Gradients and updates, at sizes where the rules for training apply. Sums of quarters are exact. */
class BackwardKernelTest {
    private static final String POOLED = """
            T(n, c, h, w) +=! X(n, h + u, w + v) * A(c, u, v)
            R(n, c, h, w) = max((T(n, c, h, w) - 0.25) * B(c), 0.0)
            Y(n, c, h, w) max=! R(n, c, 2 * h + u, 2 * w + v) where u in 0:2, v in 0:2
            """;

    private final List<Tensor> inputs = new ArrayList<>();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # Filters that two convolutions share, at strides whose phases have 1 to 3 taps, or none
            2 9 6 7  | 17 9 3 3 | Y(n, f, h, w) +=! (x >= 0 && x < 7 ? X(n, c, h + u, x) : 0.0) * A(f, c, u, v) where w in 0:7, v in 0:3, x = w + v - 1
            2 8 9 8  | 9 8 3 3  | Y(n, f, h, w) +=! (x >= 0 ? X(n, c, 2 * h + u, x) : 0.0) * A(f, c, u, v) where w in 0:4, v in 0:3, x = 2 * w + v - 1
            2 3 9 11 | 8 3 5 2  | Y(n, f, h, w) +=! X(n, c, 2 * h + u, 3 * w + v) * A(f, c, u, v)
            2 19 9 9 | 19 3 3   | Y(n, c, h, w) +=! X(n, c, 2 * h + u, 2 * w + v) * A(c, u, v)
            # A pointwise layer behind a window, and a dense one
            2 8 6 6  | 9 8 3 3, 11 9 | T(n, f, h, w) +=! X(n, c, h + u, w + v) * A(f, c, u, v)  Y(n, g, h, w) +=! T(n, f, h, w) * B(g, f)
            13 40    | 100 40   | Y(n, f) +=! X(n, c) * A(f, c)
            """)
    void agreesWithTheInterpreter(String data, String weights, String statements) {
        assertAgrees(step(data + ", " + weights, statements));
    }

    @Test
    void anActivationIsComputedAgainAndNeverStored() {
        Graph graph = step("6 30 30, 4 3 3, 4", POOLED);
        assertAgrees(graph);
        // Of the size of T there remain T itself and gradients.
        assertThat(groups(graph))
                .flatExtracting(BackwardKernelTest::written)
                .filteredOn(node -> !(node.origins().getFirst() instanceof Origin.Gradient))
                .filteredOn(node -> node.type().elementCount().is(6 * 4 * 28 * 28))
                .hasSize(1);
    }

    @Test
    void anUpdateIsOneKernelThatFollowsItsGradient() {
        List<Group> groups =
                groups(step("13 40, 30 40, 20 30", "T(n, f) +=! X(n, c) * A(f, c)  Y(n, g) +=! T(n, f) * B(g, f)"));
        List<Group> updates =
                groups.stream().filter(group -> written(group).size() == 3).toList();
        assertThat(updates).hasSize(3);
        for (Group update : updates) {
            assertThat(update.nodes()).containsAll(written(groups.get(groups.indexOf(update) - 1)));
        }
    }

    private static List<Group> groups(Graph graph) {
        return Fusion.fuse(Optimizer.optimize(graph, true), true);
    }

    private static List<Node> written(Group group) {
        List<Node> nodes = new ArrayList<>(group.nodes());
        nodes.removeIf(
                node -> group.routine().slots().get(group.nodes().indexOf(node)).role() != Routine.Role.OUTPUT);
        return nodes;
    }

    private void assertAgrees(Graph graph) {
        List<Tensor> expected = Interpreter.run(graph, inputs);
        for (Target target : Targets.usable()) {
            try (Engine engine = new Engine(new GuardedTarget(target), 2)) {
                Agreement.assertAgree(
                        expected, engine.compile(graph, ScheduleHints.DEFAULT).run(inputs), 0, target::name);
            }
        }
    }

    /** The statements over X, A and B, and for each of those three maps of its gradient, in the form of Adam's. */
    private Graph step(String shapes, String statements) {
        List<String> parameters = new ArrayList<>();
        for (String sizes : shapes.split(", ", -1)) {
            long[] shape =
                    Stream.of(sizes.split(" ")).mapToLong(Long::parseLong).toArray();
            parameters.add(
                    LongStream.of(shape).mapToObj(Long::toString).collect(Collectors.joining(", ", "float(", ") "))
                            + "XAB".charAt(inputs.size()));
            inputs.add(Graphs.quarters(FLOAT32, 1 + inputs.size(), shape));
        }
        String source = "def f(%s) -> (Y) { %s }".formatted(String.join(", ", parameters), statements);
        Definition definition = Definition.parseAll("f.tc", source).getFirst();
        Graph forward = new Specialization(definition, Specialization.Signature.of(definition, inputs)).graph();

        GraphBuilder builder = new GraphBuilder("step");
        Map<Node, Node> copies = new HashMap<>();
        for (Node node : forward.nodes()) {
            copies.put(
                    node,
                    builder.copy(node, node.operands().stream().map(copies::get).toList()));
        }
        Node output = copies.get(forward.outputs().getFirst().node());
        builder.output("Y", output);
        inputs.add(Graphs.quarters(FLOAT32, 7, output.type().staticShape()));
        List<Node> weights = forward.inputs().stream().map(copies::get).toList();
        List<Node> gradients = Gradients.of(builder, output, builder.input("seed", output.type()), weights);
        builder.at(new Origin.OnnxNode("", "Update", 0));
        for (int position = 0; position < weights.size(); position++) {
            Node weight = weights.get(position);
            Expr first = Expr.read(FLOAT32, 0, Formula.indices(weight.type().rank()));
            Expr second = Expr.read(FLOAT32, 1, Formula.indices(weight.type().rank()));
            Node mean = builder.map(List.of(gradients.get(position), weight), weight.shape(), first.plus(second));
            Node square = builder.map(List.of(gradients.get(position), weight), weight.shape(), first.times(second));
            builder.output("mean" + position, mean);
            builder.output("square" + position, square);
            builder.output(
                    "weight" + position, builder.map(List.of(mean, square), weight.shape(), first.minus(second)));
        }
        return builder.build();
    }
}
