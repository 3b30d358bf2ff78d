package dev.weft.onnx.operators;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operators that move blocks of an image or parts of a sequence. */
enum Rearrangement implements OnnxOperator {
    DepthToSpace("1: X blocksize=int! 11: X blocksize=int! mode=string"),
    SpaceToDepth("1: X blocksize=int!"),
    ReverseSequence("10: X sequence_lens batch_axis=int time_axis=int"),
    CenterCropPad("18: X shape axes=ints"),
    Col2Im("18: X image_shape block_shape dilations=ints pads=ints strides=ints");

    private final String signatures;

    Rearrangement(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Choices.unknown(node, "mode: DCR CRD");
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = call.input(0);
        return List.of(
                switch (this) {
                    case DepthToSpace -> depthToSpace(call, x, blockSize(call, x));
                    case SpaceToDepth -> spaceToDepth(call, x, blockSize(call, x));
                    case ReverseSequence -> reverse(call, Shapes.requireRankFrom(call, "its input", x, 2));
                    case CenterCropPad -> centre(call, x);
                    case Col2Im -> fold(call, call.require(Shapes.requireRank(call, "its input", x, 3), Operator.ADD));
                });
    }

    private static Formula blockSize(Call call, Value x) {
        Shapes.requireRank(call, "its input", x, 4);
        return Formula.of(Choices.positive(call, "blocksize", 1));
    }

    private static Value depthToSpace(Call call, Value x, Formula block) {
        Formula area = block.times(block);
        Formula depth = Shapes.divide(call, "the channels", x.extent(1), area);
        Step step = call.step(List.of(x.extent(0), depth, x.extent(2), block, x.extent(3), block));
        List<Formula> at = step.indices();
        Formula within = at.get(3).times(block).plus(at.get(5));
        Formula channel = call.node().text("mode", "DCR").equals("DCR")
                ? within.times(depth).plus(at.get(1))
                : at.get(1).times(area).plus(within);
        return call.reshape(
                step.map(step.read(x, List.of(at.get(0), channel, at.get(2), at.get(4)))),
                List.of(
                        x.extent(0),
                        depth,
                        x.extent(2).times(block),
                        x.extent(3).times(block)));
    }

    private static Value spaceToDepth(Call call, Value x, Formula block) throws Underdetermined {
        Formula height = Shapes.divide(call, "the height", x.extent(2), block);
        Formula width = Shapes.divide(call, "the width", x.extent(3), block);
        Value blocks = call.reshape(x, List.of(x.extent(0), x.extent(1), height, block, width, block));
        return call.reshape(
                Expansion.of(call, "Transpose")
                        .with("perm", List.of(0, 3, 5, 1, 2, 4))
                        .on(blocks),
                List.of(x.extent(0), x.extent(1).times(block).times(block), height, width));
    }

    private static Value reverse(Call call, Value x) {
        long batch = call.node().integer("batch_axis", 1);
        if ((batch != 0 && batch != 1) || call.node().integer("time_axis", 0) != 1 - batch) {
            throw call.fail("batch_axis and time_axis must be 0 and 1, in either order");
        }
        int time = 1 - (int) batch;
        Value lengths = Shapes.indices(call, "sequence_lens");
        Shapes.require(call, "sequence_lens", lengths, List.of(x.extent(1 - time)));
        Step step = call.step(x.shape());
        Expr length = step.read(lengths, List.of(Formula.index(1 - time))).cast(DataType.INT64);
        Expr now = Expr.of(Formula.index(time));
        // A length that is negative or too long makes a subscript that fails its check.
        Expr reversed = Expr.apply(Operator.OR, now.lessThan(length), length.lessThan(Expr.of(Formula.ZERO)));
        Expr source = Expr.select(reversed, Algebra.plus(length.minus(now), -1), now);
        return step.map(step.gather(x, Algebra.replacing(Algebra.subscripts(step.indices()), time, source)));
    }

    private static Value centre(Call call, Value x) throws Underdetermined {
        List<Integer> axes = call.has("axes") ? call.axes("axes", x.rank()) : Axes.from(0, x);
        List<Formula> wanted = Shapes.sizes(call, "shape", axes.size());
        List<Formula> shape = new ArrayList<>(x.shape());
        List<Formula> source = new ArrayList<>(Formula.indices(x.rank()));
        Expr inside = Expr.bool(true);
        for (int entry = 0; entry < axes.size(); entry++) {
            int axis = axes.get(entry);
            Formula excess = x.extent(axis).minus(wanted.get(entry));
            Formula cropped = excess.max(Formula.ZERO).dividedBy(2);
            Formula padded = excess.times(-1).max(Formula.ZERO).dividedBy(2);
            shape.set(axis, wanted.get(entry));
            source.set(axis, Formula.index(axis).plus(cropped).minus(padded));
            if (!call.sizes().isAtMost(Formula.ZERO, excess)) {
                inside = Algebra.and(inside, Algebra.isWithin(Expr.of(source.get(axis)), x.extent(axis)));
            }
        }
        Step step = call.step(shape);
        return step.map(Algebra.where(inside, step.read(call.require(x, x.logical() != DataType.STRING), source)));
    }

    /** Adds the blocks into a padded image, in which a row holds one pixel of all images and channels. */
    private static Value fold(Call call, Value x) throws Underdetermined {
        List<Formula> image = call.extents("image_shape");
        int rank = image.size();
        List<Formula> block = Shapes.sizes(call, "block_shape", rank);
        Formula channels = Shapes.divide(call, "axis 1", x.extent(1), Formula.product(block));
        List<Formula> shape = new ArrayList<>(List.of(x.extent(0), channels));
        shape.addAll(image);
        Expr zero = Expr.number(x.element(), 0);
        Value blank =
                Shapes.requireRankFrom(call, "the result", call.step(shape).map(zero), 3);
        List<Formula> places = new Window(call, blank, block).shape(block);
        Formula count = Formula.product(places.subList(rank, 2 * rank));
        call.equate(x.extent(2), count, "match the number of blocks with the image");

        List<Long> strides = Window.attribute(call, "strides", rank, 1);
        List<Long> dilations = Window.attribute(call, "dilations", rank, 1);
        List<Long> pads = Window.attribute(call, "pads", 2 * rank, 0);
        List<Formula> padded = new ArrayList<>();
        List<Formula> pixel = new ArrayList<>();
        List<Formula> source = new ArrayList<>();
        for (int axis = 0; axis < rank; axis++) {
            padded.add(image.get(axis).plus(pads.get(axis) + pads.get(rank + axis)));
            Formula start = Formula.index(rank + axis).times(strides.get(axis));
            pixel.add(start.plus(Formula.index(axis).times(dilations.get(axis))));
            source.add(Formula.index(2 + axis).plus(pads.get(axis)));
        }
        Value positions = call.step(places).map(Expr.of(Algebra.flatten(pixel, padded)));
        Value columns = call.reshape(x, List.of(x.extent(0), channels, Formula.product(places)));
        Value updates =
                Expansion.of(call, "Transpose").with("perm", List.of(2, 0, 1)).on(columns);
        Collections.addAll(padded, x.extent(0), channels);
        Value sums = Scattering.scatter(call, Reducer.SUM, call.step(padded).map(zero), rank, positions, updates);
        Collections.addAll(source, Formula.index(0), Formula.index(1));
        Step step = call.step(shape);
        return step.map(step.read(sums, source));
    }
}
