import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.tensor.Tensor;
import dev.weft.text.Tokenizer;
import dev.weft.train.Callbacks;
import dev.weft.train.Dataset;
import dev.weft.train.Layer;
import dev.weft.train.Loss;
import dev.weft.train.Network;
import dev.weft.train.Optimizer;
import dev.weft.train.Trainer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Fine-tunes MiniLM to sort a help desk's requests by topic, saves it as ONNX, and asks the saved model. The 64 sentences
 * are model-written and model-labelled, so the accuracy shows that training works and no more. From the checkout:
 *
 * <pre>
 * java --enable-native-access=ALL-UNNAMED -cp "$(./weft classpath)" examples/FineTuneMiniLm.java [OUT.onnx]
 * </pre>
 */
final class FineTuneMiniLm {
    static final List<String> TOPICS = List.of("account", "billing", "delivery", "product");
    static final int LENGTH = 16;

    record Request(int topic, String text) {}

    final Tokenizer tokenizer =
            Tokenizer.load(Path.of("target/models/minilm/tokenizer.json")).withMaxLength(LENGTH);

    void main(String[] arguments) throws IOException {
        Path out = Path.of(arguments.length > 0 ? arguments[0] : "target/requests.onnx");
        List<Request> requests = Files.readAllLines(Path.of("examples/requests.tsv")).stream()
                .filter(line -> !line.startsWith("#"))
                .map(line -> line.split("\t"))
                .map(fields -> new Request(TOPICS.indexOf(fields[0]), fields[1]))
                .toList();

        long seed = 1;
        Network network = Network.load(Path.of("target/models/minilm/model.onnx"), Options.defaults())
                .freeze("embeddings.*")
                .withHead(
                        seed,
                        Layer.meanOverTokens("attention_mask"),
                        Layer.dense(TOPICS.size()).named("scores"));
        try (Trainer trainer = Trainer.builder(network)
                .loss(Loss.crossEntropy())
                .optimizer(Optimizer.adamW(1e-4))
                .batch(8)
                .seed(seed)
                .callbacks(Callbacks.statistics(IO::println))
                .build()) {
            trainer.train(dataset(requests.subList(0, 48)), 4);
            double accuracy = trainer.test(dataset(requests.subList(48, 64))).metric("accuracy");
            IO.println(String.format(Locale.ROOT, "test accuracy %.4f", accuracy));
        }
        network.save(out);

        try (Model model = Weft.load(out)) {
            String text = "Where is my box?";
            Tensor scores = model.run(encode(List.of(text))).get("scores");
            IO.println(text + " -> "
                    + Collections.max(TOPICS, Comparator.comparing(topic -> scores.getDouble(TOPICS.indexOf(topic)))));
        }
    }

    Dataset dataset(List<Request> requests) {
        Map<String, Tensor> arrays =
                new HashMap<>(encode(requests.stream().map(Request::text).toList()));
        arrays.put(
                Dataset.TARGET,
                Tensor.of(requests.stream().mapToLong(Request::topic).toArray()));
        return Dataset.of(arrays);
    }

    /** MiniLM's inputs, with each text cut or padded to the same length. */
    Map<String, Tensor> encode(List<String> texts) {
        long[] ids = new long[texts.size() * LENGTH];
        long[] mask = new long[ids.length];
        for (int row = 0; row < texts.size(); row++) {
            long[] tokens = tokenizer.encode(texts.get(row)).ids();
            System.arraycopy(tokens, 0, ids, row * LENGTH, tokens.length);
            Arrays.fill(mask, row * LENGTH, row * LENGTH + tokens.length, 1);
        }
        return Map.of(
                "input_ids", Tensor.of(ids, texts.size(), LENGTH),
                "attention_mask", Tensor.of(mask, texts.size(), LENGTH),
                "token_type_ids", Tensor.of(new long[ids.length], texts.size(), LENGTH));
    }
}
