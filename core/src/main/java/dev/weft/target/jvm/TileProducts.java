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
    private static final int FAMILIES_PER_WIDTH = 4;

    private static final AtomicReferenceArray<JvmKernel> KERNELS =
            new AtomicReferenceArray<>(FAMILIES_PER_WIDTH * MAX_VECTORS * MAX_ROWS);

    private final DataType type;
    private final int lanes;
    private final int vectors;
    private final int rows;
    private int valueCount;

    private TileProducts(int family, int rows) {
        this.type = (family & DOUBLE) != 0 ? DataType.FLOAT64 : DataType.FLOAT32;
        this.lanes = (family & VECTORISED) != 0 ? VectorSupport.BYTES / type.bytes() : 1;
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
                + (type == DataType.FLOAT64 ? DOUBLE : 0);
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
        KERNELS.get(key).run(frame);
    }

    private JvmKernel compile() {
        List<Statement> body = new ArrayList<>();
        Value[] arguments = new Value[ARGUMENT_COUNT];
        for (int position = 0; position < ARGUMENT_COUNT; position++) {
            arguments[position] = value(position == ACCUMULATE ? DataType.BOOL : DataType.INT64, 1);
            body.add(new Statement.Argument(arguments[position], position));
        }
        Value zero = value(type, lanes);
        body.add(new Statement.Constant(zero, 0));
        Value[][] sums = new Value[rows][vectors];
        List<Statement> loads = new ArrayList<>();
        List<Statement> stores = new ArrayList<>();
        for (int row = 0; row < rows; row++) {
            for (int vector = 0; vector < vectors; vector++) {
                Value sum = value(type, lanes);
                sums[row][vector] = sum;
                body.add(new Statement.Assign(sum, zero));
                Value loaded = value(type, lanes);
                loads.add(new Statement.Load(loaded, sumAddress(loads, arguments, row, vector), null));
                loads.add(new Statement.Assign(sum, loaded));
                stores.add(new Statement.Store(sumAddress(stores, arguments, row, vector), sum, null));
            }
        }
        body.add(new Statement.If(arguments[ACCUMULATE], loads));
        Value k = value(DataType.INT64, 1);
        body.add(new Statement.Loop(k, constant(body, 0), arguments[DEPTH], 1, step(arguments, k, sums)));
        body.addAll(stores);
        String name = "tile " + type + " " + rows + "x" + vectors * lanes;
        return new JvmKernel(new Kernel(name, BUFFER_COUNT, 0, valueCount, body), Outliner.whole(body));
    }

    /** Adds the terms of one k. */
    private List<Statement> step(Value[] arguments, Value k, Value[][] sums) {
        List<Statement> block = new ArrayList<>();
        Value rightIndex = multiple(block, k, vectors * lanes);
        Value[] rights = new Value[vectors];
        for (int vector = 0; vector < vectors; vector++) {
            rights[vector] = value(type, lanes);
            block.add(new Statement.Load(rights[vector], address(arguments, RIGHT, rightIndex, vector), null));
        }
        Value leftIndex = compute(block, Operator.MULTIPLY, k, arguments[LEFT_DEPTH_STRIDE]);
        for (int row = 0; row < rows; row++) {
            Value element = value(type, 1);
            block.add(new Statement.Load(element, address(arguments, LEFT, leftIndex, 0), null));
            Value left = value(type, lanes);
            block.add(lanes > 1 ? new Statement.Broadcast(left, element) : new Statement.Assign(left, element));
            for (int vector = 0; vector < vectors; vector++) {
                Value sum = sums[row][vector];
                block.add(new Statement.Assign(sum, compute(block, Operator.FMA, left, rights[vector], sum)));
            }
            leftIndex = compute(block, Operator.ADD, leftIndex, arguments[LEFT_ROW_STRIDE]);
        }
        return block;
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
        Value result = value(DataType.INT64, 1);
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
