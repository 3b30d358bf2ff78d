package dev.weft.cli;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads a tensor that is written as a JSON number, boolean or string, or nested arrays of them. */
final class TensorLiteral {
    private static final int MAX_RANK = 64;
    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS, JsonReadFeature.ALLOW_LEADING_DECIMAL_POINT_FOR_NUMBERS)
            .build();

    private record Element(JsonToken token, String text) {}

    private final List<Element> elements = new ArrayList<>();

    private TensorLiteral() {}

    /** Without a type, integers make an int64 tensor and other numbers a float32 one. */
    static Tensor parse(String text, @Nullable DataType type) {
        TensorLiteral literal = new TensorLiteral();
        try (JsonParser parser = JSON.createParser(text)) {
            try {
                parser.nextToken();
                long[] shape = literal.read(parser, 0);
                if (parser.nextToken() != null) {
                    throw malformed(parser);
                }
                return literal.toTensor(type == null ? literal.naturalType() : type, shape);
            } catch (IOException _) {
                throw malformed(parser);
            }
        } catch (IOException e) {
            throw new IllegalStateException("reading a string failed", e);
        }
    }

    /** Collects the elements of the value at the current token, and returns its shape. */
    private long[] read(JsonParser parser, int depth) throws IOException {
        JsonToken token = parser.currentToken();
        if (token != null && (token.isNumeric() || token.isBoolean() || token == JsonToken.VALUE_STRING)) {
            elements.add(new Element(token, parser.getText()));
            return new long[0];
        }
        if (token != JsonToken.START_ARRAY) {
            throw malformed(parser);
        }
        if (depth == MAX_RANK) {
            throw new WeftException("arrays nest more than " + MAX_RANK + " deep");
        }
        long count = 0;
        long[] inner = {};
        for (; parser.nextToken() != JsonToken.END_ARRAY; count++) {
            long start = position(parser);
            long[] shape = read(parser, depth + 1);
            if (count > 0 && !Arrays.equals(shape, inner)) {
                throw new WeftException("the array is ragged: the item at character " + start + " has shape "
                        + Arrays.toString(shape) + ", those before it " + Arrays.toString(inner));
            }
            inner = shape;
        }
        long[] shape = new long[inner.length + 1];
        shape[0] = count;
        System.arraycopy(inner, 0, shape, 1, inner.length);
        return shape;
    }

    private DataType naturalType() {
        if (elements.isEmpty() || elements.stream().anyMatch(e -> e.token() == JsonToken.VALUE_NUMBER_FLOAT)) {
            return DataType.FLOAT32;
        }
        JsonToken first = elements.getFirst().token();
        return first.isBoolean() ? DataType.BOOL : first.isNumeric() ? DataType.INT64 : DataType.STRING;
    }

    private Tensor toTensor(DataType type, long[] shape) {
        for (Element element : elements) {
            if ((element.token() == JsonToken.VALUE_STRING) != (type == DataType.STRING)) {
                throw misfit(element, type);
            }
        }
        if (type == DataType.STRING) {
            return Tensor.of(elements.stream().map(Element::text).toArray(String[]::new), shape);
        }
        if (!type.isFloat()) {
            return Tensor.of(
                            elements.stream().mapToLong(e -> toInteger(e, type)).toArray(), shape)
                    .to(type);
        }
        double[] values = elements.stream().mapToDouble(e -> toFloat(e, type)).toArray();
        Tensor tensor = Tensor.of(values, shape).to(type);
        for (int i = 0; i < values.length; i++) {
            // A narrow type overflows, to infinity or to NaN.
            if (!Double.isFinite(tensor.getDouble(i)) && Double.compare(tensor.getDouble(i), values[i]) != 0) {
                throw misfit(elements.get(i), type);
            }
        }
        return tensor;
    }

    private static double toFloat(Element element, DataType type) {
        if (element.token().isBoolean()) {
            throw misfit(element, type);
        }
        // Jackson also takes INF, which Java does not.
        String text = element.text().replace("INF", "Infinity");
        double value = type == DataType.FLOAT32 ? Float.parseFloat(text) : Double.parseDouble(text);
        if (Double.isInfinite(value) && !text.endsWith("Infinity")) {
            throw misfit(element, type);
        }
        return value;
    }

    private static long toInteger(Element element, DataType type) {
        if (type == DataType.BOOL && element.token().isBoolean()) {
            return element.token() == JsonToken.VALUE_TRUE ? 1 : 0;
        }
        if (element.token() != JsonToken.VALUE_NUMBER_INT) {
            throw misfit(element, type);
        }
        BigInteger value = new BigInteger(element.text());
        int bits = type == DataType.BOOL ? 1 : type.bits() - (type.isSigned() ? 1 : 0);
        if (value.bitLength() > bits || (value.signum() < 0 && !type.isSigned())) {
            throw misfit(element, type);
        }
        return value.longValue();
    }

    private static WeftException misfit(Element element, DataType type) {
        return new WeftException(element.text() + " is not a value of type " + type);
    }

    private static WeftException malformed(JsonParser parser) {
        return new WeftException(
                "expected a .npy or .pb file, or a JSON number, string or array of them; cannot read past"
                        + " character " + position(parser));
    }

    private static long position(JsonParser parser) {
        return Math.max(0, parser.currentTokenLocation().getCharOffset()) + 1;
    }
}
