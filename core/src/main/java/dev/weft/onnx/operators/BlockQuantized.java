package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Operators on weights of a few bits that have a scale and a zero point for each block. Both only spell out the decoding;
 * that the floats of a whole weight never exist is the compiler's doing.
 */
enum BlockQuantized implements OnnxOperator {
    /** {@code accuracy_level} allows a rougher A than float32, and so changes nothing here. */
    MatMulNBits("1: A B scales zero_points? g_idx? bias? K=int! N=int! bits=int block_size=int! accuracy_level=int"),
    GatherBlockQuantized(
            "1: data indices scales zero_points? bits=int block_size=int gather_axis=int quantize_axis=int");

    private final String signatures;

    BlockQuantized(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String domain() {
        return MICROSOFT;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        long bits = node.integer("bits", 4);
        return bits == 2 || bits == 4 || bits == 8 ? null : "bits=" + bits;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        int bits = (int) call.node().integer("bits", 4);
        long blockSize = call.node().integer("block_size", 128);
        if (blockSize < 1) {
            throw call.fail("block_size must be positive");
        }
        Value scales = call.require(call.get("scales"), call.get("scales").element() == DataType.FLOAT32);
        Value result =
                this == MatMulNBits ? multiply(call, scales, bits, blockSize) : gather(call, scales, bits, blockSize);
        return List.of(result.as(scales.logical()));
    }

    private static Value multiply(Call call, Value givenScales, int bits, long blockSize) throws Underdetermined {
        long depth = call.node().integer("K", 0);
        long columns = call.node().integer("N", 0);
        if (depth < 0 || columns < 0) {
            throw call.fail("K and N must not be negative");
        }
        long blocks = Math.ceilDiv(depth, blockSize);
        long blockBytes = Math.ceilDiv(blockSize, Byte.SIZE / bits);
        Value codes = asMatrix(call, "B", bytes(call, call.get("B")), columns, Math.multiplyExact(blocks, blockBytes));
        Value scales = asMatrix(call, "scales", givenScales, columns, blocks);

        Step step = call.step(Formula.listOf(depth, columns));
        Formula k = Formula.index(0);
        Expr column = Expr.of(Formula.index(1));
        Expr block =
                call.has("g_idx") ? givenBlock(call, step, depth, blocks * blockSize) : Expr.of(k.dividedBy(blockSize));
        // Each block starts on a byte.
        Formula padding = k.dividedBy(blockSize).times(blockBytes * (Byte.SIZE / bits) - blockSize);
        Expr code = field(step, codes, List.of(column, Expr.of(k.plus(padding))), bits);
        Expr zero = Expr.number(DataType.FLOAT32, 1 << (bits - 1));
        if (call.has("zero_points")) {
            Value zeros = call.get("zero_points");
            boolean packed = zeros.element() != DataType.FLOAT32;
            long length = packed ? Math.ceilDiv(blocks, Byte.SIZE / bits) : blocks;
            zeros = asMatrix(call, "zero_points", packed ? bytes(call, zeros) : zeros, columns, length);
            zero = packed
                    ? field(step, zeros, List.of(column, block), bits)
                    : step.gather(zeros, List.of(column, block));
        }
        Value weights = step.map(code.minus(zero).times(step.gather(scales, List.of(column, block))));
        Value product = Expansion.of(call, "MatMul").on(call.input(0), weights);
        return call.has("bias")
                ? call.apply(
                        Operator.ADD,
                        product,
                        call.reshape(asMatrix(call, "bias", call.get("bias"), columns, 1), Formula.listOf(columns)))
                : product;
    }

    /** The list may be padded to whole blocks. */
    private static Expr givenBlock(Call call, Step step, long depth, long padded) {
        Value groups = call.require(call.get("g_idx"), call.get("g_idx").element() == DataType.INT32);
        Value list =
                asMatrix(call, "g_idx", groups, 1, groups.type().elementCount().is(padded) ? padded : depth);
        return step.read(list, List.of(Formula.ZERO, Formula.index(0))).cast(DataType.INT64);
    }

    private static Value bytes(Call call, Value value) {
        return call.require(value, value.logical() == DataType.UINT8);
    }

    /** Files give these operands flat or with axes, so only the number of elements counts. */
    private static Value asMatrix(Call call, String name, Value value, long rows, long columns) {
        List<Formula> shape = Formula.listOf(rows, columns);
        call.equate(value.type().elementCount(), Formula.product(shape), "take " + name + " as " + shape);
        return call.reshape(value, shape);
    }

    /** An element, as a float, of a tensor whose last axis is packed into bytes with the lowest bits first. */
    private static Expr field(Step step, Value packed, List<Expr> subscripts, int bits) {
        if (bits == Byte.SIZE) {
            return step.gather(packed, subscripts).cast(DataType.FLOAT32);
        }
        Formula perByte = Formula.of(Byte.SIZE / bits);
        List<Expr> place = new ArrayList<>(subscripts);
        Expr position = place.removeLast();
        Formula known = position.asFormula();
        Expr shift;
        if (known != null) {
            place.add(Expr.of(known.dividedBy(perByte)));
            shift = Expr.of(DataType.INT32, known.modulo(perByte).times(bits));
        } else {
            place.add(Expr.apply(Operator.FLOOR_DIVIDE, position, Expr.of(perByte)));
            shift = Expr.apply(Operator.FLOOR_MODULO, position, Expr.of(perByte))
                    .cast(DataType.INT32)
                    .times(Expr.integer(DataType.INT32, bits));
        }
        Expr moved = Expr.apply(Operator.SHIFT_RIGHT, step.gather(packed, place).cast(DataType.INT32), shift);
        return Expr.apply(Operator.AND, moved, Expr.integer(DataType.INT32, (1L << bits) - 1))
                .cast(DataType.FLOAT32);
    }

    private static Value gather(Call call, Value scales, int givenBits, long blockSize) {
        Value data = call.get("data");
        Value indices = call.get("indices");
        boolean inBytes = data.logical() == DataType.UINT8;
        call.require(data, inBytes || data.logical() == DataType.UINT4 || data.logical() == DataType.INT4);
        call.require(indices, indices.element() == DataType.INT32 || indices.element() == DataType.INT64);
        int gathered = call.axis(call.node().integer("gather_axis", 0), data.rank());
        int quantized = call.axis(call.node().integer("quantize_axis", 1), data.rank());
        int last = data.rank() - 1;
        // A 4-bit type has been unpacked already.
        int bits = inBytes ? givenBits : Byte.SIZE;
        if (bits < Byte.SIZE && quantized != last) {
            throw call.fail("data that is packed into uint8 must be quantised along its last axis");
        }
        List<Formula> unpacked = new ArrayList<>(data.shape());
        unpacked.set(last, data.extent(last).times(Byte.SIZE / bits));
        List<Formula> blocks = new ArrayList<>(unpacked);
        blocks.set(quantized, unpacked.get(quantized).dividedUp(blockSize));
        requireShape(call, "scales", blocks);

        List<Formula> shape = new ArrayList<>(unpacked);
        shape.remove(gathered);
        shape.addAll(gathered, indices.shape());
        Step step = call.step(shape);
        List<Formula> outer = step.indices();
        List<Formula> ofIndices = outer.subList(gathered, gathered + indices.rank());
        Expr.Site site = new Expr.Site(call.node().origin(), "data", gathered);
        Expr index = new Expr.Checked(step.read(indices, ofIndices), unpacked.get(gathered), true, site);
        ofIndices.clear();
        List<Expr> place = new ArrayList<>(outer.stream().map(Expr::of).toList());
        place.add(gathered, index);
        List<Expr> block = new ArrayList<>(place);
        Formula along = place.get(quantized).asFormula();
        block.set(
                quantized,
                along != null
                        ? Expr.of(along.dividedBy(blockSize))
                        : Expr.apply(Operator.FLOOR_DIVIDE, index, Expr.of(Formula.of(blockSize))));

        Expr zero = Expr.number(DataType.FLOAT32, inBytes ? 1 << (bits - 1) : 0);
        if (call.has("zero_points")) {
            Value zeros = call.require(
                    call.get("zero_points"), call.get("zero_points").logical() == data.logical());
            blocks.set(last, blocks.get(last).dividedUp(Byte.SIZE / bits));
            requireShape(call, "zero_points", blocks);
            zero = field(step, zeros, block, bits);
        }
        return step.map(field(step, data, place, bits).minus(zero).times(step.gather(scales, block)));
    }

    private static void requireShape(Call call, String name, List<Formula> shape) {
        Value value = call.get(name);
        if (value.rank() != shape.size()) {
            throw call.fail(name + " must have the shape " + shape);
        }
        for (int axis = 0; axis < shape.size(); axis++) {
            call.equate(value.extent(axis), shape.get(axis), "take " + name + " as " + shape);
        }
    }
}
