package dev.weft.text;

import dev.weft.Model;
import dev.weft.Options;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.profile.ExecutionObserver;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;

/** What an embedder and a cross-encoder share: a tokenizer and a model, which give some numbers for each of many texts. */
final class TextModel {
    /** So many texts are tokenized and sorted at a time, which bounds the memory for a long list. */
    private static final int WINDOW = 4096;

    /** With MiniLM on two cores of Zen 4, a token costs the same in batches of 200 to 1,000, and a run about 8 more. */
    private static final int BATCH_TOKENS_PER_THREAD = 256;

    private static final int RUN_TOKENS_PER_THREAD = 4;

    /** A guess that makes batches large enough to fill a card. */
    private static final int GPU_AS_THREADS = 64;

    /** Beyond every usual table of positions. */
    private static final int LONGEST_TRIAL = 16_384;

    final BatchRunner runner;

    private final TextOptions options;
    private final Trials trials;
    private final Batching batching;

    /** Replaced when the model turns out to have fewer positions. */
    private volatile Tokenizer tokenizer;

    /** A row up to twice as long goes to the model untried. */
    private volatile int triedLength = 1024;

    private TextModel(Model model, Tokenizer given, TextOptions options, Function<Readout.Trial, Readout> chooser) {
        Feed feed = new Feed(model.inputs(), given.padId());
        int maxLength = Objects.requireNonNullElse(options.maxLength(), given.maxLength());
        this.tokenizer = given.withMaxLength(feed.fixedLength > 0 ? Math.min(maxLength, feed.fixedLength) : maxLength);
        this.options = options;
        this.runner = new BatchRunner(model, feed, Trials.sample(given, feed), chooser);
        this.trials = new Trials(runner, given);
        this.batching = trials.ignoresNeighbours() ? batching(feed) : Batching.ONE_BY_ONE;
    }

    private Batching batching(Feed feed) {
        int threads = List.of("cuda", "opencl").contains(runner.model.target())
                ? GPU_AS_THREADS
                : Math.min(
                        options.modelOptions().threads(), Runtime.getRuntime().availableProcessors());
        int tokens = Objects.requireNonNullElse(options.batchTokens(), BATCH_TOKENS_PER_THREAD * threads);
        boolean pads = feed.fixedLength > 0 || trials.ignoresPadding();
        return feed.fixedRows > 0
                // Every run costs all its rows, so they had better be filled.
                ? new Batching(feed.fixedRows, Integer.MAX_VALUE, Integer.MAX_VALUE, pads)
                : new Batching(Batching.MOST_ROWS, tokens, RUN_TOKENS_PER_THREAD * threads, pads);
    }

    /** Takes the model over, and closes it if it does not suit. */
    static TextModel of(
            Model model, Tokenizer tokenizer, TextOptions options, Function<Readout.Trial, Readout> chooser) {
        try {
            return new TextModel(model, tokenizer, options, chooser);
        } catch (RuntimeException | Error failure) {
            model.close();
            throw failure;
        }
    }

    static TextModel load(ModelFiles files, TextOptions given, Function<Readout.Trial, Readout> chooser) {
        Tokenizer tokenizer = Tokenizer.load(files.tokenizer());
        TextOptions options = given.maxLength() == null && tokenizer.maxLength() == Integer.MAX_VALUE
                ? given.withMaxLength(files.maxLength())
                : given;
        Path file = files.model();
        Function<Options, TextModel> loader = modelOptions -> {
            Model model = Weft.load(file, modelOptions);
            try {
                return of(model, tokenizer, options, chooser);
            } catch (WeftException failure) {
                Trials.requireOfTheModel(failure);
                throw new WeftException(file + ": " + failure.getMessage(), failure);
            }
        };
        TextModel whole = loader.apply(options.modelOptions());
        if (whole.runner.model.outputs().size() == 1 || !file.toString().endsWith(".onnx")) {
            return whole;
        }
        // Compiling again is paid once, and the other outputs on every run.
        whole.runner.close();
        return loader.apply(options.modelOptions().withOutputs(whole.runner.readout.output));
    }

    Tokenizer tokenizer() {
        return tokenizer;
    }

    /** With all that was read from files or left to the tokenizer. */
    TextOptions options() {
        Pooling pooling = runner.readout.pooling;
        return (pooling == null ? options : options.withPooling(pooling)).withMaxLength(tokenizer.maxLength());
    }

    /**
     * Fills in the numbers and the token count of each text. One without tokens gets zeros.
     *
     * @param encoder takes a text's index
     */
    void run(
            BiFunction<Tokenizer, Integer, Encoding> encoder,
            List<ExecutionObserver> observers,
            float[][] numbers,
            int[] tokenCounts) {
        for (int start = 0; start < numbers.length; ) {
            Tokenizer used = tokenizer;
            List<Row> rows = new ArrayList<>();
            for (int index = start; index < numbers.length && rows.size() < WINDOW; index++) {
                rows.add(new Row(encoder.apply(used, index)));
                tokenCounts[index] = rows.getLast().length();
            }
            int longest = rows.stream().mapToInt(Row::length).max().orElseThrow();
            // A very long row could use up the memory or the time before the model refused it.
            int trial = Math.min(longest / 2, LONGEST_TRIAL);
            if (trial > triedLength && shortens(used, trial)) {
                continue;
            }
            try {
                System.arraycopy(run(rows, observers), 0, numbers, start, rows.size());
                start += rows.size();
            } catch (WeftException failure) {
                Trials.requireOfTheModel(failure);
                if (!shortens(used, longest)) {
                    throw runner.explained(failure, Collections.max(rows, Comparator.comparingLong(Row::largestId)));
                }
            }
        }
    }

    /** Lowers the limit if the model has fewer positions than a length, and tells whether a tokenizer is now outdated. */
    @SuppressWarnings("ReferenceEquality") // Each limit has its own tokenizer.
    private synchronized boolean shortens(Tokenizer used, int length) {
        if (used != tokenizer) {
            return true;
        }
        int positions = trials.positions(length);
        triedLength = Math.max(triedLength, positions);
        if (positions >= Math.min(length, used.maxLength())) {
            return false;
        }
        tokenizer = used.withMaxLength(positions);
        warn("the model takes at most " + positions + " tokens, so longer texts are cut there");
        return true;
    }

    static void warn(String message) {
        System.getLogger(TextModel.class.getPackageName()).log(System.Logger.Level.WARNING, message);
    }

    private float[][] run(List<Row> rows, List<ExecutionObserver> observers) {
        float[][] numbers = new float[rows.size()][];
        List<Integer> order = IntStream.range(0, rows.size())
                .filter(index -> rows.get(index).length() > 0)
                .boxed()
                .sorted(Comparator.comparingInt(index -> rows.get(index).length()))
                .toList();
        int[] lengths = order.stream()
                .mapToInt(index -> Math.max(rows.get(index).length(), runner.feed.fixedLength))
                .toArray();
        // The longest go first, so that a text beyond the model's positions wastes no work.
        int end = order.size();
        for (int start : batching.starts(lengths)) {
            List<Integer> batch = order.subList(start, end);
            float[][] results = runner.run(batch.stream().map(rows::get).toList(), lengths[end - 1], observers);
            for (int row = 0; row < results.length; row++) {
                numbers[batch.get(row)] = results[row];
            }
            end = start;
        }
        Arrays.setAll(numbers, index -> numbers[index] != null ? numbers[index] : new float[runner.readout.width]);
        return numbers;
    }

    /** A copy that is quick to index. */
    static String[] checked(List<String> texts, String what) {
        String[] copy = texts.toArray(String[]::new);
        int missing = Arrays.asList(copy).indexOf(null);
        if (missing >= 0) {
            throw new NullPointerException(what + " " + missing + " is null");
        }
        return copy;
    }
}
