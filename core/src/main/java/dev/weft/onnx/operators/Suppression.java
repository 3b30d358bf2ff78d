package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.HostCall;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.stream.LongStream;

/** One run of NonMaxSuppression: for each class, the best boxes that do not overlap a better one too much. */
final class Suppression {
    private final long batches;
    private final long classes;
    private final int boxCount;
    private final long mostPerClass;
    private final float mostOverlap;
    private final boolean hasLeastScore;
    private final float leastScore;
    private final float[] scores;

    /** For each box, the lower ends on the two axes and then the upper. */
    private final float[] corners;

    Suppression(NodeProto node, HostCall call) {
        Tensor boxes = call.tensor(0);
        Tensor given = call.tensor(1);
        if (boxes.rank() != 3
                || given.rank() != 3
                || !boxes.type().isFloat()
                || !given.type().isFloat()
                || boxes.size(2) != 4
                || boxes.size(0) != given.size(0)
                || boxes.size(1) != given.size(2)) {
            throw new WeftException(
                    "it needs floats of the shapes [batches,boxes,4] and [batches,classes,boxes], but has " + boxes
                            + " and " + given);
        }
        this.scores = given.toFloatArray();
        this.batches = scores.length == 0 ? 0 : given.size(0);
        this.classes = given.size(1);
        this.boxCount = scores.length == 0 ? 0 : (int) given.size(2);
        this.mostPerClass = call.has(2) ? call.integer(2) : 0;
        this.mostOverlap = call.has(3) ? number(call.tensor(3), "iou_threshold") : 0;
        this.hasLeastScore = call.has(4);
        this.leastScore = hasLeastScore ? number(call.tensor(4), "score_threshold") : 0;
        if (!(mostOverlap >= 0 && mostOverlap <= 1)) {
            throw new WeftException("iou_threshold must be from 0 to 1, not " + mostOverlap);
        }
        this.corners = corners(boxes.toFloatArray(), node.integer("center_point_box", 0) != 0);
    }

    private static float number(Tensor tensor, String name) {
        if (tensor.elementCount() != 1) {
            throw new WeftException(name + " must be one number, but is " + tensor);
        }
        return (float) tensor.getDouble(0);
    }

    private static float[] corners(float[] boxes, boolean centred) {
        for (int box = 0; box < boxes.length; box += 4) {
            for (int low = box; low < box + 2; low++) {
                float first = boxes[low];
                float second = boxes[low + 2];
                boxes[low] = centred ? first - second / 2 : Math.min(first, second);
                boxes[low + 2] = centred ? first + second / 2 : Math.max(first, second);
            }
        }
        return boxes;
    }

    /** A row of batch, class and box for each that is kept. */
    Tensor select() {
        LongStream.Builder rows = LongStream.builder();
        long[] candidates = new long[boxCount];
        int[] kept = new int[Math.clamp(mostPerClass, 0, boxCount)];
        for (int batch = 0; batch < batches; batch++) {
            for (int kind = 0; kind < classes; kind++) {
                Interrupts.check();
                int count = 0;
                int next = rank((int) (batch * classes + kind) * boxCount, candidates);
                while (next > 0 && count < kept.length) {
                    Interrupts.check();
                    int box = ~(int) candidates[--next];
                    int corner = 4 * (batch * boxCount + box);
                    if (!isCovered(corner, kept, count)) {
                        kept[count++] = corner;
                        rows.add(batch).add(kind).add(box);
                    }
                }
            }
        }
        long[] flat = rows.build().toArray();
        return Tensor.of(flat, flat.length / 3, 3);
    }

    /** Sorts the boxes that score well enough, with the best last and the first of equals after the others. */
    private int rank(int firstScore, long[] candidates) {
        int count = 0;
        for (int box = 0; box < boxCount; box++) {
            float score = scores[firstScore + box];
            if (!hasLeastScore || score > leastScore) {
                int bits = Float.floatToIntBits(score + 0f);
                long ordered = bits < 0 ? bits ^ Integer.MAX_VALUE : bits;
                candidates[count++] = ordered << Integer.SIZE | Integer.toUnsignedLong(~box);
            }
        }
        Arrays.sort(candidates, 0, count);
        return count;
    }

    private boolean isCovered(int box, int[] kept, int count) {
        for (int position = 0; position < count; position++) {
            int other = kept[position];
            // Most pairs lie apart, and one branch on all four sides is predicted better than four.
            int apart = (corners[other] < corners[box + 2] ? 0 : 1)
                    | (corners[box] < corners[other + 2] ? 0 : 1)
                    | (corners[other + 1] < corners[box + 3] ? 0 : 1)
                    | (corners[box + 1] < corners[other + 3] ? 0 : 1);
            if (apart != 0) {
                continue;
            }
            float height = Math.min(corners[box + 2], corners[other + 2]) - Math.max(corners[box], corners[other]);
            float width =
                    Math.min(corners[box + 3], corners[other + 3]) - Math.max(corners[box + 1], corners[other + 1]);
            float shared = height * width;
            if (height > 0 && width > 0 && shared / (area(box) + area(other) - shared) > mostOverlap) {
                return true;
            }
        }
        return false;
    }

    private float area(int box) {
        return (corners[box + 2] - corners[box]) * (corners[box + 3] - corners[box + 1]);
    }
}
