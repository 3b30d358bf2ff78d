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
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/**
 * Checks a model with the sizes n and m against expected values. The interpreter runs the small sizes and the best
 * target runs all; with {@code -Dweft.shared} every processor's target does, and {@code -Dweft.target} names one, such as a GPU's.
 */
final class Comparison {
    /** The longer sizes pass a vector's width. */
    static final long[][] SIZES = {{6, 7}, {7, 19}, {20, 6}};

    private final int opset;
    private final String text;
    private final Path file;
    private final List<Map<String, Tensor>> feeds = new ArrayList<>();

    Comparison(Path folder, int opset, String text) throws IOException {
        this(folder, opset, text, SIZES);
    }

    Comparison(Path folder, int opset, String text, long[]... allSizes) throws IOException {
        this.opset = opset;
        this.text = text;
        this.file = new ModelText(opset, text).write(folder);
        try (OnnxSource source = OnnxSource.open(file)) {
            for (long[] sizes : allSizes) {
                feeds.add(feed(source, sizes));
            }
        }
    }

    /** Whether the graph that is built with nothing pinned serves the first sizes. */
    boolean agreesWithOnnxRuntime() throws OrtException {
        return agreesWithOnnxRuntimeOn(opset, text);
    }

    /** For what ONNX Runtime lacks or gets wrong: it runs the same computation written another way. */
    boolean agreesWithOnnxRuntimeOn(int otherOpset, String other) throws OrtException {
        List<List<Tensor>> expected = new ArrayList<>();
        for (Map<String, Tensor> feed : feeds) {
            expected.add(Runs.reference(new ModelText(otherOpset, other).bytes(), List.copyOf(feed.values())));
        }
        return gives(expected);
    }

    /** The outputs for each of the sizes. */
    boolean gives(List<List<Tensor>> expected) {
        Runs.Result interpreted;
        try (OnnxSource source = OnnxSource.open(file)) {
            interpreted = Runs.interpret(source, List.copyOf(feeds.getFirst().values()));
        }
        Runs.assertClose(text, interpreted.outputs(), expected.getFirst(), 2e-5);
        for (Options options : targets()) {
            try (Model model = Weft.load(file, options)) {
                for (int run = 0; run < feeds.size(); run++) {
                    List<Tensor> actual = List.copyOf(model.run(feeds.get(run)).values());
                    Runs.assertClose(text + ", run " + run + ", " + options, actual, expected.get(run), 1e-4);
                }
            }
        }
        return interpreted.symbolic();
    }

    /** The last output's type and elements for the first sizes, as in {@code int64[2] 1 2}. */
    void gives(String expected) {
        List<String> words = List.of(expected.split(" ", -1));
        for (Options options : targets()) {
            try (Model model = Weft.load(file, options)) {
                Tensor last = List.copyOf(model.run(feeds.getFirst()).values()).getLast();
                assertThat(last.info()).as(text).hasToString(words.getFirst());
                double[] elements =
                        words.stream().skip(1).mapToDouble(Double::parseDouble).toArray();
                Runs.assertClose(text, List.of(Tensor.of(last.toDoubleArray())), List.of(Tensor.of(elements)), 1e-6);
            }
        }
    }

    /** At load or in the first run, by an error that names the node y. */
    static void assertRefused(Path folder, int opset, String text, String problem) {
        for (Options options : targets()) {
            assertThatThrownBy(() -> {
                        Comparison comparison = new Comparison(folder, opset, text);
                        try (Model model = Weft.load(comparison.file, options)) {
                            model.run(comparison.feeds.getFirst());
                        }
                    })
                    .isInstanceOf(WeftException.class)
                    .hasMessageContainingAll("\"y", problem);
        }
    }

    static List<Options> targets() {
        String named = System.getProperty("weft.target");
        if (named != null) {
            return List.of(Options.defaults().withTarget(named));
        }
        return Targets.usable().stream()
                .limit(System.getProperty("weft.shared") == null ? 1 : Long.MAX_VALUE)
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
