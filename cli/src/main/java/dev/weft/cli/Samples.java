package dev.weft.cli;

import java.util.Collections;
import java.util.List;

/** Measurements of one quantity, at least one, and their statistics. */
public record Samples(List<Double> values) {
    public Samples {
        values = List.copyOf(values);
        if (values.isEmpty()) {
            throw new IllegalArgumentException("no measurements");
        }
    }

    public double mean() {
        return values.stream().mapToDouble(v -> v).average().orElseThrow();
    }

    public double geometricMean() {
        return Math.exp(values.stream().mapToDouble(Math::log).average().orElseThrow());
    }

    /** For an even count, the mean of the middle two. */
    public double median() {
        List<Double> sorted = values.stream().sorted().toList();
        return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
    }

    public double min() {
        return Collections.min(values);
    }

    public double max() {
        return Collections.max(values);
    }

    /** The population form, which divides by the count. */
    public double standardDeviation() {
        double mean = mean();
        return Math.sqrt(values.stream()
                .mapToDouble(v -> (v - mean) * (v - mean))
                .average()
                .orElseThrow());
    }
}
