package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OrtException;
import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.GraphSource;
import dev.weft.runtime.Targets;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Operators with intricate subscripts, loaded as a user does, on every target that runs here. */
class CompiledIndexingTest {
    /** Values of n and m. Random indices lie in [-5, 5]; the longer sizes pass a vector's width. */
    private static final long[][] SIZES = {{6, 7}, {19, 6}, {7, 37}};

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "11 | x:float32[n,m,3]; i:int64[m,2]; j:int64[2,n,1]; a=GatherND x i; b=GatherND x j;"
                        + " c=GatherND x [-1,2,0]; return a b c",
                "13 | x:int32[n,m,6]; i:int64[n,4,1]; j:int64[n,m,1]; a=GatherND x i batch_dims=1;"
                        + " b=GatherND x j batch_dims=2; return a b",
                "13 | x:int32[n,m]; a=ArgMax x axis=1 select_last_index=1; b=ArgMin x keepdims=0; return a b",
                "7 | x:float32[n,m]; a=Pad x pads=[1,2,0,3] value=1.5; b=Pad x pads=[0,1,2,0] mode=edge; return a b",
                "11 | x:float32[n,m]; v:float32[]; a=Pad x [-1,2,3,-2] v; b=Pad x [0,-1,-2,0]; return a b",
                "13 | x:float32[n,m]; a=Pad x [2,3,1,5] mode=reflect; b=Pad x [-1,2,2,-2] mode=reflect;"
                        + " c=Pad x [9,-2,-1,20] mode=edge; return a b c",
                "19 | x:int64[n,2,m]; a=Pad x [2,1,3,4] _ [-1,0] mode=wrap; b=Pad x [1,2] 7 [1]; return a b",
                "18 | x:float32[n,m]; s=Shape x start=1; r=Mod s 4; k=Sub r 2; p=Concat k r axis=0;"
                        + " a=Pad x p _ [1]; b=Pad x p _ [1] mode=edge; return a b",
                "12 | q:float32[2,n,3,m]; k:float32[2,n,3,m]; s=Einsum q k equation=bihd,bjhd->bhij;"
                        + " y=Einsum s k equation=bhij,bjhd->bihd",
                "12 | x:float32[n,m]; y:float32[m,n]; a=Einsum x y x equation=ij,jk,kl; b=Einsum x equation=ba;"
                        + " c=Einsum x y equation=ij,kl->li; d=Einsum x y equation=ij,ji->; return a b c d",
                "12 | x:float32[m,n,n]; y:float32[1,n,2]; a=Einsum x equation=...ii->...i;"
                        + " b=Einsum x y equation=...ij,...jk; c=Einsum x y equation=bii,bik->kb; return a b c",
                "12 | x:int64[n]; y:int64[m]; a=Einsum x y equation=a,B->Ba; b=Einsum x x equation=i,i; return a b",
                "11 | i:int64[n,m]; v:float32[2]; a=OneHot i 4 v; b=OneHot i [3] [2,9] axis=0;"
                        + " s=Shape i; d=Gather s 1; c=OneHot i d v axis=-2; return a b c",
                "9 | x:float32[n]; a=Abs x; i=Floor a; y=OneHot i 3.5 [0.5,2.0]",
            })
    void oneSymbolicGraphAgreesWithOnnxRuntime(int opset, String text) throws IOException, OrtException {
        ModelText model = new ModelText(opset, text);
        Path file = model.write(folder);
        List<Map<String, Tensor>> feeds = new ArrayList<>();
        List<List<Tensor>> expected = new ArrayList<>();
        try (OnnxSource source = OnnxSource.open(file)) {
            for (long[] sizes : SIZES) {
                feeds.add(feed(source, sizes));
                List<Tensor> inputs = List.copyOf(feeds.getLast().values());
                expected.add(Runs.reference(model.bytes(), inputs));
                assertThat(Runs.interpret(source, inputs).symbolic()).as(text).isTrue();
            }
        }
        for (Options options : targets()) {
            try (Model loaded = Weft.load(file, options)) {
                for (int run = 0; run < feeds.size(); run++) {
                    List<Tensor> actual = List.copyOf(loaded.run(feeds.get(run)).values());
                    Runs.assertClose(text + " with " + options, actual, expected.get(run), 1e-4);
                }
            }
        }
    }

    /** Where ONNX Runtime refuses or departs from the specification. The borders are those of NumPy's pad. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "19 | y=Pad x [5,4] mode=reflect | 3 | [2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3]",
                "19 | y=Pad x [2,1] mode=reflect | 1 | [1, 1, 1, 1]",
                "19 | y=Pad x [4,5] mode=wrap | 3 | [3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2]",
                "19 | y=Pad x [-1,3] mode=wrap | 3 | [2, 3, 2, 3, 2]",
                "19 | y=Pad x [1,1] 7 | 0 | [7, 7]",
                "9 | i=Sub x 2; y=OneHot i 2 [0,1] | 3 | [0, 0, 1, 0, 0, 1]",
                "11 | f=Cast x to=1; i=Mul f 0.6; y=OneHot i 2 [0,1] | 3 | [1, 0, 0, 1, 0, 1]",
                "12 | y=Einsum x equation=...-> | 3 | [6]",
            })
    void edgeCasesFollowTheSpecification(int opset, String nodes, int length, String expected) throws IOException {
        Path file = new ModelText(opset, "x:int64[n];" + nodes).write(folder);
        Tensor x = Tensor.of(Arrays.copyOf(new long[] {1, 2, 3}, length), length);
        for (Options options : targets()) {
            try (Model model = Weft.load(file, options)) {
                Tensor y = model.run(Map.of("x", x)).get("y");
                assertThat(Arrays.toString(y.toLongArray())).isEqualTo(expected);
            }
        }
    }

    @Test
    void aBadIndexNamesTheNode() throws IOException {
        Path file = new ModelText(13, "x:float32[n,m]; i:int64[1,2]; y=GatherND x i").write(folder);
        Tensor x = Tensor.of(new float[6], 2, 3);
        for (Options options : targets()) {
            try (Model model = Weft.load(file, options)) {
                for (long index : new long[] {3, -4, Long.MIN_VALUE}) {
                    Map<String, Tensor> feed = Map.of("x", x, "i", Tensor.of(new long[] {1, index}, 1, 2));
                    assertThatThrownBy(() -> model.run(feed))
                            .isInstanceOf(WeftException.class)
                            .hasMessageContaining("\"y\" (GatherND): index " + index + " is out of bounds");
                }
            }
        }
    }

    private static List<Options> targets() {
        return Targets.usable().stream()
                .map(target -> Options.defaults().withTarget(target.name()))
                .toList();
    }

    private static Map<String, Tensor> feed(GraphSource source, long[] sizes) {
        Random random = new Random(sizes[0]);
        Map<String, Tensor> feed = new LinkedHashMap<>();
        for (GraphSource.Port port : source.inputs()) {
            long[] shape = port.shape().stream()
                    .mapToLong(size -> size.evaluate(symbol -> sizes[symbol.equals(new Atom.Symbol("n")) ? 0 : 1]))
                    .toArray();
            feed.put(port.name(), Runs.random(random, port.type(), shape));
        }
        return feed;
    }
}
