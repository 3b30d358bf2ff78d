package dev.weft.kernel;

import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Builds a kernel. A statement without effects is made once, and goes into the outermost block where its arguments
 * exist, so schedules need not think about invariant code.
 *
 * <p>Loads and checks move out too, but never past the last {@link #fence} or out of a conditional. Whoever opens a loop
 * after a fence promises that what is loaded inside is valid even if that loop is skipped, and is not written there.
 */
public final class KernelBuilder {
    private static final class Block {
        final List<Statement> statements = new ArrayList<>();
        final Map<Draft, Draft> known = new HashMap<>();
        int loadDepth;

        Block(int loadDepth) {
            this.loadDepth = loadDepth;
        }
    }

    private final List<Block> open = new ArrayList<>(List.of(new Block(0)));
    private final List<Statement> pending = new ArrayList<>();
    private final List<Integer> depths = new ArrayList<>();
    private final BitSet variables = new BitSet();
    private int fences;

    public int valueCount() {
        return depths.size();
    }

    /** How many blocks enclose the value's definition. */
    public int depth(Value value) {
        return variables.get(value.id()) ? open.size() - 1 : depths.get(value.id());
    }

    public Value constant(DataType type, int lanes, long bits) {
        Draft draft = new Draft(type, lanes, 0, "constant", bits);
        return draft.isNew() ? draft.define(new Statement.Constant(draft.value, bits)) : draft.value;
    }

    public Value constant(long value) {
        return constant(DataType.INT64, 1, value);
    }

    public Value argument(int position) {
        Draft draft = new Draft(DataType.INT64, 1, 0, "argument", position);
        return draft.isNew() ? draft.define(new Statement.Argument(draft.value, position)) : draft.value;
    }

    public Value place(Statement.Place.Coordinate coordinate) {
        Draft draft = new Draft(DataType.INT64, 1, 0, coordinate, 0);
        return draft.isNew() ? draft.define(new Statement.Place(draft.value, coordinate)) : draft.value;
    }

    public Value dotBytes(Value unsigned, Value signed, Value sum) {
        Draft draft = new Draft(DataType.INT32, 1, 0, "dot", 0, unsigned, signed, sum);
        return draft.isNew() ? draft.define(new Statement.DotBytes(draft.value, unsigned, signed, sum)) : draft.value;
    }

    /** Any operator but the two conversions, which need a type. */
    public Value compute(Operator operator, Value... arguments) {
        DataType type = operator.isComparison() ? DataType.BOOL : arguments[arguments.length - 1].type();
        return compute(operator, type, arguments);
    }

    public Value compute(Operator operator, DataType type, Value... arguments) {
        if (operator == Operator.CAST && arguments[0].type() == type) {
            return arguments[0];
        }
        Draft draft = new Draft(type, arguments[0].lanes(), 0, operator, 0, arguments);
        return draft.isNew()
                ? draft.define(new Statement.Compute(draft.value, operator, List.of(arguments)))
                : draft.value;
    }

    public Value call(MathFunction function, Value... arguments) {
        Draft draft = new Draft(arguments[0].type(), 1, 0, function, 0, arguments);
        return draft.isNew()
                ? draft.define(new Statement.Call(draft.value, function, List.of(arguments)))
                : draft.value;
    }

    /** The value with this many lanes: itself, or a scalar repeated. */
    public Value widen(Value value, int lanes) {
        if (value.lanes() == lanes) {
            return value;
        }
        Draft draft = new Draft(value.type(), lanes, 0, "broadcast", 0, value);
        return draft.isNew() ? draft.define(new Statement.Broadcast(draft.value, value)) : draft.value;
    }

    public Value ramp(DataType type, int lanes) {
        Draft draft = new Draft(type, lanes, 0, "ramp", 0);
        return draft.isNew() ? draft.define(new Statement.Ramp(draft.value)) : draft.value;
    }

    public Value firstLanes(Value count, int lanes) {
        Draft draft = new Draft(DataType.BOOL, lanes, 0, "first", 0, count);
        return draft.isNew() ? draft.define(new Statement.FirstLanes(draft.value, count)) : draft.value;
    }

    public Value fold(Operator operator, Value vector) {
        Value result = fresh(vector.type(), 1, open.size() - 1);
        add(new Statement.Fold(result, operator, vector));
        return result;
    }

    public Pointer locate(int buffer, DataType element, Value offset) {
        Draft draft = new Draft(DataType.INT64, 1, 0, element, buffer, offset);
        Pointer pointer = new Pointer(draft.value, buffer, element);
        if (draft.isNew()) {
            draft.define(new Statement.Locate(pointer, offset));
        }
        return pointer;
    }

    /** Reads consecutive elements if there is no stride. */
    public Value load(Address address, int lanes, @Nullable Value stride, @Nullable Value mask) {
        Draft draft = new Draft(
                address.base().element(),
                lanes,
                open.getLast().loadDepth,
                "load",
                ((long) fences << 32) + address.displacement(),
                address.base().value(),
                address.index(),
                stride,
                mask);
        if (draft.isNew()) {
            draft.define(
                    stride == null
                            ? new Statement.Load(draft.value, address, mask)
                            : new Statement.LoadStrided(draft.value, address, stride, mask));
        }
        return draft.value;
    }

    /** Stays ahead of every later load that depends on the detail. */
    public void check(Value condition, int status, Value detail) {
        Draft draft = new Draft(DataType.BOOL, 1, open.getLast().loadDepth, "check", status, condition, detail);
        if (draft.isNew()) {
            draft.define(new Statement.Check(condition, status, detail));
        }
    }

    public Value variable(Value initial) {
        Value variable = fresh(initial.type(), initial.lanes(), open.size() - 1);
        variables.set(variable.id());
        add(new Statement.Assign(variable, initial));
        return variable;
    }

    /** Appends a statement with effects to the innermost block. */
    public void add(Statement statement) {
        open.getLast().statements.add(statement);
    }

    /** Later loads stay after this point, and share nothing with earlier ones. */
    public void fence() {
        open.getLast().loadDepth = open.size() - 1;
        fences++;
    }

    /** A {@link Statement.Barrier}. No later load moves ahead of it, even one that follows the blocks open now. */
    public void barrier() {
        add(new Statement.Barrier());
        for (int depth = 0; depth < open.size(); depth++) {
            open.get(depth).loadDepth = depth;
        }
        fences++;
    }

    /** Starts a loop that {@link #end} closes, and gives its counter. */
    public Value beginLoop(Value begin, Value end, long step) {
        Block block = new Block(open.getLast().loadDepth);
        Value counter = fresh(DataType.INT64, 1, open.size());
        pending.add(new Statement.Loop(counter, begin, end, step, block.statements));
        open.add(block);
        return counter;
    }

    public void beginIf(Value condition) {
        Block block = new Block(open.size());
        pending.add(new Statement.If(condition, block.statements));
        open.add(block);
    }

    /** The statement joins its parent only now, so that what was hoisted out of it comes first. */
    public void end() {
        open.removeLast();
        add(pending.removeLast());
    }

    public Kernel build(String name, int bufferCount, int sizeCount) {
        return new Kernel(name, bufferCount, sizeCount, depths.size(), open.getFirst().statements);
    }

    private Value fresh(DataType type, int lanes, int depth) {
        depths.add(depth);
        return new Value(depths.size() - 1, type, lanes);
    }

    /** The value of a statement that may exist already. Equal drafts are the same statement. */
    private final class Draft {
        final Value value;
        private final Block block;
        private final boolean isNew;
        private final DataType type;
        private final int lanes;
        private final Object kind;
        private final long detail;

        /** The ids of up to four arguments, each plus 1, two to a word. */
        private final long evenIds;

        private final long oddIds;

        Draft(DataType type, int lanes, int leastDepth, Object kind, long detail, @Nullable Value... arguments) {
            if (arguments.length > 4) {
                throw new IllegalStateException(kind + " has more than four arguments");
            }
            int depth = leastDepth;
            boolean changes = false;
            long even = 0;
            long odd = 0;
            for (int position = 0; position < arguments.length; position++) {
                Value argument = arguments[position];
                if (argument != null) {
                    int id = argument.id();
                    long placed = (id + 1L) << (position / 2 * Integer.SIZE);
                    even |= position % 2 == 0 ? placed : 0;
                    odd |= position % 2 == 0 ? 0 : placed;
                    changes |= variables.get(id);
                    depth = Math.max(depth, depths.get(id));
                }
            }
            this.type = type;
            this.lanes = lanes;
            this.kind = kind;
            this.detail = detail;
            this.evenIds = even;
            this.oddIds = odd;
            depth = changes ? open.size() - 1 : depth;
            block = open.get(depth);
            Draft known = changes ? null : block.known.putIfAbsent(this, this);
            isNew = known == null;
            value = known == null ? fresh(type, lanes, depth) : known.value;
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Draft that
                    && detail == that.detail
                    && evenIds == that.evenIds
                    && oddIds == that.oddIds
                    && type == that.type
                    && lanes == that.lanes
                    && kind.equals(that.kind);
        }

        @Override
        public int hashCode() {
            long mixed = ((detail * 0x9E3779B1L + evenIds) * 0x9E3779B1L + oddIds) * 0x9E3779B1L;
            return (int) (mixed ^ (mixed >>> Integer.SIZE)) + kind.hashCode();
        }

        boolean isNew() {
            return isNew;
        }

        Value define(Statement statement) {
            block.statements.add(statement);
            return value;
        }
    }
}
