package dev.weft.fuse;

import dev.weft.graph.Formula;
import dev.weft.graph.TensorType;
import java.util.List;

/**
 * The work of one kernel: stages that run in order over the same tensors.
 *
 * <p>Several stages share their outer axes, called the rows. A stage reads earlier ones only within its own row, so a
 * few rows can pass through all the stages while they are in cache, and a local tensor needs room for just those.
 *
 * @param rowAxes for each stage, which of its axes are the shared ones, outermost first; empty for a lone stage
 */
public record Routine(List<Slot> slots, List<Stage> stages, List<List<Integer>> rowAxes) {
    public enum Role {
        INPUT,
        /** An input that is the same in every run, and so may be laid out anew once. */
        CONSTANT,
        OUTPUT,
        /** Written and read by this routine alone. */
        LOCAL
    }

    public record Slot(TensorType type, Role role) {}

    public boolean isConstant(int slot) {
        return slots.get(slot).role == Role.CONSTANT;
    }

    /** Multiplications and additions in the stages that are contractions. */
    public Formula contractionOperations() {
        Formula operations = Formula.ZERO;
        for (Stage stage : stages) {
            if (Contraction.of(stage, this::isConstant) != null) {
                operations = operations.plus(Formula.product(stage.domain()).times(2));
            }
        }
        return operations;
    }
}
