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
    /** On an EPYC with JDK 25, tiles of two vectors ran five times as fast with four rows as with six. */
    static final int MAX_ROWS = 4;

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

    private final DataType type;
    private final int lanes;
    private final int vectors;
    private final int rows;
    private int valueCount;

    private TileProducts(int family, int rows) {
        this.type =
                (family & DOUBLE) != 0 ? DataType.FLOAT64 : (family & WORDS) != 0 ? DataType.INT32 : DataType.FLOAT32;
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
        frame.memories[1 + LEFT] = left;
        frame.memories[1 + RIGHT] = right;
        frame.memories[1 + SUMS] = sums;
        frame.arguments[LEFT] = leftOffset;
        frame.arguments[RIGHT] = rightOffset;
        frame.arguments[SUMS] = sumsOffset;
        frame.arguments[DEPTH] = depth;
        frame.arguments[LEFT_ROW_STRIDE] = leftRowStride;
        frame.arguments[LEFT_DEPTH_STRIDE] = leftDepthStride;
        frame.arguments[SUMS_ROW_STRIDE] = sumsRowStride;
        frame.arguments[ACCUMULATE] = accumulate;
        int key = family * MAX_ROWS + (int) rows - 1;
        if (KERNELS.get(key) == null) {
            KERNELS.compareAndSet(key, null, new TileProducts(family, (int) rows).compile());
        }
        JvmKernel kernel = KERNELS.get(key);
        while ((family & WORDS) != 0 && frame.arguments[DEPTH] > EXACT_WORDS) {
            long rest = frame.arguments[DEPTH] - EXACT_WORDS;
            frame.arguments[DEPTH] = EXACT_WORDS;
            kernel.run(frame);
            long columns = (family / FAMILIES_PER_WIDTH + 1L) * lanes(family, DataType.INT32);
            frame.arguments[LEFT] += EXACT_WORDS * leftDepthStride * Integer.BYTES;
            frame.arguments[RIGHT] += EXACT_WORDS * columns * Integer.BYTES;
            frame.arguments[DEPTH] = rest;
            frame.arguments[ACCUMULATE] = 1;
        }
        kernel.run(frame);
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
        if (type.isFloat()) {
            sumFloats(body, arguments);
        } else {
            sumWords(body, arguments);
        }
        String name = "tile " + type + " " + rows + "x" + vectors * lanes;
        return new JvmKernel(new Kernel(name, BUFFER_COUNT, 0, valueCount, body), Outliner.whole(body));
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
        Value k = value(DataType.INT64, 1);
        List<Statement> block = new ArrayList<>();
        multiplyAdd(block, lefts(block, arguments, k), rights(block, arguments, k), sums);
        body.add(new Statement.Loop(k, constant(body, 0), arguments[DEPTH], 1, block));
        body.addAll(stores);
    }

    private void sumWords(List<Statement> body, Value[] arguments) {
        Value[][] sums = zeros(body, DataType.FLOAT32);
        Value k = value(DataType.INT64, 1);
        List<Statement> block = new ArrayList<>();
        List<Value> rightWords = rights(block, arguments, k);
        List<Value> leftWords = lefts(block, arguments, k);
        int top = Integer.SIZE - Byte.SIZE;
        Value shift = value(DataType.INT64, 1);
        List<Statement> pass = new ArrayList<>();
        Value down = spread(pass, cast(pass, shift, type));
        Value up = compute(pass, Operator.SUBTRACT, constant(pass, type, lanes, top), down);
        List<Value> rights = new ArrayList<>();
        for (Value word : rightWords) {
            Value raised = compute(pass, Operator.SHIFT_LEFT, word, up);
            rights.add(cast(pass, with(pass, Operator.SHIFT_RIGHT, raised, top), DataType.FLOAT32));
        }
        List<Value> lefts = new ArrayList<>();
        for (Value word : leftWords) {
            Value lowered = compute(pass, Operator.SHIFT_RIGHT, word, down);
            lefts.add(cast(pass, with(pass, Operator.AND, lowered, 0xFF), DataType.FLOAT32));
        }
        multiplyAdd(pass, lefts, rights, sums);
        block.add(new Statement.Loop(shift, constant(block, 0), constant(block, Integer.SIZE), Byte.SIZE, pass));
        body.add(new Statement.Loop(k, constant(body, 0), arguments[DEPTH], 1, block));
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

    /** The right operand's row for one k. */
    private List<Value> rights(List<Statement> block, Value[] arguments, Value k) {
        Value index = multiple(block, k, vectors * lanes);
        List<Value> rights = new ArrayList<>();
        for (int vector = 0; vector < vectors; vector++) {
            rights.add(load(block, address(arguments, RIGHT, index, vector), lanes));
        }
        return rights;
    }

    /** The element of each row of the left operand for one k, in every lane. */
    private List<Value> lefts(List<Statement> block, Value[] arguments, Value k) {
        Value index = compute(block, Operator.MULTIPLY, k, arguments[LEFT_DEPTH_STRIDE]);
        List<Value> lefts = new ArrayList<>();
        for (int row = 0; row < rows; row++) {
            lefts.add(spread(block, load(block, address(arguments, LEFT, index, 0), 1)));
            index = compute(block, Operator.ADD, index, arguments[LEFT_ROW_STRIDE]);
        }
        return lefts;
    }

    private void multiplyAdd(List<Statement> block, List<Value> lefts, List<Value> rights, Value[][] sums) {
        for (int row = 0; row < rows; row++) {
            for (int vector = 0; vector < vectors; vector++) {
                Value sum = sums[row][vector];
                block.add(new Statement.Assign(
                        sum, compute(block, Operator.FMA, lefts.get(row), rights.get(vector), sum)));
            }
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
