package dev.weft.tc;

import dev.weft.graph.Assumption;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Reducer;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Builds the graph of a def whose ranges are known. A statement becomes one comprehension over the box that it visits.
 * If that is only part of the target, or the statement continues an earlier value, a map then merges the two.
 */
final class Lowering {
    private final Sizes sizes;
    private final GraphBuilder builder;
    /** The latest value of each tensor. */
    private final Map<String, Node> values = new HashMap<>();

    private Lowering(String name, Sizes sizes) {
        this.sizes = sizes;
        this.builder = new GraphBuilder(name);
    }

    /**
     * @param ranges of each statement's indices
     * @param continued the results whose old contents are further inputs
     */
    static Graph lower(Definition definition, Sizes sizes, List<List<Interval>> ranges, List<String> continued) {
        Lowering lowering = new Lowering(definition.name(), sizes);
        lowering.builder.at(definition.origin());
        for (Port input : definition.inputs()) {
            lowering.input(input.name(), input.name());
        }
        for (String result : continued) {
            lowering.input(result, "old " + result);
        }
        for (int position = 0; position < ranges.size(); position++) {
            lowering.statement(definition.statements().get(position), ranges.get(position));
        }
        for (Port output : definition.outputs()) {
            lowering.builder.output(output.name(), lowering.value(output.name()));
        }
        for (Assumption assumption : sizes.assumptions()) {
            lowering.builder.assume(assumption);
        }
        return lowering.builder.build();
    }

    private void input(String tensor, String inputName) {
        values.put(tensor, builder.input(inputName, sizes.type(tensor)));
    }

    private Node value(String tensor) {
        return Objects.requireNonNull(values.get(tensor), tensor);
    }

    private void statement(Statement statement, List<Interval> ranges) {
        String target = statement.target().text();
        builder.at(statement.target().origin());
        List<Formula> shape = sizes.type(target).shape();
        List<Interval> box = ranges.subList(0, statement.rank());
        Node old = values.get(target);
        if (isEmpty(statement.outputIndices(), ranges)) {
            Expr zero = Expr.number(statement.value().type(), 0);
            values.put(target, old != null && statement.earlier() != null ? old : builder.map(List.of(), shape, zero));
            return;
        }
        Node visited = visit(statement, ranges);
        boolean replacesAll = visited.shape().equals(shape) && (old == null || !statement.continues());
        values.put(target, replacesAll ? visited : merge(statement, shape, box, visited, old));
    }

    private static boolean isEmpty(long indices, List<Interval> ranges) {
        for (long rest = indices; rest != 0; rest &= rest - 1) {
            if (ranges.get(Long.numberOfTrailingZeros(rest)).isEmpty()) {
                return true;
            }
        }
        return false;
    }

    /** The statement's value over its box, whose corner is moved to the origin. */
    private Node visit(Statement statement, List<Interval> ranges) {
        List<Formula> domain = new ArrayList<>();
        Map<Integer, Formula> indices = new HashMap<>();
        for (long rest = statement.outputIndices() | statement.reductionIndices(); rest != 0; rest &= rest - 1) {
            int index = Long.numberOfTrailingZeros(rest);
            Interval range = ranges.get(index);
            indices.put(
                    index, (range.length().is(1) ? Formula.ZERO : Formula.index(domain.size())).plus(range.first()));
            domain.add(range.length());
        }
        List<Formula> shape = domain.subList(0, statement.rank());
        List<Formula> reduced = domain.subList(statement.rank(), domain.size());
        Reducer reducer = reduced.isEmpty() ? null : statement.reducer();
        if (reducer != null && isEmpty(statement.reductionIndices(), ranges)) {
            return builder.map(
                    List.of(), shape, reducer.identity(statement.value().type()));
        }
        BodyLowering lowering = new BodyLowering(statement.value(), sizes, indices, domain);
        Expr body = lowering.lower(statement.value());
        List<Node> operands = new ArrayList<>();
        for (String tensor : lowering.tensors()) {
            operands.add(value(tensor));
        }
        return builder.trusted(operands, shape, new Op.Comprehension(reduced, reducer, body));
    }

    private Node merge(Statement statement, List<Formula> shape, List<Interval> box, Node visited, @Nullable Node old) {
        DataType type = statement.value().type();
        List<Formula> inBox = new ArrayList<>();
        for (Interval range : box) {
            inBox.add(Formula.index(inBox.size()).minus(range.first()));
        }
        Expr before = Expr.read(type, 1, Formula.indices(shape.size()));
        Expr body = Expr.read(type, 0, inBox);
        if (old != null && statement.continues()) {
            body = Expr.apply(Objects.requireNonNull(statement.reducer()).operator(), before, body);
        }
        Expr outside = statement.earlier() == null ? Expr.number(type, 0) : before;
        for (int axis = shape.size() - 1; axis >= 0; axis--) {
            Expr index = Expr.of(Formula.index(axis));
            Interval range = box.get(axis);
            if (!shape.get(axis).equals(range.end())) {
                body = Expr.select(index.lessThan(Expr.of(range.end())), body, outside);
            }
            if (!range.first().is(0)) {
                body = Expr.select(index.lessThan(Expr.of(range.first())), outside, body);
            }
        }
        return builder.map(old == null ? List.of(visited) : List.of(visited, old), shape, body);
    }
}
