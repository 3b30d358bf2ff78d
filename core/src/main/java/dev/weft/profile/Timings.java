package dev.weft.profile;

import static java.util.stream.Collectors.joining;

import dev.weft.WeftException;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a {@link TimeEvaluator} measured. All times are in seconds per call. */
public final class Timings {
    private static final int CELL_WIDTH = 12;

    private final List<Double> results;
    private final List<Integer> numbers;

    Timings(List<Double> results, List<Integer> numbers) {
        if (results.isEmpty() || results.size() != numbers.size()) {
            throw new WeftException("timings need at least one result and a number for each, but got " + results.size()
                    + " and " + numbers.size());
        }
        this.results = List.copyOf(results);
        this.numbers = List.copyOf(numbers);
    }

    /** The time of each repeat. */
    public List<Double> results() {
        return results;
    }

    /** How many calls each repeat's block had. */
    public List<Integer> numbers() {
        return numbers;
    }

    public double mean() {
        return results.stream().mapToDouble(seconds -> seconds).sum() / results.size();
    }

    /** For an even count, the mean of the middle two. */
    public double median() {
        List<Double> sorted = results.stream().sorted().toList();
        return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
    }

    public double min() {
        return Collections.min(results);
    }

    public double max() {
        return Collections.max(results);
    }

    /** The standard deviation in its population form, which divides by the count. */
    public double std() {
        double mean = mean();
        double squares = results.stream()
                .mapToDouble(seconds -> (seconds - mean) * (seconds - mean))
                .sum();
        return Math.sqrt(squares / results.size());
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Timings that && results.equals(that.results) && numbers.equals(that.numbers);
    }

    @Override
    public int hashCode() {
        return Objects.hash(results, numbers);
    }

    /** Three lines: a title, the names of the statistics, and their values in milliseconds. */
    @Override
    public String toString() {
        return "Execution time summary:\n"
                + line(Stream.of("mean (ms)", "median (ms)", "max (ms)", "min (ms)", "std (ms)")) + "\n"
                + line(Stream.of(mean(), median(), max(), min(), std())
                        .map(seconds -> String.format(Locale.ROOT, "%.4f", 1e3 * seconds)));
    }

    private static String line(Stream<String> cells) {
        return cells.map(Timings::centred).collect(joining(" "));
    }

    private static String centred(String cell) {
        int padding = Math.max(0, CELL_WIDTH - cell.length());
        return " ".repeat(padding / 2) + cell + " ".repeat(padding - padding / 2);
    }
}
