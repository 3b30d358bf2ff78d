package dev.weft.cli;

import dev.weft.cli.testdata.Elements;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.io.PrintWriter;

/** Prints a tensor for a reader: a small one whole, a large one as its corners and its range. */
final class TensorSummary {
    private static final int MOST_ELEMENTS_IN_FULL = 64;
    private static final int MOST_LINES = 64;
    /** How many items are shown at each end of an axis that is cut short. */
    private static final int EDGE = 3;

    private TensorSummary() {}

    static void print(PrintWriter out, String name, Tensor tensor) {
        out.println(name + ": " + tensor);
        if (tensor.elementCount() == 0) {
            return;
        }
        boolean cut = tensor.elementCount() > MOST_ELEMENTS_IN_FULL;
        StringBuilder text = new StringBuilder();
        append(text, lineCount(tensor) > MOST_LINES ? tensor.reshape(tensor.elementCount()) : tensor, 0, 0, cut);
        text.toString().lines().forEach(line -> out.println("  " + line));
        if (cut && tensor.type() != DataType.STRING) {
            out.println("  " + statistics(tensor));
        }
    }

    private static long lineCount(Tensor tensor) {
        long lines = 1;
        for (int axis = 0; axis < tensor.rank() - 1; axis++) {
            lines *= Math.min(tensor.size(axis), 2 * EDGE + 1);
        }
        return lines;
    }

    private static void append(StringBuilder text, Tensor tensor, int axis, long outerIndex, boolean cut) {
        if (axis == tensor.rank()) {
            text.append(Elements.text(tensor, outerIndex));
            return;
        }
        long size = tensor.size(axis);
        String separator = axis == tensor.rank() - 1 ? ", " : ",\n" + " ".repeat(axis + 1);
        text.append('[');
        for (long i = 0; i < size; i++) {
            text.append(i == 0 ? "" : separator);
            if (cut && i == EDGE && size > 2 * EDGE + 1) {
                text.append("...");
                i = size - EDGE - 1;
            } else {
                append(text, tensor, axis + 1, outerIndex * size + i, cut);
            }
        }
        text.append(']');
    }

    private static String statistics(Tensor tensor) {
        long least = -1;
        long greatest = -1;
        long numbers = 0;
        double sum = 0;
        for (long i = 0; i < tensor.elementCount(); i++) {
            double value = tensor.getDouble(i);
            if (!Double.isNaN(value)) {
                least = least < 0 || value < tensor.getDouble(least) ? i : least;
                greatest = greatest < 0 || value > tensor.getDouble(greatest) ? i : greatest;
                sum += value;
                numbers++;
            }
        }
        if (numbers == 0) {
            return "all NaN";
        }
        long others = tensor.elementCount() - numbers;
        return "min " + Elements.text(tensor, least) + ", max " + Elements.text(tensor, greatest) + ", mean "
                + (float) (sum / (double) numbers) + (others == 0 ? "" : ", besides " + others + " NaN");
    }
}
