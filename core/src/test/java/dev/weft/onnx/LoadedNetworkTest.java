package dev.weft.onnx;

import static dev.weft.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.onnx.ModelText.Message;
import dev.weft.onnx.file.ModelFile;
import dev.weft.onnx.write.ModelEdit;
import dev.weft.onnx.write.ModelOutput;
import dev.weft.profile.LoggedWarnings;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.train.Dataset;
import dev.weft.train.Layer;
import dev.weft.train.Loss;
import dev.weft.train.Network;
import dev.weft.train.Trainer;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An ONNX file as a network: which tensors are trained, and what is written back. */
class LoadedNetworkTest {
    private static final String TWO_LAYERS = "x:float32[n,20]; h=MatMul x a; r=Relu h; t=Transpose b; y=MatMul r t";

    private final Random random = new Random(1);
    private final Tensor x = floats(3, 20);

    @TempDir
    Path folder;

    private Tensor floats(long... shape) {
        return Runs.random(random, FLOAT32, shape);
    }

    private Path write(ModelText model, Message more) throws IOException {
        return Files.write(model.write(folder), more.written(), StandardOpenOption.APPEND);
    }

    private byte[] saved(Network network) throws IOException {
        network.save(folder.resolve("saved.onnx"));
        return Files.readAllBytes(folder.resolve("saved.onnx"));
    }

    private void assertSame(byte[] actual, ModelText expected) throws Exception {
        Runs.assertClose("saved", Runs.reference(actual, List.of(x)), Runs.reference(expected.bytes(), List.of(x)), 0);
    }

    private static Tensor value(Network network, String name) {
        return Objects.requireNonNull(network.parameters().get(name));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "i=Identity w; t=Transpose i; h=MatMul x t; y=MatMul h w | w |",
                "h=Mul x v; g=Mul h 0.5; y=Add g one | v |",
                "h=MatMul x w; y=Add h one | w one |",
                "y=PRelu x one | one |",
                "y=BatchNormalization x v v u u | v | u",
                "s=Softmax x; y=Mul s v; z=MatMul x w; return y z | v |",
                "h=MatMul x w; m=Add h mask; y=Softmax m | w |",
                "e=Equal w 0.0; h=Where e 0.0 x; y=Add h v | v |",
                "h=Add x v; y=Resize h _ [1.0,2.0] | v |",
                "t=Slice sines [0] [2]; h=Add x t; y=Add h v | v |",
                "h=Add x v; r=Reshape h [4]; y=Mul r [1.0,0.1,0.01,0.001] | v |",
                "h=Pow x u; y=Add h v | v |",
                "c=Constant value=[1.0,2.0]; h=Mul x c; y=Add h v | v |",
                "c=Constant value=[1.0,2.0]; k=Constant value=[3.0]; h=Mul x c; y=Mul h k | c |"
            })
    void parametersAreTheFloatTensorsThatActAsWeights(String nodes, String parameters, String statistics)
            throws IOException {
        Network network = Network.load(new ModelText(17, "x:float32[2,2]; " + nodes)
                .with("w", floats(2, 2))
                .with("v", floats(2))
                .with("u", floats(2))
                .with("sines", Tensor.of(new float[] {0, 1, 0.841471f, 0.5f, 0.909297f, -0.4f, 0.14112f, -1}, 4, 2))
                .with("one", floats(1))
                .with("mask", Tensor.of(new float[] {0, Float.NEGATIVE_INFINITY, 0, 0}, 2, 2))
                .write(folder));
        assertThat(String.join(" ", network.parameters().keySet())).isEqualTo(parameters);
        assertThat(String.join(" ", network.statistics().keySet())).isEqualTo(Objects.toString(statistics, ""));
    }

    @Test
    void equalTensorsThatPyTorchStoredOnceChangeApart() throws Exception {
        String norm = "y=BatchNormalization x scale bias mean var";
        Tensor ones = Tensor.of(new float[20]);
        ones.data().fill((byte) 0x3F);
        Tensor zeros = Tensor.zeros(FLOAT32, 20);
        ModelText model = new ModelText(17, "x:float32[n,20]; var=Identity scale; mean=Identity bias; " + norm);
        Network network =
                Network.load(write(model.with("scale", ones).with("bias", zeros), new Message().add(2, "pytorch")));
        assertThat(network.parameters()).containsOnlyKeys("scale", "bias");
        assertThat(network.statistics()).containsOnlyKeys("mean", "var");
        Tensor scale = floats(20);
        assertSame(
                saved(network.withValues(Map.of("scale", scale))),
                new ModelText(17, "x:float32[n,20]; " + norm)
                        .with("scale", scale)
                        .with("bias", zeros)
                        .with("mean", zeros)
                        .with("var", ones));
    }

    @ParameterizedTest
    @CsvSource({"17, 'y,m,v', training_mode=1, 1.8", "13, 'y,m,v,a,b', '', 1.8", "17, y, '', 1"})
    void statisticsMoveOnlyIfTheFileIsInTrainingMode(int opset, String outputs, String mode, float variance)
            throws IOException {
        String text =
                "x:float32[n,1]; " + outputs + "=BatchNormalization x [1.0] [0.0] [0.0] var " + mode + "; return y";
        Network network = Network.load(new ModelText(opset, text)
                .with("var", Tensor.of(new float[] {1}))
                .write(folder));
        Tensor examples = Tensor.of(new float[] {0, 3, 6}, 3, 1);
        try (Trainer trainer =
                Trainer.builder(network).loss(Loss.meanSquaredError()).batch(3).build()) {
            trainer.train(Dataset.of(Map.of("x", examples, "target", examples)), 1);
        }
        assertThat(Objects.requireNonNull(network.statistics().get("var")).toFloatArray())
                .containsExactly(new float[] {variance}, within(1e-6f));
    }

    @ParameterizedTest
    @CsvSource({"17, 'h,m,v', training_mode=1", "13, 'h,m,v,p,q', ''"})
    void aFileInTrainingModeIsTestedAndSavedForInference(int opset, String outputs, String mode) throws Exception {
        Tensor scale = floats(20);
        Tensor mean = floats(20);
        Tensor variance = Tensor.of(random.doubles(20, 1, 2).toArray()).to(FLOAT32);
        String norm = "=BatchNormalization x scale scale mean var ";
        ModelText plain = new ModelText(opset, "x:float32[n,20]; y" + norm);
        ModelText model = new ModelText(
                        opset, "x:float32[n,20]; " + outputs + norm + mode + "; y=Dropout h 0.5 on; return y")
                .with("on", Tensor.of(new long[] {1}, new long[0]).to(DataType.BOOL));
        for (ModelText one : List.of(plain, model)) {
            one.with("scale", scale).with("mean", mean).with("var", variance);
        }
        Network network = Network.load(model.write(folder));
        assertSame(saved(network), plain);
        Tensor expected = Runs.reference(plain.bytes(), List.of(x)).getFirst();
        Dataset data = Dataset.of(Map.of("x", x, "target", expected));
        try (Trainer trainer =
                Trainer.builder(network).loss(Loss.meanSquaredError()).build()) {
            assertThat(trainer.test(data).objective()).isLessThan(1e-10);
            assertThat(trainer.train(data, 1).objective()).isGreaterThan(1e-3);
        }
    }

    @Test
    void anExportForOneSizeOfBatchTrainsOnOthers() throws IOException {
        Tensor w = floats(20, 2);
        Tensor bias = floats(3, 2);
        // The bias has as many rows as the batch has examples, and must not be taken for it.
        String rest = "; h=MatMul r w; b=Reshape bias [1,6]; c=Slice b [0] [2] [1]; y=Add h c";
        Dataset data = Dataset.of(Map.of("x", floats(3, 4, 5), "target", Tensor.of(new long[] {0, 1, 1})));
        List<float[]> trained = new ArrayList<>();
        for (String start : List.of("x:float32[n,4,5]; r=Flatten x", "x:float32[1,4,5]; r=Reshape x [1,-1]")) {
            Network network = Network.load(new ModelText(17, start + rest)
                    .with("w", w)
                    .with("bias", bias)
                    .write(folder));
            try (Trainer trainer = Trainer.builder(network).build()) {
                trainer.train(data, 2);
            }
            trained.add(value(network, "w").toFloatArray());
        }
        assertThat(trained.getLast())
                .containsExactly(trained.getFirst(), within(1e-6f))
                .isNotEqualTo(w.toFloatArray());

        ModelText moved = new ModelText(17, "x:float32[1,4,5]; t=Transpose x perm=[1,0,2]; r=Reshape t [1,20]" + rest);
        try (Trainer trainer = Trainer.builder(
                        Network.load(moved.with("w", w).with("bias", bias).write(folder)))
                .build()) {
            assertThatThrownBy(() -> trainer.check(data)).hasMessageContaining("exported for batches of 1");
        }
    }

    @Test
    void freshNormsThatAnExporterMergedGetAWarning() throws IOException {
        ModelText model = new ModelText(17, "x:float32[n,20]; h=Add x bias; g=Mul h w; f=Mul g w; y=Add f bias")
                .with("bias", Tensor.zeros(FLOAT32, 20))
                .with("w", floats(20));
        try (LoggedWarnings warnings = new LoggedWarnings()) {
            Trainer.builder(Network.load(write(model, new Message().add(2, "pytorch"))))
                    .build()
                    .close();
            assertThat(warnings.messages).singleElement().asString().contains("[bias]", "optimize=False");
        }
    }

    @Test
    void savingOverTheLoadedFileChangesOnlyTheValues() throws Exception {
        Tensor a = floats(20, 30);
        Tensor b = floats(4, 30);
        Path file = write(
                new ModelText(13, TWO_LAYERS).with("a", a).with("b", floats(4, 30)),
                new Message().add(14, new Message().add(1, "licence").add(2, "kept as it was")));
        Network network = Network.load(file).withValues(Map.of("b", b));
        network.save(file);
        assertSame(
                Files.readAllBytes(file),
                new ModelText(13, TWO_LAYERS).with("a", a).with("b", b));
        assertThat(Files.readString(file, StandardCharsets.ISO_8859_1)).contains("kept as it was");
        assertThat(saved(network)).isEqualTo(Files.readAllBytes(file));
    }

    @Test
    void externalDataIsTakenInAndALargeModelGetsItsOwn() throws Exception {
        Tensor a = floats(20, 30);
        Tensor b = floats(4, 30);
        Path data = Files.write(folder.resolve("data"), a.data().toArray(ValueLayout.JAVA_BYTE));
        String text = TWO_LAYERS + "; z=Neg other; return y z";
        ModelText model = new ModelText(13, text).with("b", b);
        model.graph.add(5, ExternalDataTest.external("a", a, "location=data"));
        model.graph.add(5, ExternalDataTest.external("other", a, "location=data"));
        ModelText expected = new ModelText(13, text).with("a", a).with("b", b).with("other", a);
        Path original = model.write(folder);
        assertSame(saved(Network.load(original)), expected);

        Path split = Files.createDirectory(folder.resolve("elsewhere")).resolve("split.onnx");
        try (ModelFile file = ModelFile.open(original)) {
            file.openExternalData(file.readModel(Set.of()));
            ModelOutput.save(file, new ModelEdit(file), split, 2000);
        }
        Files.delete(data);
        assertThat(Files.size(split)).isLessThan(2000);
        assertSame(saved(Network.load(split)), expected);
    }

    @Test
    void halfPrecisionIsTrainedInSingleAndSavedAsItWas() throws Exception {
        String text = "x:float32[n,20]; w=Cast a to=1; y=MatMul x w";
        Network network = Network.load(new ModelText(13, text)
                .with("a", floats(20, 2).to(DataType.FLOAT16))
                .write(folder));
        assertThat(value(network, "a").type()).isEqualTo(FLOAT32);
        Tensor a = floats(20, 2);
        assertSame(
                saved(network.withValues(Map.of("a", a))), new ModelText(13, text).with("a", a.to(DataType.FLOAT16)));
    }

    @ParameterizedTest
    @ValueSource(ints = {11, 12, 13, 17, 18, 21})
    void aHeadIsSpelledInTheModelsOpset(int opset) throws Exception {
        Network base = Network.load(new ModelText(opset, "x:float32[n,s,4]; mask:int64[n,s]; y=MatMul x w")
                .with("w", floats(4, 6))
                .write(folder));
        Network network = base.freeze("w")
                .withHead(
                        1,
                        Layer.layerNorm(),
                        Layer.attention(2, "mask"),
                        Layer.causalAttention(3),
                        Layer.gelu(),
                        Layer.meanOverTokens("mask"),
                        Layer.dropout(0.1),
                        opset < 12
                                ? Layer.relu()
                                : Layer.comprehension(
                                        "def f(float(N,K) X, float(K,3) W) -> (Y) { Y(n,u) +=! X(n,k) * W(k,u) }"),
                        Layer.dense(2));
        assertThat(network.frozen()).containsExactly("w");
        assertThat(base.frozen()).isEmpty();
        Tensor tokens = floats(2, 3, 4);
        Tensor mask = Tensor.of(new long[] {1, 1, 0, 1, 1, 1}, 2, 3);
        try (Model model = Weft.load(saved(network))) {
            Map<String, Tensor> outputs = model.run(Map.of("x", tokens, "mask", mask));
            assertThat(outputs).containsOnlyKeys("output");
            Runs.assertClose(
                    "head", List.copyOf(outputs.values()), Runs.reference(saved(network), List.of(tokens, mask)), 1e-5);
        }
    }

    @Test
    void aModelCanBeCutAndGivenAnotherHead() throws Exception {
        Tensor a = floats(20, 30);
        Path file = new ModelText(9, TWO_LAYERS)
                .with("a", a)
                .with("b", floats(4000, 30))
                .write(folder);
        Network network = Network.load(file, Options.defaults().withOutputs("r"))
                .withHead(1, Layer.dense(2).named("top"));
        assertThat(network.layers()).containsExactly("h", "r", "top");
        assertThat(saved(network)).hasSizeLessThan(4000);
        assertSame(
                saved(network),
                new ModelText(13, "x:float32[n,20]; h=MatMul x a; r=Relu h; y=Gemm r w c transB=1")
                        .with("a", a)
                        .with("w", value(network, "top.weight"))
                        .with("c", value(network, "top.bias")));
    }

    @Test
    void freezingGoesByParametersAndThenByLayers() throws IOException {
        Network network = Network.load(new ModelText(13, "x:float32[n,2]; first=MatMul x w.0; second=MatMul first w_1")
                .with("w.0", floats(2, 2))
                .with("w_1", floats(2, 2))
                .write(folder));
        assertThat(network.freeze("w.*").frozen()).containsExactly("w.0");
        assertThat(network.freeze("w?1").freeze("fir*").frozen()).containsExactly("w.0", "w_1");
        assertThatThrownBy(() -> network.freeze("w.0", "w("))
                .isInstanceOf(WeftException.class)
                .hasMessage("model.onnx: no parameter matches \"w(\"; it has 2: w.0, w_1");
    }

    @Test
    void whatIsNotDenseIsRefusedOnlyIfTheFirstOutputNeedsIt() throws IOException {
        String nodes = "x:float32[n,2]; y=Mul x [1.0,2.0]; z=NonZero y; return ";
        assertThat(Network.load(new ModelText(13, nodes + "y z").write(folder)).parameters())
                .hasSize(1);
        Path refused = new ModelText(13, nodes + "z y").write(folder);
        assertThatThrownBy(() -> Network.load(refused))
                .isInstanceOf(WeftException.class)
                .hasMessageContaining("\"z\" (NonZero): it cannot be trained");
    }
}
