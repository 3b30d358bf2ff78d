package dev.weft.cli.testdata;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * How far finite floats may lie from the expected ones. Everything else must be equal: types, shapes, integers, strings,
 * infinities and the places of NaNs.
 *
 * @param relative an element may be off by this share of the expected magnitude...
 * @param absolute ...plus this, which is infinite where only the cosine counts
 * @param minCosine the least cosine between the two tensors as vectors, or negative infinity
 */
public record Tolerance(double relative, double absolute, double minCosine) {
    /** What ONNX's own test runner uses. */
    public static final Tolerance DEFAULT = new Tolerance(1e-3, 1e-7, Double.NEGATIVE_INFINITY);

    /** Reads a data.json, which need not exist. */
    static Tolerance read(Path file) {
        if (!Files.exists(file)) {
            return DEFAULT;
        }
        Map<String, Double> limits = readLimits(file);
        boolean cosineOnly = limits.keySet().equals(Set.of("min_cosine"));
        return new Tolerance(
                limits.getOrDefault("rtol", DEFAULT.relative),
                limits.getOrDefault("atol", cosineOnly ? Double.POSITIVE_INFINITY : DEFAULT.absolute),
                limits.getOrDefault("min_cosine", DEFAULT.minCosine));
    }

    /** Says how the tensors differ, if they differ by more than is allowed. */
    public Optional<String> difference(Tensor actual, Tensor expected) {
        if (!actual.info().equals(expected.info())) {
            return Optional.of("expected " + expected + ", but got " + actual);
        }
        long wrong = 0;
        long first = 0;
        for (long i = 0; i < expected.elementCount(); i++) {
            if (!agrees(actual, expected, i) && wrong++ == 0) {
                first = i;
            }
        }
        if (wrong > 0) {
            return Optional.of(wrong + " of " + expected.elementCount() + " elements differ; at "
                    + Elements.place(expected, first) + " expected " + Elements.text(expected, first) + ", but got "
                    + Elements.text(actual, first));
        }
        if (!expected.type().isFloat() || minCosine == Double.NEGATIVE_INFINITY) {
            return Optional.empty();
        }
        double cosine = cosine(actual, expected);
        return cosine >= minCosine ? Optional.empty() : Optional.of("the cosine is " + cosine + ", below " + minCosine);
    }

    private boolean agrees(Tensor actual, Tensor expected, long index) {
        if (expected.type() == DataType.STRING) {
            return actual.getString(index).equals(expected.getString(index));
        }
        return expected.type().isFloat()
                ? isClose(actual.getDouble(index), expected.getDouble(index))
                : actual.getLong(index) == expected.getLong(index);
    }

    private boolean isClose(double actual, double expected) {
        if (!Double.isFinite(actual) || !Double.isFinite(expected)) {
            return Double.compare(actual, expected) == 0;
        }
        return Math.abs(actual - expected) <= absolute + relative * Math.abs(expected);
    }

    /** Leaves out what is not finite, which is known to be equal. A zero vector resembles only another. */
    private static double cosine(Tensor actual, Tensor expected) {
        double product = 0;
        double actualSquares = 0;
        double expectedSquares = 0;
        for (long i = 0; i < expected.elementCount(); i++) {
            double a = actual.getDouble(i);
            double e = expected.getDouble(i);
            if (Double.isFinite(e)) {
                product += a * e;
                actualSquares += a * a;
                expectedSquares += e * e;
            }
        }
        if (actualSquares == 0 || expectedSquares == 0) {
            return actualSquares == expectedSquares ? 1 : 0;
        }
        return product / Math.sqrt(actualSquares * expectedSquares);
    }

    private static Map<String, Double> readLimits(Path file) {
        Map<String, Double> limits = new HashMap<>();
        try (JsonParser json = new JsonFactory().createParser(file.toFile())) {
            if (json.nextToken() != JsonToken.START_OBJECT) {
                throw new WeftException(file + ": expected a JSON object");
            }
            for (String key = json.nextFieldName(); key != null; key = json.nextFieldName()) {
                JsonToken value = json.nextToken();
                if (!Set.of("rtol", "atol", "min_cosine").contains(key)) {
                    json.skipChildren();
                } else if (value.isNumeric() && json.getDoubleValue() >= 0) {
                    limits.put(key, json.getDoubleValue());
                } else {
                    throw new WeftException(file + ": " + key + " must be a number that is not negative");
                }
            }
        } catch (JsonProcessingException e) {
            String line = e.getLocation() == null ? "" : ":" + e.getLocation().getLineNr();
            throw new WeftException(file + line + ": not valid JSON", e);
        } catch (IOException e) {
            throw new WeftException(file + ": cannot read it: " + e.getMessage(), e);
        }
        return limits;
    }
}
