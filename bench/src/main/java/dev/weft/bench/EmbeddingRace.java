package dev.weft.bench;

import static dev.weft.bench.ModelRace.decimal;
import static java.util.Objects.requireNonNull;

import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.embedding.onnx.allminilml6v2.AllMiniLmL6V2EmbeddingModel;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.store.embedding.CosineSimilarity;
import dev.weft.Options;
import dev.weft.WeftException;
import dev.weft.cli.Table;
import dev.weft.io.ByteOrderMark;
import dev.weft.io.FileErrors;
import dev.weft.langchain4j.WeftEmbeddingModel;
import dev.weft.text.TextOptions;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;

/** From text to vector: Weft's adapter against LangChain4j's own MiniLM, each with its defaults and the same files. */
record EmbeddingRace(List<TextSegment> texts, Schedule schedule, int callers) {
    private static final double LEAST_COSINE = 0.9999;

    /** A way to embed all of the texts. */
    private interface Job {
        List<Embedding> embed(EmbeddingModel model);
    }

    /** The file has a text on each line that is not blank. */
    static EmbeddingRace of(Path file, Schedule schedule, int callers) {
        List<TextSegment> texts = ByteOrderMark.strip(read(file))
                .lines()
                .filter(line -> !line.isBlank())
                .map(TextSegment::from)
                .toList();
        if (texts.isEmpty()) {
            throw new WeftException(file + ": there is no text to embed");
        }
        return new EmbeddingRace(texts, schedule, callers);
    }

    private static String read(Path file) {
        try {
            return Files.readString(file);
        } catch (IOException e) {
            throw FileErrors.of(file, e);
        }
    }

    void run(PrintWriter out) throws IOException, InterruptedException {
        // Without these, the peer's tokenizer reports its use over the network.
        System.setProperty("ai.djl.offline", "true");
        System.setProperty("OPT_OUT_TRACKING", "true");
        EmbeddingModel peer = new AllMiniLmL6V2EmbeddingModel();
        TextOptions options =
                TextOptions.defaults().withModelOptions(Options.defaults().withTarget(schedule.target()));
        try (WeftEmbeddingModel weft = WeftEmbeddingModel.loadResources(
                        "all-minilm-l6-v2.onnx", "all-minilm-l6-v2-tokenizer.json", options);
                ExecutorService threads = Executors.newFixedThreadPool(callers)) {
            Response<List<Embedding>> expected = peer.embedAll(texts);
            Table table = new Table("lrrrr").add("texts a second", "Weft", "LangChain4j", "ratio", "least cosine");
            for (var row : rows(threads).entrySet()) {
                Job job = row.getValue();
                double cosine = leastCosine(job.embed(weft), expected.content());
                List<Double> seconds = Turns.medians(
                        schedule,
                        Stream.of(weft, peer)
                                .map(model -> Turns.of(() -> job.embed(model)))
                                .toList());
                table.add(
                        row.getKey(),
                        decimal(texts.size() / seconds.getFirst(), 1),
                        decimal(texts.size() / seconds.getLast(), 1),
                        decimal(seconds.getLast() / seconds.getFirst(), 2),
                        decimal(cosine, 7));
            }
            out.println();
            out.println("all-MiniLM-L6-v2: " + texts.size() + " texts, "
                    + requireNonNull(expected.tokenUsage()).inputTokenCount() + " tokens");
            table.print(out, "  ");
        }
    }

    private Map<String, Job> rows(ExecutorService threads) {
        Map<String, Job> rows = new LinkedHashMap<>();
        rows.put("embedAll", model -> model.embedAll(texts).content());
        rows.put(
                "one at a time",
                model -> texts.stream().map(text -> model.embed(text).content()).toList());
        rows.put(callers + " callers", model -> {
            List<CompletableFuture<Embedding>> calls = texts.stream()
                    .map(text -> CompletableFuture.supplyAsync(
                            () -> model.embed(text).content(), threads))
                    .toList();
            return calls.stream().map(CompletableFuture::join).toList();
        });
        return rows;
    }

    /** Throws if any vector is too far from the peer's. */
    static double leastCosine(List<Embedding> ours, List<Embedding> theirs) {
        double least = 1;
        for (int text = 0; text < theirs.size(); text++) {
            double cosine = CosineSimilarity.between(ours.get(text), theirs.get(text));
            if (Double.isNaN(cosine) || cosine < LEAST_COSINE) {
                throw new WeftException("text " + (text + 1) + ": the cosine to LangChain4j's vector is " + cosine);
            }
            least = Math.min(least, cosine);
        }
        return least;
    }
}
