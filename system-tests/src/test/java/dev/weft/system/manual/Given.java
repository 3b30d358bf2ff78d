package dev.weft.system.manual;

import dev.weft.Model;
import dev.weft.Weft;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorFiles;
import dev.weft.train.Layer;
import dev.weft.train.Network;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;

/** Small stand-ins for the files that a reader brings. Pages ask for them in their hidden set-up. */
public final class Given {
    private static final int WIDTH = 784;
    private static final int CLASSES = 10;

    private Given() {}

    /** Writes {@code model.onnx}, which scores {@code x} [batch, 784] in ten classes, and returns inputs for it. */
    public static Map<String, Tensor> model() {
        Network.of(
                        1,
                        "x",
                        DataType.FLOAT32,
                        new long[] {WIDTH},
                        Layer.dense(16).named("hidden"),
                        Layer.relu(),
                        Layer.dense(CLASSES).named("scores"))
                .save(Path.of("model.onnx"));
        return Map.of("x", Tensor.zeros(DataType.FLOAT32, 1, WIDTH));
    }

    /** Writes examples for that model to {@code train.npz}, {@code validation.npz} and {@code test.npz}. */
    public static void data() {
        Random random = new Random(1);
        for (String name : new String[] {"train", "validation", "test"}) {
            long[] labels = random.longs(128, 0, CLASSES).toArray();
            float[] x = new float[labels.length * WIDTH];
            for (int i = 0; i < x.length; i++) {
                x[i] = random.nextFloat() + (i % WIDTH % CLASSES == labels[i / WIDTH] ? 1 : 0);
            }
            TensorFiles.writeAll(
                    Path.of(name + ".npz"),
                    Map.of("x", Tensor.of(x, labels.length, WIDTH), "target", Tensor.of(labels)));
        }
    }

    /** Writes that model with a data set, in ONNX's test-data layout. */
    public static void testFolder(String folder) throws IOException {
        Map<String, Tensor> inputs = model();
        Path set = Files.createDirectories(Path.of(folder, "test_data_set_0"));
        try (Model model = Weft.load(Files.copy(Path.of("model.onnx"), Path.of(folder, "model.onnx")))) {
            TensorFiles.write(
                    set.resolve("input_0.pb"), inputs.values().iterator().next());
            TensorFiles.write(
                    set.resolve("output_0.pb"),
                    model.run(inputs).values().iterator().next());
        }
    }
}
