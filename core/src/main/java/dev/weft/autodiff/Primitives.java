package dev.weft.autodiff;

import static dev.weft.autodiff.Derivatives.equal;
import static dev.weft.autodiff.Derivatives.nonZero;
import static dev.weft.autodiff.Reductions.oneIfZero;
import static dev.weft.autodiff.Reductions.withoutZero;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.graph.Primitive;
import dev.weft.graph.Reducer;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The gradients of scans and scatters. A sort gives positions, and a random stream has no operand. */
final class Primitives {
    private final Scope scope;
    private final Node node;
    private final Node gradient;

    Primitives(Scope scope, Node node, Node gradient) {
        this.scope = scope;
        this.node = node;
        this.gradient = gradient;
    }

    Node ofOperand(int position) {
        return node.op() instanceof Primitive.Scan scan
                ? ofScan(scan)
                : ofScatter((Primitive.Scatter) node.op(), position == 0);
    }

    private Node ofScan(Primitive.Scan scan) {
        Primitive.Scan back = new Primitive.Scan(Reducer.SUM, scan.exclusive(), !scan.reverse());
        if (scan.reducer() == Reducer.SUM) {
            return scan(back, scope.read(gradient));
        }
        if (scan.reducer() != Reducer.PRODUCT) {
            throw new WeftException(node.origins().getFirst().describe("a running extreme has no gradient"));
        }
        // With a line's first zero taken for 1, the products hold what that zero multiplies.
        Expr x = scope.read(node.operands().getFirst());
        Expr earlierZeros = scope.read(scan(new Primitive.Scan(Reducer.SUM, true, scan.reverse()), oneIfZero(x)));
        Expr isAfterZero = nonZero(earlierZeros);
        Node mended = scan(scan, Expr.select(isAfterZero, x, withoutZero(x)));
        Expr usual = scope.read(scan(back, scope.read(gradient).times(scope.read(node))));
        Expr atZero = scope.read(scan(back, scope.read(gradient).times(scope.read(mended))));
        Term term = Term.of(Expr.select(nonZero(x), usual.over(x), atZero)).where(Guards.of(isAfterZero, false));
        return scope.map(node.shape(), term.orZero());
    }

    private Node scan(Primitive.Scan scan, Expr element) {
        return scope.builder.primitive(scan, List.of(scope.map(node.shape(), element)), node.type());
    }

    private Node ofScatter(Primitive.Scatter scatter, boolean ofData) {
        Node data = node.operands().getFirst();
        Node updates = node.operands().getLast();
        Node own = ofData ? data : updates;
        Term term = Term.of(atResult(gradient, ofData));
        Expr start = Expr.of(Formula.of(-1));
        Expr turn = Expr.of(Formula.index(0));
        Term share = switch (scatter.reducer()) {
            case null -> {
                Node last = scatter(null, Formula.ONE, start, turn);
                yield term.where(equal(atResult(last, ofData), ofData ? start : turn));
            }
            case SUM -> term;
            case MIN, MAX -> {
                Expr none = Expr.of(updates.type().extent(0));
                Node first = scatter(
                        Reducer.MIN,
                        data.type().extent(1),
                        Expr.select(Reductions.attains(scope.read(data), scope.read(node)), start, none),
                        Expr.select(Reductions.attains(scope.read(updates), atResult(node, false)), turn, none));
                yield term.where(equal(atResult(first, ofData), ofData ? start : turn));
            }
            case PRODUCT ->
                Reductions.ofFactor(
                        term,
                        scope.read(own),
                        atResult(scatter(Reducer.SUM, Reductions::oneIfZero), ofData),
                        atResult(scatter(Reducer.PRODUCT, Reductions::withoutZero), ofData));
        };
        return scope.map(own.shape(), share.orZero());
    }

    /** The element of a tensor with the result's rows that an element of the data, or of the updates, goes into. */
    private Expr atResult(Node tensor, boolean fromData) {
        Expr row = fromData
                ? Expr.of(Formula.index(0))
                : scope.read(node.operands().get(1));
        return scope.gather(tensor, row, Expr.of(tensor.type().extent(1).is(1) ? Formula.ZERO : Formula.index(1)));
    }

    private Node scatter(Reducer reducer, UnaryOperator<Expr> change) {
        return scatter(
                reducer,
                node.type().extent(1),
                change.apply(scope.read(node.operands().getFirst())),
                change.apply(scope.read(node.operands().getLast())));
    }

    /** Other data and updates, at the same positions. */
    private Node scatter(@Nullable Reducer reducer, Formula width, Expr data, Expr update) {
        Node positions = node.operands().get(1);
        Node start = scope.map(List.of(node.type().extent(0), width), data);
        Node updates = scope.map(List.of(positions.type().extent(0), width), update);
        Primitive.Scatter scatter = new Primitive.Scatter(reducer, ((Primitive.Scatter) node.op()).origin());
        return scope.builder.primitive(scatter, List.of(start, positions, updates), start.type());
    }
}
