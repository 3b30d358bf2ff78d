package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphVerifier;
import dev.weft.graph.Op;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class MiniLmImportTest {
    private final Path file = Path.of(System.getProperty("weft.minilm", ""));
    private OnnxSource source;

    @BeforeEach
    void open() {
        assumeTrue(Files.isRegularFile(file), "needs the model that the build unpacks, at -Dweft.minilm");
        source = OnnxSource.open(file);
    }

    @AfterEach
    void close() {
        if (source != null) {
            source.close();
        }
    }

    @Test
    void oneGraphServesEveryBatchAndLength() throws Exception {
        Graph graph = source.build(Pinning.NONE);
        GraphVerifier.verify(graph, "import");
        assertThat(graph.outputs().getFirst().node().shape())
                .isEqualTo(source.outputs().getFirst().shape());
        for (long length = 1; length <= 512; length++) {
            Tensor ids = Tensor.zeros(DataType.INT64, length % 5, length);
            assertThat(graph.bind(Collections.nCopies(3, ids))).as("%s", ids).isNotNull();
        }
        assertThat(graph.nodes().stream()
                        .filter(node -> node.op() instanceof Op.Comprehension op
                                && Expressions.parts(op.body()).stream().anyMatch(Expr.Checked.class::isInstance)))
                .as("only the three embedding tables are read with checks")
                .hasSize(3);
    }

    @Test
    @Tag("large")
    void agreesWithOnnxRuntime() throws Exception {
        Tensor ids = Tensor.of(new long[] {101, 7592}, 1, 2);
        List<Tensor> inputs = List.of(ids, Tensor.of(new long[] {1, 1}, 1, 2), Tensor.of(new long[] {0, 1}, 1, 2));
        List<Tensor> expected = Runs.reference(Files.readAllBytes(file), inputs);
        Runs.assertClose("hidden states", Runs.interpret(source, inputs).outputs(), expected, 1e-5);
    }

    @Test
    void aLengthPastThePositionsNamesTheNodeAndSizes() {
        List<Tensor> inputs = Collections.nCopies(3, Tensor.zeros(DataType.INT64, 1, 513));
        assertThatThrownBy(() -> Runs.interpret(source, inputs))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll("/embeddings/Add_1", "513 differs from 512", "position_embeddings");
    }

    @Test
    void aTokenOutsideTheTableNamesIt() {
        Tensor zero = Tensor.zeros(DataType.INT64, 1, 1);
        assertThatThrownBy(() -> Runs.interpret(source, List.of(Tensor.of(new long[] {40000}, 1, 1), zero, zero)))
                .isInstanceOf(WeftException.class)
                .hasMessageContainingAll(
                        "word_embeddings/Gather", "embeddings.word_embeddings.weight", "40000", "30522");
    }
}
