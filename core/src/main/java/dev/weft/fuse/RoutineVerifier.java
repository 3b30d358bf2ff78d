package dev.weft.fuse;

import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Primitive;
import dev.weft.graph.TensorType;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Checks that slots and stages from a file have the form that fusion gives. {@link ProvedRoutine} takes it from there. */
public final class RoutineVerifier {
    private static final int MAXIMUM_INDICES = 128;

    /** Extents get multiplied out, and this bounds the terms of the product. Real extents have one or two. */
    private static final int MAXIMUM_PRODUCT_TERMS = 4096;

    /** Bounds the time of the prover, which is steep in it. */
    private static final int MAXIMUM_FORMULA_FACTORS = 4096;

    private static final int MAXIMUM_INDICES_IN_TERM = 6;

    private final List<Routine.Slot> slots;
    private final Set<Atom> symbols;
    private final BitSet written = new BitSet();

    private RoutineVerifier(List<Routine.Slot> slots, List<Atom.Symbol> symbols) {
        this.slots = slots;
        this.symbols = new HashSet<>(symbols);
    }

    /** The routine, with its row axes derived anew. Each stage has its slot's shape and well-typed expressions. */
    public static Routine assemble(List<Routine.Slot> slots, List<Stage> stages, List<Atom.Symbol> symbols) {
        RoutineVerifier verifier = checkSlots(slots, symbols);
        require(!stages.isEmpty(), "a routine has no stage");
        for (Stage stage : stages) {
            verifier.check(stage);
        }
        for (int slot = 0; slot < slots.size(); slot++) {
            require(verifier.isReadable(slot), "no stage writes one of the results");
        }
        require(slots.get(stages.getLast().target()).role() == Routine.Role.OUTPUT, "the last stage writes no output");
        return chain(slots, stages);
    }

    /** The routine of a primitive, which must accept the slots. */
    public static Routine assemble(List<Routine.Slot> slots, Primitive primitive, List<Atom.Symbol> symbols) {
        RoutineVerifier verifier = checkSlots(slots, symbols);
        require(!slots.isEmpty() && slots.getLast().role() == Routine.Role.OUTPUT, "a primitive writes no output");
        List<TensorType> operands = new ArrayList<>();
        for (int slot = 0; slot < slots.size() - 1; slot++) {
            require(verifier.isReadable(slot), "a primitive reads a slot that nothing writes");
            operands.add(slots.get(slot).type());
        }
        require(primitive.accepts(operands, slots.getLast().type()), "a primitive cannot take the types of its slots");
        return new Routine(slots, primitive);
    }

    private static RoutineVerifier checkSlots(List<Routine.Slot> slots, List<Atom.Symbol> symbols) {
        RoutineVerifier verifier = new RoutineVerifier(slots, symbols);
        for (Routine.Slot slot : slots) {
            require(slot.type().element().isArithmetic(), "a slot has a type that is only stored");
            verifier.checkExtents(slot.type().shape());
            require(slot.role() != Routine.Role.CONSTANT || slot.type().isStatic(), "a weight has a symbolic size");
        }
        return verifier;
    }

    static Routine chain(List<Routine.Slot> slots, List<Stage> stages) {
        Routine unchained = new Routine(List.copyOf(slots), List.copyOf(stages), List.of());
        if (stages.size() > 1
                && (LineChain.isValid(stages, unchained::isConstant)
                        || Concatenation.isValid(stages, unchained::isConstant))
                && stages.subList(0, stages.size() - 1).stream()
                        .allMatch(stage -> slots.get(stage.target()).role() == Routine.Role.LOCAL)) {
            return new Routine(unchained.slots(), unchained.stages(), Collections.nCopies(stages.size(), List.of()));
        }
        RowChain chain = new RowChain(stages.getFirst(), unchained::isConstant);
        for (Stage stage : stages.subList(1, stages.size())) {
            require(chain.add(stage), "the stages of a routine do not share their rows");
        }
        return new Routine(unchained.slots(), unchained.stages(), chain.rowAxes());
    }

    private boolean isReadable(int slot) {
        Routine.Role role = slots.get(slot).role();
        return role == Routine.Role.INPUT || role == Routine.Role.CONSTANT || written.get(slot);
    }

    private void check(Stage stage) {
        Stage.Reduction reduction = stage.reduction();
        require(!isReadable(stage.target()), "a stage writes an input, a weight or an earlier result");
        require(
                stage.result().type() == slots.get(stage.target()).type().element(),
                "a stage does not have the type of its slot");
        checkExtents(stage.domain());
        if (reduction != null) {
            require(!reduction.extents().isEmpty(), "a reduction has no axis");
            require(reduction.reducer().operator().accepts(reduction.term().type()), "a reducer cannot take its type");
            check(stage, reduction.term(), stage.domain().size(), false);
        }
        check(stage, stage.result(), stage.shape().size(), true);
        written.set(stage.target());
    }

    private void check(Stage stage, Expr root, int indexCount, boolean isResult) {
        Stage.Reduction reduction = stage.reduction();
        for (Expr part : Expressions.parts(root)) {
            require(stage.division() != null || !Expressions.isUnsafeDivision(part), "a division has no origin");
            if (part instanceof Expr.Indexed indexed) {
                checkFormula(indexed.formula(), indexCount);
            } else if (part instanceof Expr.Checked checked) {
                checkFormula(checked.extent(), 0);
            } else if (part instanceof Expr.Read read
                    && !(isResult && reduction != null && read.equals(reduction.total()))) {
                checkRead(read);
            }
        }
    }

    private void checkRead(Expr.Read read) {
        require(
                read.operand() >= 0 && read.operand() < slots.size() && isReadable(read.operand()),
                "a stage reads a slot that is missing or not yet written");
        TensorType type = slots.get(read.operand()).type();
        require(
                type.element() == read.type()
                        && type.rank() == read.subscripts().size(),
                "a read does not have the type or the rank of its slot");
        for (Expr subscript : read.subscripts()) {
            require(subscript.type().isInteger(), "a subscript is not an integer");
        }
    }

    private void checkExtents(List<Formula> extents) {
        require(extents.size() <= MAXIMUM_INDICES, "there are more than " + MAXIMUM_INDICES + " axes");
        long terms = 1;
        for (Formula extent : extents) {
            checkFormula(extent, 0);
            require(!extent.isConstant() || extent.constant() >= 0, "an extent is negative");
            terms *= Math.max(1, extent.terms().size() + (extent.constant() == 0 ? 0 : 1));
            require(terms <= MAXIMUM_PRODUCT_TERMS, "a shape is too intricate");
        }
    }

    private void checkFormula(Formula formula, int indexCount) {
        require(factorCount(formula) <= MAXIMUM_FORMULA_FACTORS, "a formula is too intricate");
        for (Atom variable : formula.variables()) {
            if (!(variable instanceof Atom.Index(int number) ? number < indexCount : symbols.contains(variable))) {
                throw new WeftException("nothing binds " + variable);
            }
        }
        // Scheduling simplifies formulas, which may change the value of one that divides by zero.
        require(formula.substitute(_ -> null).equals(formula), "a formula is not in its simplest form");
    }

    private static int factorCount(Formula formula) {
        int count = 0;
        for (Formula.Term term : formula.terms()) {
            int varying = 0;
            for (Atom factor : term.factors()) {
                varying += factor instanceof Atom.Index ? 1 : 0;
                count += factor instanceof Atom.Binary binary
                        ? 1 + factorCount(binary.left()) + factorCount(binary.right())
                        : 1;
            }
            require(varying <= MAXIMUM_INDICES_IN_TERM, "a formula is too intricate");
        }
        return count;
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new WeftException(problem);
        }
    }
}
