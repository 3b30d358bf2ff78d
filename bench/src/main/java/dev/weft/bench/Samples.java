package dev.weft.bench;

import java.util.Collections;
import java.util.List;

/** Times or ratios of a race, at least one, and the statistics that its tables show. */
record Samples(List<Double> values) {
    Samples {
        values = List.copyOf(values);
        if (values.isEmpty()) {
            throw new IllegalArgumentException("no measurements");
        }
    }

    double geometricMean() {
        return Math.exp(values.stream().mapToDouble(Math::log).average().orElseThrow());
    }

    /** For an even count, the mean of the middle two. */
    double median() {
        List<Double> sorted = values.stream().sorted().toList();
        return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
    }

    double min() {
        return Collections.min(values);
    }
}
