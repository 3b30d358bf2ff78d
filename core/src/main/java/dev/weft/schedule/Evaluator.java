package dev.weft.schedule;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.kernel.Address;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Emits one expression for one pass of a loop, without branches. A part becomes either one scalar, if it is the same in
 * all lanes, or a vector for each copy. The copies are interleaved, so that their latencies overlap.
 */
final class Evaluator {
    /** A hundred times the largest kernel seen. Selects that share a guarded part can multiply it without end. */
    private static final int MAXIMUM_VALUES = 200_000;

    /** The lanes in which an arm of a select is chosen, and what was evaluated for them. */
    private record Guard(@Nullable Guard parent, List<Value> chosen, Map<Expr, List<Value>> known) {}

    private final Loops loops;
    private final KernelBuilder builder;
    private final Pass pass;
    private final Dependence dependence;
    private final @Nullable Origin division;
    private final Guard everywhere = new Guard(null, List.of(), new HashMap<>());
    private List<Value> total = List.of();

    Evaluator(Loops loops, Pass pass, Dependence dependence, @Nullable Origin division) {
        this.loops = loops;
        this.builder = loops.builder;
        this.pass = pass;
        this.dependence = dependence;
        this.division = division;
    }

    /** Says that a scalar read, or a reduction's total, is in a register already. */
    void know(Expr read, Value value) {
        everywhere.known.put(read, List.of(value));
    }

    /** Evaluates the whole expression and stores it. */
    void store(Access target, List<Value> totals) {
        total = totals;
        store(target, dependence.root());
    }

    /** Stores one of its unconditional parts. */
    void store(Access target, Expr part) {
        List<Value> values = vectors(part);
        for (int copy = 0; copy < pass.copies(); copy++) {
            Address address = loops.address(target.type(), target.buffer(), atCopy(target.offset(), copy), null);
            builder.add(new Statement.Store(address, values.get(copy), pass.tail()));
        }
    }

    /** The expression, or one of its unconditional parts, with all its lanes and copies. */
    List<Value> vectors(Expr expr) {
        Access access = Access.of(expr);
        if (pass.lanes() > 1
                && expr.type().isFloat()
                && !loops.machine.callsJava()
                && access != null
                && !access.isGathered()
                && !varies(access.offset())) {
            // One instruction, where a load and a broadcast would be two.
            Address address = loops.address(access.type(), access.buffer(), access.offset(), null);
            return Collections.nCopies(pass.copies(), builder.load(address, pass.lanes(), builder.constant(0), null));
        }
        List<Value> values = evaluate(expr, everywhere);
        List<Value> vectors = new ArrayList<>();
        for (int copy = 0; copy < pass.copies(); copy++) {
            vectors.add(widen(expr, values, copy, pass.lanes()));
        }
        return vectors;
    }

    private Value widen(Expr expr, List<Value> values, int copy, int lanes) {
        return expr instanceof Expr.Literal literal
                ? builder.constant(literal.type(), lanes, literal.bits())
                : builder.widen(pick(values, copy), lanes);
    }

    private static Value pick(List<Value> values, int copy) {
        return values.get(values.size() == 1 ? 0 : copy);
    }

    private boolean varies(Formula formula) {
        return pass.lanes() > 1 && formula.uses(pass.index());
    }

    private Formula atCopy(Formula formula, int copy) {
        return copy == 0 ? formula : formula.plus(stride(formula).times((long) copy * pass.lanes()));
    }

    private Formula stride(Formula formula) {
        return Objects.requireNonNull(formula.stride(pass.index()));
    }

    private List<Value> evaluate(Expr expr, Guard enclosing) {
        Guard guard = dependence.needsGuard(expr) ? enclosing : everywhere;
        for (Guard scope = guard; scope != null; scope = scope.parent) {
            List<Value> known = scope.known.get(expr);
            if (known != null) {
                return known;
            }
        }
        if (builder.valueCount() > MAXIMUM_VALUES) {
            throw new WeftException("a statement needs more than " + MAXIMUM_VALUES + " operations; split it up");
        }
        List<Value> values = switch (expr) {
            case Expr.Literal literal -> List.of(builder.constant(literal.type(), 1, literal.bits()));
            case Expr.Indexed indexed -> indexed(indexed);
            case Expr.Read read -> read(read, guard);
            case Expr.Checked checked -> List.of(checked(checked, guard));
            case Expr.Apply apply -> apply(apply, guard);
        };
        guard.known.put(expr, values);
        return values;
    }

    private List<Value> indexed(Expr.Indexed indexed) {
        DataType type = indexed.type();
        Formula formula = indexed.formula();
        if (!varies(formula)) {
            return List.of(scalar(type, formula));
        }
        Value steps = builder.ramp(type, pass.lanes());
        if (!stride(formula).is(1)) {
            steps = builder.compute(
                    Operator.MULTIPLY, steps, builder.widen(scalar(type, stride(formula)), pass.lanes()));
        }
        List<Value> values = new ArrayList<>();
        for (int copy = 0; copy < pass.copies(); copy++) {
            values.add(builder.compute(
                    Operator.ADD, builder.widen(scalar(type, atCopy(formula, copy)), pass.lanes()), steps));
        }
        return values;
    }

    private Value scalar(DataType type, Formula formula) {
        return builder.compute(Operator.CAST, type, loops.value(formula));
    }

    private List<Value> read(Expr.Read read, Guard guard) {
        Access access = Access.of(read);
        if (access == null) {
            return total;
        }
        Value gathered =
                access.isGathered() ? evaluate(access.gathered(), guard).getFirst() : null;
        boolean vector = varies(access.offset());
        int lanes = vector ? pass.lanes() : 1;
        Value stride = vector && !access.isContiguousAlong(pass.index()) ? loops.value(stride(access.offset())) : null;
        List<Value> values = new ArrayList<>();
        for (int copy = 0; copy < (vector ? pass.copies() : 1); copy++) {
            Value mask = vector ? pass.tail() : null;
            if (!guard.chosen.isEmpty()) {
                mask = both(mask, builder.widen(pick(guard.chosen, copy), lanes));
            }
            Address address = loops.address(access.type(), access.buffer(), atCopy(access.offset(), copy), gathered);
            values.add(builder.load(address, lanes, stride, mask));
        }
        return values;
    }

    private Value both(@Nullable Value first, Value second) {
        if (first == null) {
            return second;
        }
        int lanes = Math.max(first.lanes(), second.lanes());
        return builder.compute(Operator.AND, builder.widen(first, lanes), builder.widen(second, lanes));
    }

    private Value checked(Expr.Checked checked, Guard guard) {
        DataType type = checked.subscript().type();
        Value given = builder.compute(
                Operator.CAST,
                DataType.INT64,
                evaluate(checked.subscript(), guard).getFirst());
        Value zero = builder.constant(0);
        Value extent = loops.value(checked.extent());
        Value position = given;
        if (checked.fromEnd() && type.isSigned()) {
            Value negative = builder.compute(Operator.LESS, given, zero);
            position = builder.compute(Operator.SELECT, negative, builder.compute(Operator.ADD, given, extent), given);
        }
        Value inside = both(
                builder.compute(Operator.LESS_EQUAL, zero, position), builder.compute(Operator.LESS, position, extent));
        require(inside, guard, new Failure.OutOfBounds(checked.site(), type, checked.extent()), given);
        return position;
    }

    private void require(Value condition, Guard guard, Failure failure, Value detail) {
        Value holds = guard.chosen.isEmpty()
                ? condition
                : builder.compute(Operator.OR, condition, builder.compute(Operator.NOT, guard.chosen.getFirst()));
        builder.check(holds, loops.status(failure), detail);
    }

    private List<Value> apply(Expr.Apply apply, Guard guard) {
        List<List<Value>> arguments = new ArrayList<>();
        int lanes = 1;
        for (Expr argument : apply.arguments()) {
            boolean isArm = apply.operation() == Operator.SELECT && !arguments.isEmpty();
            Guard inner = isArm && dependence.needsGuard(argument)
                    ? narrowed(guard, arguments.getFirst(), arguments.size() == 1)
                    : guard;
            arguments.add(evaluate(argument, inner));
            lanes = Math.max(lanes, arguments.getLast().getFirst().lanes());
        }
        List<Value> values = new ArrayList<>();
        for (int copy = 0; copy < (lanes > 1 ? pass.copies() : 1); copy++) {
            Value[] operands = new Value[arguments.size()];
            for (int position = 0; position < operands.length; position++) {
                operands[position] = widen(apply.argument(position), arguments.get(position), copy, lanes);
            }
            if (Expressions.isUnsafeDivision(apply)) {
                operands[1] = safeDivisor(operands[1], guard);
            }
            values.add(
                    apply.operation() instanceof Operator operator
                            ? builder.compute(operator, apply.type(), operands)
                            : builder.call((MathFunction) apply.operation(), operands));
        }
        return values;
    }

    private Guard narrowed(Guard guard, List<Value> condition, boolean whenTrue) {
        List<Value> chosen = new ArrayList<>();
        for (int copy = 0; copy < Math.max(condition.size(), guard.chosen.size()); copy++) {
            Value taken = whenTrue ? pick(condition, copy) : builder.compute(Operator.NOT, pick(condition, copy));
            chosen.add(both(guard.chosen.isEmpty() ? null : pick(guard.chosen, copy), taken));
        }
        return new Guard(guard, chosen, new HashMap<>());
    }

    /** The division itself may be hoisted above its check, or lie in an arm that is not chosen. */
    private Value safeDivisor(Value divisor, Guard guard) {
        Value nonZero = builder.compute(Operator.NOT_EQUAL, divisor, builder.constant(divisor.type(), 1, 0));
        require(nonZero, guard, new Failure.DivisionByZero(Objects.requireNonNull(division)), builder.constant(0));
        return builder.compute(Operator.SELECT, nonZero, divisor, builder.constant(divisor.type(), 1, 1));
    }
}
