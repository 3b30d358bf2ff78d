package dev.weft.onnx.lower;

import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Op;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Evaluates a small comprehension over known values, with sizes left symbolic. This is how shape arithmetic folds away.
 * Null, from any method, says that the result is neither a literal nor a formula and is left to run time.
 */
final class Folder {
    private static final int MAXIMUM_POINTS = 1024;

    /** Repeated squaring would otherwise grow a formula exponentially. The area of a deep feature map has some fifty factors. */
    static final int MAXIMUM_COMPLEXITY = 128;

    private final Sizes sizes;
    private final List<Value> operands;
    private final List<Formula> domain;
    private final Formula[] point;

    /** Whether what does not fold is kept as an expression of sizes, for {@link SizeArithmetic}. */
    private final boolean keeps;

    private Folder(Sizes sizes, List<Value> operands, List<Formula> domain, boolean keeps) {
        this.keeps = keeps;
        this.sizes = sizes;
        this.operands = operands;
        this.domain = domain;
        this.point = new Formula[domain.size()];
    }

    static @Nullable List<Expr> fold(Sizes sizes, List<Value> operands, List<Formula> shape, Op.Comprehension op) {
        return fold(sizes, operands, shape, op, false);
    }

    static @Nullable List<Expr> fold(
            Sizes sizes, List<Value> operands, List<Formula> shape, Op.Comprehension op, boolean keeps) {
        int count = Value.count(shape, Value.MAXIMUM_KNOWN);
        int terms = Value.count(op.reduced(), MAXIMUM_POINTS);
        Reducer reducer = op.reducer();
        // The rounding of a float reduction is the interpreter's to define.
        if (count < 0
                || terms < 0
                || count * terms > MAXIMUM_POINTS
                || (reducer != null && op.body().type().isFloat())) {
            return null;
        }
        for (Value operand : operands) {
            if (operand.elements == null) {
                return null;
            }
        }
        List<Formula> domain = new ArrayList<>(shape);
        domain.addAll(op.reduced());
        Folder folder = new Folder(sizes, operands, domain, keeps);
        List<Expr> elements = new ArrayList<>(count);
        for (int element = 0; element < count; element++) {
            Expr value = reducer == null
                    ? folder.evaluateAt(element, op.body())
                    : folder.reduce(reducer, element * terms, terms, op.body());
            if (value == null) {
                return null;
            }
            elements.add(value);
        }
        return elements;
    }

    private @Nullable Expr reduce(Reducer reducer, int first, int terms, Expr body) {
        Expr total = terms == 0 ? reducer.identity(body.type()) : evaluateAt(first, body);
        for (int term = 1; total != null && term < terms; term++) {
            Expr value = evaluateAt(first + term, body);
            total = value == null ? null : apply(reducer.operator(), body.type(), List.of(total, value));
        }
        return total;
    }

    private @Nullable Expr evaluateAt(long flat, Expr body) {
        long rest = flat;
        for (int index = point.length - 1; index >= 0; index--) {
            long extent = domain.get(index).constant();
            point[index] = Formula.of(rest % extent);
            rest /= extent;
        }
        return evaluate(body);
    }

    private @Nullable Expr evaluate(Expr expr) {
        if (expr instanceof Expr.Apply apply) {
            return evaluateApply(apply);
        }
        if (expr instanceof Expr.Read read) {
            return read(read);
        }
        if (expr instanceof Expr.Checked checked) {
            return check(checked);
        }
        return expr instanceof Expr.Indexed indexed
                ? Expr.of(indexed.type(), indexed.formula().withIndices(Arrays.asList(point)))
                : expr;
    }

    private @Nullable Expr read(Expr.Read read) {
        Value operand = operands.get(read.operand());
        long flat = 0;
        for (int axis = 0; axis < operand.rank(); axis++) {
            long extent = operand.extent(axis).constant();
            if (!(evaluate(read.subscripts().get(axis)) instanceof Expr.Literal subscript)
                    || subscript.bits() < 0
                    || subscript.bits() >= extent) {
                return null;
            }
            flat = flat * extent + subscript.bits();
        }
        return operand.elements == null ? null : operand.elements.get((int) flat);
    }

    private @Nullable Expr check(Expr.Checked checked) {
        if (!(evaluate(checked.subscript()) instanceof Expr.Literal subscript)
                || !checked.extent().isConstant()) {
            return null;
        }
        long extent = checked.extent().constant();
        long position = checked.fromEnd() && subscript.bits() < 0 ? subscript.bits() + extent : subscript.bits();
        if (position < 0 || position >= extent) {
            throw new WeftException(checked.site().describe(Long.toString(subscript.bits()), extent));
        }
        return Expr.integer(DataType.INT64, position);
    }

    private @Nullable Expr evaluateApply(Expr.Apply apply) {
        List<Expr> arguments = new ArrayList<>();
        for (Expr argument : apply.arguments()) {
            Expr value = evaluate(argument);
            if (value == null) {
                return null;
            }
            if (apply.operation() == Operator.SELECT && arguments.isEmpty() && value instanceof Expr.Literal chosen) {
                return evaluate(apply.argument(chosen.bits() != 0 ? 1 : 2));
            }
            arguments.add(value);
        }
        return apply(apply.operation(), apply.type(), arguments);
    }

    private @Nullable Expr apply(Operation operation, DataType type, List<Expr> arguments) {
        Expr folded = operation == Operator.SELECT ? null : simplify(operation, type, arguments);
        return folded == null && keeps ? Expr.apply(operation, type, arguments) : folded;
    }

    private @Nullable Expr simplify(Operation operation, DataType type, List<Expr> arguments) {
        if (arguments.getFirst() instanceof Expr.Indexed || arguments.getLast() instanceof Expr.Indexed) {
            Formula a = arguments.getFirst().asFormula();
            Formula b = arguments.getLast().asFormula();
            if (a == null || b == null || !(operation instanceof Operator operator)) {
                return null;
            }
            try {
                return operator.isComparison() ? compare(operator, a, b) : fit(type, calculate(operator, a, b));
            } catch (ArithmeticException overflow) {
                // Tensors wrap where formulas refuse.
                return null;
            }
        }
        return Expr.apply(operation, type, arguments) instanceof Expr.Literal literal ? literal : null;
    }

    private @Nullable Formula calculate(Operator operator, Formula a, Formula b) {
        return switch (operator) {
            case CAST -> a;
            case ADD -> a.plus(b);
            case SUBTRACT -> a.minus(b);
            case MULTIPLY -> a.times(b);
            case NEGATE -> a.times(-1);
            case ABS -> sizes.max(a, a.times(-1));
            case MIN -> sizes.min(a, b);
            case MAX -> sizes.max(a, b);
            case FLOOR_MODULO -> sizes.isAtMost(Formula.ONE, b) ? remainder(a, b) : null;
            case TRUNCATE_DIVIDE -> roundsDown(a, b) ? a.dividedBy(b) : null;
            case TRUNCATE_REMAINDER -> roundsDown(a, b) ? remainder(a, b) : null;
            default -> null;
        };
    }

    /**
     * Written with a quotient, so that a size which is padded or cropped by a remainder comes out as a plain multiple,
     * which divides exactly afterwards.
     */
    private static Formula remainder(Formula a, Formula b) {
        if (!b.isConstant() || !(a.modulo(b).asAtom() instanceof Atom.Binary modulo)) {
            return a.modulo(b);
        }
        Formula rest = modulo.left();
        boolean falls = rest.terms().getFirst().coefficient() < 0;
        return falls
                ? rest.plus(rest.times(-1).dividedUp(b).times(b))
                : rest.minus(rest.dividedBy(b).times(b));
    }

    private boolean roundsDown(Formula dividend, Formula divisor) {
        return sizes.isAtMost(Formula.ZERO, dividend) && sizes.isAtMost(Formula.ONE, divisor);
    }

    private @Nullable Expr compare(Operator operator, Formula a, Formula b) {
        if (operator == Operator.LESS || operator == Operator.LESS_EQUAL) {
            Formula lowest = operator == Operator.LESS ? a.plus(1) : a;
            return sizes.isAtMost(lowest, b)
                    ? Expr.bool(true)
                    : sizes.isAtMost(b.plus(1), lowest) ? Expr.bool(false) : null;
        }
        if (a.equals(b)) {
            return Expr.bool(operator == Operator.EQUAL);
        }
        boolean differ = sizes.isAtMost(a.plus(1), b) || sizes.isAtMost(b.plus(1), a);
        return differ ? Expr.bool(operator == Operator.NOT_EQUAL) : null;
    }

    /** TensorFlow's exporter does its shape arithmetic in int32. */
    private @Nullable Expr fit(DataType type, @Nullable Formula formula) {
        if (formula == null || Sizes.complexity(formula) > MAXIMUM_COMPLEXITY) {
            return null;
        }
        boolean fits = type == DataType.INT64
                || (type == DataType.INT32
                        && sizes.assumeAtMost(formula, Formula.of(Integer.MAX_VALUE))
                        && sizes.assumeAtMost(Formula.of(Integer.MIN_VALUE), formula));
        return fits ? Expr.of(type, formula) : null;
    }
}
