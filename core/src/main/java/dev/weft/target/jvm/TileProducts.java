package dev.weft.target.jvm;

import dev.weft.graph.Operator;
import dev.weft.kernel.Address;
import dev.weft.kernel.Kernel;
import dev.weft.kernel.Pointer;
import dev.weft.kernel.Statement;
import dev.weft.kernel.TileShape;
import dev.weft.kernel.Value;
import dev.weft.tensor.DataType;
import java.lang.constant.ConstantDescs;
import java.lang.constant.MethodTypeDesc;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Tile products, each spelt out as a small kernel of its own. There is one for each type, shape and number of rows, made
 * when first needed and shared by all kernels, so that the JIT compiles it once.
 *
 * <p>The Vector API has no dot product, and its integer multiplication is slow. So words of bytes are multiplied as
 * floats, a byte at a time, in blocks short enough for every sum to be exact.
 */
final class TileProducts {
    static final int MAX_ROWS = 6;

    static final int MAX_VECTORS = 4;

    /** The type of {@link #multiply}. */
    static final MethodTypeDesc MULTIPLY = MethodTypeDesc.of(
                    ConstantDescs.CD_void, Collections.nCopies(9, ConstantDescs.CD_long))
            .insertParameterTypes(
                    0, Locals.FRAME, ConstantDescs.CD_int, Locals.SEGMENT, Locals.SEGMENT, Locals.SEGMENT);

    /** Positions of the small kernel's arguments. The first three are byte offsets, and also number its buffers. */
    private static final int LEFT = 0;

    private static final int RIGHT = 1;
    private static final int SUMS = 2;
    private static final int DEPTH = 3;
    private static final int LEFT_ROW_STRIDE = 4;
    private static final int LEFT_DEPTH_STRIDE = 5;
    private static final int SUMS_ROW_STRIDE = 6;
    private static final int ACCUMULATE = 7;
    private static final int ARGUMENT_COUNT = 8;
    private static final int BUFFER_COUNT = 3;

    /** The bits of a family, whose number of vectors less one lies above them. */
    private static final int DOUBLE = 1;

    private static final int VECTORISED = 2;
    private static final int WORDS = 4;
    private static final int FAMILIES_PER_WIDTH = 8;

    /** 4 * 128 products of at most 255 * 128 stay below 2^24. */
    private static final long EXACT_WORDS = 128;

    private static final AtomicReferenceArray<JvmKernel> KERNELS =
            new AtomicReferenceArray<>(FAMILIES_PER_WIDTH * MAX_VECTORS * MAX_ROWS);

    private final List<Step> slices = new ArrayList<>();
    private final DataType type;
    private final int lanes;
    private final int vectors;
    private final int rows;
    private int valueCount;

    private TileProducts(int family, int rows) {
        this.type = type(family);
        this.lanes = lanes(family, type);
        this.vectors = family / FAMILIES_PER_WIDTH + 1;
        this.rows = rows;
    }

    /** Numbers a type and a shape, leaving the rows aside. */
    static int family(DataType type, TileShape shape) {
        if (shape.rows() > MAX_ROWS || shape.vectors() > MAX_VECTORS) {
            throw new IllegalStateException("the jvm target has no " + shape);
        }
        return (shape.vectors() - 1) * FAMILIES_PER_WIDTH
                + (shape.lanes() > 1 ? VECTORISED : 0)
                + (type == DataType.FLOAT64 ? DOUBLE : type == DataType.INT32 ? WORDS : 0);
    }

    /** What {@link #multiply} takes after the segments. */
    static Value[] arguments(Statement.TileProduct product) {
        return new Value[] {
            product.rows(),
            product.left().value(),
            product.right().value(),
            product.sums().value(),
            product.depth(),
            product.leftRowStride(),
            product.leftDepthStride(),
            product.sumsRowStride(),
            product.accumulate()
        };
    }

    static Frame newFrame() {
        return new Frame(BUFFER_COUNT, ARGUMENT_COUNT, Map.of());
    }

    /** What generated code calls for a tile product. */
    static void multiply(
            Frame caller,
            int family,
            MemorySegment left,
            MemorySegment right,
            MemorySegment sums,
            long rows,
            long leftOffset,
            long rightOffset,
            long sumsOffset,
            long depth,
            long leftRowStride,
            long leftDepthStride,
            long sumsRowStride,
            long accumulate) {
        Frame frame = caller.tileFrame();
        frame.hold(LEFT, left);
        frame.hold(RIGHT, right);
        frame.hold(SUMS, sums);
        // Without depth the left side is not read, and may lie anywhere.
        frame.arguments[LEFT] = depth > 0 ? leftOffset : 0;
        frame.arguments[RIGHT] = rightOffset;
        frame.arguments[SUMS] = sumsOffset;
        frame.arguments[DEPTH] = depth;
        frame.arguments[LEFT_ROW_STRIDE] = depth > 0 ? leftRowStride : 0;
        frame.arguments[LEFT_DEPTH_STRIDE] = leftDepthStride;
        frame.arguments[SUMS_ROW_STRIDE] = sumsRowStride;
        frame.arguments[ACCUMULATE] = accumulate;
        int key = family * MAX_ROWS + (int) rows - 1;
        if (KERNELS.get(key) == null) {
            KERNELS.compareAndSet(key, null, new TileProducts(family, (int) rows).compile());
        }
        JvmKernel kernel = KERNELS.get(key);
        long most = (family & WORDS) != 0 ? EXACT_WORDS : depth;
        if (leftDepthStride < 0 || depth * leftDepthStride > Integer.MAX_VALUE / Double.BYTES) {
            // The walk along a row must go forwards, and fit an int.
            most = 1;
        }
        while (frame.arguments[DEPTH] > most) {
            long rest = frame.arguments[DEPTH] - most;
            frame.arguments[DEPTH] = most;
            kernel.run(frame);
            DataType type = type(family);
            long columns = (family / FAMILIES_PER_WIDTH + 1L) * lanes(family, type);
            frame.arguments[LEFT] += most * leftDepthStride * type.bytes();
            frame.arguments[RIGHT] += most * columns * type.bytes();
            frame.arguments[DEPTH] = rest;
            frame.arguments[ACCUMULATE] = 1;
        }
        kernel.run(frame);
    }

    private static DataType type(int family) {
        return (family & DOUBLE) != 0 ? DataType.FLOAT64 : (family & WORDS) != 0 ? DataType.INT32 : DataType.FLOAT32;
    }

    private static int lanes(int family, DataType type) {
        return (family & VECTORISED) != 0 ? VectorSupport.BYTES / type.bytes() : 1;
    }

    private JvmKernel compile() {
        List<Statement> body = new ArrayList<>();
        Value[] arguments = new Value[ARGUMENT_COUNT];
        for (int position = 0; position < ARGUMENT_COUNT; position++) {
            arguments[position] = value(position == ACCUMULATE ? DataType.BOOL : DataType.INT64, 1);
            body.add(new Statement.Argument(arguments[position], position));
        }
        sliceRows(body, arguments);
        List<Step> steps = new ArrayList<>(Outliner.whole(body));
        steps.addAll(slices);
        body = new ArrayList<>();
        if (type.isFloat()) {
            sumFloats(body, arguments);
        } else {
            sumWords(body, arguments);
        }
        String name = "tile " + type + " " + rows + "x" + vectors * lanes;
        steps.addAll(Outliner.whole(body));
        return new JvmKernel(new Kernel(name, BUFFER_COUNT, 0, valueCount, body), List.of(steps), 1);
    }

    /** Makes each row of the left side a buffer. They have one length and one offset, so one bounds check serves all. */
    private void sliceRows(List<Statement> body, Value[] arguments) {
        Value any = compute(body, Operator.MIN, arguments[DEPTH], constant(body, 1));
        Value steps = compute(body, Operator.SUBTRACT, arguments[DEPTH], any);
        Value last = compute(body, Operator.MULTIPLY, steps, arguments[LEFT_DEPTH_STRIDE]);
        Value length = multiple(body, compute(body, Operator.ADD, last, any), type.bytes());
        for (int row = 0; row < rows; row++) {
            Value distance = multiple(body, arguments[LEFT_ROW_STRIDE], row * type.bytes());
            Value start = compute(body, Operator.ADD, arguments[LEFT], distance);
            slices.add(new Step.Slice(BUFFER_COUNT + row, LEFT, start, length));
        }
    }

    /** Adds the loop over the depth. Its body is given the right side's vectors and the offset in each left row. */
    private void alongDepth(List<Statement> body, Value[] arguments, Term term) {
        int stepBytes = vectors * lanes * type.bytes();
        Value end = compute(body, Operator.ADD, arguments[RIGHT], multiple(body, arguments[DEPTH], stepBytes));
        Value stride = multiple(body, arguments[LEFT_DEPTH_STRIDE], type.bytes());
        Value walked = value(DataType.INT64, 1);
        body.add(new Statement.Assign(walked, constant(body, 0)));
        Value place = value(DataType.INT64, 1);
        List<Statement> block = new ArrayList<>();
        List<Value> rights = new ArrayList<>();
        for (int vector = 0; vector < vectors; vector++) {
            rights.add(load(block, new Address(new Pointer(place, RIGHT, type), null, vector * lanes), lanes));
        }
        // C2 folds an offset into the load's address only if it sees that it fits an int.
        term.add(block, rights, compute(block, Operator.AND, walked, constant(block, Integer.MAX_VALUE)));
        block.add(new Statement.Assign(walked, compute(block, Operator.ADD, walked, stride)));
        body.add(new Statement.Loop(place, arguments[RIGHT], end, stepBytes, block));
    }

    private interface Term {
        void add(List<Statement> block, List<Value> rights, Value leftOffset);
    }

    private void sumFloats(List<Statement> body, Value[] arguments) {
        Value[][] sums = zeros(body, type);
        List<Statement> loads = new ArrayList<>();
        List<Statement> stores = new ArrayList<>();
        for (int row = 0; row < rows; row++) {
            for (int vector = 0; vector < vectors; vector++) {
                Value sum = sums[row][vector];
                loads.add(new Statement.Assign(sum, load(loads, sumAddress(loads, arguments, row, vector), lanes)));
                stores.add(new Statement.Store(sumAddress(stores, arguments, row, vector), sum, null));
            }
        }
        body.add(new Statement.If(arguments[ACCUMULATE], loads));
        alongDepth(body, arguments, (block, rights, offset) -> {
            for (int row = 0; row < rows; row++) {
                fence(block, offset, row);
                multiplyAdd(block, left(block, row, offset), rights, sums[row]);
            }
        });
        body.addAll(stores);
    }

    private void sumWords(List<Statement> body, Value[] arguments) {
        Value[][] sums = zeros(body, DataType.FLOAT32);
        alongDepth(body, arguments, (block, words, offset) -> {
            int top = Integer.SIZE - Byte.SIZE;
            Value shift = value(DataType.INT64, 1);
            List<Statement> pass = new ArrayList<>();
            Value down = spread(pass, cast(pass, shift, type));
            Value up = compute(pass, Operator.SUBTRACT, constant(pass, type, lanes, top), down);
            List<Value> rights = new ArrayList<>();
            for (Value word : words) {
                Value raised = compute(pass, Operator.SHIFT_LEFT, word, up);
                rights.add(cast(pass, with(pass, Operator.SHIFT_RIGHT, raised, top), DataType.FLOAT32));
            }
            for (int row = 0; row < rows; row++) {
                Value lowered = compute(pass, Operator.SHIFT_RIGHT, left(block, row, offset), down);
                multiplyAdd(
                        pass, cast(pass, with(pass, Operator.AND, lowered, 0xFF), DataType.FLOAT32), rights, sums[row]);
            }
            block.add(new Statement.Loop(shift, constant(block, 0), constant(block, Integer.SIZE), Byte.SIZE, pass));
        });
        // All ones or none: what lies in memory counts only if it is to be added to.
        Value kept = spread(body, compute(body, Operator.NEGATE, cast(body, arguments[ACCUMULATE], type)));
        for (int row = 0; row < rows; row++) {
            for (int vector = 0; vector < vectors; vector++) {
                Address place = sumAddress(body, arguments, row, vector);
                Value earlier = compute(body, Operator.AND, load(body, place, lanes), kept);
                Value total = compute(body, Operator.ADD, earlier, cast(body, sums[row][vector], type));
                body.add(new Statement.Store(place, total, null));
            }
        }
    }

    private Value[][] zeros(List<Statement> body, DataType sumType) {
        Value zero = constant(body, sumType, lanes, 0);
        Value[][] sums = new Value[rows][vectors];
        for (Value[] row : sums) {
            for (int vector = 0; vector < vectors; vector++) {
                row[vector] = value(sumType, lanes);
                body.add(new Statement.Assign(row[vector], zero));
            }
        }
        return sums;
    }

    /**
     * Ends a basic block with a test that always holds. Within one block C2 loads all rows' elements first, and then has
     * too few registers for the sums.
     */
    private void fence(List<Statement> block, Value offset, int row) {
        if (row > 0 && row % 2 == 0 && rows > 4) {
            Value holds = value(DataType.BOOL, 1);
            // An odd offset would lie inside an element.
            block.add(new Statement.Compute(holds, Operator.NOT_EQUAL, List.of(offset, constant(block, 4L * row + 1))));
            block.add(new Statement.Check(holds, 1, offset));
        }
    }

    /** An element of a row of the left side, in every lane. C2 broadcasts integers straight from memory, but not floats. */
    private Value left(List<Statement> block, int row, Value offset) {
        DataType read = lanes == 1 ? type : type.bytes() == Integer.BYTES ? DataType.INT32 : DataType.INT64;
        Value element = value(read, 1);
        block.add(
                new Statement.Load(element, new Address(new Pointer(offset, BUFFER_COUNT + row, read), null, 0), null));
        Value spread = spread(block, element);
        if (read == type) {
            return spread;
        }
        Value result = value(type, lanes);
        block.add(new Statement.Compute(result, Operator.REINTERPRET, List.of(spread)));
        return result;
    }

    private void multiplyAdd(List<Statement> block, Value left, List<Value> rights, Value[] sums) {
        for (int vector = 0; vector < vectors; vector++) {
            Value sum = sums[vector];
            block.add(new Statement.Assign(sum, compute(block, Operator.FMA, left, rights.get(vector), sum)));
        }
    }

    /** A shift or a mask by a number. */
    private Value with(List<Statement> block, Operator operator, Value words, int number) {
        return number == 0 ? words : compute(block, operator, words, constant(block, type, lanes, number));
    }

    private Value load(List<Statement> block, Address address, int loadedLanes) {
        Value result = value(type, loadedLanes);
        block.add(new Statement.Load(result, address, null));
        return result;
    }

    private Value spread(List<Statement> block, Value scalar) {
        Value result = value(scalar.type(), lanes);
        block.add(lanes > 1 ? new Statement.Broadcast(result, scalar) : new Statement.Assign(result, scalar));
        return result;
    }

    private Value cast(List<Statement> block, Value source, DataType to) {
        Value result = value(to, source.lanes());
        block.add(new Statement.Compute(result, Operator.CAST, List.of(source)));
        return result;
    }

    private Address sumAddress(List<Statement> block, Value[] arguments, int row, int vector) {
        return address(arguments, SUMS, multiple(block, arguments[SUMS_ROW_STRIDE], row), vector);
    }

    private Address address(Value[] arguments, int buffer, Value index, int vector) {
        return new Address(new Pointer(arguments[buffer], buffer, type), index, vector * lanes);
    }

    private Value multiple(List<Statement> block, Value value, int factor) {
        return compute(block, Operator.MULTIPLY, value, constant(block, factor));
    }

    private Value constant(List<Statement> block, long bits) {
        return constant(block, DataType.INT64, 1, bits);
    }

    private Value constant(List<Statement> block, DataType valueType, int valueLanes, long bits) {
        Value result = value(valueType, valueLanes);
        block.add(new Statement.Constant(result, bits));
        return result;
    }

    private Value compute(List<Statement> block, Operator operator, Value... arguments) {
        Value result = value(arguments[0].type(), arguments[0].lanes());
        block.add(new Statement.Compute(result, operator, List.of(arguments)));
        return result;
    }

    private Value value(DataType valueType, int valueLanes) {
        return new Value(valueCount++, valueType, valueLanes);
    }
}
