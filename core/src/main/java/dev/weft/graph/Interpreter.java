package dev.weft.graph;

import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/**
 * Defines what a graph means, slowly and plainly. It is the oracle of the tests and folds small constants; it never
 * stands in for a target. Sums and products of floats accumulate in double.
 */
public final class Interpreter {
    private final Node node;
    private final List<Tensor> operands;
    private final ToLongFunction<Atom> symbols;
    private final long[] extents;
    private final long[] point;
    private final IdentityHashMap<Expr, Long> valuesAtPoint = new IdentityHashMap<>();

    private Interpreter(Node node, List<Tensor> operands, ToLongFunction<Atom> symbols) {
        this.node = node;
        this.operands = operands;
        this.symbols = symbols;
        this.point = new long[node.domain().size()];
        this.extents = new TensorType(node.type().element(), node.domain()).evaluate(this::valueOf);
    }

    /** The outputs in order. The inputs must have the graph's types. */
    public static List<Tensor> run(Graph graph, List<Tensor> inputs) {
        ToLongFunction<Atom> symbols = graph.bind(inputs);
        if (symbols == null) {
            throw new WeftException("the sizes of " + inputs + " do not fit the graph " + graph.name());
        }
        Map<Node, Tensor> values = new HashMap<>();
        for (int position = 0; position < inputs.size(); position++) {
            Node input = graph.inputs().get(position);
            values.put(input, inputs.get(position).reinterpret(input.type().element()));
        }
        for (Node node : graph.nodes()) {
            if (!values.containsKey(node)) {
                List<Tensor> operands = new ArrayList<>();
                for (Node operand : node.operands()) {
                    operands.add(lookUp(values, operand));
                }
                values.put(node, evaluate(node, operands, symbols));
            }
        }
        List<Tensor> outputs = new ArrayList<>();
        for (Graph.Output output : graph.outputs()) {
            outputs.add(lookUp(values, output.node()).reinterpret(output.declared()));
        }
        return outputs;
    }

    /** The value of one node that is not an input. */
    public static Tensor evaluate(Node node, List<Tensor> operands, Map<Atom, Long> symbols) {
        return evaluate(node, operands, symbol -> lookUp(symbols, symbol));
    }

    private static Tensor evaluate(Node node, List<Tensor> operands, ToLongFunction<Atom> symbols) {
        return switch (node.op()) {
            case Op.Input input -> throw new IllegalStateException("no value was given for " + input.name());
            case Op.Constant _ -> node.loadConstant();
            case Op.Reshape _ -> operands.getFirst().reshape(node.type().evaluate(symbols));
            case Op.Comprehension op -> new Interpreter(node, operands, symbols).compute(op);
            case Primitive primitive ->
                PrimitiveInterpreter.evaluate(
                        primitive,
                        operands,
                        Tensor.zeros(node.type().element(), node.type().evaluate(symbols)));
        };
    }

    private static <K, V> V lookUp(Map<K, V> map, K key) {
        V value = map.get(key);
        if (value == null) {
            throw new IllegalStateException("no value for " + key);
        }
        return value;
    }

    private long valueOf(Atom variable) {
        return variable instanceof Atom.Index(int number) ? point[number] : symbols.applyAsLong(variable);
    }

    private Tensor compute(Op.Comprehension op) {
        DataType type = node.type().element();
        Tensor result = Tensor.zeros(type, node.type().evaluate(this::valueOf));
        Reducer reducer = op.reducer();
        for (long element = 0; element < result.elementCount(); element++) {
            moveTo(element, 0, result.rank());
            long value = reducer == null ? evaluate(op.body()) : reduce(reducer, op.body(), result.rank());
            Scalars.store(result.data(), type, element, value);
        }
        return result;
    }

    private long reduce(Reducer reducer, Expr body, int firstIndex) {
        DataType wide = body.type().isFloat() ? DataType.FLOAT64 : body.type();
        long terms = 1;
        for (int index = firstIndex; index < extents.length; index++) {
            terms = Math.multiplyExact(terms, extents[index]);
        }
        long total = reducer.identity(wide).bits();
        for (long term = 0; term < terms; term++) {
            moveTo(term, firstIndex, extents.length);
            total = Scalars.apply(
                    reducer.operator(), wide, wide, total, Scalars.cast(body.type(), wide, evaluate(body)));
        }
        return Scalars.cast(wide, body.type(), total);
    }

    /** Sets the indices in {@code [first, end)} to their row-major position number {@code flat}. */
    private void moveTo(long flat, int first, int end) {
        long rest = flat;
        for (int index = end - 1; index >= first; index--) {
            point[index] = rest % extents[index];
            rest /= extents[index];
        }
        valuesAtPoint.clear();
    }

    private long evaluate(Expr expr) {
        return switch (expr) {
            case Expr.Literal literal -> literal.bits();
            case Expr.Indexed indexed -> indexed.formula().evaluate(this::valueOf);
            case Expr.Read read -> read(read);
            case Expr.Checked checked -> check(checked);
            case Expr.Apply apply -> {
                Long known = valuesAtPoint.get(apply);
                long value = known != null ? known : apply(apply);
                valuesAtPoint.put(apply, value);
                yield value;
            }
        };
    }

    private long read(Expr.Read read) {
        Tensor tensor = operands.get(read.operand());
        long element = 0;
        for (int axis = 0; axis < tensor.rank(); axis++) {
            long subscript = evaluate(read.subscripts().get(axis));
            if (subscript < 0 || subscript >= tensor.size(axis)) {
                throw new IllegalStateException(node + " reads " + subscript + " of " + tensor + " without a check");
            }
            element = element * tensor.size(axis) + subscript;
        }
        return Scalars.load(tensor.data(), read.type(), element);
    }

    private long check(Expr.Checked checked) {
        DataType type = checked.subscript().type();
        long subscript = evaluate(checked.subscript());
        long extent = checked.extent().evaluate(this::valueOf);
        long position = checked.fromEnd() && type.isSigned() && subscript < 0 ? subscript + extent : subscript;
        if (position < 0 || position >= extent) {
            throw new WeftException(checked.site().describe(Scalars.toString(type, subscript), extent));
        }
        return position;
    }

    private long apply(Expr.Apply apply) {
        if (apply.operation() == Operator.SELECT) {
            return evaluate(apply.argument(evaluate(apply.argument(0)) != 0 ? 1 : 2));
        }
        long[] values = new long[apply.arguments().size()];
        for (int position = 0; position < values.length; position++) {
            values[position] = evaluate(apply.argument(position));
        }
        if (apply.operation() instanceof Operator operator && operator.isIntegerDivision() && values[1] == 0) {
            throw new WeftException(node.origins().getFirst().describe("integer division by zero"));
        }
        return Scalars.apply(apply.operation(), apply.arguments().getLast().type(), apply.type(), values);
    }
}
