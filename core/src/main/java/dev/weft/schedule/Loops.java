package dev.weft.schedule;

import dev.weft.graph.Atom;
import dev.weft.graph.Bounds;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.Address;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.KernelBuilder;
import dev.weft.kernel.Machine;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A kernel under construction, spoken to in formulas: loops over ranges, addresses from offsets, scratch by size. */
final class Loops {
    private static final int CACHE_LINE = 64;
    private static final int MAXIMUM_DISPLACEMENT = 1 << 24;

    /** Above the index numbers of any nest. */
    private static final int FIRST_TEMPORARY = 1 << 20;

    final KernelBuilder builder = new KernelBuilder();
    final Machine machine;

    /** The parameters that were asked for, each with the largest value that makes a difference. */
    final List<Map.Entry<Parameter, Formula>> choices = new ArrayList<>();

    private final ScheduleHints hints;
    private final int threads;
    private final int bufferCount;
    private final List<Atom> sizes;
    private final Map<Integer, Value> indices = new HashMap<>();

    /** They are made at the top of the kernel, so they serve everywhere. A size behind strided layers is a deep formula. */
    private final Map<Atom, Value> derivedSizes = new HashMap<>();

    private final Set<Integer> buffers = new TreeSet<>();
    private final List<Failure> failures = new ArrayList<>();
    private Formula scratchLines;
    private Formula tileCount = Formula.ONE;
    private @Nullable Formula tile;
    private int packedBuffer;
    private boolean sharesTiles;
    private boolean rough;
    private int nextTemporary = FIRST_TEMPORARY;

    /** @param packedCount how many buffers for packed constants follow the slots */
    Loops(Machine machine, ScheduleHints hints, int threads, int slotCount, int packedCount, List<Atom> sizes) {
        this.machine = machine;
        this.hints = hints;
        this.threads = threads;
        this.bufferCount = slotCount + packedCount;
        this.packedBuffer = slotCount;
        this.sizes = sizes;
        this.scratchLines = Formula.of(Kernel.reservedScratchBytes(bufferCount, sizes.size()) / CACHE_LINE);
    }

    /** For another kernel on the same buffers that depends on no size. */
    Loops sibling() {
        Loops sibling = new Loops(machine, hints, threads, packedBuffer, bufferCount - packedBuffer, List.of());
        sibling.nextTemporary = nextTemporary;
        return sibling;
    }

    /** How many will share the next tiles: just one inside a tile. */
    int threads() {
        return tile == null ? threads : 1;
    }

    /**
     * Declares a parameter, so that the tuner searches it, and gives its value. Every value from 1 up must be right.
     *
     * @param largest beyond which a value changes nothing, such as the extent that it cuts
     * @param usual what it is without a hint
     */
    long choose(Parameter parameter, Formula largest, long usual) {
        long limit = Math.clamp(largest.isConstant() ? largest.constant() : Long.MAX_VALUE, 1, parameter.largest);
        choices.add(Map.entry(parameter, largest));
        long hint = hints.get(parameter);
        if (hint == 0 && parameter == Parameter.ROWS && hints.get(Parameter.BLOCKS) > 0 && largest.isConstant()) {
            hint = Math.ceilDiv(largest.constant(), hints.get(Parameter.BLOCKS));
        }
        return hint > 0 ? Math.min(hint, limit) : usual;
    }

    /** Declares a switch, and tells whether it is on. */
    boolean allows(Parameter feature) {
        return choose(feature, Formula.ONE, 0) != Parameter.OFF;
    }

    /** The most bytes for a packed block of a product's right side. */
    long packingBytes() {
        return hints.values().getOrDefault(Parameter.BYTES, Long.MAX_VALUE);
    }

    /** An axis whose index no nest has. */
    Axis newAxis(Formula extent) {
        return new Axis(nextTemporary++, extent);
    }

    /** One of the buffers after the routine's slots: the first, unless another has been chosen. */
    int packedBuffer() {
        return packedBuffer;
    }

    void packInto(int buffer) {
        packedBuffer = buffer;
    }

    /** See {@link Plan#rough}. */
    void estimateRoughly() {
        rough = true;
    }

    /** A template that runs inside another's tile gives a plan of which only the packings count. */
    Plan finish(String name, Formula cycles, List<Plan.Packing> packings) {
        Kernel kernel = builder.build(name, bufferCount, sizes.size());
        return new Plan(
                kernel, sizes, tileCount, scratchLines.times(CACHE_LINE), cycles, rough, buffers, failures, packings);
    }

    /** Reserves elements of the scratch memory, and gives the offset of the first. */
    Formula scratch(DataType type, Formula elements) {
        int perLine = CACHE_LINE / type.bytes();
        Formula offset = scratchLines.times(perLine);
        scratchLines = scratchLines.plus(elements.dividedUp(perLine));
        return offset;
    }

    int status(Failure failure) {
        if (!failures.contains(failure)) {
            failures.add(failure);
        }
        return failures.indexOf(failure) + 1;
    }

    /**
     * The kernel's outermost loop. There is a tile for each point of the axes and each of the further counts, the last
     * varying fastest. The body sees the axes bound, and is given its position in each count. Inside a tile, this is a
     * plain loop over all of them.
     */
    void forEachTile(List<Axis> axes, List<Formula> counts, Consumer<List<Formula>> body) {
        List<Formula> extents = Axis.extents(axes);
        extents.addAll(counts);
        boolean outermost = tile == null;
        Formula count = Formula.product(extents);
        Value first = outermost ? builder.argument(Kernel.FIRST_TILE) : builder.constant(0);
        Value end = outermost ? builder.argument(Kernel.END_TILE) : value(count);
        if (outermost && sharesTiles) {
            first = value(name(first).times(count).dividedBy(tileCount));
            end = value(name(end).times(count).dividedBy(tileCount));
        } else if (outermost) {
            tileCount = count;
        }
        Formula rest = name(builder.beginLoop(first, end, 1));
        tile = outermost ? rest : tile;
        Formula[] positions = new Formula[extents.size()];
        for (int position = extents.size() - 1; position >= 0; position--) {
            Formula extent = extents.get(position);
            Formula quotient = position == 0 ? Formula.ZERO : named(rest.dividedBy(extent));
            positions[position] = extent.is(1) ? Formula.ZERO : named(rest.minus(quotient.times(extent)));
            rest = quotient;
        }
        for (int position = 0; position < axes.size(); position++) {
            indices.put(axes.get(position).index(), value(positions[position]));
        }
        builder.fence();
        body.accept(List.of(positions).subList(axes.size(), positions.length));
        builder.end();
        tile = outermost ? null : tile;
    }

    /** Gives the kernel this many tiles, each of which runs its fraction of every later {@link #forEachTile}. */
    void shareTiles(long count) {
        tileCount = Formula.of(count);
        sharesTiles = true;
    }

    /**
     * 1 if this thread has just run the tile before in the last count, whose scratch memory is still there, and otherwise
     * 0. A tile may ask once.
     *
     * @param position of this tile in that count
     */
    Formula continues(Formula position) {
        Formula current = tile();
        Address note = address(DataType.INT64, Pointer.SCRATCH, Formula.ZERO, null);
        builder.fence();
        Value follows = builder.compute(Operator.EQUAL, builder.load(note, 1, null, null), value(current));
        builder.add(new Statement.Store(note, value(current.plus(1)), null));
        return named(
                name(builder.compute(Operator.CAST, DataType.INT64, follows)).min(position));
    }

    /** The number of the tile that is running. */
    Formula tile() {
        return Objects.requireNonNull(tile);
    }

    void unlessContinuing(Formula position, Runnable body) {
        ifLess(continues(position), Formula.ONE, body);
    }

    /** Runs the body with the range's index bound to every {@code step}th value. */
    void forEach(Range range, long step, Runnable body) {
        forEachStart(range, step, start -> {
            indices.put(range.index(), value(start));
            body.run();
        });
    }

    /** Nested loops of step 1, outermost first. */
    void forEach(List<Range> ranges, Runnable body) {
        if (ranges.isEmpty()) {
            body.run();
        } else {
            forEach(ranges.getFirst(), 1, () -> forEach(ranges.subList(1, ranges.size()), body));
        }
    }

    /** Cuts a range into blocks of which only the last may be short. Its index stays unbound. */
    void forEachBlock(Range range, long size, Consumer<Range> body) {
        forEachStart(range, size, start -> body.accept(named(range.block(start, Formula.of(size)))));
    }

    /**
     * Visits a range of the row-major positions of some axes, a line along the last at a time. The body sees the other
     * axes bound, and is given the position at which the line starts and the part of it that is in the range.
     */
    void forEachLine(List<Axis> axes, Range positions, BiConsumer<Formula, Range> body) {
        Axis last = axes.getLast();
        if (axes.size() == 1) {
            body.accept(Formula.ZERO, last.part(positions.begin(), positions.count()));
            return;
        }
        Formula length = named(last.extent());
        Formula first = named(positions.begin().dividedBy(length));
        Formula count = named(positions.end().dividedUp(length)).minus(first);
        forEachStart(new Range(-1, first, count), 1, line -> {
            bind(axes.subList(0, axes.size() - 1), line);
            Formula start = named(line.times(length));
            Formula begin = named(positions.begin().minus(start).max(Formula.ZERO));
            Formula end = positions.end().minus(start).min(length);
            body.accept(start, named(last.part(begin, end.minus(begin))));
        });
    }

    /** Binds the axes to the point with this row-major position. */
    void bind(List<Axis> axes, Formula position) {
        Formula rest = position;
        for (Axis axis : axes.reversed()) {
            Formula extent = named(axis.extent());
            Formula quotient = axis.equals(axes.getFirst()) ? Formula.ZERO : named(rest.dividedBy(extent));
            indices.put(axis.index(), value(rest.minus(quotient.times(extent))));
            rest = quotient;
        }
    }

    /** Runs one copy of the body for what lies before a part of a range and for what lies after it, unless empty. */
    void forEachSide(Range whole, Range part, Consumer<Range> body) {
        Formula before = named(part.begin().minus(whole.begin()));
        Formula after = named(whole.end().minus(part.end()));
        int first = before.is(0) ? 1 : 0;
        forEachStart(new Range(-1, Formula.of(first), Formula.of((after.is(0) ? 1 : 2) - first)), 1, side -> {
            Range range = named(new Range(
                    whole.index(),
                    whole.begin().plus(side.times(part.end().minus(whole.begin()))),
                    before.plus(side.times(after.minus(before)))));
            unlessEmpty(List.of(range), () -> body.accept(range));
        });
    }

    private void forEachStart(Range range, long step, Consumer<Formula> body) {
        if (range.count().isConstant() && range.count().constant() <= step) {
            if (range.count().constant() > 0) {
                body.accept(range.begin());
            }
            return;
        }
        body.accept(name(builder.beginLoop(value(range.begin()), value(range.end()), step)));
        builder.end();
    }

    /** Runs the body only if no range is empty. Loads inside stay inside. */
    void unlessEmpty(List<Range> ranges, Runnable body) {
        Value condition = null;
        for (Range range : ranges) {
            if (range.count().is(0)) {
                return;
            }
            if (!Bounds.isAtMost(Formula.ONE, range.count())) {
                Value filled = less(Formula.ZERO, range.count());
                condition = condition == null ? filled : builder.compute(Operator.AND, condition, filled);
            }
        }
        if (condition != null) {
            builder.beginIf(condition);
        }
        builder.fence();
        body.run();
        if (condition != null) {
            builder.end();
        }
    }

    /** Runs the body only if {@code left < right}. */
    void ifLess(Formula left, Formula right, Runnable body) {
        if (!Bounds.isAtMost(right, left)) {
            unlessEmpty(List.of(new Range(-1, left, right.minus(left))), body);
        }
    }

    Value less(Formula left, Formula right) {
        return left.isConstant() && right.isConstant()
                ? builder.constant(DataType.BOOL, 1, left.constant() < right.constant() ? 1 : 0)
                : builder.compute(Operator.LESS, value(left), value(right));
    }

    /** A short formula for the same value, which must not be negative. It keeps later formulas small. */
    Formula named(Formula formula) {
        return formula.isConstant() || formula.asAtom() instanceof Atom.Index ? formula : name(value(formula));
    }

    Range named(Range range) {
        return new Range(range.index(), named(range.begin()), named(range.count()));
    }

    /** A formula for an int64 value that is not negative and no variable. */
    Formula name(Value value) {
        indices.put(nextTemporary, value);
        return Formula.index(nextTemporary++);
    }

    Value value(Formula formula) {
        Atom atom = formula.asAtom();
        if (atom != null || formula.isConstant()) {
            return atom != null ? value(atom) : builder.constant(formula.constant());
        }
        List<Value> terms = terms(formula);
        if (formula.constant() != 0) {
            terms.addFirst(builder.constant(formula.constant()));
        }
        return combine(Operator.ADD, terms);
    }

    Pointer pointer(DataType type, int buffer, Formula offset) {
        return locate(type, buffer, value(offset));
    }

    /** Splits an offset so that the pointer can be made outside the innermost loop, which only moves the index. */
    Address address(DataType type, int buffer, Formula offset, @Nullable Value gathered) {
        List<Value> outer = terms(offset);
        if (gathered != null) {
            insertByDepth(outer, gathered);
        }
        List<Value> inner = new ArrayList<>();
        while (!outer.isEmpty()
                && (inner.isEmpty() || builder.depth(outer.getLast()) == builder.depth(inner.getLast()))) {
            inner.add(outer.removeLast());
        }
        boolean near = Math.abs(offset.constant()) < MAXIMUM_DISPLACEMENT;
        if (!near || outer.isEmpty()) {
            outer.addFirst(builder.constant(near ? 0 : offset.constant()));
        }
        return new Address(
                locate(type, buffer, combine(Operator.ADD, outer)),
                inner.isEmpty() ? null : combine(Operator.ADD, inner),
                near ? (int) offset.constant() : 0);
    }

    private Pointer locate(DataType type, int buffer, Value offset) {
        if (buffer != Pointer.SCRATCH && buffer != Pointer.SHARED) {
            buffers.add(buffer);
        }
        return builder.locate(buffer, type, offset);
    }

    /** Outermost first, so that sums of the invariant ones are invariant too. */
    private List<Value> terms(Formula formula) {
        List<Value> terms = new ArrayList<>();
        for (Formula.Term term : formula.terms()) {
            List<Value> factors = new ArrayList<>(3);
            if (term.coefficient() != 1) {
                factors.add(builder.constant(term.coefficient()));
            }
            for (Atom factor : term.factors()) {
                insertByDepth(factors, value(factor));
            }
            insertByDepth(terms, combine(Operator.MULTIPLY, factors));
        }
        return terms;
    }

    private void insertByDepth(List<Value> values, Value value) {
        int position = values.size();
        while (position > 0 && builder.depth(values.get(position - 1)) > builder.depth(value)) {
            position--;
        }
        values.add(position, value);
    }

    private Value combine(Operator operator, List<Value> values) {
        Value result = values.getFirst();
        for (int position = 1; position < values.size(); position++) {
            result = builder.compute(operator, values.get(position), result);
        }
        return result;
    }

    private Value value(Atom atom) {
        if (atom instanceof Atom.Index(int number)) {
            return Objects.requireNonNull(indices.get(number), "an index is used outside its loop");
        }
        if (!(atom instanceof Atom.Binary(Atom.Kind kind, Formula left, Formula right))) {
            return builder.argument(Kernel.FIRST_SIZE + sizes.indexOf(atom));
        }
        Value value = derivedSizes.get(atom);
        if (value == null) {
            value = value(kind, left, right);
            if (!left.hasIndex() && !right.hasIndex()) {
                derivedSizes.put(atom, value);
            }
        }
        return value;
    }

    private Value value(Atom.Kind kind, Formula left, Formula right) {
        boolean byPowerOfTwo = right.isConstant() && right.constant() > 0 && Long.bitCount(right.constant()) == 1;
        return switch (kind) {
            case MINIMUM -> builder.compute(Operator.MIN, value(left), value(right));
            case MAXIMUM -> builder.compute(Operator.MAX, value(left), value(right));
            case QUOTIENT ->
                byPowerOfTwo
                        ? builder.compute(
                                Operator.SHIFT_RIGHT,
                                value(left),
                                builder.constant(Long.numberOfTrailingZeros(right.constant())))
                        : builder.compute(Operator.FLOOR_DIVIDE, value(left), divisor(right));
            case REMAINDER ->
                byPowerOfTwo
                        ? builder.compute(Operator.AND, value(left), builder.constant(right.constant() - 1))
                        : builder.compute(Operator.FLOOR_MODULO, value(left), divisor(right));
        };
    }

    private Value divisor(Formula formula) {
        return value(formula.max(Formula.ONE));
    }
}
