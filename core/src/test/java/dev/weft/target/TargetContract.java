package dev.weft.target;

import static dev.weft.tensor.DataType.BOOL;
import static dev.weft.tensor.DataType.FLOAT32;
import static dev.weft.tensor.DataType.FLOAT64;
import static dev.weft.tensor.DataType.INT32;
import static dev.weft.tensor.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.graph.DotProduct;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Scalars;
import dev.weft.kernel.Address;
import dev.weft.kernel.Grade;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.TileShape;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntToLongFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What every target must do with each statement. A subclass names the target. */
public abstract class TargetContract {
    /** A multiple of every lane count. */
    private static final int ROW = 48;

    private final Arena arena = Arena.ofConfined();
    private final MemorySegment scratch = arena.allocate(4096, 64);
    private Target target;

    protected abstract Target target();

    @BeforeEach
    void requireTarget() {
        target = target();
        assumeTrue(target.obstacle() == null, () -> target.name() + " cannot run here: " + target.obstacle());
    }

    @AfterEach
    void freeMemory() {
        arena.close();
    }

    @ParameterizedTest
    @EnumSource(to = "FLOAT64")
    void operatorsAgreeWithScalars(DataType from) {
        for (Operator operator : Operator.values()) {
            for (DataType to : resultTypes(operator, from)) {
                for (int lanes : laneCounts(from)) {
                    if (lanes == 1 || (target.hasVector(to, lanes) && target.hasVectorOperator(operator, from, to))) {
                        checkOperator(operator, from, to, lanes);
                    }
                }
            }
        }
    }

    private static List<DataType> resultTypes(Operator operator, DataType from) {
        return Arrays.stream(DataType.values())
                .filter(to -> to.isArithmetic() && operator.accepts(from))
                .filter(to -> switch (operator) {
                    case CAST -> true;
                    case REINTERPRET -> from.bytes() >= 4 && to.bytes() == from.bytes();
                    default -> to == (operator.isComparison() ? BOOL : from);
                })
                .toList();
    }

    /**
     * One way to hand an operator its arguments.
     *
     * @param constantPosition which argument is the constant, or -1
     * @param survivors a bit for each argument that is read again afterwards, and so cannot give its place to the result
     */
    private record Form(int constantPosition, long constant, int survivors) {}

    private void checkOperator(Operator operator, DataType from, DataType to, int lanes) {
        int arity = operator.arity();
        DataType[] types = new DataType[arity];
        long[][] edges = new long[arity][];
        List<Form> plain = new ArrayList<>();
        List<Form> withConstants = new ArrayList<>();
        for (int position = 0; position < arity; position++) {
            types[position] = operator == Operator.SELECT && position == 0 ? BOOL : from;
            boolean divisor = operator.isIntegerDivision() && position == 1;
            edges[position] = Arrays.stream(EdgeValues.of(types[position]))
                    .filter(bits -> bits != 0 || !divisor)
                    .toArray();
            for (long constant : edges[position]) {
                withConstants.add(new Form(position, constant, withConstants.size() % (1 << arity)));
            }
        }
        for (int survivors = 0; survivors < 1 << arity; survivors++) {
            plain.add(new Form(-1, 0, survivors));
        }
        // Every pair of edges meets, and a third argument takes its edges in turn.
        int pairs = edges[0].length * (arity > 1 ? edges[1].length : 1);
        long[][] arguments = new long[arity][Math.ceilDiv(pairs, ROW) * ROW];
        long[][] shortArguments = new long[arity][ROW];
        for (int position = 0; position < arity; position++) {
            long[] own = edges[position];
            int p = position;
            int period = edges[0].length;
            Arrays.setAll(arguments[p], i -> own[(p == 0 ? i : p == 1 ? i / period : i + i / period) % own.length]);
            Arrays.setAll(shortArguments[p], i -> own[(i + 3 * p) % own.length]);
        }
        checkForms(operator, types, to, lanes, plain, arguments);
        checkForms(operator, types, to, lanes, withConstants, shortArguments);
    }

    private void checkForms(
            Operator operator, DataType[] types, DataType to, int lanes, List<Form> forms, long[][] arguments) {
        int arity = types.length;
        int count = arguments[0].length;
        HandKernel k = new HandKernel();
        Pointer out = k.locate(arity, to);
        Pointer[] in =
                IntStream.range(0, arity).mapToObj(p -> k.locate(p, types[p])).toArray(Pointer[]::new);
        k.loop(k.index(0), k.index(count), lanes, i -> {
            for (int f = 0; f < forms.size(); f++) {
                Form form = forms.get(f);
                Value[] values = new Value[arity];
                Arrays.setAll(
                        values,
                        p -> p == form.constantPosition
                                ? k.constant(types[p], lanes, form.constant)
                                : k.load(in[p], i, 0, lanes));
                k.store(out, i, f * count, k.compute(operator, to, values));
                for (int p = 0; p < arity; p++) {
                    if (p != form.constantPosition && (form.survivors & (1 << p)) != 0) {
                        k.store(in[p], i, 0, values[p]);
                    }
                }
            }
        });
        MemorySegment[] buffers = new MemorySegment[arity + 1];
        Arrays.setAll(
                buffers,
                p -> p < arity ? filled(types[p], count, i -> arguments[p][i]) : zeros(to, forms.size() * count));
        run(k.build(), buffers);
        DataType from = types[arity - 1];
        for (int f = 0; f < forms.size(); f++) {
            Form form = forms.get(f);
            for (int i = 0; i < count; i++) {
                long[] given = new long[arity];
                for (int p = 0; p < arity; p++) {
                    given[p] = p == form.constantPosition ? form.constant : arguments[p][i];
                }
                long expected = Scalars.apply(operator, from, to, given);
                long actual = stored(buffers[arity], to, f * count + i);
                boolean anyZero = to.isFloat() && (operator == Operator.MIN || operator == Operator.MAX);
                if (!anyZero || Scalars.toDouble(to, actual) != Scalars.toDouble(to, expected)) {
                    assertSame(
                            to,
                            actual,
                            expected,
                            () -> operator + " of " + lanes + " " + from + " to " + to + ", " + form + ", on "
                                    + IntStream.range(0, arity)
                                            .mapToObj(p -> Scalars.toString(types[p], given[p]))
                                            .toList());
                }
            }
        }
    }

    /** A store hides the bits beyond a narrow type, which widening shows. */
    @ParameterizedTest
    @EnumSource(names = {"INT8", "INT16", "INT32", "UINT8", "UINT16", "UINT32"})
    void narrowResultsWrapBeforeTheyAreUsed(DataType type) {
        long[] edges = EdgeValues.of(type);
        int count = 8 * ROW;
        IntToLongFunction left = i -> edges[i % edges.length];
        IntToLongFunction right = i -> edges[1 + i / edges.length % (edges.length - 1)];
        for (Operator operator : Operator.values()) {
            for (int lanes : laneCounts(INT64)) {
                boolean exists = lanes == 1
                        || (target.hasVector(type, lanes)
                                && target.hasVectorOperator(operator, type, type)
                                && target.hasVectorOperator(Operator.CAST, type, INT64)
                                && target.hasVectorOperator(Operator.CAST, INT64, type));
                if (!exists
                        || operator.arity() > 2
                        || !resultTypes(operator, type).equals(List.of(type))) {
                    continue;
                }
                HandKernel k = new HandKernel();
                k.loop(k.index(0), k.index(count), lanes, i -> {
                    Value a = k.compute(Operator.CAST, type, k.load(k.locate(0, INT64), i, 0, lanes));
                    Value b = k.load(k.locate(1, type), i, 0, lanes);
                    Value result = operator.arity() == 1 ? k.compute(operator, a) : k.compute(operator, a, b);
                    k.store(k.locate(0, INT64), i, 0, k.compute(Operator.CAST, INT64, result));
                });
                MemorySegment wide = filled(INT64, count, i -> left.applyAsLong(i) ^ (5L << (8 * type.bytes())));
                run(k.build(), wide, filled(type, count, right));
                assertElements(
                        INT64,
                        wide,
                        i -> Scalars.apply(operator, type, type, left.applyAsLong(i), right.applyAsLong(i)),
                        operator + " of " + lanes);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(to = "FLOAT64")
    void broadcastsAndFoldsCoverEveryLane(DataType type) {
        long[] edges = EdgeValues.of(type);
        for (int lanes : vectorLaneCounts(type)) {
            HandKernel k = new HandKernel();
            k.loop(
                    k.index(0),
                    k.index(edges.length),
                    1,
                    i -> k.store(
                            k.locate(1, type, k.compute(Operator.MULTIPLY, i, k.index(lanes))),
                            null,
                            0,
                            k.broadcast(k.load(k.locate(0, type), i, 0, 1), lanes)));
            MemorySegment out = zeros(type, edges.length * lanes);
            run(k.build(), filled(type, edges.length, i -> edges[i]), out);
            assertElements(type, out, i -> edges[i / lanes], "broadcast to " + lanes);
            for (Operator operator : List.of(Operator.ADD, Operator.MULTIPLY, Operator.MIN, Operator.MAX)) {
                if (type != BOOL && target.hasVectorOperator(operator, type, type)) {
                    checkFold(operator, type, lanes);
                }
            }
        }
    }

    /** Each row has an odd one out in another lane. Sums and products of these floats are exact in any order. */
    private void checkFold(Operator operator, DataType type, int lanes) {
        long[] odd = type.isFloat()
                ? new long[] {
                    Scalars.fromDouble(type, 64), Scalars.fromDouble(type, -32), Scalars.fromDouble(type, Double.NaN)
                }
                : new long[] {Scalars.highest(type), Scalars.lowest(type), Scalars.wrap(type, -3)};
        int rows = odd.length * lanes;
        IntToLongFunction element =
                i -> i % lanes == i / lanes % lanes ? odd[i / lanes / lanes] : Scalars.fromDouble(type, 1 + i % 3);
        HandKernel k = new HandKernel();
        k.loop(k.index(0), k.index(rows), 1, row -> {
            Value result = k.fresh(type, 1);
            Value start = k.compute(Operator.MULTIPLY, row, k.index(lanes));
            k.add(new Statement.Fold(result, operator, k.load(k.locate(0, type), start, 0, lanes)));
            k.store(k.locate(1, type), row, 0, result);
        });
        MemorySegment out = zeros(type, rows);
        run(k.build(), filled(type, rows * lanes, element), out);
        assertElements(
                type,
                out,
                row -> IntStream.range(row * lanes, (row + 1) * lanes)
                        .mapToLong(element)
                        .reduce((a, b) -> Scalars.apply(operator, type, type, a, b))
                        .orElseThrow(),
                "fold of " + lanes + " by " + operator);
    }

    @Test
    void rampsCountFromZero() {
        for (DataType type : List.of(INT32, INT64)) {
            for (int lanes : vectorLaneCounts(type)) {
                HandKernel k = new HandKernel();
                Value ramp = k.fresh(type, lanes);
                k.add(new Statement.Ramp(ramp));
                k.store(k.locate(0, type), null, 0, ramp);
                MemorySegment out = zeros(type, lanes);
                run(k.build(), out);
                assertElements(type, out, i -> i, "ramp of " + lanes);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(to = "FLOAT64")
    void maskedAccessesStopAtEitherEdgeOfMemory(DataType type) {
        long[] edges = EdgeValues.of(type);
        IntToLongFunction element = i -> edges[(i + 1) % edges.length];
        for (int lanes : vectorLaneCounts(type)) {
            for (boolean leading : new boolean[] {true, false}) {
                // The active lanes are the first or the last `count`, and the buffers hold no others.
                HandKernel k = new HandKernel();
                Value others = k.compute(Operator.SUBTRACT, k.index(lanes), k.size(0));
                Value first = k.fresh(BOOL, lanes);
                k.add(new Statement.FirstLanes(first, leading ? k.size(0) : others));
                Value mask = leading ? first : k.compute(Operator.NOT, first);
                Value offset = leading ? k.index(0) : k.compute(Operator.NEGATE, others);
                Value loaded = k.load(new Address(k.locate(0, type), offset, 0), lanes, mask);
                k.add(new Statement.Store(new Address(k.locate(1, type, offset), null, 0), loaded, mask));
                k.store(k.locate(2, type), null, 0, loaded);
                try (CompiledKernel kernel = target.compile(k.build());
                        GuardedMemory memory = new GuardedMemory()) {
                    for (int count = 0; count <= lanes; count++) {
                        long bytes = (long) count * type.bytes();
                        MemorySegment in = leading ? memory.beforeGuard(bytes) : memory.afterGuard(bytes);
                        MemorySegment out = leading ? memory.beforeGuard(bytes) : memory.afterGuard(bytes);
                        MemorySegment whole =
                                memory.beforeGuard((long) lanes * type.bytes()).fill((byte) 1);
                        in.copyFrom(filled(type, count, element));
                        kernel.run(new MemorySegment[] {in, out, whole}, new long[] {count}, 0, 1, scratch);
                        int start = leading ? 0 : lanes - count;
                        int end = start + count;
                        String what = "lanes " + start + " to " + end + " of " + lanes;
                        assertElements(type, out, element, "store of " + what);
                        assertElements(
                                type,
                                whole,
                                i -> i >= start && i < end ? element.applyAsLong(i - start) : 0,
                                "load of " + what);
                    }
                }
            }
        }
    }

    @ParameterizedTest
    @EnumSource(to = "FLOAT64")
    void maskedStoresLeaveTheirGapsAlone(DataType type) {
        long[] edges = EdgeValues.of(type);
        for (int lanes : vectorLaneCounts(type)) {
            HandKernel k = new HandKernel();
            k.loop(
                    k.index(0),
                    k.index(ROW),
                    lanes,
                    i -> k.add(new Statement.Store(
                            new Address(k.locate(2, type), i, 0),
                            k.load(k.locate(0, type), i, 0, lanes),
                            k.load(k.locate(1, BOOL), i, 0, lanes))));
            MemorySegment out = filled(type, ROW, i -> edges[1]);
            // Any byte but zero is true.
            MemorySegment mask = filled(DataType.UINT8, ROW, i -> i % 3 * 127L);
            run(k.build(), filled(type, ROW, i -> edges[i % edges.length]), mask, out);
            assertElements(type, out, i -> edges[i % 3 == 0 ? 1 : i % edges.length], lanes + " lanes");
        }
    }

    @ParameterizedTest
    @EnumSource(to = "FLOAT64")
    void maskedScalarLoadsTouchNothing(DataType type) {
        HandKernel k = new HandKernel();
        k.loop(
                k.index(0),
                k.index(4),
                1,
                i -> k.store(
                        k.locate(1, type),
                        i,
                        0,
                        k.load(new Address(k.locate(0, type), i, 0), 1, k.compute(Operator.LESS, i, k.index(2)))));
        try (GuardedMemory memory = new GuardedMemory()) {
            MemorySegment in = memory.beforeGuard(2L * type.bytes()).fill((byte) 0x82);
            MemorySegment out = zeros(type, 4).fill((byte) 1);
            run(k.build(), in, out);
            assertElements(type, out, i -> i < 2 ? Scalars.load(in, type, i) : 0, "masked load");
        }
    }

    @ParameterizedTest
    @EnumSource(to = "FLOAT64")
    void stridedLoadsTakeAnyStride(DataType type) {
        long[] edges = EdgeValues.of(type);
        IntToLongFunction element = i -> edges[(i + 1) % edges.length];
        for (int lanes : vectorLaneCounts(type)) {
            for (boolean masked : new boolean[] {false, true}) {
                HandKernel k = new HandKernel();
                Value mask = k.fresh(BOOL, lanes);
                k.add(new Statement.FirstLanes(mask, k.size(2)));
                Value loaded = k.fresh(type, lanes);
                Address address = new Address(k.locate(0, type), k.size(0), -3);
                k.add(new Statement.LoadStrided(loaded, address, k.size(1), masked ? mask : null));
                k.store(k.locate(1, type), null, 0, loaded);
                try (CompiledKernel kernel = target.compile(k.build());
                        GuardedMemory memory = new GuardedMemory()) {
                    for (long stride : masked ? new long[] {0, 3, -5, 1L << 40} : new long[] {0, 1, 3, -5}) {
                        int active = !masked ? lanes : stride > Integer.MAX_VALUE ? 1 : lanes - 1;
                        int span = (int) Math.abs(stride * (active - 1)) + 1;
                        long bytes = (long) span * type.bytes();
                        MemorySegment in = stride < 0 ? memory.afterGuard(bytes) : memory.beforeGuard(bytes);
                        in.copyFrom(filled(type, span, element));
                        MemorySegment out = zeros(type, lanes).fill((byte) 1);
                        int start = stride < 0 ? span - 1 : 0;
                        kernel.run(
                                new MemorySegment[] {in, out}, new long[] {start + 3, stride, active}, 0, 1, scratch);
                        assertElements(
                                type,
                                out,
                                i -> i < active ? element.applyAsLong((int) (start + i * stride)) : 0,
                                active + " of " + lanes + " lanes by " + stride);
                    }
                }
            }
        }
    }

    @Test
    void loopsFollowTheirTilesAndChecksReportTheirDetail() {
        HandKernel k = new HandKernel();
        Pointer total = k.locate(Pointer.SCRATCH, INT64, k.index(100));
        k.store(total, null, 0, k.index(0));
        k.loop(k.argument(Kernel.FIRST_TILE), k.argument(Kernel.END_TILE), 3, tile -> {
            k.add(new Statement.Check(k.compute(Operator.LESS, tile, k.size(0)), 7, tile));
            k.store(total, null, 0, k.compute(Operator.ADD, k.load(total, null, 0, 1), tile));
        });
        long far = 1L << 40;
        try (CompiledKernel kernel = target.compile(k.build())) {
            MemorySegment[] none = {};
            assertThat(kernel.run(none, new long[] {100}, -4, 8, scratch)).isZero();
            assertThat(stored(scratch, INT64, 100)).isEqualTo(-4 - 1 + 2 + 5);
            assertThat(kernel.run(none, new long[] {0}, 5, 5, scratch)).isZero();
            assertThat(stored(scratch, INT64, 100)).isZero();
            assertThat(kernel.run(none, new long[] {far + 4}, far, far + 99, scratch))
                    .isEqualTo(7);
            assertThat(stored(scratch, INT64, 0)).isEqualTo(far + 6);
            assertThat(stored(scratch, INT64, 100)).isEqualTo(2 * far + 3);
        }
    }

    @Test
    void randomProgramsAgreeWithScalarsUnderAnyPressure() {
        for (int seed = 0; seed < 60; seed++) {
            RandomProgram program =
                    new RandomProgram(target, seed, seed == 0 ? 60 : 1 + seed % 7, seed == 0 ? 600 : 60);
            Random random = new Random(seed);
            List<Value> slots = program.slots;
            MemorySegment buffer = arena.allocate((long) slots.size() * RandomProgram.SLOT_BYTES, 64);
            long[][] expected = new long[slots.size()][];
            for (int slot = 0; slot < slots.size(); slot++) {
                DataType type = slots.get(slot).type();
                expected[slot] = random.doubles(slots.get(slot).lanes())
                        .mapToLong(x -> type.isFloat()
                                ? Scalars.fromDouble(type, 4 * x - 2)
                                : Scalars.wrap(type, (long) (x * 1e12)))
                        .toArray();
                long[] lanes = expected[slot];
                slot(buffer, slot, slots.get(slot)).copyFrom(filled(type, lanes.length, i -> lanes[i]));
            }
            run(program.kernel, buffer);
            program.interpret(expected);
            for (int slot = 0; slot < slots.size(); slot++) {
                long[] lanes = expected[slot];
                Value value = slots.get(slot);
                assertElements(value.type(), slot(buffer, slot, value), i -> lanes[i], value + " with seed " + seed);
            }
        }
    }

    private static MemorySegment slot(MemorySegment buffer, int slot, Value value) {
        return buffer.asSlice(
                (long) slot * RandomProgram.SLOT_BYTES,
                (long) value.lanes() * value.type().bytes());
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT32", "FLOAT64"})
    void tileProductsAgreeWithPlainLoops(DataType type) {
        checkTileProducts(Operator.MULTIPLY, type, false);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void tileProductsOfBytesAreExact(boolean graded) {
        checkTileProducts(DotProduct.BYTES, DataType.INT32, graded);
    }

    private void checkTileProducts(Operation multiply, DataType type, boolean graded) {
        Random random = new Random(1);
        for (TileShape shape : IntStream.rangeClosed(1, 128)
                .mapToObj(columns -> target.tile(type, columns))
                .distinct()
                .toList()) {
            // A bit for each size that the kernel knows as a constant.
            for (int constants :
                    new int[] {0, 0b1111111, 0b0001000, 0b1000100, random.nextInt(128), random.nextInt(128)}) {
                long[] sizes = tileSizes(shape, 1 + random.nextInt(shape.rows()), random);
                try (CompiledKernel kernel =
                        target.compile(tileKernel(multiply, type, shape, sizes, constants, graded))) {
                    for (int rows = 1; rows <= shape.rows(); rows++) {
                        long[] next = tileSizes(shape, rows, random);
                        Arrays.setAll(sizes, i -> (constants & (1 << i)) != 0 ? sizes[i] : next[i]);
                        checkTileProduct(kernel, multiply, type, shape, sizes, random);
                    }
                }
            }
        }
    }

    /** Rows, depth, the left operand's two strides, the sums' stride, whether to accumulate, and the prefetch's stride. */
    private static long[] tileSizes(TileShape shape, int rows, Random random) {
        return new long[] {
            rows,
            random.nextInt(14),
            random.nextInt(40),
            random.nextInt(4),
            shape.columns() + random.nextInt(3),
            random.nextInt(2),
            4L * random.nextInt(5)
        };
    }

    /** Also keeps vectors and many scalars alive across the product, and stores their sum after it. */
    private Kernel tileKernel(
            Operation multiply, DataType type, TileShape shape, long[] sizes, int constants, boolean graded) {
        HandKernel k = new HandKernel();
        Value[] size = new Value[sizes.length];
        Arrays.setAll(size, i -> (constants & (1 << i)) != 0 ? k.index(sizes[i]) : k.size(i));
        Value accumulate =
                (constants & (1 << 5)) != 0 ? k.constant(BOOL, 1, sizes[5]) : k.compute(Operator.CAST, BOOL, size[5]);
        Pointer witness = k.locate(3, type);
        Pointer grades = k.locate(4, DataType.UINT8);
        Value total = k.load(witness, null, 0, shape.lanes());
        List<Value> bystanders = IntStream.range(0, 12)
                .mapToObj(i -> k.compute(Operator.ADD, k.argument(Kernel.END_TILE), k.index(i)))
                .toList();
        k.add(new Statement.TileProduct(
                multiply,
                shape,
                size[0],
                size[1],
                k.locate(0, type),
                size[2],
                size[3],
                k.locate(1, type),
                k.locate(2, type),
                size[4],
                accumulate,
                k.locate(1, type, k.index(1 << 12)),
                size[6],
                graded ? grades : null));
        for (Value bystander : bystanders) {
            total = k.compute(
                    Operator.ADD, total, k.broadcast(k.compute(Operator.CAST, type, bystander), shape.lanes()));
        }
        k.store(witness, null, 0, total);
        return k.build();
    }

    private void checkTileProduct(
            CompiledKernel kernel, Operation multiply, DataType type, TileShape shape, long[] sizes, Random random) {
        long rows = sizes[0];
        long depth = sizes[1];
        int columns = shape.columns();
        try (GuardedMemory memory = new GuardedMemory()) {
            MemorySegment left = randomFactors(
                    memory, type, depth == 0 ? 0 : (rows - 1) * sizes[2] + (depth - 1) * sizes[3] + 1, random);
            MemorySegment right = randomFactors(memory, type, depth * columns, random);
            MemorySegment grades = memory.beforeGuard(depth);
            if (!type.isFloat()) {
                shrinkAndGrade(right, grades, random);
            }
            MemorySegment sums = randomFactors(memory, type, (rows - 1) * sizes[4] + columns, random);
            MemorySegment expected = arena.allocate(sums.byteSize()).copyFrom(sums);
            for (long row = 0; row < rows; row++) {
                for (int column = 0; column < columns; column++) {
                    long sum = sizes[5] == 0 ? 0 : Scalars.load(sums, type, row * sizes[4] + column);
                    for (long step = 0; step < depth; step++) {
                        long a = Scalars.load(left, type, row * sizes[2] + step * sizes[3]);
                        long b = Scalars.load(right, type, step * columns + column);
                        sum = type.isFloat()
                                ? Scalars.apply(Operator.FMA, type, type, a, b, sum)
                                : sum + Scalars.apply(multiply, type, type, a, b);
                    }
                    Scalars.store(expected, type, row * sizes[4] + column, sum);
                }
            }
            MemorySegment witness = filled(type, shape.lanes(), i -> Scalars.fromDouble(type, i));
            kernel.run(new MemorySegment[] {left, right, sums, witness, grades}, sizes, 0, 1, scratch);
            assertElements(type, sums, i -> Scalars.load(expected, type, i), shape + " " + Arrays.toString(sizes));
            assertElements(type, witness, i -> Scalars.fromDouble(type, i + 12 * 13 / 2), "what lived across " + shape);
        }
    }

    @Test
    void tileTransposesAgreeWithPlainLoops() {
        for (DataType type : List.of(FLOAT32, FLOAT64)) {
            int side = target.transposeSize(type);
            assumeTrue(side > 0, "the target has no tile transpose");
            int fromStride = side + 3;
            int toStride = side + 1;
            HandKernel k = new HandKernel();
            k.add(new Statement.TileTranspose(
                    side, k.locate(0, type), k.argument(Kernel.END_TILE), k.locate(1, type), k.index(toStride)));
            try (CompiledKernel kernel = target.compile(k.build());
                    GuardedMemory memory = new GuardedMemory()) {
                MemorySegment from = randomFloats(memory, type, (side - 1L) * fromStride + side, new Random(2));
                MemorySegment to = memory.beforeGuard(((side - 1L) * toStride + side) * type.bytes());
                kernel.run(new MemorySegment[] {from, to}, new long[0], 0, fromStride, scratch);
                assertElements(
                        type,
                        to,
                        i -> i % toStride < side
                                ? Scalars.load(from, type, i % toStride * fromStride + i / toStride)
                                : 0,
                        "transpose");
            }
            assertThat(target.tile(type, 1).columns() % side).isZero();
        }
    }

    private List<Integer> laneCounts(DataType type) {
        List<Integer> counts = new ArrayList<>(List.of(1));
        counts.addAll(vectorLaneCounts(type));
        return counts;
    }

    private List<Integer> vectorLaneCounts(DataType type) {
        return IntStream.of(target.vectorBytes() / 8, target.vectorBytes() / Math.max(4, type.bytes()))
                .filter(lanes -> lanes > 1 && target.hasVector(type, lanes))
                .distinct()
                .boxed()
                .toList();
    }

    private void run(Kernel kernel, MemorySegment... buffers) {
        try (CompiledKernel compiled = target.compile(kernel)) {
            assertThat(compiled.run(buffers, new long[0], 0, 1, scratch)).isZero();
        }
    }

    private MemorySegment zeros(DataType type, int count) {
        return arena.allocate((long) count * type.bytes(), 8);
    }

    private MemorySegment filled(DataType type, int count, IntToLongFunction element) {
        MemorySegment memory = zeros(type, count);
        for (int i = 0; i < count; i++) {
            Scalars.store(memory, type, i, element.applyAsLong(i));
        }
        return memory;
    }

    /** Floats, or words whose bytes are mostly the extremes. */
    private MemorySegment randomFactors(GuardedMemory memory, DataType type, long count, Random random) {
        if (type.isFloat()) {
            return randomFloats(memory, type, count, random);
        }
        int[] extremes = {-128, 127, 255};
        MemorySegment words = memory.beforeGuard(count * type.bytes());
        for (long at = 0; at < words.byteSize(); at++) {
            int value = random.nextInt(4) > 0 ? extremes[random.nextInt(extremes.length)] : random.nextInt(-64, 65);
            words.set(ValueLayout.JAVA_BYTE, at, (byte) value);
        }
        return words;
    }

    /** Clamps each row of a panel to one of the sizes at which grades change. */
    private static void shrinkAndGrade(MemorySegment panel, MemorySegment grades, Random random) {
        int below = 0;
        for (long row = grades.byteSize() - 1; row >= 0; row--) {
            int size = new int[] {32, 32, 32, 64, 128}[random.nextInt(5)];
            long length = panel.byteSize() / grades.byteSize();
            for (long at = row * length; at < (row + 1) * length; at++) {
                panel.set(ValueLayout.JAVA_BYTE, at, (byte)
                        Math.clamp(panel.get(ValueLayout.JAVA_BYTE, at), -size, size));
            }
            Grade grade =
                    2 * (size + below) <= Grade.LIMIT ? Grade.FOURS : 2 * size <= Grade.LIMIT ? Grade.PAIRS : Grade.ANY;
            grades.set(ValueLayout.JAVA_BYTE, row, (byte) grade.code);
            below = size;
        }
    }

    private MemorySegment randomFloats(GuardedMemory memory, DataType type, long count, Random random) {
        return memory.beforeGuard(count * type.bytes())
                .copyFrom(filled(type, (int) count, i -> Scalars.fromDouble(type, random.nextGaussian())));
    }

    /** An element, but a bool's byte as it is: that must be 0 or 1. */
    private static long stored(MemorySegment memory, DataType type, int element) {
        return type == BOOL ? memory.get(ValueLayout.JAVA_BYTE, element) : Scalars.load(memory, type, element);
    }

    private static void assertElements(DataType type, MemorySegment actual, IntToLongFunction expected, String what) {
        for (int i = 0; i < actual.byteSize() / type.bytes(); i++) {
            int element = i;
            assertSame(
                    type,
                    stored(actual, type, i),
                    expected.applyAsLong(i),
                    () -> what + ", " + type + " element " + element);
        }
    }

    /** The same bits, or NaN for NaN. */
    private static void assertSame(DataType type, long actual, long expected, Supplier<String> what) {
        if (actual != expected
                && !(Double.isNaN(Scalars.toDouble(type, actual)) && Double.isNaN(Scalars.toDouble(type, expected)))) {
            fail(what.get() + ": expected " + Scalars.toString(type, expected) + " but found "
                    + Scalars.toString(type, actual) + " (0x" + Long.toHexString(actual) + ")");
        }
    }
}
