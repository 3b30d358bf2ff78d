package dev.weft.runtime;

import dev.weft.graph.Atom;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Address;
import dev.weft.kernel.GridKernel;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.schedule.GridPlan;
import dev.weft.tensor.DataType;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToLongFunction;
import java.util.function.LongPredicate;
import java.util.function.LongUnaryOperator;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/**
 * Interprets the kernel IR of a GPU plan to find what a run on PoCL cannot show: two threads that touch a byte with no
 * barrier between them, a barrier that not all reach, a read of what nobody wrote, and an access outside its buffer. It
 * tells nothing about a renderer or a device.
 */
final class Lockstep {
    /** Sparse, so that it may be huge. */
    static final class Memory {
        private final long bytes;
        private final LongUnaryOperator given;
        private final Map<Long, Cell> cells = new HashMap<>();

        /** @param given the byte at each position of an input, or null for memory that kernels write */
        Memory(long bytes, LongUnaryOperator given) {
            this.bytes = bytes;
            this.given = given;
        }

        long get(DataType type, long element) {
            long bits = 0;
            for (int place = 0; place < type.bytes(); place++) {
                long position = element * type.bytes() + place;
                require(given != null || cells.containsKey(position), "an element was never written");
                bits |= ((given != null ? given.applyAsLong(position) : cells.get(position).value) & 0xFF)
                        << (8 * place);
            }
            return type.isInteger() ? Scalars.wrap(type, bits) : type == DataType.FLOAT32 ? asHeld((int) bits) : bits;
        }

        private static long asHeld(int bits) {
            return Scalars.fromDouble(DataType.FLOAT32, Float.intBitsToFloat(bits));
        }
    }

    /** A thread or a block of -1 stands for several. */
    private record Touch(int pass, long block, int thread, long barriers) {
        boolean races(Touch earlier) {
            return earlier != null
                    && earlier.pass == pass
                    && (earlier.block != block || (earlier.barriers == barriers && earlier.thread != thread));
        }
    }

    private static final class Cell {
        byte value;
        Touch write;
        Touch read;
    }

    private final GridPlan plan;
    private final ToLongFunction<Atom> sizes;
    private final List<Memory> buffers;
    private final Memory scratch;
    private Memory shared;
    private long[][] values;
    private int pass;
    private int threads;
    private long block;
    private long blocks;
    private long barriers;

    private Lockstep(GridPlan plan, ToLongFunction<Atom> sizes, List<Memory> buffers) {
        this.plan = plan;
        this.sizes = sizes;
        this.buffers = buffers;
        this.scratch = new Memory(plan.scratchBytes().evaluate(sizes), null);
    }

    /** Runs those blocks of each pass whose numbers are wanted. */
    static void run(GridPlan plan, ToLongFunction<Atom> sizes, List<Memory> buffers, LongPredicate wanted) {
        Lockstep run = new Lockstep(plan, sizes, buffers);
        for (GridPlan.Launch launch : plan.passes()) {
            GridKernel kernel = launch.kernel();
            run.pass++;
            run.threads = kernel.threads();
            run.blocks = launch.blocks().evaluate(sizes);
            for (run.block = 0; run.block < run.blocks; run.block++) {
                if (wanted.test(run.block)) {
                    run.shared = new Memory(kernel.sharedBytes(), null);
                    run.values = new long[kernel.kernel().valueCount()][];
                    run.execute(
                            kernel.kernel().body(),
                            IntStream.range(0, run.threads).toArray());
                }
            }
        }
    }

    private void execute(List<Statement> body, int[] active) {
        for (Statement statement : active.length == 0 ? List.<Statement>of() : body) {
            switch (statement) {
                case Statement.Constant s -> set(s.result(), active, _ -> s.bits());
                case Statement.Argument s -> {
                    long size = sizes.applyAsLong(plan.sizes().get(s.position() - Kernel.FIRST_SIZE));
                    set(s.result(), active, _ -> Scalars.wrap(s.result().type(), size));
                }
                case Statement.Place s ->
                    set(s.result(), active, thread -> switch (s.coordinate()) {
                        case THREAD -> thread;
                        case BLOCK -> block;
                        case BLOCKS -> blocks;
                    });
                case Statement.Compute s -> apply(s.result(), s.operator(), s.arguments(), active);
                case Statement.Call s -> apply(s.result(), s.function(), s.arguments(), active);
                case Statement.DotBytes s -> {
                    long[] sums = values[s.sum().id()].clone();
                    apply(s.result(), DotProduct.BYTES, List.of(s.unsigned(), s.signed()), active);
                    set(s.result(), active, thread -> (int) (get(s.result(), thread) + sums[thread]));
                }
                case Statement.Assign s -> set(s.variable(), active, thread -> get(s.source(), thread));
                case Statement.Locate s -> set(s.result().value(), active, thread -> get(s.offset(), thread));
                case Statement.Load s ->
                    set(s.result(), active, thread -> isOn(s.mask(), thread) ? load(s.address(), thread) : 0);
                case Statement.Store s -> {
                    for (int thread : where(s.mask(), active)) {
                        store(s.address(), thread, get(s.source(), thread));
                    }
                }
                case Statement.Check s ->
                    require(where(s.condition(), active).length == active.length, "a check fails");
                case Statement.If s -> execute(s.body(), where(s.condition(), active));
                case Statement.Loop s -> loop(s, active);
                case Statement.Barrier _ -> {
                    require(active.length == threads, "not all threads reach a barrier");
                    barriers++;
                }
                case Statement.WarpProduct s -> multiply(s, active);
                default -> throw new AssertionError("cannot interpret " + statement);
            }
        }
    }

    /** By the layout that the statement documents. */
    private void multiply(Statement.WarpProduct product, int[] active) {
        require(active.length == threads && threads % Statement.WarpProduct.WARP == 0, "a warp is not whole");
        for (int position = 0; position < 4; position++) {
            Value sum = product.sums().get(position);
            for (int thread : active) {
                int warp = thread - thread % Statement.WarpProduct.WARP;
                int column = thread % 4 * 2 + position % 2;
                long total = get(sum, thread);
                for (int depth = 0; depth < 8; depth++) {
                    long left = get(product.left().get(position / 2 + depth / 4 * 2), thread / 4 * 4 + depth % 4);
                    long right = get(product.right().get(depth / 4), warp + column * 4 + depth % 4);
                    total = sum.type().isFloat()
                            ? Scalars.apply(Operator.FMA, sum.type(), sum.type(), tf32(left), tf32(right), total)
                            : (int) (total + Scalars.apply(DotProduct.BYTES, sum.type(), sum.type(), left, right));
                }
                values[sum.id()][thread] = total;
            }
        }
    }

    private static long tf32(long bits) {
        return Float.isFinite(Float.intBitsToFloat((int) bits)) ? Memory.asHeld((int) bits + 0x1000 & -0x2000) : bits;
    }

    private void loop(Statement.Loop loop, int[] entering) {
        Value counter = loop.counter();
        set(counter, entering, thread -> get(loop.begin(), thread));
        for (int[] active = entering; active.length > 0; ) {
            active = Arrays.stream(active)
                    .filter(thread -> get(counter, thread) < get(loop.end(), thread))
                    .toArray();
            execute(loop.body(), active);
            set(counter, active, thread -> Scalars.wrap(counter.type(), get(counter, thread) + loop.step()));
        }
    }

    private void apply(Value result, Operation operation, List<Value> arguments, int[] active) {
        DataType from = arguments.getLast().type();
        for (Value argument : arguments) {
            require(argument.type() == from || argument.type() == DataType.BOOL, "an operation mixes types");
        }
        long[] operands = new long[arguments.size()];
        set(result, active, thread -> {
            Arrays.setAll(operands, position -> get(arguments.get(position), thread));
            return Scalars.apply(operation, from, result.type(), operands);
        });
    }

    private long load(Address address, int thread) {
        Memory memory = memory(address);
        DataType type = address.base().element();
        long element = element(address, thread);
        long value = memory.get(type, element);
        Touch touch = new Touch(pass, block, thread, barriers);
        for (int place = 0; memory.given == null && place < type.bytes(); place++) {
            Cell cell = memory.cells.get(element * type.bytes() + place);
            require(!touch.races(cell.write), "a read races with a write");
            cell.read = touch.races(cell.read)
                    ? new Touch(pass, cell.read.block == block ? block : -1, -1, barriers)
                    : touch;
        }
        return value;
    }

    private void store(Address address, int thread, long value) {
        Memory memory = memory(address);
        DataType type = address.base().element();
        long element = element(address, thread);
        require(memory.given == null, "an input is written");
        Touch touch = new Touch(pass, block, thread, barriers);
        for (int place = 0; place < type.bytes(); place++) {
            Cell cell = memory.cells.computeIfAbsent(element * type.bytes() + place, _ -> new Cell());
            require(!touch.races(cell.write) && !touch.races(cell.read), "a write races with another access");
            cell.value = (byte) (value >> (8 * place));
            cell.write = touch;
        }
    }

    /** Added up as C would: in 32 bits if all parts are. */
    private long element(Address address, int thread) {
        Value base = address.base().value();
        Value index = address.index();
        long sum = get(base, thread) + (index == null ? 0 : get(index, thread)) + address.displacement();
        long element =
                base.type() == DataType.INT32 && (index == null || index.type() == base.type()) ? (int) sum : sum;
        require(
                element >= 0 && (element + 1) * address.base().element().bytes() <= memory(address).bytes,
                "an access lies outside its buffer");
        return element;
    }

    private Memory memory(Address address) {
        int buffer = address.base().buffer();
        return buffer == Pointer.SHARED ? shared : buffer == Pointer.SCRATCH ? scratch : buffers.get(buffer);
    }

    private int[] where(Value condition, int[] active) {
        return Arrays.stream(active).filter(thread -> isOn(condition, thread)).toArray();
    }

    private boolean isOn(Value mask, int thread) {
        return mask == null || get(mask, thread) != 0;
    }

    private long get(Value value, int thread) {
        return values[value.id()][thread];
    }

    private void set(Value value, int[] active, IntToLongFunction ofThread) {
        if (values[value.id()] == null) {
            values[value.id()] = new long[threads];
        }
        for (int thread : active) {
            values[value.id()][thread] = ofThread.applyAsLong(thread);
        }
    }

    private static void require(boolean condition, String problem) {
        if (!condition) {
            throw new AssertionError(problem);
        }
    }
}
