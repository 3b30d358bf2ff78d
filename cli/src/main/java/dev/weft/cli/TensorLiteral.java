package dev.weft.cli;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads a tensor that is written as a JSON number, a boolean or nested arrays of them. */
final class TensorLiteral {
    private static final int MAX_RANK = 64;
    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS, JsonReadFeature.ALLOW_LEADING_DECIMAL_POINT_FOR_NUMBERS)
            .build();

    private record Element(JsonToken token, String text) {}

    private final List<Element> elements = new ArrayList<>();

    private TensorLiteral() {}

    /** Without a type, booleans make a bool tensor, integers an int64 one and anything else a float32 one. */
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

    static void setFloat(Tensor tensor, long index, double value) {
        boolean single = tensor.type() == DataType.FLOAT32;
        setBits(tensor, index, single ? Float.floatToRawIntBits((float) value) : Double.doubleToRawLongBits(value));
    }

    /** Stores as many of the low bytes as an element has. */
    static void setBits(Tensor tensor, long index, long bits) {
        int width = tensor.type().bytes();
        for (int i = 0; i < width; i++) {
            tensor.data().set(ValueLayout.JAVA_BYTE, index * width + i, (byte) (bits >>> (8 * i)));
        }
    }

    /** Collects the elements of the value at the current token, and returns its shape. */
    private long[] read(JsonParser parser, int depth) throws IOException {
        JsonToken token = parser.currentToken();
        if (token != null && (token.isNumeric() || token.isBoolean())) {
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
        return elements.getFirst().token().isBoolean() ? DataType.BOOL : DataType.INT64;
    }

    private Tensor toTensor(DataType type, long[] shape) {
        Tensor tensor = Tensor.zeros(type, shape);
        for (int i = 0; i < elements.size(); i++) {
            Element element = elements.get(i);
            if (type.isFloat()) {
                setFloat(tensor, i, toFloat(element, type));
            } else {
                setBits(tensor, i, toInteger(element, type));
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
        int bits = type == DataType.BOOL ? 1 : 8 * type.bytes() - (type.isSigned() ? 1 : 0);
        if (value.bitLength() > bits || (value.signum() < 0 && !type.isSigned())) {
            throw misfit(element, type);
        }
        return value.longValue();
    }

    private static WeftException misfit(Element element, DataType type) {
        return new WeftException(element.text() + " is not a value of type " + type);
    }

    private static WeftException malformed(JsonParser parser) {
        return new WeftException("expected a .npy or .pb file, a number or a JSON array of numbers; cannot read past"
                + " character " + position(parser));
    }

    private static long position(JsonParser parser) {
        return Math.max(0, parser.currentTokenLocation().getCharOffset()) + 1;
    }
}
