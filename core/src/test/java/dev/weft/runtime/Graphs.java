package dev.weft.runtime;

import static dev.weft.tensor.DataType.FLOAT32;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Origin;
import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.graph.TensorType;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** Small graphs with symbolic sizes, written the way an importer would: one step a node. */
public final class Graphs {
    private Graphs() {}

    public static GraphBuilder builder() {
        GraphBuilder builder = new GraphBuilder("test");
        builder.at(new Origin.OnnxNode("", "Test", 0));
        return builder;
    }

    /** Numbers are fixed extents and strings are symbols. */
    public static List<Formula> shape(Object... extents) {
        return Arrays.stream(extents)
                .map(extent ->
                        extent instanceof Number size ? Formula.of(size.longValue()) : Formula.symbol((String) extent))
                .toList();
    }

    public static Expr read(int operand, int... indices) {
        return Expr.read(
                FLOAT32,
                operand,
                Arrays.stream(indices).mapToObj(Formula::index).toList());
    }

    /** Multiples of a quarter in [-1, 1], whose sums of products are exact in any order. */
    public static Tensor quarters(DataType type, long seed, long... shape) {
        Random random = new Random(seed);
        Tensor tensor = Tensor.zeros(type, shape);
        for (long element = 0; element < tensor.elementCount(); element++) {
            Scalars.store(tensor.data(), type, element, Scalars.fromDouble(type, (random.nextInt(9) - 4) / 4.0));
        }
        return tensor;
    }

    /** Queries [b, q, heads * width] attend to keys and values [b, k, heads * width], with a bias [b, k]. */
    public static Graph attention(int heads, int width) {
        GraphBuilder b = builder();
        Node query = heads(b, b.input("query", new TensorType(FLOAT32, shape("b", "q", heads * width))), heads, width);
        Node key = heads(b, b.input("key", new TensorType(FLOAT32, shape("b", "k", heads * width))), heads, width);
        Node value = heads(b, b.input("value", new TensorType(FLOAT32, shape("b", "k", heads * width))), heads, width);
        Node bias = b.input("bias", new TensorType(FLOAT32, shape("b", "k")));
        List<Formula> square = shape("b", heads, "q", "k");
        List<Formula> rows = shape("b", heads, "q");
        Expr element = read(0, 0, 1, 2, 3);
        Node scores = b.reduce(
                List.of(query, key),
                square,
                Reducer.SUM,
                shape(width),
                read(0, 0, 1, 2, 4).times(read(1, 0, 1, 3, 4)));
        Node biased = b.map(List.of(scores, bias), square, element.plus(read(1, 0, 3)));
        Node highest = b.reduce(List.of(biased), rows, Reducer.MAX, shape("k"), element);
        Node raised =
                b.map(List.of(biased, highest), square, Expr.apply(MathFunction.EXP, element.minus(read(1, 0, 1, 2))));
        Node total = b.reduce(List.of(raised), rows, Reducer.SUM, shape("k"), element);
        Node weights = b.map(List.of(raised, total), square, element.over(read(1, 0, 1, 2)));
        Node mixed = b.reduce(
                List.of(weights, value),
                shape("b", heads, "q", width),
                Reducer.SUM,
                shape("k"),
                read(0, 0, 1, 2, 4).times(read(1, 0, 1, 4, 3)));
        Node back = b.map(List.of(mixed), shape("b", "q", heads, width), read(0, 0, 2, 1, 3));
        b.output("context", b.reshape(back, shape("b", "q", heads * width)));
        return b.build();
    }

    private static Node heads(GraphBuilder b, Node flat, int heads, int width) {
        Formula batch = flat.shape().get(0);
        Formula length = flat.shape().get(1);
        Node split = b.reshape(flat, List.of(batch, length, Formula.of(heads), Formula.of(width)));
        return b.map(List.of(split), List.of(batch, Formula.of(heads), length, Formula.of(width)), read(0, 0, 2, 1, 3));
    }
}
