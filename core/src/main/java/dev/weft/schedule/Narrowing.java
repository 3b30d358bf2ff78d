package dev.weft.schedule;

import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.INT64;
import static dev.weft.tensor.DataType.UINT32;

import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.Address;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Does a GPU kernel's index arithmetic in 32 bits, where 64 would take twice the registers and instructions, and far
 * more for a division. Each int64 that derives from constants, sizes and the thread's place gets bounds in terms of the
 * sizes. It becomes an int32 if they are small at moderate sizes, and {@link #holds} tells at which sizes all of them are.
 */
final class Narrowing {
    /** Leaves room for the rounding of the bounds. */
    private static final long LIMIT = Integer.MAX_VALUE - 1024;

    private static final double MODERATE_SIZE = 64;

    /** The values from {@code -below} to {@code above}. */
    private record Span(Ceiling below, Ceiling above) {
        static Span upTo(Ceiling above) {
            return new Span(Ceiling.ZERO, above);
        }

        static Span of(long value) {
            return new Span(Ceiling.of(-(double) value), Ceiling.of((double) value));
        }

        Span plus(Span other) {
            return new Span(below.plus(other.below), above.plus(other.above));
        }
    }

    private final Kernel narrowed;
    private final int threads;
    private final long blocks;

    /** By the ids of the values that have become int32. */
    private final Map<Integer, Span> spans = new HashMap<>();

    private final Map<Integer, Long> constants = new HashMap<>();
    private Ceiling largest = Ceiling.ZERO;
    private List<Statement> emitted = new ArrayList<>();
    private int valueCount;

    /** @param blocks the most that are launched */
    Narrowing(Kernel kernel, int threads, long blocks) {
        this.threads = threads;
        this.blocks = blocks;
        this.valueCount = kernel.valueCount();
        List<Statement> body = block(kernel.body());
        this.narrowed = new Kernel(kernel.name(), kernel.bufferCount(), kernel.sizeCount(), valueCount, body);
    }

    Kernel kernel() {
        return narrowed;
    }

    /** 1 at the sizes for which the narrowed kernel is right, and otherwise 0. */
    Formula holds(List<Atom> sizes) {
        return largest.isConstant() ? Formula.ONE : largest.isWithin(LIMIT, sizes);
    }

    private List<Statement> block(List<Statement> statements) {
        List<Statement> outer = emitted;
        List<Statement> inner = new ArrayList<>();
        emitted = inner;
        for (Statement statement : statements) {
            Statement changed = statement(statement);
            inner.add(changed);
        }
        emitted = outer;
        return inner;
    }

    private Statement statement(Statement statement) {
        return switch (statement) {
            case Statement.Constant(Value result, long bits)
            when result.type() == INT64 -> {
                constants.put(result.id(), bits);
                yield new Statement.Constant(define(result, Span.of(bits)), bits);
            }
            case Statement.Argument(Value result, int position) ->
                new Statement.Argument(
                        define(result, Span.upTo(Ceiling.ofSize(position - Kernel.FIRST_SIZE))), position);
            case Statement.Place(Value result, var coordinate) -> {
                long most = coordinate == Statement.Place.Coordinate.THREAD ? threads : blocks;
                yield new Statement.Place(define(result, Span.of(most)), coordinate);
            }
            case Statement.Compute compute -> compute(compute);
            case Statement.Call s -> new Statement.Call(s.result(), s.function(), wide(s.arguments()));
            case Statement.Assign s -> new Statement.Assign(s.variable(), wide(s.source()));
            case Statement.Locate(Pointer pointer, Value offset) -> {
                define(pointer.value(), spans.get(offset.id()));
                yield new Statement.Locate(current(pointer), current(offset));
            }
            case Statement.Load s -> new Statement.Load(s.result(), address(s.address()), s.mask());
            case Statement.Store s -> new Statement.Store(address(s.address()), wide(s.source()), s.mask());
            case Statement.Prefetch s -> new Statement.Prefetch(address(s.address()));
            case Statement.Loop loop -> loop(loop);
            case Statement.If s -> new Statement.If(s.condition(), block(s.body()));
            case Statement.Check s -> new Statement.Check(s.condition(), s.status(), wide(s.detail()));
            // The rest of what a GPU has takes no int64.
            default -> statement;
        };
    }

    private Statement loop(Statement.Loop loop) {
        Span begin = spans.get(loop.begin().id());
        Span end = spans.get(loop.end().id());
        if (begin != null && end != null && fits(end.plus(Span.of(loop.step())))) {
            Value counter = define(loop.counter(), new Span(begin.below, end.above));
            if (counter.type() == INT32) {
                return new Statement.Loop(
                        counter, current(loop.begin()), current(loop.end()), loop.step(), block(loop.body()));
            }
        }
        return new Statement.Loop(
                loop.counter(), wide(loop.begin()), wide(loop.end()), loop.step(), block(loop.body()));
    }

    /** The sum of its parts must not overflow either. */
    private Address address(Address address) {
        Value index = address.index();
        Span base = spans.get(address.base().value().id());
        Span moved = index == null ? Span.of(0) : spans.get(index.id());
        if (base == null || moved == null || fits(base.plus(moved).plus(Span.of(address.displacement())))) {
            return new Address(current(address.base()), index == null ? null : current(index), address.displacement());
        }
        return new Address(current(address.base()), index == null ? constant(0) : wide(index), address.displacement());
    }

    private Statement compute(Statement.Compute compute) {
        Operator operator = compute.operator();
        List<Value> arguments = compute.arguments();
        List<Span> known = new ArrayList<>();
        for (Value argument : arguments.subList(operator == Operator.SELECT ? 1 : 0, arguments.size())) {
            Span span = spans.get(argument.id());
            if (span == null) {
                return new Statement.Compute(compute.result(), operator, wide(arguments));
            }
            known.add(span);
        }
        List<Value> narrow = arguments.stream().map(this::current).toList();
        if (operator.isComparison() || operator == Operator.CAST) {
            return new Statement.Compute(compute.result(), operator, narrow);
        }
        Value result = define(
                compute.result(),
                span(
                        operator,
                        known.getFirst(),
                        known.getLast(),
                        constants.get(arguments.getLast().id())));
        if (result.type() != INT32 || !spans.containsKey(result.id())) {
            return new Statement.Compute(result, operator, wide(arguments));
        }
        if (operator.isIntegerDivision() && known.getFirst().below.isZero()) {
            // Without signs there is nothing to round down.
            Value unsigned = new Value(valueCount++, UINT32, 1);
            List<Value> operands = List.of(cast(narrow.getFirst(), UINT32), cast(narrow.getLast(), UINT32));
            emitted.add(new Statement.Compute(unsigned, operator, operands));
            return new Statement.Compute(result, Operator.CAST, List.of(unsigned));
        }
        return new Statement.Compute(result, operator, narrow);
    }

    /** @param constant the value of the last argument, if it is one */
    private static @Nullable Span span(Operator operator, Span a, Span b, @Nullable Long constant) {
        return switch (operator) {
            case ADD -> a.plus(b);
            case SUBTRACT -> a.plus(new Span(/* below= */ b.above, /* above= */ b.below));
            case MULTIPLY ->
                new Span(
                        a.above.times(b.below).covering(a.below.times(b.above)),
                        a.above.times(b.above).covering(a.below.times(b.below)));
            case MIN -> new Span(a.below.covering(b.below), tighter(a.above, b.above));
            case MAX -> new Span(tighter(a.below, b.below), a.above.covering(b.above));
            case SELECT -> new Span(a.below.covering(b.below), a.above.covering(b.above));
            // A divisor is never zero.
            case FLOOR_DIVIDE -> b.below.isZero() ? quotient(a, constant == null ? 1 : Math.max(1, constant)) : null;
            case FLOOR_MODULO -> b.below.isZero() ? Span.upTo(b.above) : null;
            case SHIFT_RIGHT ->
                constant != null && constant >= 0 && constant < Integer.SIZE ? quotient(a, 1L << constant) : null;
            case AND -> b.below.isZero() ? Span.upTo(b.above) : null;
            default -> null;
        };
    }

    private static Span quotient(Span dividend, long divisor) {
        Ceiling share = Ceiling.of(1.0 / (double) divisor);
        return new Span(
                dividend.below.isZero()
                        ? Ceiling.ZERO
                        : dividend.below.times(share).plus(Ceiling.of(1)),
                dividend.above.times(share));
    }

    /** Of two bounds that both hold. */
    private static Ceiling tighter(Ceiling first, Ceiling second) {
        return first.at(MODERATE_SIZE) <= second.at(MODERATE_SIZE) ? first : second;
    }

    /** Whether it is to be an int32. If so, {@link #holds} vouches for it from now on. */
    private boolean fits(Span span) {
        Ceiling magnitude = span.below.covering(span.above);
        boolean fits = magnitude.at(MODERATE_SIZE) <= LIMIT;
        largest = fits ? largest.covering(magnitude) : largest;
        return fits;
    }

    private Value define(Value value, @Nullable Span span) {
        if (span != null && fits(span)) {
            spans.put(value.id(), span);
        }
        return current(value);
    }

    private Value current(Value value) {
        return spans.containsKey(value.id()) ? new Value(value.id(), INT32, 1) : value;
    }

    private Pointer current(Pointer pointer) {
        return new Pointer(current(pointer.value()), pointer.buffer(), pointer.element());
    }

    private List<Value> wide(List<Value> values) {
        return values.stream().map(this::wide).toList();
    }

    /** The value in the type that it had. */
    private Value wide(Value value) {
        if (!spans.containsKey(value.id())) {
            return value;
        }
        Long bits = constants.get(value.id());
        return bits != null ? constant(bits) : cast(current(value), INT64);
    }

    private Value constant(long bits) {
        Value result = new Value(valueCount++, INT64, 1);
        emitted.add(new Statement.Constant(result, bits));
        return result;
    }

    private Value cast(Value value, DataType type) {
        Value result = new Value(valueCount++, type, 1);
        emitted.add(new Statement.Compute(result, Operator.CAST, List.of(value)));
        return result;
    }
}
