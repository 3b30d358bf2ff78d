package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.weft.WeftException;
import dev.weft.graph.ConstantData;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OnnxSourceTest {
    @TempDir
    Path folder;

    private OnnxSource open(String text) throws Exception {
        return OnnxSource.open(new ModelText(13, text).write(folder));
    }

    @Test
    void namedSizesShareASymbolAndOthersGetTheirOwn() throws Exception {
        try (OnnxSource source = open("x:float32[n,?,-1,3]; y:int64[n,x_1]; z=Relu x")) {
            assertThat(source.inputs().get(0).shape()).hasToString("[n, x_1_, x_2, 3]");
            assertThat(source.inputs().get(1).shape()).hasToString("[n, x_1]");
            assertThat(source.operatorCounts()).isEqualTo(Map.of("Relu", 1));
        }
    }

    @Test
    void sizesThatMeetEndOnOneSpelling() throws Exception {
        try (OnnxSource source = open("x:float32[a,b]; y:float32[c,?]; e=Exp y; s=Add x e; z=MatMul s [1.0,2.0]")) {
            Graph graph = source.build(Pinning.NONE);
            assertThat(graph.inputs())
                    .extracting(Node::shape)
                    .containsOnly(List.of(Formula.symbol("a"), Formula.of(2)));
            assertThat(graph.assumptions()).isEmpty();
        }
    }

    @Test
    void shapeArithmeticLeavesNoNode() throws Exception {
        String text = "x:float32[n,6]; s=Shape x; a=Gather s 0; b=Mul a 2; c=Unsqueeze b [0]; t=Concat c [3] axis=0;"
                + " y=Reshape x t";
        try (OnnxSource source = open(text)) {
            assertThat(source.build(Pinning.NONE).nodes())
                    .extracting(node -> node.type().toString())
                    .containsExactly("float32[n,6]", "float32[2*n,3]");
        }
    }

    @Test
    void asksForJustTheValuesThatAShapeDerivesFrom() throws Exception {
        try (OnnxSource source = open("x:float32[6]; a:int64[2]; b:int64[2]; s=Add a b; y=Reshape x s")) {
            Underdetermined asked = catchThrowableOfType(Underdetermined.class, () -> source.build(Pinning.NONE));
            assertThat(asked.valuesWanted()).containsExactly(1, 2);
        }
    }

    @Test
    void anUnknownRankWaitsForAShape() throws Exception {
        try (OnnxSource source = open("x:float32; y=Relu x")) {
            Underdetermined asked = catchThrowableOfType(Underdetermined.class, () -> source.build(Pinning.NONE));
            assertThat(asked.valuesWanted()).isEmpty();
            Graph graph = source.build(new Pinning(Map.of(0, List.of(1L, Pinning.FREE)), Map.of()));
            assertThat(graph.outputs().getFirst().node().shape()).hasToString("[1, x_1]");
        }
    }

    @Test
    void nodesAreSortedAndAnInitializerIsNoInput() throws Exception {
        ModelText model = new ModelText(13, "x:int64[2]; w:int64[2]; z=Mul y y; y=Add x w; return z x w");
        try (OnnxSource source =
                OnnxSource.open(model.with("w", Tensor.of(new long[] {1, 2})).write(folder))) {
            assertThat(Runs.interpret(source, List.of(Tensor.of(new long[] {2, 3})))
                            .outputs())
                    .extracting(Tensor::toLongArray)
                    .containsExactly(new long[] {9, 25}, new long[] {2, 3}, new long[] {1, 2});
        }
    }

    @Test
    void aLongChainInReverseNeedsNoDeepStack() throws Exception {
        StringBuilder text = new StringBuilder("v0:float32[n]");
        for (int link = 20_000; link > 0; link--) {
            text.append(";v").append(link).append("=Neg v").append(link - 1);
        }
        try (OnnxSource source = open(text + "; return v20000")) {
            assertThat(source.build(Pinning.NONE).nodes()).hasSize(20_001);
        }
    }

    @Test
    void integerPowersAreExactBeyondWhatFloatsHold() throws Exception {
        try (OnnxSource source = open("x:int64[4]; y=Pow x [39,-3,101,64]")) {
            Tensor powers = Runs.interpret(source, List.of(Tensor.of(new long[] {3, -1, -1, 2})))
                    .outputs()
                    .getFirst();
            assertThat(powers.toLongArray()).containsExactly(Math.powExact(3L, 39), -1, -1, 0);
        }
    }

    @Test
    void weightsAreSharedAndSurviveInterruptsAndThreads() throws Exception {
        Tensor weights = Runs.random(new Random(1), DataType.FLOAT32, 100_003);
        Path file = new ModelText(13, "y=Identity w").with("w", weights).write(folder);
        try (OnnxSource source = OnnxSource.open(file)) {
            Node node = source.build(Pinning.NONE).nodes().getFirst();
            ConstantData again =
                    ((Op.Constant) source.build(Pinning.NONE).nodes().getFirst().op()).data();
            assertThat(((Op.Constant) node.op()).data()).isSameAs(again);

            Thread.currentThread().interrupt();
            try {
                assertThat(node.loadConstant().data().mismatch(weights.data())).isEqualTo(-1);
            } finally {
                assertThat(Thread.interrupted()).isTrue();
            }
            assertThat(IntStream.range(0, 32)
                            .parallel()
                            .mapToObj(_ -> node.loadConstant())
                            .toList())
                    .allMatch(copy -> copy.data().mismatch(weights.data()) == -1);

            Files.write(file, new byte[10]);
            assertThatThrownBy(node::loadConstant)
                    .isInstanceOf(WeftException.class)
                    .hasMessageContainingAll("model.onnx", "tensor \"w\"", "has changed");
        }
    }
}
