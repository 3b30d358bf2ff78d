package dev.weft.fuse;

import dev.weft.graph.Atom;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Primitive;
import dev.weft.graph.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The work of one kernel: stages that run in order over the same tensors, or else one primitive.
 *
 * <p>Several stages share their outer axes, called the rows. A stage reads earlier ones only within its own row, so a
 * few rows can pass through all the stages while they are in cache, and a local tensor needs room for just those.
 * Stages over images may instead share no axis, and each read a few {@link Lines} of the one before.
 *
 * @param rowAxes for each stage, which of its axes are the shared ones, outermost first
 * @param primitive if there is one, there are no stages, and the slots are its operands and then its result
 */
public record Routine(
        List<Slot> slots,
        List<Stage> stages,
        List<List<Integer>> rowAxes,
        @Nullable Primitive primitive) {
    public Routine(List<Slot> slots, List<Stage> stages, List<List<Integer>> rowAxes) {
        this(slots, stages, rowAxes, null);
    }

    public Routine(List<Slot> slots, Primitive primitive) {
        this(List.copyOf(slots), List.of(), List.of(), primitive);
    }

    public enum Role {
        INPUT,
        /** An input that is the same in every run, and so may be laid out anew once. */
        CONSTANT,
        OUTPUT,
        /** Written and read by this routine alone. */
        LOCAL
    }

    public record Slot(TensorType type, Role role) {

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Slot that && type.equals(that.type) && role == that.role;
        }

        @Override
        public int hashCode() {
            return Objects.hash(type, role);
        }
    }

    /** Whether it has several reductions that share no rows. All but the last then write local tensors. */
    public boolean passesLines() {
        return stages.size() > 1
                && rowAxes.getFirst().isEmpty()
                && stages.getLast().reduction() != null;
    }

    /** Whether the last stage is a {@link Concatenation}, and the others write local tensors that are its pieces. */
    public boolean joinsPieces() {
        return stages.size() > 1
                && rowAxes.getFirst().isEmpty()
                && stages.getLast().reduction() == null;
    }

    /** The slot that is written last. */
    public int resultSlot() {
        return primitive != null ? slots.size() - 1 : stages.getLast().target();
    }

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

    /** What its launches are named after. */
    public String kind() {
        if (primitive != null) {
            return primitive.kind();
        }
        boolean products = false;
        for (Stage stage : stages) {
            products |= Contraction.of(stage, this::isConstant) != null;
        }
        if (stages.size() > 1) {
            return products ? "contraction_chain" : "chain";
        }
        return products ? "contraction" : stages.getFirst().reduction() == null ? "map" : "reduce";
    }

    /** The sizes that it depends on, in their fixed order. */
    public List<Atom> symbols() {
        Set<Atom> symbols = new TreeSet<>();
        List<Formula> extents = new ArrayList<>();
        for (Slot slot : slots) {
            extents.addAll(slot.type().shape());
        }
        for (Stage stage : stages) {
            Stage.Reduction reduction = stage.reduction();
            extents.addAll(stage.domain());
            symbols.addAll(Expressions.symbols(stage.result()));
            symbols.addAll(reduction == null ? Set.of() : Expressions.symbols(reduction.term()));
        }
        for (Formula extent : extents) {
            symbols.addAll(extent.variables());
        }
        return List.copyOf(symbols);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Routine that
                && slots.equals(that.slots)
                && stages.equals(that.stages)
                && rowAxes.equals(that.rowAxes)
                && Objects.equals(primitive, that.primitive);
    }

    @Override
    public int hashCode() {
        return Objects.hash(slots, stages, rowAxes, primitive);
    }
}
