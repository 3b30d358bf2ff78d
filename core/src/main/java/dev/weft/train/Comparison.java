package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A network's output beside the target of a batch, and the arithmetic of the losses and metrics that compare them. */
final class Comparison {
    static final String REGRESSION = "to predict numbers, use the mean squared error (mse) as the loss";

    private final GraphBuilder builder;
    private final Node output;
    private final Node target;
    private final DataType type;

    private Labelling labelling = Labelling.NONE;

    Comparison(GraphBuilder builder, Node output, Node target) {
        this.builder = builder;
        this.output = output;
        this.target = target;
        this.type = output.type().element();
        if (!type.isFloat()) {
            throw new WeftException("the network's first output is " + output.type() + ", but a loss needs floats");
        }
    }

    /** What the losses and metrics so far need of the target. */
    Labelling labelling() {
        return labelling;
    }

    /** The node at the first indices. */
    static Expr element(Node node, int operand) {
        return Expr.read(
                node.type().element(), operand, Formula.indices(node.type().rank()));
    }

    static Node cast(GraphBuilder builder, Node node, DataType to) {
        return node.type().element() == to
                ? node
                : builder.map(List.of(node), node.shape(), element(node, 0).cast(to));
    }

    private Tally total(Node terms) {
        return new Tally(
                builder.reduce(List.of(terms), List.of(), Reducer.SUM, terms.shape(), element(terms, 0)),
                terms.type().elementCount().constant());
    }

    /** Of a function of the output less the target. */
    Tally meanOfErrors(UnaryOperator<Expr> function) {
        return total(mapErrors(function));
    }

    Node squaredErrorGradient() {
        double count = (double) output.type().elementCount().constant();
        return mapErrors(error -> error.times(Expr.number(type, 2 / count)));
    }

    private Node mapErrors(UnaryOperator<Expr> function) {
        if (!squeezed(target.shape()).equals(squeezed(output.shape()))) {
            throw mismatch("must have the shape of the output");
        }
        Node expected = builder.reshape(target, output.shape());
        Expr error = element(output, 0).minus(element(expected, 1).cast(type));
        return builder.map(List.of(output, expected), output.shape(), function.apply(error));
    }

    private static List<Formula> squeezed(List<Formula> shape) {
        return shape.stream().filter(extent -> !extent.is(1)).toList();
    }

    private WeftException mismatch(String rule) {
        return new WeftException("the array \"" + Dataset.TARGET + "\" " + rule + ", but a batch of it is "
                + target.type() + " and the output is " + output.type());
    }

    Labels labels() {
        int rank = output.type().rank();
        // Where both fit: sequences have their classes last, and images before their rows.
        for (int axis : rank < 2 ? new int[0] : rank <= 3 ? new int[] {rank - 1, 1} : new int[] {1, rank - 1}) {
            List<Formula> rest = new ArrayList<>(output.shape());
            Formula extent = rest.remove(axis);
            if (!extent.is(1) && squeezed(rest).equals(squeezed(target.shape()))) {
                labelling = new Labelling(extent.constant(), false);
                return new Labels(axis, rest);
            }
        }
        if (!squeezed(output.shape()).equals(squeezed(target.shape()))) {
            throw mismatch("must have the shape of the output without its axis of classes");
        } else if (rank < 2 || output.shape().getLast().is(1)) {
            throw new WeftException("the output is " + output.type()
                    + ", one number for each label, but classifying needs a score for each of two or more classes; "
                    + REGRESSION);
        }
        labelling = new Labelling(output.shape().getLast().constant(), true);
        return new Labels(rank - 1, output.shape().subList(0, rank - 1));
    }

    /** The output as scores, and the target as the right class, or the classes' probabilities, for each row of them. */
    final class Labels {
        private final int axis;
        private final List<Formula> rows;
        private final List<Formula> classes = List.of(Formula.of(labelling.classes()));
        private final @Nullable Node probabilities;
        private final Node labels;

        // In a reduction over the classes, with the output and the labels as the first operands.
        private final Expr score;
        private final Expr label;
        private final Expr position;

        private Labels(int axis, List<Formula> rows) {
            this.axis = axis;
            this.rows = rows;
            List<Formula> subscripts = new ArrayList<>(Formula.indices(rows.size()));
            subscripts.add(axis, Formula.index(rows.size()));
            this.score = Expr.read(type, 0, subscripts);
            this.position = Expr.of(DataType.INT32, Formula.index(rows.size()));
            this.probabilities =
                    labelling.probabilities() ? cast(builder, builder.reshape(target, output.shape()), type) : null;
            this.labels = probabilities == null
                    ? cast(builder, builder.reshape(target, rows), DataType.INT32)
                    : likeliest(probabilities);
            this.label = element(labels, 1);
        }

        private Node likeliest(Node given) {
            Node most = builder.reduce(List.of(given), rows, Reducer.MAX, classes, element(given, 0));
            Expr first = Expr.select(
                    Expr.apply(Operator.EQUAL, element(given, 0), element(most, 1)),
                    position,
                    Expr.integer(DataType.INT32, labelling.classes()));
            return builder.reduce(List.of(given, most), rows, Reducer.MIN, classes, first);
        }

        /** A class that cannot occur may have a score of minus infinity. */
        private Node expectedScore() {
            if (probabilities == null) {
                return rightScore();
            }
            Expr zero = Expr.number(type, 0);
            Expr share = element(probabilities, 2);
            return reduce(Reducer.SUM, Expr.select(zero.lessThan(share), share.times(score), zero), probabilities);
        }

        private Node reduce(Reducer reducer, Expr body, Node... others) {
            List<Node> operands = new ArrayList<>(List.of(output, labels));
            operands.addAll(List.of(others));
            return builder.reduce(operands, rows, reducer, classes, body);
        }

        private Node largest() {
            return reduce(Reducer.MAX, score);
        }

        private Node sumOfExponentials() {
            return reduce(Reducer.SUM, Expr.apply(MathFunction.EXP, score.minus(element(largest(), 2))), largest());
        }

        private Node rightScore() {
            return reduce(
                    Reducer.SUM, Expr.select(Expr.apply(Operator.EQUAL, position, label), score, Expr.number(type, 0)));
        }

        Tally crossEntropy() {
            List<Node> parts = List.of(largest(), sumOfExponentials(), expectedScore());
            Expr margin = element(parts.get(0), 0).minus(element(parts.get(2), 2));
            return total(builder.map(parts, rows, margin.plus(Expr.apply(MathFunction.LOG, element(parts.get(1), 1)))));
        }

        /** The softmax less 1 at the label. Differentiating the loss would also go through the maximum, to cancel. */
        Node crossEntropyGradient() {
            List<Formula> row = new ArrayList<>(Formula.indices(rows.size() + 1));
            Expr own = Expr.of(DataType.INT32, row.remove(axis));
            Expr probability = Expr.apply(MathFunction.EXP, element(output, 0).minus(Expr.read(type, 2, row)))
                    .over(Expr.read(type, 3, row));
            Expr isRight = Expr.apply(Operator.EQUAL, own, Expr.read(DataType.INT32, 1, row));
            Expr difference = probabilities == null
                    ? Expr.select(isRight, probability.minus(Expr.number(type, 1)), probability)
                    : probability.minus(element(probabilities, 1));
            return builder.map(
                    List.of(output, probabilities == null ? labels : probabilities, largest(), sumOfExponentials()),
                    output.shape(),
                    difference.times(Expr.number(
                            type, 1.0 / (double) Formula.product(rows).constant())));
        }

        /** The share of rows in which fewer than that many classes come before the right one. Of equals, the first wins. */
        Tally amongBest(int count) {
            Expr right = element(rightScore(), 2);
            Expr tied = Expr.apply(Operator.AND, Expr.apply(Operator.EQUAL, score, right), position.lessThan(label));
            Node before =
                    reduce(Reducer.SUM, indicator(Expr.apply(Operator.OR, right.lessThan(score), tied)), rightScore());
            return total(builder.map(
                    List.of(before), rows, indicator(element(before, 0).lessThan(Expr.number(type, count)))));
        }

        private Expr indicator(Expr condition) {
            return Expr.select(condition, Expr.number(type, 1), Expr.number(type, 0));
        }
    }
}
