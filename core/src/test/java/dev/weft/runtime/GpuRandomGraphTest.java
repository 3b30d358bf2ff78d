package dev.weft.runtime;

import static dev.weft.tensor.DataType.FLOAT32;

import dev.weft.device.Devices;
import dev.weft.graph.Expr;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Interpreter;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.graph.TensorType;
import dev.weft.schedule.ScheduleHints;
import dev.weft.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The GPU targets against the interpreter, bit for bit. Building the kernels is slow, so there are few seeds by default. */
class GpuRandomGraphTest {
    @Test
    @Tag("thorough")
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

    @Test
    void roundingAConstantNanKeepsTheKernel() {
        Devices.openCl();
        GraphBuilder builder = Graphs.builder();
        Node x = builder.input("x", new TensorType(FLOAT32, Graphs.shape(9)));
        Expr element = Graphs.read(0, 0);
        Expr nan = Expr.number(FLOAT32, Double.NaN);
        Expr rounded = Expr.apply(Operator.ROUND_EVEN, Expr.apply(Operator.FMA, nan, element, nan));
        builder.output(
                "y",
                builder.map(
                        List.of(x),
                        x.shape(),
                        Expr.select(element.lessThan(Expr.number(FLOAT32, 0)), element, rounded)));
        Graph graph = builder.build();
        List<Tensor> inputs = List.of(Graphs.quarters(FLOAT32, 1, 9));
        try (Engine engine = new Engine("opencl", 1)) {
            List<Tensor> actual = engine.compile(graph, ScheduleHints.DEFAULT).run(inputs);
            Agreement.assertAgree(Interpreter.run(graph, inputs), actual, 0, graph::toString);
        }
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
