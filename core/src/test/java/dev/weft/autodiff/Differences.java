package dev.weft.autodiff;

import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.FLOAT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphVerifier;
import dev.weft.graph.Interpreter;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Origin;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.graph.TensorType;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;

/** Gradients against central differences, along a random direction for each input, in the interpreter. */
public final class Differences {
    private static final double STEP = 1e-6;
    private static final double TOLERANCE = 1e-5;
    private static final Origin ORIGIN = new Origin.Source("objective", 1, 1, "");

    /** Gives the objective: a sum of an output's elements, each with its own weight. */
    public final Graph forward;

    /** Gives the objective, and then its gradient for each of the inputs. */
    public final Graph backward;

    private final List<Integer> positions;

    /** @param positions of the inputs to differentiate for */
    public Differences(Graph graph, int output, List<Integer> positions) {
        this.positions = positions;
        GraphBuilder builder = new GraphBuilder(graph.name());
        graph.assumptions().forEach(builder::assume);
        Map<Node, Node> copies = new HashMap<>();
        for (Node node : graph.nodes()) {
            copies.put(
                    node,
                    builder.copy(node, node.operands().stream().map(copies::get).toList()));
        }
        builder.at(ORIGIN);
        Node y = copies.get(graph.outputs().get(output).node());
        DataType type = y.type().element();
        Expr weight = Expr.apply(MathFunction.COS, Expr.of(y.type().flatIndex()).cast(type));
        Node seed = builder.map(List.of(), y.shape(), weight);
        List<Formula> all = Formula.indices(y.type().rank());
        Expr term = Expr.read(type, 0, all).times(Expr.read(type, 1, all));
        builder.output("objective", builder.reduce(List.of(y, seed), List.of(), Reducer.SUM, y.shape(), term));
        forward = builder.build();
        List<Node> wrt =
                positions.stream().map(graph.inputs()::get).map(copies::get).toList();
        List<Node> gradients = Gradients.of(builder, y, seed, wrt);
        for (int number = 0; number < wrt.size(); number++) {
            assertThat(gradients.get(number).type()).isEqualTo(wrt.get(number).type());
            builder.output("gradient" + number, gradients.get(number));
        }
        backward = builder.build();
        GraphVerifier.verify(backward, "differentiating");
    }

    /** The inputs that hold floats. */
    public static List<Integer> floats(Graph graph) {
        List<Integer> positions = new ArrayList<>();
        for (int position = 0; position < graph.inputs().size(); position++) {
            if (graph.inputs().get(position).type().element().isFloat()) {
                positions.add(position);
            }
        }
        return positions;
    }

    /** How many slopes were compared and were not zero. One at a kink or at no number is left out. */
    public int check(List<Tensor> inputs, Random random, Supplier<String> context) {
        List<Tensor> results = Interpreter.run(backward, inputs);
        double here = results.getFirst().getDouble(0);
        int compared = 0;
        for (int number = 0; number < positions.size(); number++) {
            int position = positions.get(number);
            double[] direction =
                    random.doubles(inputs.get(position).elementCount(), -1, 1).toArray();
            double ahead = (objective(inputs, position, direction, STEP) - here) / STEP;
            double behind = (here - objective(inputs, position, direction, -STEP)) / STEP;
            double slope = (ahead + behind) / 2;
            double allowed = TOLERANCE * (Math.abs(slope) + 1e-2) + 1e-8 * Math.abs(here);
            if (Math.abs(ahead - behind) < 20 * allowed) {
                double claimed = 0;
                for (int element = 0; element < direction.length; element++) {
                    claimed += direction[element] * results.get(1 + number).getDouble(element);
                }
                assertThat(claimed)
                        .as(() -> "input " + forward.inputName(position) + " of " + context.get())
                        .isCloseTo(slope, within(allowed));
                compared += slope == 0 ? 0 : 1;
            }
        }
        return compared;
    }

    private double objective(List<Tensor> inputs, int position, double[] direction, double distance) {
        Tensor moved = widened(inputs.get(position));
        for (int element = 0; element < direction.length; element++) {
            double value = moved.getDouble(element) + distance * direction[element];
            Scalars.store(moved.data(), FLOAT64, element, Scalars.fromDouble(FLOAT64, value));
        }
        List<Tensor> changed = new ArrayList<>(inputs);
        changed.set(position, moved);
        return Interpreter.run(forward, changed).getFirst().getDouble(0);
    }

    /** A copy in float64. */
    public static Tensor widened(Tensor tensor) {
        Tensor wide = Tensor.zeros(FLOAT64, tensor.shape());
        for (long element = 0; element < wide.elementCount(); element++) {
            Scalars.store(wide.data(), FLOAT64, element, Scalars.fromDouble(FLOAT64, tensor.getDouble(element)));
        }
        return wide;
    }

    /** With float64 for float32, in which differences would keep three digits. It must not reinterpret floats. */
    public static Graph widened(Graph graph) {
        GraphBuilder builder = new GraphBuilder(graph.name());
        graph.assumptions().forEach(builder::assume);
        Map<Node, Node> copies = new HashMap<>();
        for (Node node : graph.nodes()) {
            List<Node> operands = node.operands().stream().map(copies::get).toList();
            TensorType type = new TensorType(widened(node.type().element()), node.shape());
            builder.at(node.origins());
            copies.put(
                    node,
                    switch (node.op()) {
                        case Op.Input input -> builder.input(input.name(), type, widened(input.declared()));
                        case Op.Constant _
                        when !type.equals(node.type()) -> builder.constant(widened(node.loadConstant()));
                        case Op.Comprehension op ->
                            builder.trusted(
                                    operands,
                                    node.shape(),
                                    new Op.Comprehension(op.reduced(), op.reducer(), widened(op.body())));
                        case Primitive primitive -> builder.primitive(primitive, operands, type);
                        default -> builder.copy(node, operands);
                    });
        }
        graph.outputs().forEach(output -> builder.output(output.name(), copies.get(output.node())));
        return builder.build();
    }

    private static Expr widened(Expr body) {
        Map<Expr, Expr> done = new HashMap<>();
        for (Expr part : Expressions.parts(body)) {
            List<Expr> children =
                    Expressions.children(part).stream().map(done::get).toList();
            DataType type = widened(part.type());
            done.put(
                    part,
                    switch (part) {
                        case Expr.Literal literal -> literal.cast(type);
                        case Expr.Read read -> new Expr.Read(type, read.operand(), children);
                        case Expr.Apply apply -> Expr.apply(apply.operation(), type, children);
                        default -> Expressions.withChildren(part, children);
                    });
        }
        return done.get(body);
    }

    private static DataType widened(DataType type) {
        return type == FLOAT32 ? FLOAT64 : type;
    }
}
