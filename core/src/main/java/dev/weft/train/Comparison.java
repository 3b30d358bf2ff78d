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

/** A network's output beside the target of a batch, and the arithmetic of the losses and metrics that compare them. */
final class Comparison {
    private final GraphBuilder builder;
    private final Node output;
    private final Node target;
    private final DataType type;

    /** 0 until the target has been taken as labels. */
    private long classes;

    Comparison(GraphBuilder builder, Node output, Node target) {
        this.builder = builder;
        this.output = output;
        this.target = target;
        this.type = output.type().element();
        if (!type.isFloat()) {
            throw new WeftException("the network's first output is " + output.type() + ", but a loss needs floats");
        }
    }

    /** The number of classes that each label must be one of; 0 if nothing reads the target as labels. */
    long classes() {
        return classes;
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
        if (!target.type().element().isInteger() && target.type().element() != DataType.BOOL) {
            throw mismatch("must hold integer labels");
        }
        int rank = output.type().rank();
        // Where both fit: sequences have their classes last, and images before their rows.
        for (int axis : rank < 2 ? new int[0] : rank <= 3 ? new int[] {rank - 1, 1} : new int[] {1, rank - 1}) {
            List<Formula> rest = new ArrayList<>(output.shape());
            Formula extent = rest.remove(axis);
            if (squeezed(rest).equals(squeezed(target.shape()))) {
                classes = extent.constant();
                return new Labels(axis, rest);
            }
        }
        throw mismatch("must have the shape of the output without its axis of classes");
    }

    /** The output as scores, and the target as the right class for each row of them. */
    final class Labels {
        private final int axis;
        private final List<Formula> rows;
        private final Node labels;

        // In a reduction over the classes, with the output and the labels as the first operands.
        private final Expr score;
        private final Expr label;
        private final Expr position;

        private Labels(int axis, List<Formula> rows) {
            this.axis = axis;
            this.rows = rows;
            this.labels = cast(builder, builder.reshape(target, rows), DataType.INT32);
            List<Formula> subscripts = new ArrayList<>(Formula.indices(rows.size()));
            subscripts.add(axis, Formula.index(rows.size()));
            this.score = Expr.read(type, 0, subscripts);
            this.label = element(labels, 1);
            this.position = Expr.of(DataType.INT32, Formula.index(rows.size()));
        }

        private Node reduce(Reducer reducer, Expr body, Node... others) {
            List<Node> operands = new ArrayList<>(List.of(output, labels));
            operands.addAll(List.of(others));
            return builder.reduce(operands, rows, reducer, List.of(Formula.of(classes)), body);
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
            List<Node> parts = List.of(largest(), sumOfExponentials(), rightScore());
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
            Expr difference = Expr.select(isRight, probability.minus(Expr.number(type, 1)), probability);
            return builder.map(
                    List.of(output, labels, largest(), sumOfExponentials()),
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
