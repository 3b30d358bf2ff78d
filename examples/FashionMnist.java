import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.train.Callbacks;
import dev.weft.train.Dataset;
import dev.weft.train.Layer;
import dev.weft.train.Loss;
import dev.weft.train.Network;
import dev.weft.train.Optimizer;
import dev.weft.train.Trainer;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.zip.GZIPInputStream;

/**
 * Trains a convolutional network on Zalando's Fashion-MNIST, and saves it as ONNX. From the checkout:
 *
 * <pre>
 * sudo apt-get install dataset-fashion-mnist
 * java --enable-native-access=ALL-UNNAMED -cp "$(./weft classpath)" examples/FashionMnist.java [OUT.onnx [DATA_FOLDER]]
 * </pre>
 */
final class FashionMnist {
    void main(String[] arguments) throws IOException {
        Path out = Path.of(arguments.length > 0 ? arguments[0] : "target/fashion-mnist.onnx");
        Path folder = Path.of(arguments.length > 1 ? arguments[1] : "/usr/share/datasets/fashion-mnist");
        long seed = 1;
        Network network = Network.of(
                seed,
                "image",
                DataType.FLOAT32,
                new long[] {1, 28, 28},
                Layer.convolution(16, 3),
                Layer.batchNorm(),
                Layer.relu(),
                Layer.maxPool(2),
                Layer.convolution(32, 3),
                Layer.batchNorm(),
                Layer.relu(),
                Layer.maxPool(2),
                Layer.flatten(),
                Layer.dense(128),
                Layer.relu(),
                Layer.dense(10).named("scores"));
        try (Trainer trainer = Trainer.builder(network)
                .loss(Loss.crossEntropy())
                .optimizer(Optimizer.adam(1e-3))
                .batch(128)
                .seed(seed)
                .callbacks(Callbacks.statistics(IO::println))
                .build()) {
            trainer.train(read(folder, "train"), 3);
            double accuracy = trainer.test(read(folder, "t10k")).metric("accuracy");
            IO.println(String.format(Locale.ROOT, "test accuracy %.4f", accuracy));
        }
        network.save(out);
    }

    Dataset read(Path folder, String part) throws IOException {
        byte[] pixels = readIdx(folder.resolve(part + "-images-idx3-ubyte.gz"));
        byte[] classes = readIdx(folder.resolve(part + "-labels-idx1-ubyte.gz"));
        float[] images = new float[pixels.length];
        for (int position = 0; position < pixels.length; position++) {
            images[position] = Byte.toUnsignedInt(pixels[position]) / 255f;
        }
        return Dataset.of(Map.of(
                "image",
                Tensor.of(images, classes.length, 1, 28, 28),
                Dataset.TARGET,
                Tensor.of(classes).to(DataType.INT64)));
    }

    /** An IDX file has three bytes for its type, one for its rank, an int for each size, and then its elements. */
    byte[] readIdx(Path file) throws IOException {
        try (InputStream in = new GZIPInputStream(Files.newInputStream(file))) {
            in.skipNBytes(3);
            in.skipNBytes((long) Integer.BYTES * in.read());
            return in.readAllBytes();
        }
    }
}
