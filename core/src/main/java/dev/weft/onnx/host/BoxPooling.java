package dev.weft.onnx.host;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Pools boxes of a batch of images into bins. A box's corners are in pixels: left, top, right and bottom. */
public final class BoxPooling {
    /** Along one side of a box. Only a box far larger than any image has more. */
    public static final int MAXIMUM_SAMPLES = 1 << 16;

    /**
     * How bins are sampled.
     *
     * @param centred whether a pixel's centre lies half a pixel from its coordinate
     * @param samples along each side of a bin; 0 for one to a pixel
     * @param maximum whether a bin is the largest of the weighted pixels, rather than the mean of the samples
     */
    public record Alignment(boolean centred, long samples, boolean maximum) {}

    /** The samples along one side of a box, as two taps each. A sample outside the image has weights of 0. */
    private static final class Side {
        final int perBin;
        final long[] offsets;
        final float[] weights;

        Side(float from, float to, int bins, long extent, long stride, Alignment alignment) {
            float shift = alignment.centred ? 0.5f : 0;
            float start = from - shift;
            float length = to - shift - start;
            float bin = (alignment.centred ? length : Math.max(length, 1)) / bins;
            double samples = alignment.samples > 0 ? (double) alignment.samples : Math.max(Math.ceil(bin), 0);
            if (!(samples * bins <= MAXIMUM_SAMPLES)) {
                throw new WeftException(
                        "a box from " + from + " to " + to + " needs more than " + MAXIMUM_SAMPLES + " samples");
            }
            perBin = 2 * (int) samples;
            offsets = new long[bins * perBin];
            weights = new float[bins * perBin];
            for (int tap = 0; tap < offsets.length; tap += 2) {
                int place = tap / perBin;
                int sample = tap % perBin / 2;
                float position = start + place * bin + (sample + 0.5f) * bin / (float) samples;
                if (position >= -1 && position <= (float) extent) {
                    float inside = Math.clamp(position, 0, (float) (extent - 1));
                    long low = Math.min((long) inside, extent - 1);
                    offsets[tap] = low * stride;
                    offsets[tap + 1] = Math.min(low + 1, extent - 1) * stride;
                    weights[tap + 1] = inside - (float) low;
                    weights[tap] = 1 - weights[tap + 1];
                }
            }
        }
    }

    private final Tensor images;
    private final MemorySegment pixels;
    private final boolean wide;
    private final long height;
    private final long width;
    private final int rows;
    private final int columns;
    private final Tensor result;

    /** The images are of float32 or float64. */
    public BoxPooling(Tensor images, long boxes, int rows, int columns) {
        this.images = images;
        this.pixels = images.data();
        this.wide = images.type() == DataType.FLOAT64;
        this.height = images.size(2);
        this.width = images.size(3);
        this.rows = rows;
        this.columns = columns;
        this.result = Tensor.zeros(images.type(), boxes, images.size(1), rows, columns);
    }

    public Tensor result() {
        return result;
    }

    /** Fills a box's bins from bilinear samples. */
    public void align(long box, long image, float[] corners, Alignment alignment) {
        Side down = new Side(corners[1], corners[3], rows, height, width, alignment);
        Side across = new Side(corners[0], corners[2], columns, width, 1, alignment);
        long element = box * images.size(1) * rows * columns;
        for (long channel = 0; channel < images.size(1); channel++) {
            long plane = plane(image, channel);
            for (int row = 0; row < rows; row++) {
                Interrupts.check();
                for (int column = 0; column < columns; column++) {
                    store(element++, bin(plane, down, row, across, column, alignment.maximum));
                }
            }
        }
    }

    private double bin(long plane, Side down, int row, Side across, int column, boolean maximum) {
        double total = maximum ? Double.NEGATIVE_INFINITY : 0;
        for (int y = row * down.perBin; y < (row + 1) * down.perBin; y++) {
            for (int x = column * across.perBin; x < (column + 1) * across.perBin; x++) {
                double term = down.weights[y] * across.weights[x] * load(plane + down.offsets[y] + across.offsets[x]);
                total = maximum ? Math.max(total, term) : total + term;
            }
        }
        double samples = (double) down.perBin * across.perBin / 4;
        return samples == 0 ? 0 : maximum ? total : total / samples;
    }

    /** Fills a box's bins with the largest of the whole pixels that each touches, or with 0 if it touches none. */
    public void poolMaxima(long box, long image, float[] corners) {
        long[] down = bounds(corners[1], corners[3], rows, height);
        long[] across = bounds(corners[0], corners[2], columns, width);
        long element = box * images.size(1) * rows * columns;
        for (long channel = 0; channel < images.size(1); channel++) {
            long plane = plane(image, channel);
            for (int row = 0; row < down.length; row += 2) {
                Interrupts.check();
                for (int column = 0; column < across.length; column += 2) {
                    boolean empty = down[row] >= down[row + 1] || across[column] >= across[column + 1];
                    double largest = empty ? 0 : Double.NEGATIVE_INFINITY;
                    for (long y = down[row]; y < down[row + 1]; y++) {
                        for (long x = across[column]; x < across[column + 1]; x++) {
                            largest = Math.max(largest, load(plane + y * width + x));
                        }
                    }
                    store(element++, largest);
                }
            }
        }
    }

    /** For each bin along a side, its first pixel and the one after its last. */
    private static long[] bounds(float from, float to, int bins, long extent) {
        long start = roundAway(from);
        float bin = (float) Math.max(roundAway(to) - start + 1, 1) / bins;
        long[] bounds = new long[2 * bins];
        for (int place = 0; place < bins; place++) {
            bounds[2 * place] = Math.clamp(start + (long) Math.floor(place * bin), 0, extent);
            bounds[2 * place + 1] = Math.clamp(start + (long) Math.ceil((place + 1) * bin), 0, extent);
        }
        return bounds;
    }

    private static long roundAway(float value) {
        return value < 0 ? -(long) Math.round(-value) : Math.round(value);
    }

    private long plane(long image, long channel) {
        if (image < 0 || image >= images.size(0)) {
            throw new WeftException("a box lies in image " + image + " of a batch of " + images.size(0));
        }
        return (image * images.size(1) + channel) * height * width;
    }

    private double load(long element) {
        return wide
                ? pixels.getAtIndex(ValueLayout.JAVA_DOUBLE_UNALIGNED, element)
                : pixels.getAtIndex(ValueLayout.JAVA_FLOAT_UNALIGNED, element);
    }

    private void store(long element, double value) {
        if (wide) {
            result.data().setAtIndex(ValueLayout.JAVA_DOUBLE_UNALIGNED, element, value);
        } else {
            result.data().setAtIndex(ValueLayout.JAVA_FLOAT_UNALIGNED, element, (float) value);
        }
    }
}
