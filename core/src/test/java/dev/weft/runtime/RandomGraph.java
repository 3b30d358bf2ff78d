package dev.weft.runtime;

import static dev.weft.tensor.DataType.BOOL;
import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.FLOAT64;
import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.INT64;

import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.graph.TensorType;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/**
 * A seeded graph of a few comprehensions, with its inputs: fixed and symbolic sizes from 0 up, every type and reducer,
 * and plain, strided, reversed, padded and gathered reads of inputs, constants and earlier nodes.
 *
 * <p>The terms of float reductions are small whole numbers, so every order of summing gives the same bits and results
 * can be compared exactly. A smooth graph is for differentiating instead: it is smaller, and has fractions in float64.
 */
final class RandomGraph {
    private static final List<DataType> TYPES =
            Stream.of(DataType.values()).filter(DataType::isArithmetic).toList();

    private static final int[] EXTENTS = {0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 13, 16, 17, 31, 33, 48, 64, 67, 130};
    private static final int MOST_POINTS = 6000;

    final List<Tensor> inputs = new ArrayList<>();
    final Graph graph;

    private final Random random;
    private final boolean smooth;
    private final List<DataType> types;
    private final GraphBuilder builder = new GraphBuilder("random");
    private final Map<Atom, Long> symbols = new HashMap<>();
    private final List<Formula> extents = new ArrayList<>();
    private final List<Node> computed = new ArrayList<>();
    private final DataType usualType;

    // The comprehension being made.
    private List<Formula> domain;
    private List<Node> operands;

    RandomGraph(long seed) {
        this(seed, false);
    }

    RandomGraph(long seed, boolean smooth) {
        this.smooth = smooth;
        types = smooth ? List.of(FLOAT64, FLOAT64, FLOAT64, INT32, BOOL) : TYPES;
        random = new Random(seed * 0x9E3779B97F4A7C15L);
        usualType = smooth ? FLOAT64 : chance(55) ? FLOAT32 : chance(30) ? FLOAT64 : pick(types);
        for (int number = 0; number < 5; number++) {
            extents.add(newExtent());
        }
        int count = 1 + random.nextInt(5);
        for (int line = 1; line <= count; line++) {
            builder.at(new Origin.Source("random", line, 1, ""));
            computed.add(newNode());
            if (line == count || chance(15)) {
                builder.output("y" + line, computed.getLast());
            }
        }
        graph = builder.build();
    }

    private Formula newExtent() {
        long value = EXTENTS[random.nextInt(smooth ? EXTENTS.length / 2 : EXTENTS.length)];
        if (chance(55)) {
            return Formula.of(value);
        }
        Formula symbol = Formula.symbol("n" + symbols.size());
        symbols.put(symbol.asAtom(), value);
        input(BOOL, List.of(symbol));
        return symbol;
    }

    private long valueOf(Formula extent) {
        return extent.evaluate(symbols::get);
    }

    private Node newNode() {
        Node previous = computed.isEmpty() ? null : computed.getLast();
        if (previous != null && previous.type().rank() >= 2 && chance(10)) {
            List<Formula> shape = new ArrayList<>(previous.shape());
            int axis = random.nextInt(shape.size() - 1);
            shape.set(axis, shape.get(axis).times(shape.remove(axis + 1)));
            shape.add(random.nextInt(shape.size() + 1), Formula.ONE);
            return builder.reshape(previous, shape);
        }
        chooseDomain(previous);
        operands = new ArrayList<>();
        int reducedCount = chance(45) ? 0 : Math.min(domain.size(), chance(75) ? 1 : 2);
        List<Formula> shape = domain.subList(0, domain.size() - reducedCount);
        List<Formula> reduced = domain.subList(shape.size(), domain.size());
        DataType type = chance(80) ? usualType : pick(types);
        if (reducedCount == 0) {
            Expr body =
                    chance(15) ? leaf(type) : chance(15) && !domain.isEmpty() ? pieces(type, 3) : expression(type, 3);
            return builder.map(operands, shape, body);
        }
        if (type.isFloat() && !shape.isEmpty() && chance(55)) {
            Expr term = contraction(type, shape.size());
            return builder.reduce(operands, shape, Reducer.SUM, reduced, term);
        }
        Reducer reducer = pick(type == BOOL ? List.of(Reducer.MIN, Reducer.MAX) : List.of(Reducer.values()));
        Expr term = orderFree(reducer, expression(type, random.nextInt(3)));
        return builder.reduce(operands, shape, reducer, reduced, term);
    }

    /** Mostly an earlier node's axes, perhaps permuted or with more, so that nodes feed and fuse with each other. */
    private void chooseDomain(Node previous) {
        domain = new ArrayList<>();
        if (previous != null && chance(85)) {
            domain.addAll(chance(70) ? previous.shape() : pick(computed).domain());
            if (chance(20)) {
                Collections.shuffle(domain, random);
            }
        }
        for (int more = domain.isEmpty() ? random.nextInt(5) : random.nextInt(2); more > 0; more--) {
            domain.add(Math.max(0, domain.size() - random.nextInt(2)), pick(extents));
        }
        while (domain.stream()
                                .mapToDouble(extent -> Math.max(1, valueOf(extent)))
                                .reduce(1, (a, b) -> a * b)
                        > (smooth ? MOST_POINTS / 10 : MOST_POINTS)
                || domain.size() > 5) {
            domain.remove(random.nextInt(domain.size()));
        }
    }

    /** Chosen by position, as in a concatenation. */
    private Expr pieces(DataType type, int depth) {
        if (depth == 0 || chance(25)) {
            return expression(type, random.nextInt(2));
        }
        Formula limit = chance(30) ? pick(extents).plus(-1) : Formula.of(random.nextInt(20) - 1L);
        Formula index = Formula.index(random.nextInt(domain.size()));
        Expr before =
                Expr.of(index).lessThan(Expr.of(chance(15) ? Formula.index(0).plus(limit) : limit));
        return Expr.select(before, pieces(type, depth - 1), pieces(type, depth - 1));
    }

    private Expr contraction(DataType type, int rank) {
        List<Integer> left = new ArrayList<>();
        List<Integer> right = new ArrayList<>();
        for (int index = 0; index < domain.size(); index++) {
            if (index != rank - 1) {
                left.add(index);
            }
            if (index >= rank - 1 || (index < rank - 2 && chance(50))) {
                right.add(index);
            }
        }
        return smallWhole(read(type, left)).times(smallWhole(read(type, right)));
    }

    private Expr orderFree(Reducer reducer, Expr term) {
        DataType type = term.type();
        if (!type.isFloat()) {
            return term;
        }
        if (smooth) {
            return reducer == Reducer.PRODUCT ? Expr.apply(MathFunction.TANH, term) : term;
        }
        return switch (reducer) {
            case SUM -> smallWhole(term);
            case PRODUCT ->
                Expr.select(term.lessThan(Expr.number(type, 0)), Expr.number(type, -1), Expr.number(type, 1));
            case MIN, MAX -> withoutNegativeZero(term);
        };
    }

    private Expr smallWhole(Expr value) {
        if (smooth) {
            return value;
        }
        if (value instanceof Expr.Read read) {
            Op op = operands.get(read.operand()).op();
            if (op instanceof Op.Input || op instanceof Op.Constant) {
                return value;
            }
        }
        Expr limit = Expr.number(value.type(), 9);
        Expr clamped = Expr.apply(
                Operator.GREATER, Expr.apply(Operator.LESSER, value, limit), Expr.apply(Operator.NEGATE, limit));
        return Expr.apply(Operator.FLOOR, clamped);
    }

    /** Which zero is the smaller is left open, and dividing by it would show. */
    private static Expr withoutNegativeZero(Expr value) {
        return value.type().isFloat() ? value.plus(Expr.number(value.type(), 0)) : value;
    }

    private Expr expression(DataType type, int depth) {
        if (depth == 0 || chance(15)) {
            return leaf(type);
        }
        if (chance(12)) {
            return expression(pick(types), depth - 1).cast(type);
        }
        if (type == BOOL && chance(70)) {
            DataType compared = chance(70) ? usualType : pick(types);
            Operator comparison = pick(List.of(Operator.LESS, Operator.LESS_EQUAL, Operator.EQUAL, Operator.NOT_EQUAL));
            return Expr.apply(comparison, expression(compared, depth - 1), expression(compared, depth - 1));
        }
        Operator operator;
        do {
            operator = pick(List.of(Operator.values()));
        } while (!operator.accepts(type)
                || operator.isComparison()
                || operator == Operator.CAST
                || operator == Operator.REINTERPRET);
        Expr[] arguments = new Expr[operator.arity()];
        for (int position = 0; position < arguments.length; position++) {
            arguments[position] = expression(operator == Operator.SELECT && position == 0 ? BOOL : type, depth - 1);
        }
        if (smooth && (operator == Operator.SQRT || operator == Operator.DIVIDE)) {
            Expr last = arguments[arguments.length - 1];
            arguments[arguments.length - 1] = last.times(last).plus(Expr.number(type, 1));
        }
        Expr result = Expr.apply(operator, arguments);
        if (operator.isIntegerDivision()) {
            return Expr.select(Expr.apply(Operator.EQUAL, arguments[1], Expr.integer(type, 0)), arguments[0], result);
        }
        return operator == Operator.MIN || operator == Operator.MAX ? withoutNegativeZero(result) : result;
    }

    private Expr leaf(DataType type) {
        if (chance(10)) {
            return Expr.number(type, random.nextInt(9) - 3);
        }
        if (chance(8) && !domain.isEmpty()) {
            Formula index = Formula.index(random.nextInt(domain.size()));
            return Expr.of(
                            chance(50) ? INT32 : INT64,
                            index.times(1 + random.nextInt(3)).plus(-2))
                    .cast(type);
        }
        List<Integer> indices = new ArrayList<>();
        for (int index = 0; index < domain.size(); index++) {
            if (chance(80)) {
                indices.add(index);
            }
        }
        return read(type, indices);
    }

    /** A read that uses no indices but these. */
    private Expr read(DataType type, List<Integer> indices) {
        List<Integer> unused = new ArrayList<>(indices);
        Node source = null;
        if (!computed.isEmpty() && chance(60)) {
            source = chance(70) ? computed.getLast() : pick(computed);
        }
        if (source == null || (source.type().rank() > 0 && indices.isEmpty())) {
            if (chance(30)) {
                Collections.shuffle(unused, random);
            }
            List<Formula> shape = new ArrayList<>();
            for (int index : unused) {
                Formula extent = domain.get(index);
                boolean declarable = extent.isConstant() || extent.asAtom() instanceof Atom.Symbol;
                shape.add(declarable && chance(85) ? extent : Formula.of(valueOf(extent) * 2 + 3));
            }
            boolean fixed = shape.stream().allMatch(Formula::isConstant);
            source = fixed && chance(40) ? builder.constant(tensor(type, shape)) : input(type, shape);
        }
        List<Expr> subscripts = new ArrayList<>();
        List<Expr> guards = new ArrayList<>();
        for (Formula extent : source.shape()) {
            Integer index = unused.stream()
                    .filter(candidate -> domain.get(candidate).equals(extent))
                    .findFirst()
                    .orElse(unused.isEmpty() ? pick(indices) : unused.getFirst());
            if (!extent.is(1)) {
                unused.remove(/* element */ index);
            }
            subscripts.add(subscript(index, indices, extent, guards));
        }
        operands.add(source);
        Expr value = new Expr.Read(source.type().element(), operands.size() - 1, subscripts).cast(type);
        for (Expr guard : guards) {
            value = Expr.select(guard, value, Expr.integer(type, 1));
        }
        return value;
    }

    private Expr subscript(int number, List<Integer> indices, Formula extent, List<Expr> guards) {
        Formula index = Formula.index(number);
        long count = valueOf(domain.get(number));
        if (extent.is(1)) {
            return Expr.of(Formula.ZERO);
        }
        if (domain.get(number).equals(extent) && chance(85)) {
            return Expr.of(chance(93) ? index : extent.minus(index).plus(-1));
        }
        if (valueOf(extent) > 0 && chance(35)) {
            if (chance(40)) {
                return Expr.of(
                        chance(50) ? index.modulo(extent) : index.dividedBy(3).min(extent.plus(-1)));
            }
            Expr key = read(pick(List.of(INT32, INT64, DataType.UINT8)), List.of(pick(indices)));
            return Expr.apply(Operator.FLOOR_MODULO, key.cast(INT64), Expr.of(extent));
        }
        if (valueOf(extent) > 2 * count && chance(60)) {
            return Expr.of(index.times(1 + random.nextInt(2)).plus(1));
        }
        Formula window = index.times(1 + random.nextInt(2))
                .plus(chance(50) ? Formula.index(pick(indices)) : Formula.ZERO)
                .plus(-random.nextInt(3));
        DataType type = chance(70) ? INT32 : INT64;
        Expr position = Expr.of(type, window);
        Expr above = Expr.apply(Operator.LESS_EQUAL, Expr.integer(type, 0), position);
        guards.add(Expr.select(above, position.lessThan(Expr.of(type, extent)), Expr.bool(false)));
        return position;
    }

    private Node input(DataType type, List<Formula> shape) {
        inputs.add(tensor(type, shape));
        return builder.input("x" + inputs.size(), new TensorType(type, shape));
    }

    private Tensor tensor(DataType type, List<Formula> shape) {
        Tensor tensor =
                Tensor.zeros(type, shape.stream().mapToLong(this::valueOf).toArray());
        boolean wild = !smooth && !type.isFloat() && type != BOOL && chance(30);
        for (long element = 0; element < tensor.elementCount(); element++) {
            long value = wild ? random.nextLong() : random.nextInt(type == BOOL ? 2 : 13) - (type.isSigned() ? 6 : 0);
            long bits = smooth && type.isFloat()
                    ? Scalars.fromDouble(type, random.nextGaussian())
                    : Scalars.cast(INT64, type, value);
            Scalars.store(tensor.data(), type, element, bits);
        }
        return tensor;
    }

    private boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
