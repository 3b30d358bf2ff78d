package dev.weft.optimize;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.optimize.Factors.Padded;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * Computes a convolution with many small groups, whose filters would not fill a vector, with a group in each lane. Its
 * data are first copied so that the groups lie innermost, and its result is read the other way round. The layout must
 * be chosen already.
 */
final class SpreadGroups implements Rule {
    @Override
    public String name() {
        return "SPREAD_GROUPS";
    }

    @Override
    public Node apply(GraphBuilder builder, Node node) {
        Factors factors = Factors.of(node, DataType.FLOAT32);
        int filter = node.type().rank() - 1;
        if (factors == null || filter < 1 || !InnerAxes.isConvolution(node)) {
            return node;
        }
        // With one filter in each, the groups are innermost already.
        int group = Expressions.uses(factors.first, filter) ? filter : filter - 1;
        Formula filters = node.shape().get(filter);
        boolean few = group == filter
                ? !node.domain().getLast().is(1)
                : filters.isConstant() && !filters.is(1) && !InnerAxes.fillsVector(filters);
        if (!few || !InnerAxes.fillsVector(node.shape().get(group)) || !Expressions.uses(factors.second, group)) {
            return node;
        }
        Padded padded = Padded.of(factors.first);
        Formula channels = node.domain().getLast();
        Formula channel = Formula.index(node.domain().size() - 1);
        if (!(padded.element() instanceof Expr.Read read)
                || read.formulas() == null
                || read.subscripts().isEmpty()
                || !read.subscripts()
                        .getLast()
                        .equals(Expr.of(Formula.index(group).times(channels).plus(channel)))
                || !factors.operand(read)
                        .shape()
                        .getLast()
                        .equals(node.shape().get(group).times(channels))) {
            return node;
        }
        Expr element = read;
        if (!channels.is(1)) {
            List<Formula> subscripts = new ArrayList<>(Objects.requireNonNull(read.formulas()));
            subscripts.set(subscripts.size() - 1, channel);
            subscripts.add(Formula.index(group));
            Node spread =
                    spread(builder, factors, factors.operand(read), node.shape().get(group), channels);
            element = factors.read(spread, subscripts);
        }
        Expr term = padded.with(element, Expr.number(DataType.FLOAT32, 0)).times(factors.second);
        if (group == filter) {
            return factors.sum(builder, node.shape(), factors.reduced(), term);
        }
        Node sums = factors.sum(
                builder,
                swapped(node.shape(), group),
                factors.reduced(),
                Expressions.withIndices(
                        term, swapped(Formula.indices(node.domain().size()), group)));
        return factors.map(builder, node.shape(), factors.read(sums, swapped(Formula.indices(filter + 1), group)));
    }

    private static Node spread(GraphBuilder builder, Factors factors, Node data, Formula groups, Formula channels) {
        int last = data.type().rank() - 1;
        List<Formula> shape = new ArrayList<>(data.shape());
        shape.set(last, channels);
        shape.add(groups);
        List<Formula> subscripts = new ArrayList<>(Formula.indices(last));
        subscripts.add(Formula.index(last + 1).times(channels).plus(Formula.index(last)));
        return factors.map(builder, shape, factors.read(data, subscripts));
    }

    private static List<Formula> swapped(List<Formula> items, int first) {
        List<Formula> copy = new ArrayList<>(items);
        Collections.swap(copy, first, first + 1);
        return copy;
    }
}
