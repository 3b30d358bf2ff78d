package dev.weft.autodiff;

import dev.weft.graph.Atom;
import dev.weft.graph.Bounds;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Gathers, for each element of a tensor, the terms of the points that read it. Each subscript is solved for one of its
 * indices, and the indices that remain are summed. So {@code Y(o) += X(o + k) * W(k)} gives
 * {@code dX(x) += dY(x - k) * W(k)}: a contraction again, which threads can share, where a scatter would be neither.
 */
final class Inversion {
    /** An axis as the sum has it: its digits, read as one number {@code z}, lie at {@code offset + step * z}. */
    private record Axis(List<Integer> digits, Formula offset, long step) {}

    /** Solving for a short index multiplies the work, but the first is a window's place, which schedules best. */
    private static final long SHORTEST_PIVOT_SHARE = 4;

    private final Scope scope;
    private final List<Formula> target;
    private final boolean mayDivide;

    /** Of every index there has been. New ones are appended. */
    private final List<Formula> extents;

    private final List<Integer> summed = new ArrayList<>();
    private final List<Integer> taps = new ArrayList<>();
    private final List<Expr> subscripts;
    private final List<Expr> facts = new ArrayList<>();
    private Term term;

    /** @param mayDivide whether to accept a solution that divides, and so sums many terms that are zero */
    Inversion(
            Scope scope,
            Term term,
            List<Expr> subscripts,
            List<Formula> domain,
            List<Formula> target,
            boolean mayDivide) {
        this.scope = scope;
        this.term = term;
        this.subscripts = new ArrayList<>(subscripts);
        this.extents = new ArrayList<>(domain);
        this.target = target;
        this.mayDivide = mayDivide;
        for (int index = 0; index < domain.size(); index++) {
            if (domain.get(index).is(1)) {
                replace(index, Formula.ZERO);
            } else {
                summed.add(index);
            }
        }
    }

    /** Null if some subscript cannot be solved. Called once. */
    @Nullable
    Node solve() {
        List<Integer> order = new ArrayList<>();
        for (int axis = 0; axis < target.size(); axis++) {
            splitDividends(axis);
            order.add(axis);
        }
        // Simple subscripts go first, since their indices are then known in the others.
        order.sort(Comparator.comparingInt(axis -> subscripts.get(axis).asFormula() == null
                ? Integer.MAX_VALUE
                : unknowns(subscripts.get(axis)).size()));
        Axis[] axes = new Axis[target.size()];
        for (int axis : order) {
            Axis solved = solve(axis);
            if (solved == null) {
                return null;
            }
            axes[axis] = solved;
        }
        List<Integer> kept = new ArrayList<>();
        List<Formula> merged = new ArrayList<>();
        for (int axis = 0; axis < axes.length; axis++) {
            List<Integer> digits = axes[axis].digits();
            kept.addAll(digits);
            merged.add(Formula.product(digits.stream().map(extents::get).toList()));
            Formula subscript = subscripts.get(axis).asFormula();
            facts.addAll(subscript == null ? List.of() : Guards.inRange(subscript, target.get(axis)));
        }
        // The taps of a window come first, as they do in a convolution.
        summed.sort(Comparator.comparingInt(index -> taps.contains(index) ? taps.indexOf(index) : taps.size()));
        Node sum = Summation.of(scope, term, extents, kept, summed, facts);
        return Cancellation.isZero(sum) ? sum : place(scope.builder.reshape(sum, merged), List.of(axes));
    }

    private Node place(Node compact, List<Axis> axes) {
        List<Formula> places = new ArrayList<>();
        List<Expr> guards = new ArrayList<>();
        for (Axis axis : axes) {
            Formula position = Formula.index(places.size()).minus(axis.offset());
            Formula place = position.dividedBy(axis.step());
            guards.addAll(Guards.inRange(place, compact.type().extent(places.size())));
            guards.add(Guards.divides(axis.step(), position));
            places.add(place);
        }
        guards.removeIf(guard -> Guards.follows(guard, List.of(), target));
        return scope.map(target, new Term(guards, scope.read(compact, places)).orZero());
    }

    private List<Integer> unknowns(Expr subscript) {
        return summed.stream()
                .filter(index -> Expressions.uses(subscript, index))
                .toList();
    }

    private int newIndex(Formula extent) {
        extents.add(extent);
        return extents.size() - 1;
    }

    private void rewrite(UnaryOperator<Expr> change) {
        term = term.rewritten(change);
        subscripts.replaceAll(change);
    }

    private void replace(int index, Formula value) {
        rewrite(expr -> Expressions.withIndex(expr, index, value));
    }

    /** Replaces an index by a value that may lie outside its range, where there is no term. */
    private void eliminate(int index, Formula value) {
        term = term.within(Guards.inRange(Formula.index(index), extents.get(index)).stream()
                .map(guard -> Expressions.withIndex(guard, index, value))
                .toList());
        summed.remove(Integer.valueOf(index));
        replace(index, value);
    }

    /** The same terms in the opposite order. */
    private void reverse(int index) {
        replace(index, extents.get(index).plus(-1).minus(Formula.index(index)));
    }

    /** An index that is divided by a number, as when an axis is repeated or tiled, becomes a quotient and a remainder. */
    private void splitDividends(int axis) {
        Formula subscript = subscripts.get(axis).asFormula();
        for (Formula.Term part : subscript == null ? List.<Formula.Term>of() : subscript.terms()) {
            if (part.factors().getLast() instanceof Atom.Binary(Atom.Kind kind, Formula left, Formula right)
                    && (kind == Atom.Kind.QUOTIENT || kind == Atom.Kind.REMAINDER)
                    && left.asAtom() instanceof Atom.Index(int index)
                    && summed.contains(index)
                    && right.isConstant()
                    && right.constant() > 1) {
                Formula quotient = Formula.index(newIndex(extents.get(index).dividedUp(right.constant())));
                Formula remainder = Formula.index(newIndex(right));
                summed.addAll(summed.indexOf(index), List.of(extents.size() - 2, extents.size() - 1));
                rewrite(expr -> withAtom(expr, left.dividedBy(right), quotient));
                rewrite(expr -> withAtom(expr, left.modulo(right), remainder));
                eliminate(index, quotient.times(right).plus(remainder));
            }
        }
    }

    private static Expr withAtom(Expr root, Formula atom, Formula value) {
        return Expressions.rewrite(root, part -> {
            if (!(part instanceof Expr.Indexed(DataType type, Formula formula))) {
                return part;
            }
            Formula changed = formula;
            for (Formula.Term summand : formula.terms()) {
                if (summand.factors().equals(Collections.singletonList(atom.asAtom()))) {
                    changed = changed.plus(value.minus(atom).times(summand.coefficient()));
                }
            }
            return Expr.of(type, changed);
        });
    }

    private Formula formula(int axis) {
        return Objects.requireNonNull(subscripts.get(axis).asFormula());
    }

    /** How far the subscript moves with the index, or 0 if that is not one number. */
    private long stride(int axis, int index) {
        Formula stride = formula(axis).stride(index);
        return stride != null && stride.isConstant() ? stride.constant() : 0;
    }

    private @Nullable Axis solve(int axis) {
        List<Integer> unknowns = unknowns(subscripts.get(axis));
        if (subscripts.get(axis).asFormula() == null) {
            return unknowns.isEmpty() ? compare(axis) : null;
        }
        for (int index : unknowns) {
            if (stride(axis, index) < 0) {
                reverse(index);
            }
        }
        Formula offset = formula(axis);
        for (int index : unknowns) {
            offset = offset.withIndex(index, Formula.ZERO);
        }
        if (unknowns.isEmpty()) {
            return offset.hasIndex() ? compare(axis) : new Axis(List.of(newIndex(Formula.ONE)), offset, 1);
        }
        Axis digits = offset.hasIndex() ? null : asDigits(axis, unknowns, offset);
        List<Integer> linear =
                unknowns.stream().filter(index -> stride(axis, index) > 0).toList();
        if (digits != null || linear.isEmpty()) {
            return digits;
        }
        int pivot = pivot(linear);
        if (stride(axis, pivot) > 1 && unknowns.size() == 2 && !offset.hasIndex()) {
            int tap = unknowns.get(1 - unknowns.indexOf(pivot));
            if (stride(axis, tap) == 1) {
                return asPhases(pivot, stride(axis, pivot), tap, offset, target.get(axis));
            }
        }
        return stride(axis, pivot) == 1 || mayDivide ? solveFor(axis, pivot, linear) : null;
    }

    /** A subscript that the other axes determine picks one element, as a label does. */
    private Axis compare(int axis) {
        int position = newIndex(target.get(axis));
        term = term.where(
                Derivatives.equal(subscripts.get(axis).cast(DataType.INT64), Expr.of(Formula.index(position))));
        return new Axis(List.of(position), Formula.ZERO, 1);
    }

    /** Indices that are the digits of one number never meet, so they stay as they are: slices, groups, plain pools. */
    private @Nullable Axis asDigits(int axis, List<Integer> unknowns, Formula offset) {
        long step = unknowns.stream()
                .mapToLong(index -> stride(axis, index))
                .filter(stride -> stride > 0)
                .min()
                .orElse(0);
        List<Integer> digits = new ArrayList<>();
        Formula weight = Formula.of(step);
        while (digits.size() < unknowns.size()) {
            Formula wanted = weight;
            List<Integer> next = unknowns.stream()
                    .filter(index -> !digits.contains(index)
                            && wanted.equals(formula(axis).stride(index)))
                    .toList();
            if (step == 0 || next.isEmpty()) {
                return null;
            }
            digits.addFirst(next.getFirst());
            weight = weight.times(extents.get(next.getFirst()));
        }
        // The index of a concatenation runs over far more than this piece.
        if (digits.size() == 1
                && step == 1
                && !new Bounds(extents, List.of()).isInRange(formula(axis), target.get(axis))) {
            return null;
        }
        summed.removeAll(digits);
        return new Axis(digits, offset, step);
    }

    private int pivot(List<Integer> candidates) {
        long longest = candidates.stream().mapToLong(this::length).max().orElseThrow();
        return candidates.stream()
                .filter(index -> length(index) >= longest / SHORTEST_PIVOT_SHARE)
                .findFirst()
                .orElseThrow();
    }

    private long length(int index) {
        return extents.get(index).isConstant() ? extents.get(index).constant() : Long.MAX_VALUE;
    }

    /**
     * In {@code stride * place + tap}, elements a stride apart take the same taps. So the axis becomes a quotient and a
     * phase, and each phase is a window of stride 1 with its share of the taps.
     */
    private Axis asPhases(int place, long stride, int tap, Formula offset, Formula length) {
        Formula turns = extents.get(tap).dividedUp(stride);
        Formula reached = extents.get(place).plus(turns).plus(-1);
        int quotient =
                newIndex(reached.min(length.minus(offset).dividedUp(stride)).max(Formula.ZERO));
        int phase = newIndex(Formula.of(stride));
        int turn = newIndex(turns);
        summed.add(turn);
        taps.add(turn);
        eliminate(tap, Formula.index(turn).times(stride).plus(Formula.index(phase)));
        eliminate(place, Formula.index(quotient).minus(Formula.index(turn)));
        reverse(turn);
        return new Axis(List.of(quotient, phase), offset, 1);
    }

    private Axis solveFor(int axis, int pivot, List<Integer> linear) {
        // Reversed taps make the pivot rise with them, as the position in a window does.
        for (int index : linear) {
            if (index != pivot) {
                reverse(index);
                taps.add(index);
            }
        }
        long stride = stride(axis, pivot);
        int position = newIndex(target.get(axis));
        Formula multiple = Formula.index(position).minus(formula(axis).withIndex(pivot, Formula.ZERO));
        eliminate(pivot, multiple.dividedBy(stride));
        term = term.within(List.of(Guards.divides(stride, multiple)));
        return new Axis(List.of(position), Formula.ZERO, 1);
    }
}
