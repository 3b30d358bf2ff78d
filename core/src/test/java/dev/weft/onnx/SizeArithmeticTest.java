package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import ai.onnxruntime.OrtException;
import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Pinning;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Interpreter;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways in which exporters compute a size {@code r} from a size {@code s}: one graph serves every size. */
class SizeArithmeticTest {
    private static final String START = "x:bool[n]; s=Shape x; f=Cast s to=1; ";

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "g=Mul f 1.5; r=Cast g to=7",
                "g=Mul f 0.25; h=Floor g; r=Cast h to=7",
                "g=Div f 7.0; h=Ceil g; k=Mul h 7.0; r=Cast k to=7",
                "g=Sub f 3.0; h=Div g 5.0; k=Add h 1.0; l=Floor k; r=Cast l to=7",
                "g=Div 100.0 f; h=Ceil g; i=Cast h to=6; r=Cast i to=7",
                "g=Sub 20.0 f; h=Div g 3.0; i=Cast h to=7; r=Abs i",
                "g=Sub s 3; h=Div g 2; r=Add h 1",
                "g=Sub s 9; h=Div g -4; k=Mod g -4; l=Mod g -4 fmod=1; m=Add h k; o=Add m l; r=Add o 20",
                "g=Neg s; h=Div g 4; a=Less g 0; m=Mod g 4; b=Cast m to=9; c=And a b; d=Cast c to=7; e=Sub h d; r=Neg e",
                "a=Add s 999; b=Div a 2; c=Div b 2; d=Div c 2; e=Div d 2; g=Div e 2; h=Div g 2; i=Div h 2; j=Cast i to=1;"
                        + " k=Mul j 0.5; l=Cast k to=7; r=Mul l l",
                "e=Equal s 4; r=Where e 2 s",
                "a=Greater f 7.5; b=LessOrEqual s 12; c=Xor a b; r=Where c s 3",
                "a=Less s 5; b=Less s 14; c=Not b; e=Or a c; r=Where e 1 3",
                "g=Squeeze f; h=Range 1.0 g 0.5; r=Shape h",
            })
    void oneGraphServesAllSizes(String text) throws IOException, OrtException, Underdetermined {
        ModelText model = new ModelText(18, START + text + "; y=ConstantOfShape r; z=Shape y");
        try (OnnxSource source = OnnxSource.open(model.write(folder))) {
            Graph graph = source.build(Pinning.NONE);
            for (long size : new long[] {3, 4, 7, 8, 13, 14, 21, 35}) {
                List<Tensor> inputs = List.of(Tensor.zeros(DataType.BOOL, size));
                assertThat(graph.bind(inputs)).as("size %d", size).isNotNull();
                Runs.assertClose(
                        "size " + size, Interpreter.run(graph, inputs), Runs.reference(model.bytes(), inputs), 0);
            }
        }
    }

    @Test
    void aSizeThatFloatsWouldRoundIsNotServed() throws IOException, Underdetermined {
        ModelText model = new ModelText(18, START + "g=Mul f 4097.0; r=Cast g to=7; y=ConstantOfShape r; z=Shape y");
        try (OnnxSource source = OnnxSource.open(model.write(folder))) {
            Graph graph = source.build(Pinning.NONE);
            assertThat(graph.bind(List.of(Tensor.zeros(DataType.BOOL, 1000)))).isNotNull();
            assertThat(graph.bind(List.of(Tensor.zeros(DataType.BOOL, 4097)))).isNull();
        }
    }

    @Test
    void aPaddedSizeIsAPlainMultiple() throws IOException, Underdetermined {
        String text = START + "a=Mod s 7; b=Sub 7 a; c=Mod b 7; p=Concat [0] c axis=0; y=Pad x p; z=Reshape y [-1,7]";
        try (OnnxSource source = OnnxSource.open(new ModelText(18, text).write(folder))) {
            Graph graph = source.build(Pinning.NONE);
            assertThat(graph.outputs().getFirst().node().shape()).hasToString("[div(n + 6, 7), 7]");
            assertThat(graph.assumptions()).isEmpty();
        }
    }

    @Test
    void oneNameForTwoSizesCostsOneMoreCompilation() throws IOException {
        ModelText text = new ModelText(18, "x:float32[n]; y:float32[n]; z=Concat x y axis=0");
        try (Model model = Weft.load(text.write(folder))) {
            for (long size = 3; size < 6; size++) {
                Map<String, Tensor> inputs =
                        Map.of("x", Tensor.zeros(DataType.FLOAT32, 2), "y", Tensor.zeros(DataType.FLOAT32, size));
                assertThat(model.run(inputs).get("z").shape()).containsExactly(size + 2);
            }
            assertThat(model.compilations()).isEqualTo(2);
        }
    }

    @Test
    void anEmptyCacheBreaksNoAssumption() throws IOException, Underdetermined {
        String text =
                "x:float32[p]; y:float32[s]; z=Concat x y axis=0; t=Shape z; u=Concat [1] t axis=0; r=Reshape z u";
        try (OnnxSource source = OnnxSource.open(new ModelText(18, text).write(folder))) {
            List<Tensor> inputs = List.of(Tensor.zeros(DataType.FLOAT32, 0), Tensor.zeros(DataType.FLOAT32, 3));
            assertThat(source.build(Pinning.NONE).bind(inputs)).isNotNull();
            assertThat(source.build(Pinning.NONE).bind(inputs.reversed())).isNotNull();
        }
    }
}
