package dev.weft.training;

import dev.weft.graph.Scalars;
import dev.weft.onnx.file.ModelFile;
import dev.weft.proto.Packing;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import dev.weft.tensor.TensorInfo;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.DoubleUnaryOperator;
import java.util.function.LongToDoubleFunction;
import java.util.stream.LongStream;

/** Knows by their values the buffers that transformers keep beside their weights, which ONNX does not mark. */
final class FixedTables {
    /** Room for a mask of 2,048 tokens or the sines of 8,192. The word embeddings of most models are then not read. */
    private static final long MAXIMUM_ELEMENTS = 1 << 23;

    /** What adds this much or less to a score means to hide it. No trained weight comes near. */
    private static final double MASKING = -10_000;

    /** Fewer might match by chance. */
    private static final int FEWEST_POSITIONS = 4;

    private static final double SINE_TOLERANCE = 1e-5;

    private FixedTables() {}

    /** The tensor has at least one axis and one element. */
    static boolean isOne(ModelFile file, TensorProto tensor) {
        TensorInfo info = tensor.info();
        long count = info.elementCount();
        if (count > MAXIMUM_ELEMENTS) {
            return false;
        }
        LongToDoubleFunction value;
        try (Arena arena = Arena.ofConfined()) {
            DataType type = info.type();
            if (type.isArithmetic()) {
                MemorySegment data = Packing.unpack(info, file.data(tensor)::copyTo, arena);
                value = index -> Scalars.toDouble(type, Scalars.load(data, type, index));
            } else {
                value = file.tensor(tensor)::getDouble;
            }
            long width = info.shape().getLast();
            double tolerance = type.isArithmetic() ? SINE_TOLERANCE : 0x1p-8;
            return isMask(value, count)
                    || (count == width && areFrequencies(value, count, tolerance))
                    || firstColumnIs(Math::sin, value, count / width, width, tolerance)
                    || firstColumnIs(Math::cos, value, count / width, width, tolerance);
        }
    }

    private static boolean isMask(LongToDoubleFunction value, long count) {
        return LongStream.range(0, count).mapToDouble(value).allMatch(element -> element == 0 || element <= MASKING)
                && LongStream.range(0, count).mapToDouble(value).anyMatch(element -> element != 0);
    }

    /** Rotary embeddings take the powers of one ratio. Some rescale the later ones, for longer texts. */
    private static boolean areFrequencies(LongToDoubleFunction value, long count, double tolerance) {
        if (count < FEWEST_POSITIONS) {
            return false;
        }
        double ratio = value.applyAsDouble(1);
        return ratio > 0
                && ratio < 1 - 2 * tolerance
                && LongStream.range(0, FEWEST_POSITIONS)
                        .allMatch(power -> Math.abs(value.applyAsDouble(power) / Math.pow(ratio, (double) power) - 1)
                                <= 4 * tolerance);
    }

    /** Sinusoidal and rotary position tables all start with a frequency of 1. */
    private static boolean firstColumnIs(
            DoubleUnaryOperator wave, LongToDoubleFunction value, long rows, long width, double tolerance) {
        return rows >= FEWEST_POSITIONS
                && LongStream.range(0, rows)
                        .allMatch(row -> Math.abs(value.applyAsDouble(row * width) - wave.applyAsDouble((double) row))
                                <= tolerance);
    }
}
