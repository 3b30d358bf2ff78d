package dev.weft.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnxruntime.OrtException;
import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What ONNX's node tests lack, against ONNX Runtime: old opsets, symbolic sizes and constant arguments. */
class DifferentialTest {
    private static final String MAX = "9223372036854775807";
    private static final String MIN = "-9223372036854775808";

    /** Values of n and m. One graph must serve the first three; the rest are where broadcasts and empties lie. */
    private static final long[][] SIZES = {{4, 4}, {2, 2}, {6, 6}, {1, 1}, {1, 3}, {3, 1}, {2, 5}, {0, 0}, {0, 1}};

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "7 | x:float32[n,3]; y:float32[m,1]; z=Add x y",
                "7 | x:float32[n,m]; y:float32[m,n]; z:float32[n]; a=Mul x y; b=Sub a z",
                "7 | x:int32[n,3]; y:int32[3]; z=Div x y",
                "7 | x:float32[n,m]; y=Pow x 2.0; z=Pow y 0.5; w=Pow x 3.0; return z w",
                "12 | x:float32[n]; e:int64[m]; y=Pow x e",
                "15 | x:int64[n]; y=Pow x 3; z=Pow x 2.0; w=Pow x 0; return y z w",
                "15 | x:int32[n]; e:int32[m]; y=Pow x e",
                "7 | x:float32[n,2,m]; y=Softmax x",
                "11 | x:float32[n,2,m]; y=Softmax x axis=0; z=LogSoftmax x axis=-2; return y z",
                "13 | x:float32[n,2,m]; y=Softmax x axis=1; z=LogSoftmax x; return y z",
                "7 | x:float32[n,3,m]; y=ReduceMean x axes=[1] keepdims=0; z=ReduceSum x axes=[0,2]; return y z",
                "7 | x:float32[n,3,m]; y=Unsqueeze x axes=[4,0]; z=Squeeze y axes=[0]; w=Flatten z axis=2",
                "13 | x:float32[n,1,m]; y=Squeeze x",
                "7 | x:float32[n,m,6]; y=Reshape x [0,0,2,3]; z=Reshape y [-1,3]",
                "7 | x:float32[n,m]; y=Reshape x [2,-1]",
                "13 | x:float32[n,m]; s=Shape x; t=Gather s [1,0]; y=Reshape x t",
                "14 | x:float32[n,m]; s=Shape x; t=Gather s [1,0]; y=Reshape x t allowzero=1",
                "15 | x:float32[n,m,4]; s=Shape x end=-1; p=ReduceProd s; t=Concat p [2,-1] axis=0; y=Reshape x t",
                "13 | x:float32[n,4]; s=Shape x; c=Cast s to=6; d=Add c c; e=Cast d to=7; y=ConstantOfShape e",
                "13 | x:float32[n,m]; s=Shape x; h=Div s 2; r=Mod s 3; t=Max h r; y=ConstantOfShape t value=[7]",
                "13 | x:float32[n,m]; s=Size x; f=Cast s to=1; r=Sqrt f; y=Div x r; t=Shape x; return y t s",
                "13 | x:float32[n,1]; y:float32[m]; s=Shape y; t=Concat [-1] s axis=0; e=Equal t -1;"
                        + " u=Where e 1 t; z=Expand x u",
                "13 | x:float32[n]; s=Size x; y=Range 0 s 1; z=Range s -1 -2; w=Range 3 s 2; return y z w",
                "7 | x:float32[n,m]; y=Slice x starts=[1,-3] ends=[1000,-1]",
                "13 | x:float32[n,m]; y=Slice x [-1,0] [" + MIN + "," + MAX + "] [0,1] [-1,2]",
                "13 | x:float32[n,3]; t:float32[9,3]; s=Shape x; e=Gather s [0]; p=Slice t [0] e; y=Add x p",
                "13 | x:float32[n]; t:float32[5]; s=Shape x; e=Neg s; y=Slice t e [2147483647]",
                "13 | x:float32[n]; t:float32[5]; s=Shape x; e=Sub s 2; y=Slice t [0] e",
                "13 | x:float32[n,9,m]; y=Slice x [4] [-" + MAX + "] [1] [-" + MAX + "]; z=Slice x [1] [9] [0] [" + MAX
                        + "]; return y z",
                "13 | x:float32[n,m]; y=Slice x [4] [-" + MAX + "] [1] [-" + MAX + "]",
                "7 | x:float32[n,2]; y:float32[m,2]; z=Concat x y x axis=0",
                "7 | x:float32[n,2]; y:float32[n,0]; z=Concat y x y x axis=1",
                "7 | x:float32[n,5]; a,b=Split x split=[2,3] axis=1; c,d=Split x; return a b c d",
                "7 | x:float32[n,m]; y=Tile x [2,3]; z=Transpose y",
                "9 | x:int32[2,3,n]; y:int32[m]; z=MatMul x y",
                "7 | a:float32[3,n]; b:float32[2,3]; c:float32[m,1]; y=Gemm a b c transA=1 transB=1 alpha=0.5 beta=2.0",
                "7 | x:float32[n]; y=Clip x min=-0.5; z=Selu x; w=Dropout x ratio=0.3; return y z w",
                "8 | x:float32[n]; y:float32[m]; a=Mean x y x; b=Min x y 0.5; c=Sum x; return a b c",
                "14 | x:float32[n,m]; y=Trilu x -1; z=Trilu x upper=0; return y z",
                "13 | x:float32[n,m]; y=Pad x [1,0,2,3] 0.5",
                "12 | x:float32[n,3]; y:float32[m,3]; z=Einsum x y equation=...i,...i",
                "17 | x:float32[n,3]; s:float32[3]; y,u,v=LayerNormalization x s",
                "13 | a=Constant value_int=3; b=Constant value_ints=[1,2]; c=Constant value_float=0.5;"
                        + " d=Constant value_floats=[1.5,2.0]; e=Constant value=[]; return a b c d e",
                "13 | x:float32[n]; y=Mul x 50.0; a=Cast y to=3; b=Cast a to=2; c=Cast b to=11; d=Cast a to=9;"
                        + " return a b c d",
            })
    void oneSymbolicGraphAgrees(int opset, String text) throws IOException {
        ModelText model = new ModelText(opset, text);
        assertThat(compare(model, model, text).subList(0, 3)).containsOnly(true);
    }

    /** With empty tensors ONNX Runtime refuses these, gives other shapes than the specification, or stale memory. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "13 | x:int32[n,3]; y=ReduceMean x axes=[-1]; z=ReduceL2 x axes=[1]; return y z",
                "18 | x:float32[n,m]; y=ReduceMean x noop_with_empty_axes=1; z=ReduceMax x [0]; return y z",
                "11 | x:float32[n,3]; y=ArgMax x axis=-1; z=ReduceLogSumExp x axes=[1] keepdims=0; return y z",
                "13 | x:float32[n,m]; a=Gather x 0 axis=1; b=Gather x -1; c=Gather x [1,-2]; return a b c",
                "18 | x:float32[m,n]; a,b=Split x num_outputs=2",
                "7 | x:float32[2,1,n,3]; y:float32[m,3,2]; z=MatMul x y",
                "9 | x:float32[n]; y:float32[2,m,3]; z=MatMul x y; w=MatMul x x; return z w",
            })
    void oneSymbolicGraphAgreesWhileNothingIsEmpty(int opset, String text) throws IOException {
        ModelText model = new ModelText(opset, text);
        assertThat(compare(model, model, text, new long[][] {{4, 4}, {2, 2}, {5, 5}}))
                .containsExactly(true, true, true);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "x:float32[n,3]; y=ReduceMean x [-1] | [float32[0,1]]",
                "x:float32[n,m]; y=ReduceMean x noop_with_empty_axes=1 | [float32[0,1]]",
                "x:float32[n,3]; y=ArgMax x axis=-1 keepdims=0 | [int64[0]]",
                "x:float32[m]; a,b=Split x num_outputs=2 | [float32[1], float32[0]]",
                "x:float32[2,m,2,3]; y:float32[n,3,2]; z=MatMul x y | [float32[2,0,2,2]]",
                "x:float32[n]; y:float32[2,n,3]; z=MatMul x y | [float32[2,3]]",
            })
    void emptyTensorsFollowTheSpecification(String text, String types) throws IOException {
        try (OnnxSource source = OnnxSource.open(new ModelText(18, text).write(folder))) {
            List<Tensor> outputs = Runs.interpret(source, inputs(source, 0, 1)).outputs();
            assertThat(outputs.stream().map(Tensor::info).toList()).hasToString(types);
            assertThat(outputs.getLast().toDoubleArray())
                    .isEqualTo(new double[(int) outputs.getLast().elementCount()]);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "x:float32[n]; s=Shape x; f=Cast s to=1; g=Mul f 1.1; t=Cast g to=7; y=ConstantOfShape t",
                "x:float32[n]; a=Add x [1.0,2.0]; b=Add x [1.0,2.0,3.0]; return a b",
                "x:float32[n,3]; y=Squeeze x; z=Transpose y perm=[0]",
                "x:float32[n,3]; k:int64[1]; e=Abs k; y=Slice x [0] e",
                "x:float32[n]; r=Range 0 100 1; s=ReduceMax r; t=Sub s 97; y=Tile x t; z=Size x; w=Range 0 9 z; return y w",
            })
    void whatNoFormulaSaysIsPinned(String text) throws IOException {
        ModelText model = new ModelText(13, text);
        assertThat(compare(model, model, text)).isNotEmpty().containsOnly(false);
    }

    /** ONNX Runtime has no operators below opset 7, so it runs the same computation as opset 13 writes it. */
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "6 | x:float32[2,n,3]; y:float32[n] | z=Add x y broadcast=1 axis=1 | u=Unsqueeze y [1]; z=Add x u",
                "1 | x:float32[n,3]; y:float32[3] | z=Div x y broadcast=1 consumed_inputs=[0] | z=Div x y",
                "1 | x:float32[n,3] | z=Pow x [2.0] broadcast=1 axis=1 | z=Pow x 2.0",
                "6 | x:float32[n,3]; y:float32[n,3] | z=Less x y | z=Less x y",
                "6 | x:float32[n,3,2]; s:float32[3] | z=PRelu x s | u=Unsqueeze s [1]; z=PRelu x u",
                "1 | x:float32[n,6] | z=Reshape x shape=[0,3,2] | z=Reshape x [0,3,2]",
                "1 | x:float32[n,2] | z=Concat x x | z=Concat x x axis=1",
                "1 | x:float32[n,2] | z=Tile x 3.0 1.0 | z=Tile x [1,3]",
                "1 | x:float32[n,3] | a,b=Split x [1.0,2.0] axis=1 | a,b=Split x [1,2] axis=1",
                "1 | x:float32[n] | a=Cast x to=INT32; b=Cast a to=DOUBLE | a=Cast x to=6; b=Cast a to=11",
                "1 | x:float32[n,2] | z=Pad x paddings=[1,0,2,1] value=1.5 | z=Pad x [1,0,2,1] 1.5",
                "1 | x:float32[n] | z=Clip x max=0.5 | z=Clip x _ 0.5",
                "6 | x:float32[n] | z=Dropout x is_test=1 | z=Identity x",
                "6 | a:float32[n,2]; b:float32[2,3]; c:float32[3] | z=Gemm a b c broadcast=1 | z=Gemm a b c",
            })
    void oldOpsetsAgree(int opset, String inputs, String old, String modern) throws IOException {
        ModelText model = new ModelText(opset, inputs + ";" + old);
        assertThat(compare(model, new ModelText(13, inputs + ";" + modern), old).subList(0, 3))
                .containsOnly(true);
    }

    /** Slice has the most cases: each bound is a number or a formula of either sign, and so is the step. */
    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3, 4})
    void chainsOfSlicesAgree(long seed) throws IOException {
        Random random = new Random(seed);
        String[] bounds = {"[0]", "[1]", "[3]", "[-1]", "[-2]", "[-5]", "[" + MIN + "]", "[100]", "s", "less", "minus"};
        StringBuilder text = new StringBuilder("x:float32[n]; y:float32[m]; s=Shape y; less=Sub s 2; minus=Neg s");
        StringBuilder outputs = new StringBuilder("; return");
        for (int slice = 0; slice < 24; slice++) {
            text.append("; v%d=Slice %s %s %s [0] [%d]"
                    .formatted(
                            slice,
                            slice % 2 == 0 ? "x" : "v" + (slice - 1),
                            bounds[random.nextInt(bounds.length)],
                            bounds[random.nextInt(bounds.length)],
                            random.nextInt(1, 4) * (random.nextBoolean() ? 1 : -1)));
            outputs.append(" v").append(slice);
        }
        ModelText model = new ModelText(13, text.append(outputs).toString());
        assertThat(compare(model, model, text.toString())).hasSize(SIZES.length);
    }

    private List<Boolean> compare(ModelText model, ModelText reference, String text) throws IOException {
        return compare(model, reference, text, SIZES);
    }

    /** Both refuse, or both agree. Returns, for each size that ran, whether the unpinned graph served it. */
    private List<Boolean> compare(ModelText model, ModelText reference, String text, long[][] allSizes)
            throws IOException {
        List<Boolean> symbolic = new ArrayList<>();
        try (OnnxSource source = OnnxSource.open(model.write(folder))) {
            for (long[] sizes : allSizes) {
                List<Tensor> inputs = inputs(source, sizes[0], sizes[1]);
                String what = text + " with n=" + sizes[0] + ", m=" + sizes[1];
                List<Tensor> expected;
                try {
                    expected = Runs.reference(reference.bytes(), inputs);
                } catch (OrtException refused) {
                    assertThatThrownBy(() -> Runs.interpret(source, inputs), "%s: %s", what, refused)
                            .isInstanceOf(WeftException.class);
                    continue;
                }
                Runs.Result result = Runs.interpret(source, inputs);
                Runs.assertClose(what, result.outputs(), expected, 1e-6);
                symbolic.add(result.symbolic());
            }
        }
        return symbolic;
    }

    private static List<Tensor> inputs(GraphSource source, long n, long m) {
        Random random = new Random(n * 31 + m);
        List<Tensor> inputs = new ArrayList<>();
        for (GraphSource.Port port : source.inputs()) {
            long[] shape = port.shape().stream()
                    .mapToLong((Formula size) -> size.evaluate(symbol -> symbol.equals(new Atom.Symbol("n")) ? n : m))
                    .toArray();
            inputs.add(Runs.random(random, port.type(), shape));
        }
        return inputs;
    }
}
