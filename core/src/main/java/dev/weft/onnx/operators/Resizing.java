package dev.weft.onnx.operators;

import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operator;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Value;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operators that sample a tensor on an evenly spaced grid of another size. */
enum Resizing implements OnnxOperator {
    Resize("10: X scales mode=string"
            + " 11: X roi? scales? sizes?" + Resizing.USUAL
            + " 18: X roi? scales? sizes? antialias=int axes=ints keep_aspect_ratio_policy=string" + Resizing.USUAL),
    Upsample("1: X mode=string height_scale=float! width_scale=float! 7: X mode=string scales=floats!"
            + " 9: X scales mode=string");

    private static final String USUAL = " mode=string coordinate_transformation_mode=string nearest_mode=string"
            + " cubic_coeff_a=float exclude_outside=int extrapolation_value=float";

    private final String signatures;

    Resizing(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        return Choices.unknown(
                node,
                this == Resize ? "mode: nearest linear cubic" : "mode: nearest linear bilinear",
                "nearest_mode: round_prefer_floor round_prefer_ceil floor ceil",
                "keep_aspect_ratio_policy: stretch not_larger not_smaller",
                "coordinate_transformation_mode: half_pixel half_pixel_symmetric pytorch_half_pixel align_corners"
                        + " asymmetric tf_half_pixel_for_nn tf_crop_and_resize");
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = call.input(0);
        String mode = call.node().text("mode", "nearest");
        boolean nearest = mode.equals("nearest");
        boolean wide = x.element().bytes() > (x.element().isFloat() ? 4 : 2);
        DataType type = wide && !nearest ? DataType.FLOAT64 : DataType.FLOAT32;
        List<Integer> listed = call.has("axes") ? call.axes("axes", x.rank()) : Axes.from(0, x);
        Resampling resampling = new Resampling(call, listed);
        List<ResizedAxis> axes = new ArrayList<>();
        List<Float> region = resampling.crops() ? fixedRegion(call, listed.size()) : List.of();
        for (ResizedAxis axis : resizedAxes(call, x, listed, type)) {
            int entry = listed.indexOf(axis.axis());
            boolean whole = !resampling.crops()
                    || (!region.isEmpty() && region.get(entry) == 0 && region.get(listed.size() + entry) == 1);
            if (axis.factor() != 1 || !whole) {
                axes.add(axis);
            }
        }
        axes.sort((a, b) -> Integer.compare(turn(a), turn(b)));
        Value y;
        if (nearest || axes.isEmpty()) {
            y = resampling.nearest(x, axes);
        } else {
            Filter filter = mode.equals("cubic")
                    ? Filter.cubic(call.node().number("cubic_coeff_a", Filter.USUAL_SLOPE))
                    : Filter.LINEAR;
            y = call.cast(call.require(x, Operator.ADD), type);
            for (ResizedAxis axis : axes) {
                y = resampling.interpolate(y, axis, filter);
            }
            y = call.cast(x.element().isFloat() ? y : call.apply(Operator.ROUND_EVEN, y), x.element());
        }
        return List.of(resampling.crops() ? resampling.extrapolate(y, axes) : y);
    }

    /** A pass along the last axis gathers single elements, so it comes where the tensor is smallest. */
    private static int turn(ResizedAxis axis) {
        boolean shrinks = axis.shrinkage().isConstant() && !axis.shrinkage().is(1);
        return shrinks ? Integer.MIN_VALUE + axis.axis() : -axis.axis();
    }

    private List<ResizedAxis> resizedAxes(Call call, Value x, List<Integer> listed, DataType type)
            throws Underdetermined {
        NodeProto node = call.node();
        if (this == Upsample && call.opset() < 7) {
            List<Float> scales = List.of(1f, 1f, node.number("height_scale", 1), node.number("width_scale", 1));
            return ResizedAxis.byScales(call, x, listed, scales, type);
        }
        if (isGiven(call, "scales") == isGiven(call, "sizes")) {
            throw call.fail("exactly one of scales and sizes must be given");
        }
        if (isGiven(call, "scales")) {
            return ResizedAxis.byScales(call, x, listed, ResizedAxis.numbers(call, call.get("scales")), type);
        }
        List<ResizedAxis> stretched = ResizedAxis.bySizes(call, x, listed, call.extents("sizes"), type);
        String policy = node.text("keep_aspect_ratio_policy", "stretch");
        return policy.equals("stretch") ? stretched : ResizedAxis.keepingAspect(stretched, policy.equals("not_larger"));
    }

    /** Opset 11 leaves an argument out by making it empty. */
    private static boolean isGiven(Call call, String name) throws Underdetermined {
        if (!call.has(name)) {
            return false;
        }
        Formula count = call.get(name).type().elementCount();
        if (!count.isConstant()) {
            throw new Underdetermined();
        }
        return !count.is(0);
    }

    /** The region of interest, or nothing if only a run knows it. */
    private static List<Float> fixedRegion(Call call, int axes) {
        Value region = call.get("roi");
        Shapes.require(call, "roi", region, Formula.listOf(2L * axes));
        try {
            return ResizedAxis.numbers(call, region);
        } catch (Underdetermined varies) {
            return List.of();
        }
    }
}
