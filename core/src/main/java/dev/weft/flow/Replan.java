package dev.weft.flow;

import dev.weft.onnx.host.Guess;
import java.util.Map;

/**
 * A region has found that it cannot be one graph. The procedure is partitioned anew, and a run that was under way starts
 * again, which it may since it has no effects. That happens at most twice for a statement.
 */
final class Replan extends RuntimeException {
    private static final long serialVersionUID = 1L;

    enum Remedy {
        /** The statement needs to see values that the region computes, so it must start the next. */
        BORDER,
        /** It is a branch that stays undecided, or an operator that is not dense on these types. */
        OUTSIDE
    }

    final String key;
    final Remedy remedy;

    /** The region's inputs, if a run found it. With them the obstacles behind it can be found at once. */
    transient Map<String, Guess> seen = Map.of();

    Replan(Statement statement, Remedy remedy) {
        super(null, null, false, false);
        this.key = statement.key();
        this.remedy = remedy;
    }
}
