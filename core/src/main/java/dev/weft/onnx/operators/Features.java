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
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operators that prepare numeric features, which lie along the last axis. */
enum Features implements OnnxOperator {
    ArrayFeatureExtractor("1: X Y"),
    Binarizer("1: X threshold=float"),
    FeatureVectorizer("1: X* inputdimensions=ints!"),
    Imputer("1: X imputed_value_floats=floats imputed_value_int64s=ints replaced_value_float=float"
            + " replaced_value_int64=int"),
    Normalizer("1: X norm=string"),
    Scaler("1: X offset=floats scale=floats");

    private final String signatures;

    Features(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String domain() {
        return MACHINE_LEARNING;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public @Nullable String unsupported(NodeProto node) {
        String norm = node.text("norm", "MAX");
        return List.of("MAX", "L1", "L2").contains(norm) ? null : "norm=" + norm;
    }

    @Override
    public List<Value> lower(Call call) throws Underdetermined {
        Value x = this == ArrayFeatureExtractor ? call.input(0) : call.require(call.input(0), Operator.ADD);
        return List.of(
                switch (this) {
                    case ArrayFeatureExtractor -> extract(call, x, call.input(1));
                    case Binarizer -> binarize(call, x);
                    case FeatureVectorizer -> vectorize(call);
                    case Imputer -> impute(call, x);
                    case Normalizer -> normalize(call, call.cast(x, DataType.FLOAT32));
                    case Scaler -> scale(call, x);
                });
    }

    /** A vector is one row. */
    static Value matrix(Call call, Value x) {
        if (x.rank() != 1 && x.rank() != 2) {
            throw call.fail("its input must be a vector or a matrix");
        }
        return x.rank() == 2 ? x : call.reshape(x, List.of(Formula.ONE, x.extent(0)));
    }

    private static Value extract(Call call, Value x, Value indices) {
        call.require(indices, indices.element() == DataType.INT64);
        Value rows = x.rank() < 2 ? matrix(call, x) : x;
        int axis = rows.rank() - 1;
        Formula count = indices.type().elementCount();
        List<Formula> shape = new ArrayList<>(rows.shape());
        shape.set(axis, count);
        Step step = call.step(shape);
        List<Expr> subscripts = new ArrayList<>();
        for (Formula index : Formula.indices(axis)) {
            subscripts.add(Expr.of(index));
        }
        Expr.Site site =
                new Expr.Site(call.node().origin(), call.node().inputs().getFirst(), x.rank() - 1);
        subscripts.add(
                new Expr.Checked(step.read(call.reshape(indices, List.of(count))), rows.extent(axis), false, site));
        return step.map(step.gather(rows, subscripts));
    }

    private static Value binarize(Call call, Value x) {
        Step step = call.step(x.shape());
        DataType compared = x.element().isFloat() ? x.element() : DataType.FLOAT64;
        Expr threshold = Expr.number(compared, call.node().number("threshold", 0));
        return step.map(threshold.lessThan(step.read(x).cast(compared)).cast(x.element()));
    }

    /** Each input is cut or padded with zeros to its declared width. */
    private static Value vectorize(Call call) throws Underdetermined {
        List<Long> widths = call.integers("inputdimensions");
        if (widths.size() != call.inputs().size() || widths.stream().anyMatch(width -> width < 0)) {
            throw call.fail("inputdimensions must have a width for each input");
        }
        Value[] parts = new Value[widths.size()];
        for (int position = 0; position < parts.length; position++) {
            Value x = call.require(call.input(position), Operator.ADD);
            x = x.rank() > 2 ? Expansion.of(call, "Flatten").on(x) : matrix(call, x);
            Step step = call.step(List.of(x.extent(0), Formula.of(widths.get(position))));
            Expr given = Expr.of(Formula.index(1)).lessThan(Expr.of(x.extent(1)));
            Expr element = step.read(x, step.indices()).cast(DataType.FLOAT32);
            parts[position] = step.map(Expr.select(given, element, Expr.number(DataType.FLOAT32, 0)));
        }
        return Expansion.of(call, "Concat").with("axis", 1).on(parts).as(DataType.FLOAT32);
    }

    private static Value impute(Call call, Value x) {
        DataType type = x.element();
        float replaced = call.node().number("replaced_value_float", 0);
        Step step = call.step(x.shape());
        Expr element = step.read(x);
        Expr marker = type.isFloat()
                ? Expr.number(type, replaced)
                : Expr.integer(type, call.node().integer("replaced_value_int64", 0));
        Expr missing = type.isFloat() && Float.isNaN(replaced)
                ? Expr.apply(Operator.NOT_EQUAL, element, element)
                : Expr.apply(Operator.EQUAL, element, marker);
        Expr imputed = perFeature(call, step, x, type.isFloat() ? "imputed_value_floats" : "imputed_value_int64s");
        return step.map(Expr.select(missing, imputed.cast(type), element));
    }

    private static Value scale(Call call, Value x) {
        DataType type = x.element() == DataType.FLOAT64 ? DataType.FLOAT64 : DataType.FLOAT32;
        Step step = call.step(x.shape());
        Expr value = step.read(x).cast(type);
        value = call.has("offset")
                ? value.minus(perFeature(call, step, x, "offset").cast(type))
                : value;
        value = call.has("scale")
                ? value.times(perFeature(call, step, x, "scale").cast(type))
                : value;
        return step.map(value.cast(DataType.FLOAT32)).as(DataType.FLOAT32);
    }

    /** An attribute with one value, or with one for each feature. */
    private static Expr perFeature(Call call, Step step, Value x, String name) {
        return step.read(x.rank() == 0 ? call.scalar(name) : call.get(name));
    }

    private static Value normalize(Call call, Value x) {
        String norm = call.node().text("norm", "MAX");
        Value rows = matrix(call, x);
        Axes row = Axes.of(rows, List.of(1), true);
        Value divisor = switch (norm) {
            case "MAX" -> row.reduce(call, Reducer.MAX, rows);
            case "L1" -> row.reduce(call, Reducer.SUM, call.apply(Operator.ABS, rows));
            default ->
                call.apply(Operator.SQRT, row.reduce(call, Reducer.SUM, call.apply(Operator.MULTIPLY, rows, rows)));
        };
        Step step = call.step(rows.shape());
        Expr isZero = Expr.apply(Operator.EQUAL, step.read(divisor), Expr.number(DataType.FLOAT32, 0));
        Expr quotient = step.read(rows).over(Expr.select(isZero, Expr.number(DataType.FLOAT32, 1), step.read(divisor)));
        return call.reshape(step.map(quotient), x.shape()).as(DataType.FLOAT32);
    }
}
