package dev.weft.onnx;

import dev.weft.onnx.RandomModel.Value;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * The steps that a {@link RandomModel} is made of, in the notation of {@link ModelText}, with {@code $} for the result's
 * name. They lean towards what tempts a rewrite: casts, quantise pairs, padding before pooling, and indices from the end.
 */
enum RandomSteps {
    SIGN,
    SMOOTH,
    ROUND,
    ARITHMETIC,
    CHOOSE,
    CLIP,
    CAST,
    HALF_PAIR,
    QUANTISE_PAIR,
    QUANTISED_PRODUCT,
    TRANSPOSE,
    RESHAPE,
    RESHAPE_BY_SHAPE,
    UNSQUEEZE,
    SLICE,
    SPLIT,
    CONCATENATE,
    EXPAND,
    TILE,
    PAD,
    GATHER,
    GATHER_ELEMENTS,
    SCATTER,
    RUNNING_SUM,
    TOP,
    REDUCE,
    MEAN,
    ARG,
    SOFTMAX,
    PRODUCT,
    CONVOLVE,
    CONVOLVE_TRANSPOSED,
    BATCH_NORMALISE,
    PAD_AND_POOL,
    AVERAGE_POOL,
    RESIZE,
    BRANCH,
    LOOP;

    private static final Predicate<Value> AXES = value -> value.rank() > 0;
    private static final Predicate<Value> FLOAT = Value::isFloat;
    private static final Predicate<Value> EXACT = FLOAT.and(Value::exact);

    /** ONNX Runtime gives wrong shapes, or unwritten memory, for empty operands of several operators. */
    private static final Predicate<Value> FILLED =
            AXES.and(value -> value.tensor().elementCount() > 0);

    private static final Predicate<Value> IMAGE =
            FLOAT.and(FILLED).and(value -> value.rank() == 3 || value.rank() == 4);

    /** Whether correct engines may differ in the last bits. */
    boolean rounds() {
        return List.of(SMOOTH, MEAN, SOFTMAX, BATCH_NORMALISE, AVERAGE_POOL, RESIZE)
                .contains(this);
    }

    String write(RandomModel model) {
        Random random = model.random;
        Value x = model.operand(suits());
        int axis = x.rank() == 0 ? 0 : random.nextInt(x.rank());
        int spelled = random.nextBoolean() ? axis : axis - x.rank();
        long[] shape = x.tensor().shape();
        return switch (this) {
            case SIGN -> "$=%s %s".formatted(oneOf(random, "Neg", "Abs", "Relu", "Identity"), x);
            case SMOOTH -> "$=%s %s".formatted(oneOf(random, "Tanh", "Sigmoid", "Erf", "HardSwish", "Gelu"), x);
            case ROUND -> "$=%s %s".formatted(oneOf(random, "Floor", "Ceil", "Round", "Sign"), x);
            case ARITHMETIC ->
                "$=%s %s %s".formatted(oneOf(random, "Add", "Sub", "Mul", "Min", "Max"), x, partner(model, x));
            case CHOOSE ->
                "$c=%s %s %s; $=Where $c %s %s"
                        .formatted(
                                oneOf(random, "Less", "Equal", "GreaterOrEqual"),
                                x,
                                model.data(x.tensor().type()),
                                partner(model, x),
                                x);
            case CLIP -> "$=Clip %s %s %s".formatted(x, model.data(DataType.FLOAT32), model.data(DataType.FLOAT32));
            case CAST ->
                "$=Cast %s to=%s".formatted(x, x.isFloat() ? oneOf(random, 6, 7, 9, 11) : oneOf(random, 1, 1, 2, 3, 9));
            // The offset leaves too few bits for the fractions. Transposing keeps ONNX Runtime from merging the casts.
            case HALF_PAIR ->
                "$o=Add %s 200.0; $h=Cast $o to=%s; $t=Transpose $h; $u=Transpose $t; $f=Cast $u to=1; $=Sub $f 200.0"
                        .formatted(x, oneOf(random, 10, 16));
            case QUANTISE_PAIR -> quantised(model, x, "$");
            case QUANTISED_PRODUCT ->
                "%s; $w=DequantizeLinear %s %s; $=MatMul $x $w"
                        .formatted(
                                quantised(model, x, "$x"),
                                model.data(DataType.INT8, shape[x.rank() - 1], model.size()),
                                model.argument(Tensor.scalar(0.25f)));
            case TRANSPOSE -> {
                List<Integer> order =
                        new ArrayList<>(IntStream.range(0, x.rank()).boxed().toList());
                Collections.shuffle(order, random);
                yield "$=Transpose %s perm=%s".formatted(x, order.toString().replace(" ", ""));
            }
            case RESHAPE ->
                "$=Reshape %s %s".formatted(x, model.argument(draw(random.nextInt(1, 5), () -> random.nextInt(-1, 4))));
            case RESHAPE_BY_SHAPE ->
                "$s=Shape %s; $g=Gather $s %s; $c=Concat %s $g axis=0; $=Reshape %s $c"
                        .formatted(x, model.argument(spelled), model.argument(-1), x);
            case UNSQUEEZE -> "$=%s %s %s".formatted(oneOf(random, "Squeeze", "Unsqueeze"), x, model.argument(spelled));
            case SLICE -> {
                long step = oneOf(random, 1, 1, 2, 3, -1, -2);
                // Given the largest end and a negative step, ONNX Runtime runs to the front; ONNX says to the back.
                long far = step > 0 ? Long.MAX_VALUE : Long.MIN_VALUE;
                yield "$=Slice %s %s %s %s %s"
                        .formatted(
                                x,
                                model.argument(random.nextLong(-shape[axis], shape[axis] + 2)),
                                model.argument(
                                        random.nextBoolean()
                                                ? far
                                                : random.nextLong(-shape[axis] - 2, shape[axis] + 2)),
                                model.argument(spelled),
                                model.argument(step));
            }
            case SPLIT -> {
                long first = random.nextLong(shape[axis] + 1);
                yield "%s=Split %s %s axis=%d"
                        .formatted(
                                oneOf(random, "$,$r", "$r,$"), x, model.argument(first, shape[axis] - first), spelled);
            }
            case CONCATENATE -> {
                shape[axis] = random.nextInt(4);
                yield "$=Concat %s %s %s axis=%d"
                        .formatted(x, model.data(x.tensor().type(), shape), random.nextBoolean() ? x : "", spelled);
            }
            case EXPAND ->
                "$=Expand %s %s".formatted(x, model.argument(draw(random.nextInt(1, 5), () -> oneOf(random, 1, 1, 3))));
            case TILE -> "$=Tile %s %s".formatted(x, model.argument(draw(x.rank(), () -> oneOf(random, 1, 1, 2))));
            case PAD -> {
                String mode = oneOf(random, "constant", "constant", "edge", "reflect");
                long least = mode.equals("constant") && shape[axis] > 2 ? -1 : 0;
                yield "$=Pad %s %s %s %s mode=%s"
                        .formatted(
                                x,
                                model.argument(draw(2, () -> random.nextLong(least, Math.min(3, shape[axis])))),
                                model.data(x.tensor().type()),
                                model.argument(spelled),
                                mode);
            }
            case GATHER ->
                "$=Gather %s %s axis=%d"
                        .formatted(x, indices(model, shape[axis], draw(random.nextInt(3), model::size)), spelled);
            case GATHER_ELEMENTS -> {
                shape[axis] = model.size();
                yield "$=GatherElements %s %s axis=%d".formatted(x, indices(model, x.size(axis), shape), spelled);
            }
            case SCATTER -> {
                shape[axis] = model.size();
                yield "$=ScatterElements %s %s %s axis=%d reduction=%s"
                        .formatted(
                                x,
                                indices(model, x.size(axis), shape),
                                model.data(DataType.FLOAT32, shape),
                                spelled,
                                oneOf(random, "add", "max", "min"));
            }
            case RUNNING_SUM ->
                "$=CumSum %s %s exclusive=%d reverse=%d"
                        .formatted(x, model.argument(Tensor.scalar(spelled)), random.nextInt(2), random.nextInt(2));
            case TOP ->
                "%s=TopK %s %s axis=%d largest=%d"
                        .formatted(
                                oneOf(random, "$,$r", "$r,$"),
                                x,
                                model.argument(random.nextLong(1, shape[axis] + 1)),
                                spelled,
                                random.nextInt(2));
            case REDUCE, MEAN ->
                "$=Reduce%s %s %s keepdims=%d"
                        .formatted(
                                this == MEAN ? oneOf(random, "Mean", "L2") : oneOf(random, "Sum", "Max", "Min", "L1"),
                                x,
                                random.nextInt(5) == 0 ? "" : model.argument(spelled),
                                random.nextInt(2));
            case ARG ->
                "$=%s %s axis=%d select_last_index=%d"
                        .formatted(oneOf(random, "ArgMax", "ArgMin"), x, spelled, random.nextInt(2));
            case SOFTMAX -> "$=%s %s axis=%d".formatted(oneOf(random, "Softmax", "LogSoftmax"), x, spelled);
            case PRODUCT ->
                "$=MatMul %s %s".formatted(x, model.data(DataType.FLOAT32, shape[x.rank() - 1], model.size()));
            case CONVOLVE, CONVOLVE_TRANSPOSED -> convolution(model, x);
            case BATCH_NORMALISE ->
                "$v=Abs %s; $p=Add $v %s; $=BatchNormalization %s %s %s %s $p"
                        .formatted(
                                model.data(DataType.FLOAT32, shape[1]),
                                model.argument(Tensor.scalar(0.5f)),
                                x,
                                model.data(DataType.FLOAT32, shape[1]),
                                model.data(DataType.FLOAT32, shape[1]),
                                model.data(DataType.FLOAT32, shape[1]));
            case PAD_AND_POOL, AVERAGE_POOL -> {
                long[] pads = new long[2 * x.rank()];
                Arrays.setAll(pads, at -> at % x.rank() < 2 ? 0 : random.nextInt(3));
                // ONNX Runtime gives a result even for a window that fits nowhere.
                for (int at = 2; at < x.rank(); at++) {
                    pads[at] = Math.max(pads[at], 2 - shape[at]);
                }
                yield "$p=Pad %s %s; $=%s $p kernel_shape=%s%s"
                        .formatted(
                                x,
                                model.argument(pads),
                                this == AVERAGE_POOL ? "AveragePool" : "MaxPool",
                                list(x.rank() - 2, () -> 2),
                                window(random, x, 2));
            }
            // Subgraphs read earlier values that nothing else may need, and the branches may differ in rank.
            case BRANCH ->
                "$=If %s then_branch={$a=Neg %s} else_branch={$b=Identity %s}"
                        .formatted(model.data(DataType.BOOL), x, model.operand(FLOAT));
            case LOOP ->
                ("%s=Loop %s _ %s body={$i:int64[]; $go:bool[]; $a:any; $on=Identity $go; $b=Sub %s $a; $c=Abs $a;"
                                + " return $on $b $c}")
                        .formatted(
                                oneOf(random, "$,$r", "$r,$"),
                                model.argument(Tensor.scalar(oneOf(random, 1L, 3L, 10L))),
                                x,
                                partner(model, x));
            case RESIZE -> {
                float[] scales = new float[x.rank()];
                for (int at = 0; at < scales.length; at++) {
                    scales[at] = at < 2 ? 1 : oneOf(random, 2f, 2f, 0.5f, 1.5f);
                }
                yield "$=Resize %s _ %s %s"
                        .formatted(
                                x,
                                model.argument(Tensor.of(scales)),
                                oneOf(
                                        random,
                                        "mode=linear",
                                        "mode=nearest nearest_mode=floor coordinate_transformation_mode=asymmetric"));
            }
        };
    }

    private Predicate<Value> suits() {
        return switch (this) {
            case SIGN, ARITHMETIC, RESHAPE, UNSQUEEZE -> _ -> true;
            case SMOOTH, CLIP, BRANCH, LOOP -> FLOAT;
            case ROUND, HALF_PAIR, QUANTISE_PAIR -> EXACT;
            case CHOOSE, CAST -> Value::exact;
            case TRANSPOSE, RESHAPE_BY_SHAPE, SLICE, SPLIT, CONCATENATE, TILE -> AXES;
            case EXPAND, PAD, GATHER, GATHER_ELEMENTS -> FILLED;
            case SCATTER, RUNNING_SUM, REDUCE, MEAN, SOFTMAX, PRODUCT -> FLOAT.and(FILLED);
            case QUANTISED_PRODUCT, TOP, ARG -> EXACT.and(FILLED);
            case CONVOLVE, CONVOLVE_TRANSPOSED, BATCH_NORMALISE, PAD_AND_POOL, AVERAGE_POOL, RESIZE -> IMAGE;
        };
    }

    private String convolution(RandomModel model, Value x) {
        Random random = model.random;
        long channels = x.size(1);
        long groups = oneOf(random, 1L, 1L, channels, channels % 2 == 0 ? 2L : 1L);
        long filters = groups * (groups == 1 ? model.size() : random.nextInt(1, 4));
        long[] weights = draw(x.rank(), () -> random.nextInt(1, 4));
        weights[0] = this == CONVOLVE ? filters : channels;
        weights[1] = (this == CONVOLVE ? channels : filters) / groups;
        return "$=%s %s %s %s group=%d dilations=%s%s"
                .formatted(
                        this == CONVOLVE ? "Conv" : "ConvTranspose",
                        x,
                        model.data(DataType.FLOAT32, weights),
                        random.nextBoolean() ? model.data(DataType.FLOAT32, filters) : "",
                        groups,
                        list(x.rank() - 2, () -> oneOf(random, 1, 1, 1, 2)),
                        window(random, x, 3));
    }

    private static String window(Random random, Value x, int padBound) {
        return " strides=" + list(x.rank() - 2, () -> oneOf(random, 1, 1, 2)) + " pads="
                + list(2 * (x.rank() - 2), () -> random.nextInt(padBound));
    }

    /** The scales are coarse enough to round and fine enough to saturate. */
    private static String quantised(RandomModel model, Value x, String result) {
        Value scale = model.argument(Tensor.scalar(oneOf(model.random, 0.5f, 2f, 1f / 64)));
        Value zero = model.data(oneOf(model.random, DataType.INT8, DataType.UINT8));
        return "$q=QuantizeLinear %s %s %s; %s=DequantizeLinear $q %s %s"
                .formatted(x, scale, zero, result, scale, zero);
    }

    /** An earlier value of the same type and shape, or new data that broadcasts. */
    private static Value partner(RandomModel model, Value x) {
        if (model.random.nextBoolean()) {
            return model.operand(
                    other -> other.tensor().info().equals(x.tensor().info()));
        }
        return model.data(
                x.tensor().type(),
                Arrays.stream(x.tensor().shape())
                        .skip(model.random.nextInt(x.rank() + 1))
                        .map(size -> model.random.nextInt(3) == 0 ? 1 : size)
                        .toArray());
    }

    private static Value indices(RandomModel model, long extent, long[] shape) {
        long count = Arrays.stream(shape).reduce(1, Math::multiplyExact);
        return model.argument(Tensor.of(draw(count, () -> model.random.nextLong(-extent, extent)), shape));
    }

    private static long[] draw(long count, LongSupplier element) {
        return LongStream.generate(element).limit(count).toArray();
    }

    private static String list(int count, LongSupplier element) {
        return Arrays.toString(draw(count, element)).replace(" ", "");
    }

    @SafeVarargs
    private static <T> T oneOf(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
