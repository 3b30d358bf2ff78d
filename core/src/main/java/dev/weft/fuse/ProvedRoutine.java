package dev.weft.fuse;

import dev.weft.WeftException;
import dev.weft.graph.Assumption;
import dev.weft.graph.Atom;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.SubscriptChecks;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.ToLongFunction;

/**
 * A routine from a file, with each subscript proved in range or checked. The proofs take the assumptions as facts, extents
 * as not negative, and arithmetic as exact. Bytecode from the same file cannot vouch for that, so a launch calls
 * {@link #checkSizes}.
 */
public final class ProvedRoutine {
    /** A file must not ask for endless work, so a reduction this long must be explained by the size of its operands. */
    private static final long LONGEST_FREE_REDUCTION = 1L << 32;

    /** Formulas that proofs rest on, and the extents of their indices. */
    private record Premises(List<Formula> domain, Set<Expr.Indexed> formulas) {}

    private final Routine routine;
    private final List<Assumption> assumptions;
    private final List<Premises> premises = new ArrayList<>();

    /** The routine comes from {@link RoutineVerifier}. An added check names the origin. */
    public ProvedRoutine(Routine unproved, List<Assumption> assumptions, Origin origin) {
        this.assumptions = assumptions;
        SubscriptChecks checks = new SubscriptChecks() {
            @Override
            protected Formula extent(int slot, int axis) {
                return unproved.slots().get(slot).type().extent(axis);
            }

            @Override
            protected Expr.Site site(int slot, int axis) {
                return new Expr.Site(origin, "its operand", axis);
            }
        };
        List<Stage> stages = new ArrayList<>();
        for (Stage stage : unproved.stages()) {
            Stage.Reduction reduction = stage.reduction();
            if (reduction != null) {
                Expr term = prove(reduction.term(), stage.domain(), checks);
                reduction = new Stage.Reduction(reduction.extents(), reduction.reducer(), term);
            }
            // The result is evaluated even if the reduction is empty, so its proofs must not know those extents.
            Expr result = prove(stage.result(), stage.shape(), checks);
            stages.add(new Stage(stage.target(), stage.shape(), reduction, result, stage.division()));
        }
        this.routine = unproved.primitive() != null ? unproved : RoutineVerifier.chain(unproved.slots(), stages);
    }

    public Routine routine() {
        return routine;
    }

    private Expr prove(Expr root, List<Formula> domain, SubscriptChecks checks) {
        List<Formula> facts = new ArrayList<>();
        for (Assumption assumption : assumptions) {
            facts.add(assumption.left().minus(assumption.right()));
            facts.add(facts.getLast().times(-1));
        }
        Expr proved = checks.check(root, new Bounds(domain, facts));
        Set<Expr.Indexed> formulas = new LinkedHashSet<>();
        for (Expr part : Expressions.parts(proved)) {
            boolean orders = part instanceof Expr.Apply apply
                    && (apply.operation() == Operator.LESS || apply.operation() == Operator.LESS_EQUAL);
            for (Expr child : Expressions.children(part)) {
                if (child instanceof Expr.Indexed indexed && (orders || !(part instanceof Expr.Apply))) {
                    formulas.add(indexed);
                }
            }
        }
        for (Expr.Indexed indexed : formulas) {
            // What depends on no size may run at load, to pack a weight, before any launch could check it.
            if (Bounds.isFixed(indexed.formula(), domain)) {
                Ranges.requireExact(indexed, domain, _ -> 0);
            }
        }
        premises.add(new Premises(domain, formulas));
        return proved;
    }

    /** Refuses sizes, none of them negative, for which the proofs do not hold. */
    public void checkSizes(ToLongFunction<Atom> sizes) {
        for (Assumption assumption : assumptions) {
            assumption.check(sizes);
        }
        double elements = 0;
        for (Routine.Slot slot : routine.slots()) {
            elements += points(slot.type().shape(), sizes);
        }
        for (Stage stage : routine.stages()) {
            Stage.Reduction reduction = stage.reduction();
            if (reduction != null && points(reduction.extents(), sizes) > Math.max(LONGEST_FREE_REDUCTION, elements)) {
                throw new WeftException("a reduction over " + reduction.extents() + " is longer than all its operands");
            }
        }
        for (Premises each : premises) {
            if (points(each.domain, sizes) > 0) {
                for (Expr.Indexed indexed : each.formulas) {
                    Ranges.requireExact(indexed, each.domain, sizes);
                }
            }
        }
    }

    /** Strides are products of extents, so even those of an empty tensor must multiply without overflow. */
    private static long points(List<Formula> extents, ToLongFunction<Atom> sizes) {
        long points = 1;
        boolean empty = false;
        for (Formula extent : extents) {
            long value = extent.evaluate(sizes);
            if (value < 0) {
                throw new WeftException("the extent " + extent + " is " + value);
            }
            empty |= value == 0;
            points = Math.multiplyExact(points, Math.max(value, 1));
        }
        return empty ? 0 : points;
    }
}
