package dev.weft.onnx.text;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Pattern;

/** Converts between numbers and strings. */
public final class NumberText {
    /** The specification gives no number of digits. Lookup tables in models were made to match ONNX Runtime's eight. */
    private static final MathContext DIGITS = new MathContext(8, RoundingMode.HALF_EVEN);

    private static final Pattern INTEGER = Pattern.compile("[+-]?\\d{1,20}");
    private static final Pattern DECIMAL = Pattern.compile("[+-]?(\\d++\\.?\\d*+|\\.\\d++)(e[+-]?\\d++)?");

    private NumberText() {}

    /** As {@link Tensor#to}, but either type may be string. */
    public static Tensor convert(Tensor input, DataType type) {
        if ((input.type() == DataType.STRING) == (type == DataType.STRING)) {
            return input.to(type);
        }
        if (type == DataType.STRING) {
            String[] strings = new String[Math.toIntExact(input.elementCount())];
            for (int i = 0; i < strings.length; i++) {
                Interrupts.check();
                strings[i] = spell(input, i);
            }
            return Tensor.of(strings, input.shape());
        }
        Tensor numbers = Tensor.zeros(type.isInteger() ? DataType.INT64 : DataType.FLOAT64, input.shape());
        for (long i = 0; i < input.elementCount(); i++) {
            Interrupts.check();
            if (type.isInteger()) {
                numbers.data().setAtIndex(ValueLayout.JAVA_LONG, i, integer(input.getString(i)));
            } else {
                numbers.data().setAtIndex(ValueLayout.JAVA_DOUBLE, i, decimal(input.getString(i)));
            }
        }
        return numbers.to(type);
    }

    private static String spell(Tensor numbers, int index) {
        if (!numbers.type().isFloat()) {
            long value = numbers.getLong(index);
            return numbers.type() == DataType.UINT64 ? Long.toUnsignedString(value) : Long.toString(value);
        }
        double value = numbers.getDouble(index);
        if (Double.isNaN(value)) {
            return "NaN";
        }
        String sign = Math.copySign(1, value) < 0 ? "-" : "";
        if (Double.isInfinite(value)) {
            return sign + "INF";
        }
        BigDecimal rounded = new BigDecimal(Math.abs(value), DIGITS).stripTrailingZeros();
        int exponent = rounded.precision() - rounded.scale() - 1;
        return exponent >= -4 && exponent < DIGITS.getPrecision()
                ? sign + rounded.toPlainString()
                : sign
                        + rounded.movePointLeft(exponent).stripTrailingZeros().toPlainString()
                        + String.format(Locale.ROOT, "e%+03d", exponent);
    }

    /** A fraction is dropped. */
    private static long integer(String text) {
        return INTEGER.matcher(text.strip()).matches()
                ? new BigInteger(text.strip()).longValue()
                : (long) decimal(text);
    }

    private static double decimal(String text) {
        String plain = text.strip().toLowerCase(Locale.ROOT);
        return switch (plain) {
            case "nan", "+nan", "-nan" -> Double.NaN;
            case "inf", "+inf", "infinity", "+infinity" -> Double.POSITIVE_INFINITY;
            case "-inf", "-infinity" -> Double.NEGATIVE_INFINITY;
            default -> {
                if (!DECIMAL.matcher(plain).matches()) {
                    throw new WeftException("\"" + text + "\" is not a number");
                }
                yield Double.parseDouble(plain);
            }
        };
    }
}
