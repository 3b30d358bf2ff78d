package dev.weft.training;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;

/** The lowest of a series of scores, and how many have come since. A NaN is never the lowest. */
public final class Plateau {
    private double best = Double.POSITIVE_INFINITY;
    private int since;

    public boolean improves(double score) {
        boolean better = score < best;
        best = better ? score : best;
        since = better ? 0 : since + 1;
        return better;
    }

    /** Whether this is the score number {@code patience + 1} in a row that is no better. The count then starts anew. */
    public boolean exhausts(int patience, double score) {
        if (improves(score) || since <= patience) {
            return false;
        }
        since = 0;
        return true;
    }

    public void write(DataOutput out) throws IOException {
        out.writeDouble(best);
        out.writeInt(since);
    }

    public void read(DataInput in) throws IOException {
        best = in.readDouble();
        since = in.readInt();
    }
}
