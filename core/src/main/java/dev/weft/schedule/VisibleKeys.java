package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.fuse.Softmax;
import dev.weft.fuse.Stage;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;

/**
 * Ends the loops of attention at the last key that a step's rows can see. The mask is evaluated, not recognised, so
 * causality and padding are skipped alike, whether the mask is computed, constant or an input.
 *
 * <p>A key is hidden if its score would be at most {@link #HIDDEN} with a product of 0. Beside one key that is not, it
 * weighs exactly 0, unless a scaled product exceeds 10^22. An infinity or NaN in a skipped key or value goes unnoticed.
 */
final class VisibleKeys {
    static final double HIDDEN = -1e30;

    /** The count is a multiple of this, so that loops keep whole vectors. */
    private static final long GRAIN = 16;

    /** With fewer rows or keys, looking costs about as much as it can save. */
    private static final long FEWEST_ROWS = 4;

    private static final long FEWEST_KEYS = 2 * GRAIN;

    private final Loops loops;
    private final KernelBuilder builder;
    private final Nest scores;
    private final Axis key;
    private final Expr mask;

    private VisibleKeys(Loops loops, Nest scores) {
        this.loops = loops;
        this.builder = loops.builder;
        this.scores = scores;
        this.key = scores.outputs().getLast();
        this.mask = maskOf(scores);
    }

    private static Expr maskOf(Nest scores) {
        return Expressions.rewrite(scores.result(), part -> isTotal(part) ? Expr.number(part.type(), 0) : part);
    }

    /** The nests, with shorter key axes if the product at this position gives the masked scores of a softmax. */
    static List<Nest> narrow(Loops loops, Routine routine, List<Nest> nests, int position, Range rows) {
        List<Integer> users = usersOfKeys(routine, nests, position);
        VisibleKeys keys = new VisibleKeys(loops, nests.get(position));
        if (users.isEmpty() || !hasMask(nests.get(position))) {
            return nests;
        }
        Formula count = keys.count(rows);
        List<Nest> narrowed = new ArrayList<>(nests);
        for (int user : users) {
            Nest nest = nests.get(user);
            List<Axis> outputs = new ArrayList<>(nest.outputs());
            List<Axis> reduced = new ArrayList<>(nest.reduced());
            List<Axis> axes = user == position || nest.reduction() == null ? outputs : reduced;
            axes.add(new Axis(axes.removeLast().index(), count));
            narrowed.set(user, nest.withAxes(outputs, reduced));
        }
        return narrowed;
    }

    /** The scores, their maximum, the exponentials and the sums of those; empty if anything else needs whole rows. */
    private static List<Integer> usersOfKeys(Routine routine, List<Nest> nests, int position) {
        List<Stage> stages = routine.stages();
        Stage scores = stages.get(position);
        int keyAxis = scores.shape().size() - 1;
        Formula keyCount = scores.shape().getLast();
        List<Integer> users = new ArrayList<>(List.of(position));
        List<Integer> readers = readers(stages, scores);
        Softmax softmax = readers.size() == 2 ? Softmax.of(stages.get(readers.getLast()), routine) : null;
        if (softmax == null
                || keyCount.is(1)
                || !isLinear(scores.result())
                || softmax.scores().operand() != scores.target()
                || !softmax.exponentials().shape().equals(scores.shape())
                || !isLocal(routine, scores)
                || !isLocal(routine, softmax.exponentials())
                || !stages.get(readers.getFirst()).equals(softmax.maximum())
                || !runsAlong(softmax.maximum(), Reducer.MAX, scores, keyAxis)) {
            return List.of();
        }
        users.addAll(readers);
        for (int reader : readers(stages, softmax.exponentials())) {
            if (!runsAlong(stages.get(reader), Reducer.SUM, softmax.exponentials(), keyAxis)) {
                return List.of();
            }
            users.add(reader);
        }
        return nests.get(position).outputs().getLast().extent().equals(keyCount) ? users : List.of();
    }

    private static boolean isLocal(Routine routine, Stage stage) {
        return routine.slots().get(stage.target()).role() == Routine.Role.LOCAL;
    }

    private static List<Integer> readers(List<Stage> stages, Stage source) {
        List<Integer> readers = new ArrayList<>();
        for (int position = 0; position < stages.size(); position++) {
            if (stages.get(position).reads().stream().anyMatch(read -> read.operand() == source.target())) {
                readers.add(position);
            }
        }
        return readers;
    }

    /** Whether it reduces just that axis of the source, whose only read is the term or its first factor. */
    private static boolean runsAlong(Stage stage, Reducer reducer, Stage source, int axis) {
        Stage.Reduction reduction = stage.reduction();
        if (reduction == null
                || reduction.reducer() != reducer
                || !reduction.extents().equals(List.of(source.shape().get(axis)))) {
            return false;
        }
        Expr first = reduction.term() instanceof Expr.Apply apply && apply.operation() == Operator.MULTIPLY
                ? apply.argument(0)
                : reduction.term();
        return first instanceof Expr.Read read
                && stage.reads().stream()
                        .filter(other -> other.operand() == source.target())
                        .toList()
                        .equals(List.of(read))
                && Formula.index(stage.shape().size())
                        .equals(read.subscripts().get(axis).asFormula());
    }

    private static boolean isTotal(Expr expr) {
        return expr instanceof Expr.Read read && read.operand() == Stage.TOTAL;
    }

    private static boolean hasTotal(Expr expr) {
        return Expressions.reads(expr).stream().anyMatch(VisibleKeys::isTotal);
    }

    /** Whether the product is only scaled, capped, added to and replaced, so that it cannot bring a hidden key back. */
    static boolean isLinear(Expr score) {
        for (Expr part : Expressions.parts(score)) {
            if (!(part instanceof Expr.Apply apply) || !hasTotal(part)) {
                continue;
            }
            boolean harmless = apply.operation() instanceof Operator operator
                    ? switch (operator) {
                        case ADD, SUBTRACT, MAX -> true;
                        case SELECT -> !hasTotal(apply.argument(0));
                        case MULTIPLY -> apply.arguments().stream().anyMatch(Expr.Literal.class::isInstance);
                        case DIVIDE -> apply.argument(1) instanceof Expr.Literal;
                        default -> false;
                    }
                    : apply.operation() == MathFunction.TANH;
            if (!harmless) {
                return false;
            }
        }
        return true;
    }

    static boolean hasMask(Nest scores) {
        Expr mask = maskOf(scores);
        Dependence dependence = new Dependence(mask);
        return mask.type() == DataType.FLOAT32
                && Expressions.uses(mask, scores.outputs().getLast().index())
                && Expressions.parts(mask).stream().noneMatch(Expr.Checked.class::isInstance)
                && dependence.accesses().stream().noneMatch(Access::isGathered);
    }

    /** Guesses from the last row, and takes all keys unless the guess holds for the others too. */
    private Formula count(Range rows) {
        Formula all = key.extent();
        Value count = builder.variable(loops.value(all));
        Range enough = new Range(-1, Formula.ZERO, rows.count().plus(1 - FEWEST_ROWS));
        Range many = new Range(-1, Formula.ZERO, all.plus(-FEWEST_KEYS));
        Range countable =
                new Range(-1, Formula.ZERO, Formula.of(Integer.MAX_VALUE).minus(all));
        loops.unlessEmpty(List.of(enough, many, countable), () -> {
            Expr last = Expressions.withIndex(mask, rows.index(), rows.end().plus(-1));
            Expr end = Expr.select(
                    Expr.apply(Operator.LESS_EQUAL, last, Expr.number(mask.type(), HIDDEN)),
                    Expr.integer(DataType.INT32, 0),
                    Expr.of(DataType.INT32, key.position().plus(1)));
            Value seen = builder.compute(Operator.CAST, DataType.INT64, largest(end, key.whole()));
            Formula guess = loops.named(loops.name(seen).dividedUp(GRAIN).times(GRAIN));
            loops.ifLess(guess, all, () -> {
                builder.add(new Statement.Assign(count, loops.value(guess)));
                Range differing = Expressions.uses(mask, rows.index())
                        ? rows
                        : new Range(rows.index(), rows.begin(), Formula.ONE);
                loops.forEach(differing, 1, () -> {
                    Value kept = builder.compute(Operator.SELECT, holds(guess), count, loops.value(all));
                    builder.add(new Statement.Assign(count, kept));
                });
            });
        });
        return loops.name(builder.compute(Operator.ADD, count, builder.constant(0)));
    }

    /** Whether the row sees no key from there on, and one shortly before. A row that sees none weighs all alike. */
    private Value holds(Formula guess) {
        Expr.Literal hidden = (Expr.Literal) Expr.number(mask.type(), HIDDEN);
        Value limit = builder.constant(hidden.type(), 1, hidden.bits());
        Formula near = loops.named(guess.min(Formula.of(2 * GRAIN)));
        Value before = largest(mask, key.part(guess.minus(near), near));
        Value after = largest(mask, key.part(guess, key.extent().minus(guess)));
        return builder.compute(
                Operator.AND,
                builder.compute(Operator.LESS, limit, before),
                builder.compute(Operator.LESS_EQUAL, after, limit));
    }

    private Value largest(Expr term, Range keys) {
        Access word = new Access(term.type(), Pointer.SCRATCH, loops.scratch(term.type(), Formula.ONE));
        Expr shifted = Expressions.withIndex(term, key.index(), key.position().plus(keys.begin()));
        Nest.Reduction reduction = new Nest.Reduction(
                List.of(new Axis(key.index(), loops.named(keys.count()))), Reducer.MAX, shifted, false);
        Expr total = new Expr.Read(term.type(), Stage.TOTAL, List.of());
        NestLoops.emit(loops, new Nest(List.of(), reduction, total, word, scores.division()), List.of());
        builder.fence();
        return builder.load(loops.address(word.type(), word.buffer(), word.offset(), null), 1, null, null);
    }
}
