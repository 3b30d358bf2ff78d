package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.as;
import static dev.weft.onnx.operators.Algebra.like;
import static dev.weft.onnx.operators.Algebra.plus;
import static dev.weft.onnx.operators.Algebra.times;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operators that sample images at points which are data. A grid lists a point's coordinates from the last axis on. */
enum Warping implements OnnxOperator {
    AffineGrid("20: theta size align_corners=int"),
    GridSample("16: X grid align_corners=int mode=string padding_mode=string"),
    DeformConv("19: X W offset B? mask? kernel_shape=ints dilations=ints pads=ints strides=ints group=int"
            + " offset_group=int");

    /** A point takes up to 4 taps along each axis, so the work is exponential in their number. */
    private static final int MAXIMUM_SPATIAL_RANK = 8;

    private final String signatures;

    Warping(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Choices.unknown(
                node, "mode: linear bilinear nearest cubic bicubic", "padding_mode: zeros border reflection");
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = call.input(0);
        if (this != AffineGrid && Window.spatialRank(call, x) > MAXIMUM_SPATIAL_RANK) {
            throw call.fail("X has more than " + MAXIMUM_SPATIAL_RANK + " spatial axes");
        }
        return List.of(
                switch (this) {
                    case AffineGrid -> grid(call, call.require(x, MathFunction.EXP));
                    case GridSample -> sample(call, x, call.require(call.input(1), MathFunction.EXP));
                    case DeformConv -> convolve(call, call.require(x, MathFunction.EXP), call.input(1));
                });
    }

    private static boolean alignsCorners(Call call) {
        return call.node().integer("align_corners", 0) != 0;
    }

    private static Value grid(Call call, Value theta) throws Underdetermined {
        List<Formula> size = call.extents("size");
        int rank = size.size() - 2;
        if (rank != 2 && rank != 3) {
            throw call.fail("size must have 4 or 5 entries");
        }
        Shapes.require(call, "theta", theta, List.of(size.getFirst(), Formula.of(rank), Formula.of(rank + 1L)));
        List<Formula> shape = new ArrayList<>(size);
        shape.remove(1);
        shape.add(Formula.of(rank));
        Step step = call.step(shape);
        List<Formula> entry = List.of(Formula.index(0), Formula.index(rank + 1), Formula.of(rank));
        Expr sum = step.read(theta, entry);
        for (int axis = 1; axis <= rank; axis++) {
            Formula twice = Formula.index(axis).times(2).plus(1).minus(shape.get(axis));
            Formula span = alignsCorners(call) ? shape.get(axis).plus(-1).max(Formula.ONE) : shape.get(axis);
            Expr coordinate = as(theta.element(), twice).over(as(theta.element(), span));
            sum = sum.plus(coordinate.times(step.read(theta, Algebra.replacing(entry, 2, Formula.of(rank - axis)))));
        }
        return step.map(sum);
    }

    private static Value sample(Call call, Value x, Value grid) throws Underdetermined {
        int rank = x.rank() - 2;
        List<Formula> outputs =
                Shapes.requireRank(call, "grid", grid, x.rank()).shape().subList(1, rank + 1);
        Shapes.require(call, "grid", grid, joined(List.of(x.extent(0)), outputs, Formula.listOf(rank)));
        String mode = call.node().text("mode", "linear");
        Sampler sampler = new Sampler(
                mode.equals("nearest")
                        ? null
                        : mode.endsWith("cubic") ? Filter.cubic(Filter.USUAL_SLOPE) : Filter.LINEAR,
                switch (call.node().text("padding_mode", "zeros")) {
                    case "zeros" -> Sampler.Outside.ZEROS;
                    case "border" -> Sampler.Outside.BORDER;
                    default ->
                        alignsCorners(call) ? Sampler.Outside.MIRRORED_AT_CENTRES : Sampler.Outside.MIRRORED_AT_EDGES;
                });
        Value flat = call.reshape(grid, List.of(x.extent(0), Formula.product(outputs), Formula.of(rank)));
        List<Value> points = new ArrayList<>();
        for (int axis = 0; axis < rank; axis++) {
            Step step = call.step(flat.shape().subList(0, 2));
            Expr given = step.read(flat, List.of(Formula.index(0), Formula.index(1), Formula.of(rank - 1L - axis)));
            points.add(step.map(inPixels(call, given, x.extent(2 + axis), sampler)));
        }
        call.require(x, x.logical() != DataType.STRING);
        boolean exact = x.element().isFloat() || sampler.filter() == null;
        Value images = exact && x.element() != DataType.BOOL ? x : call.cast(x, DataType.FLOAT64);
        Value samples =
                Expansion.of(call, "Transpose").with("perm", List.of(0, 2, 1)).on(sampler.sample(call, images, points));
        return call.reshape(call.cast(samples, x.element()), joined(x.shape().subList(0, 2), outputs, List.of()));
    }

    private static Expr inPixels(Call call, Expr given, Formula extent, Sampler sampler) {
        Expr last = as(given.type(), extent.plus(-1));
        Expr point = alignsCorners(call)
                ? times(plus(given, 1), 0.5).times(last)
                : times(plus(plus(given, 1).times(as(given.type(), extent)), -1), 0.5);
        if (sampler.outside() != Sampler.Outside.BORDER) {
            return point;
        }
        Expr clamped = Algebra.max(Algebra.min(point, last), like(point, 0));
        return Expr.select(Algebra.atMost(Algebra.abs(given), like(given, 1)), point, clamped);
    }

    /** Samples under each tap of the kernel, and then contracts with the weights. */
    private static Value convolve(Call call, Value x, Value weights) throws Underdetermined {
        int rank = x.rank() - 2;
        call.requireSameType(x, Shapes.requireRank(call, "W", weights, x.rank()));
        List<Formula> kernel = weights.shape().subList(2, x.rank());
        if (call.has("kernel_shape")) {
            List<Formula> stated = Shapes.sizes(call, "kernel_shape", rank);
            Shapes.require(call, "W", weights, joined(weights.shape().subList(0, 2), stated, List.of()));
        }
        List<Formula> outputs = new Window(call, x, kernel).shape(List.of());
        Formula batch = x.extent(0);
        Formula taps = Formula.product(kernel);
        Formula places = Formula.product(outputs);
        Formula sets = Formula.of(Choices.positive(call, "offset_group", 1));
        Formula shared = Shapes.divide(call, "the channels", x.extent(1), sets);

        Value images = call.reshape(
                x, joined(List.of(batch.times(sets), shared), x.shape().subList(2, x.rank()), List.of()));
        Value offsets = Shapes.require(
                call,
                "offset",
                call.get("offset"),
                joined(List.of(batch, sets.times(taps).times(rank)), outputs, List.of()));
        call.requireSameType(x, offsets);
        List<Value> points = displaced(call, offsets, images.extent(0), kernel, outputs);
        Value samples = call.reshape(
                new Sampler(Filter.LINEAR, Sampler.Outside.ZEROS).sample(call, images, points),
                List.of(batch, sets, taps, places, shared));
        if (call.has("mask")) {
            Value mask = Shapes.require(
                    call, "mask", call.get("mask"), joined(List.of(batch, sets.times(taps)), outputs, List.of()));
            samples = call.apply(
                    Operator.MULTIPLY, samples, call.reshape(mask, Algebra.replacing(samples.shape(), 4, Formula.ONE)));
        }

        Formula groups = Formula.of(Choices.positive(call, "group", 1));
        Formula filters = Shapes.divide(call, "the filters", weights.extent(0), groups);
        Formula depth = weights.extent(1);
        call.equate(x.extent(1), depth.times(groups), "match the channels of X and W");
        Value columns = Expansion.of(call, "Transpose")
                .with("perm", List.of(0, 3, 2, 1, 4))
                .on(samples);
        Value sums = Expansion.of(call, "Einsum")
                .with("equation", "nptgc,gfct->ngfp")
                .on(
                        call.reshape(columns, List.of(batch, places, taps, groups, depth)),
                        call.reshape(weights, List.of(groups, filters, depth, taps)));
        if (call.has("B")) {
            Value bias = Shapes.require(call, "B", call.get("B"), List.of(weights.extent(0)));
            sums = call.apply(Operator.ADD, sums, call.reshape(bias, List.of(groups, filters, Formula.ONE)));
        }
        return call.reshape(sums, joined(List.of(batch, weights.extent(0)), outputs, List.of()));
    }

    /** For each spatial axis, where each tap lies at each place of the output. */
    private static List<Value> displaced(
            Call call, Value offsets, Formula images, List<Formula> kernel, List<Formula> outputs) {
        int rank = kernel.size();
        List<Long> strides = Window.attribute(call, "strides", rank, 1);
        List<Long> dilations = Window.attribute(call, "dilations", rank, 1);
        List<Long> pads = Window.attribute(call, "pads", 2 * rank, 0);
        List<Formula> shape = joined(List.of(images), kernel, outputs);
        Value split = call.reshape(offsets, joined(shape.subList(0, 1 + rank), Formula.listOf(rank), outputs));
        List<Value> points = new ArrayList<>();
        for (int axis = 0; axis < rank; axis++) {
            Step step = call.step(shape);
            List<Formula> entry = step.indices();
            entry.add(1 + rank, Formula.of(axis));
            Formula start =
                    Formula.index(1 + rank + axis).times(strides.get(axis)).plus(-pads.get(axis));
            Formula regular = start.plus(Formula.index(1 + axis).times(dilations.get(axis)));
            points.add(call.reshape(
                    step.map(as(offsets.element(), regular).plus(step.read(split, entry))),
                    List.of(images, Formula.product(shape.subList(1, shape.size())))));
        }
        return points;
    }

    private static List<Formula> joined(List<Formula> first, List<Formula> second, List<Formula> third) {
        List<Formula> shape = new ArrayList<>(first);
        shape.addAll(second);
        shape.addAll(third);
        return shape;
    }
}
