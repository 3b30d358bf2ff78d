package dev.weft.text;

import dev.weft.WeftException;
import java.util.Arrays;
import java.util.List;

/** Finds out what a model's file does not say, by running it on made-up rows. */
final class Trials {
    /** As a share of the largest number. Too strict a bound costs only speed. */
    private static final double ROUNDING = 1e-5;

    private final BatchRunner runner;
    private final Row sample;
    private final Row other;

    Trials(BatchRunner runner, Tokenizer tokenizer) {
        this.runner = runner;
        this.sample = sample(tokenizer, runner.feed);
        this.other = row(tokenizer, "Why is the sky 42 times as blue?", runner.feed);
    }

    /** A short row of at least two tokens. */
    static Row sample(Tokenizer tokenizer, Feed feed) {
        return row(tokenizer, "a b", feed);
    }

    private static Row row(Tokenizer tokenizer, String text, Feed feed) {
        try {
            Row row = new Row(tokenizer.encode(text));
            if (row.length() >= 2) {
                return feed.fixedLength > 0 && row.length() > feed.fixedLength ? row.resized(feed.fixedLength) : row;
            }
        } catch (WeftException _) {
            // A vocabulary need not cover English, but every one has a first token.
        }
        return new Row(new long[2]);
    }

    /** Whether a row gives the same beside another as alone. */
    boolean ignoresNeighbours() {
        // The scales of dynamic quantisation span the batch. Two rows could have the same range by chance.
        if (runner.model.operators().keySet().stream().anyMatch(name -> name.contains("DynamicQuantize"))) {
            return false;
        }
        int length = Math.min(sample.length(), other.length());
        return runner.feed.fixedRows != 1
                && givesTheSame(List.of(sample.resized(length), other.resized(length)), length);
    }

    /** Whether a row gives the same with padding. A convolution may not, or a classifier that seeks the last token. */
    boolean ignoresPadding() {
        return runner.feed.hasMask() && givesTheSame(List.of(sample), sample.length() + 3);
    }

    private boolean givesTheSame(List<Row> rows, int length) {
        try {
            float[][] together = runner.runAtLoad(rows, length);
            for (int row = 0; row < rows.size(); row++) {
                Row alone = rows.get(row);
                if (!areClose(runner.runAtLoad(List.of(alone), alone.length())[0], together[row])) {
                    return false;
                }
            }
            return true;
        } catch (WeftException failure) {
            // Tracing can fix a size that the file declares as free.
            requireOfTheModel(failure);
            return false;
        }
    }

    private static boolean areClose(float[] expected, float[] actual) {
        double largest = 0;
        double difference = 0;
        for (int place = 0; place < expected.length; place++) {
            largest = Math.max(largest, Math.abs(expected[place]));
            difference = Math.max(difference, Math.abs(expected[place] - actual[place]));
        }
        return Arrays.equals(expected, actual) || difference <= ROUNDING * largest;
    }

    /** The longest row that the model has positions for, up to a length. Short rows come first, as they cost least. */
    int positions(int atMost) {
        int good = Math.min(atMost, sample.length());
        int next = Math.min(atMost, 2 * Integer.highestOneBit(good));
        while (good < atMost && takes(next)) {
            good = next;
            next = (int) Math.min(atMost, 2L * good);
        }
        // Nearly every limit is a power of two, so the search starts just above the last of those.
        for (int bad = next, length = good + 1; good + 1 < bad; length = (good + bad) >>> 1) {
            if (takes(length)) {
                good = length;
            } else {
                bad = length;
            }
        }
        // This throws if the model has stopped taking anything, as when it was closed.
        runner.runAlone(sample.resized(good));
        // A table's end refuses all that is longer. A model that takes only some lengths, such as even ones, does not.
        return good < atMost && takes(2 * Integer.highestOneBit(good)) ? atMost : good;
    }

    private boolean takes(int length) {
        return succeeds(() -> runner.runAlone(sample.resized(length)));
    }

    /** False if the model refuses the run. */
    static boolean succeeds(Runnable run) {
        try {
            run.run();
            return true;
        } catch (WeftException failure) {
            requireOfTheModel(failure);
            return false;
        }
    }

    /** Throws again what says nothing about the model. An interrupt, a deadline and a lack of memory have types of their own. */
    static void requireOfTheModel(WeftException failure) {
        if (Thread.currentThread().isInterrupted()) {
            throw failure;
        }
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof WeftException && cause.getClass() != WeftException.class) {
                throw failure;
            }
        }
    }
}
