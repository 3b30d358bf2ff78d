package dev.weft.spark;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.math.BigDecimal;

/** Collects Spark's values as the elements of a tensor. Floats are rounded, but an integer must fit exactly. */
final class Elements {
    private final DataType type;
    private final long least;
    private final long greatest;

    // Only the one for the type is not empty.
    private final float[] floats;
    private final double[] doubles;
    private final long[] longs;
    private final String[] strings;

    private int next;

    Elements(DataType type, int count) {
        this.type = type;
        int valueBits = type == DataType.BOOL ? 1 : type.bits() - (type.isSigned() ? 1 : 0);
        this.greatest = valueBits >= Long.SIZE - 1 ? Long.MAX_VALUE : (1L << valueBits) - 1;
        this.least = type.isSigned() ? -greatest - 1 : 0;
        this.floats = new float[type == DataType.FLOAT32 ? count : 0];
        this.doubles = new double[type.isFloat() && type != DataType.FLOAT32 ? count : 0];
        this.longs = new long[type.isInteger() || type == DataType.BOOL ? count : 0];
        this.strings = new String[type == DataType.STRING ? count : 0];
    }

    void add(Object value) {
        switch (value) {
            case Float number -> addReal(number);
            case Double number -> addReal(number);
            case String text -> strings[next++] = text;
            case Boolean truth -> addWhole(truth ? 1 : 0);
            case BigDecimal number when type.isFloat() -> addReal(number.doubleValue());
            case BigDecimal number -> {
                if (number.compareTo(BigDecimal.valueOf(number.longValue())) != 0) {
                    throw misfit(number);
                }
                addWhole(number.longValue());
            }
            default -> addWhole(((Number) value).longValue());
        }
    }

    void addReal(double number) {
        if (type == DataType.FLOAT32) {
            floats[next++] = (float) number;
        } else if (type.isFloat()) {
            doubles[next++] = number;
        } else if (number == Math.rint(number) && Math.abs(number) < 0x1p63) {
            addWhole((long) number);
        } else {
            throw misfit(number);
        }
    }

    void addWhole(long number) {
        if (type.isFloat()) {
            addReal((double) number);
        } else if (number >= least && number <= greatest) {
            longs[next++] = number;
        } else {
            throw misfit(number);
        }
    }

    Tensor tensor(long[] shape) {
        Tensor wide = switch (type) {
            case FLOAT32 -> Tensor.of(floats, shape);
            case STRING -> Tensor.of(strings, shape);
            default -> type.isFloat() ? Tensor.of(doubles, shape) : Tensor.of(longs, shape);
        };
        return wide.type() == type ? wide : wide.to(type);
    }

    private WeftException misfit(Number number) {
        return new WeftException(number + " does not fit " + type);
    }
}
