package dev.weft.onnx.operators;

import static dev.weft.onnx.operators.Algebra.like;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.MathFunction;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Step;
import dev.weft.onnx.lower.Value;
import java.util.List;

/** What ONNX called experimental and dropped with opset 10. Files from Core ML, Keras and early PyTorch still hold them. */
enum Experimental implements OnnxOperator {
    Affine("1: X alpha=float beta=float"),
    Scale("1: input scale=float"),
    ScaledTanh("1: input alpha=float! beta=float!"),
    ParametricSoftplus("1: X alpha=float! beta=float!"),
    ImageScaler("1: input scale=float bias=floats"),
    Crop("1: input border=ints! scale=ints"),
    DynamicSlice("1: data starts ends axes?");

    private final String signatures;

    Experimental(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        NodeProto node = call.node();
        Value input = call.input(0);
        if (this == Crop || this == DynamicSlice) {
            return List.of(this == Crop ? crop(call, input) : Slicing.slice(call, input));
        }
        Step step = call.step(call.require(input, MathFunction.EXP).shape());
        Expr x = step.read(input);
        Expr alpha = like(x, node.number("alpha", 1));
        Expr beta = like(x, node.number("beta", 0));
        Expr scale = like(x, node.number("scale", 1));
        return List.of(step.map(
                switch (this) {
                    case Affine -> x.times(alpha).plus(beta);
                    case ScaledTanh ->
                        Expr.apply(MathFunction.TANH, x.times(beta)).times(alpha);
                    case ParametricSoftplus ->
                        Activation.softplus(x.times(beta)).times(alpha);
                    default -> call.has("bias") ? x.times(scale).plus(step.read(bias(call, input))) : x.times(scale);
                }));
    }

    private static Value bias(Call call, Value image) {
        Formula channels = Shapes.requireRank(call, "input", image, 4).extent(1);
        Value bias = Shapes.require(call, "bias", call.get("bias"), List.of(channels));
        return Binary.alignAt(call, call.cast(bias, image.element()), 1, 4);
    }

    /** The border is left, top, right and bottom. A scale is the height and width to keep, in place of the last two. */
    private static Value crop(Call call, Value image) throws Underdetermined {
        Shapes.requireRank(call, "input", image, 4);
        List<Formula> border = Shapes.sizes(call, "border", 4);
        List<Formula> kept = call.has("scale") ? Shapes.sizes(call, "scale", 2) : null;
        List<Formula> shape = image.shape();
        List<Formula> subscripts = Formula.indices(4);
        for (int axis = 2; axis < 4; axis++) {
            Formula before = border.get(3 - axis);
            Formula needed = before.plus(kept != null ? kept.get(axis - 2) : border.get(5 - axis));
            if (!call.sizes().assumeAtMost(needed, image.extent(axis))) {
                throw call.fail("axis " + axis + " is too short to crop: it needs " + needed + " elements");
            }
            Formula extent =
                    kept != null ? kept.get(axis - 2) : image.extent(axis).minus(needed);
            shape = Algebra.replacing(shape, axis, extent);
            subscripts = Algebra.replacing(subscripts, axis, Formula.index(axis).plus(before));
        }
        Step step = call.step(shape);
        return step.map(step.read(image, subscripts));
    }
}
