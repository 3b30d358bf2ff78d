package dev.weft.optimize;

import static dev.weft.runtime.Graphs.read;
import static dev.weft.runtime.Graphs.shape;
import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphVerifier;
import dev.weft.graph.Interpreter;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.TensorType;
import dev.weft.runtime.Graphs;
import dev.weft.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OptimizerTest {
    private final GraphBuilder b = Graphs.builder();
    private final Node x = b.input("x", new TensorType(FLOAT32, shape("n")));

    private Node map(Expr body, Node... operands) {
        return b.map(List.of(operands), shape("n"), body);
    }

    private Graph optimized(Node output) {
        b.output("y", output);
        return Optimizer.optimize(b.build(), true);
    }

    @Test
    void foldsConstantsAndInlinesADiamond() {
        Node two = b.map(List.of(b.constant(Tensor.scalar(1f))), List.of(), read(0).plus(read(0)));
        Node top = map(read(0, 0).over(read(1)), x, two);
        Node side = map(Expr.apply(MathFunction.EXP, read(0, 0)), top);
        assertThat(optimized(map(read(0, 0).times(read(1, 0)), top, side)).toString())
                .isEqualTo("""
                        graph test {
                          %0: float32[n] = input "x"  # node 0 (Test)
                          %1: float32[n] = multiply(t0, exp(t0)) where t0 = multiply(%0[i0], 0.5)  # node 0 (Test)
                          output "y" = %1
                        }
                        """);
    }

    @Test
    void keepsAMapThatABroadcastWouldEvaluateAgain() {
        Node costly = map(Expr.apply(MathFunction.EXP, read(0, 0)), x);
        assertThat(optimized(b.map(List.of(costly), shape(9, "n"), read(0, 1))).nodes())
                .hasSize(3);
    }

    @Test
    void aLongChainIsCutIntoBoundedBodies() {
        Node last = x;
        for (int step = 0; step < 3000; step++) {
            last = map(read(0, 0).times(read(0, 0)), last);
        }
        assertThat(optimized(last).nodes()).hasSizeBetween(10, 100);
    }

    @ParameterizedTest
    @ValueSource(floats = {0.5f, -1, 1, 2, 3})
    void powersKeepTheirSpecialCases(float exponent) {
        Graph graph = optimized(map(Expr.apply(MathFunction.POW, read(0, 0), Expr.number(FLOAT32, exponent)), x));
        float[] values = {0f, -0f, 4, -4, Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY, Float.NaN};
        float[] expected = new float[values.length];
        for (int at = 0; at < values.length; at++) {
            expected[at] = (float) StrictMath.pow(values[at], exponent);
        }
        assertThat(graph.toString()).doesNotContain("pow");
        assertThat(Interpreter.run(graph, List.of(Tensor.of(values))).getFirst().toFloatArray())
                .isEqualTo(expected);
    }

    @Test
    void rulesThatUndoEachOtherAreNamed() {
        Rule grow = new Rule() {
            @Override
            public String name() {
                return "grow";
            }

            @Override
            public Node apply(GraphBuilder builder, Node node) {
                return builder.map(List.of(node), node.shape(), read(0, 0));
            }
        };
        b.output("y", x);
        assertThatThrownBy(() -> Rewriter.rewrite(b.build(), List.of(grow))).hasMessageContaining("grow, grow");
    }

    @Test
    void theVerifierNamesThePassAndTheFault() {
        Expr stray = Expr.read(FLOAT32, 0, List.of(Formula.index(3)));
        b.output("y", b.trusted(List.of(x), shape("n"), new Op.Comprehension(List.of(), null, stray)));
        assertThatThrownBy(() -> GraphVerifier.verify(b.build(), "a pass"))
                .hasMessageContainingAll("after a pass", "uses i3, which nothing binds");
    }
}
