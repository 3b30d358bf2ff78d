package dev.weft.onnx.write;

import dev.weft.graph.Atom;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Reducer;
import dev.weft.graph.Scalars;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Writes a graph of comprehensions as an ONNX function of standard operators. Each part of a body becomes a tensor with
 * an axis for every index, of extent 1 where the part does not use it, or else a scalar. So both arms of a choice are
 * computed, and a subscript is clamped where Weft would check it.
 */
public final class FunctionWriter {
    /** The first with Einsum, and with Min and Max of integers. */
    private static final int OLDEST_OPSET = 12;

    private final NodeWriter out;
    private final Map<Node, String> tensors = new HashMap<>();
    private final Map<Atom, String> sizes = new HashMap<>();

    // Of the comprehension at hand.
    private final Map<Expr, String> parts = new HashMap<>();
    private final Map<Atom, String> atoms = new HashMap<>();
    private List<Formula> domain = List.of();
    private List<Node> operands = List.of();

    /** ONNX's standard operators cannot say it. The message names what. */
    public static final class Untranslatable extends Exception {
        private static final long serialVersionUID = 1L;

        Untranslatable(String what) {
            super(what, null, false, false);
        }
    }

    private FunctionWriter(NodeWriter out) {
        this.out = out;
    }

    /** A FunctionProto for the first output of a graph, with a text as its documentation. */
    public static Message function(String domain, String name, String text, Graph graph, long opset)
            throws Untranslatable {
        if (opset < OLDEST_OPSET) {
            throw new Untranslatable("comprehensions in opset " + opset + "; they need " + OLDEST_OPSET);
        }
        FunctionWriter writer = new FunctionWriter(new NodeWriter(name, opset));
        Message function = new Message().add(1, name);
        for (int position = 0; position < graph.inputs().size(); position++) {
            function.add(4, graph.inputName(position));
            writer.input(graph.inputs().get(position), graph.inputName(position));
        }
        for (Node node : graph.nodes()) {
            if (node.op() instanceof Op.Comprehension op) {
                writer.tensors.put(node, writer.comprehension(node, op));
            } else if (!(node.op() instanceof Op.Input)) {
                throw new IllegalStateException("the language gave " + node.op());
            }
        }
        function.add(
                5,
                writer.out.node(
                        "Identity", writer.tensor(graph.outputs().getFirst().node())));
        writer.out.nodes().forEach(node -> function.add(7, node));
        return function.add(8, text).add(9, Messages.opset("", opset)).add(10, domain);
    }

    private String tensor(Node node) {
        return Objects.requireNonNull(tensors.get(node));
    }

    private void input(Node node, String name) {
        tensors.put(node, name);
        for (int axis = 0; axis < node.shape().size(); axis++) {
            Atom symbol = node.shape().get(axis).asAtom();
            if (symbol != null && !sizes.containsKey(symbol)) {
                sizes.put(symbol, out.node("Gather", out.node("Shape", name), integer(axis)));
            }
        }
    }

    private String comprehension(Node node, Op.Comprehension op) throws Untranslatable {
        parts.clear();
        atoms.clear();
        domain = node.domain();
        operands = node.operands();
        int rank = node.shape().size();
        if (op.reducer() == Reducer.SUM
                && op.body() instanceof Expr.Apply product
                && product.operation() == Operator.MULTIPLY
                && product.type().isFloat()
                && domain.size() <= 'z' - 'a'
                && product.arguments().stream().allMatch(factor -> axes(uses(factor)).length > 0)
                && axes(index -> index >= rank && !Expressions.uses(product, index)).length == 0) {
            return expand(contract(product, rank), node.shape());
        }
        String body = expand(expression(op.body()), domain);
        Reducer reducer = op.reducer();
        if (reducer == null) {
            return body;
        }
        String kind = switch (reducer) {
            case SUM -> "Sum";
            case PRODUCT -> "Prod";
            case MIN -> "Min";
            case MAX -> "Max";
        };
        DataType type = op.body().type();
        long[] reduced = axes(index -> index >= rank);
        return type == DataType.BOOL
                ? out.cast(out.reduce(kind, out.cast(body, DataType.INT32), false, reduced), type)
                : out.reduce(kind, body, false, reduced);
    }

    /** A sum of products never holds all its terms. */
    private String contract(Expr.Apply product, int rank) throws Untranslatable {
        List<String> factors = new ArrayList<>();
        for (Expr factor : product.arguments()) {
            factors.add(out.squeeze(expression(factor), axes(uses(factor).negate())));
        }
        String equation = letters(uses(product.argument(0))) + "," + letters(uses(product.argument(1))) + "->"
                + letters(uses(product).and(index -> index < rank));
        String sums = out.node("Einsum", Map.of("equation", equation), factors.toArray(String[]::new));
        return out.unsqueeze(sums, axes(uses(product).negate().and(index -> index < rank)));
    }

    private static IntPredicate uses(Expr part) {
        return index -> Expressions.uses(part, index);
    }

    private long[] axes(IntPredicate wanted) {
        return IntStream.range(0, domain.size()).filter(wanted).asLongStream().toArray();
    }

    private String letters(IntPredicate wanted) {
        StringBuilder letters = new StringBuilder();
        for (long axis : axes(wanted)) {
            letters.append((char) ('a' + axis));
        }
        return letters.toString();
    }

    private String expand(String value, List<Formula> shape) {
        if (shape.isEmpty()) {
            return value;
        }
        String[] extents =
                shape.stream().map(extent -> out.unsqueeze(formula(extent), 0)).toArray(String[]::new);
        return out.node("Expand", value, out.node("Concat", Map.of("axis", 0), extents));
    }

    private String integer(long value) {
        return out.constant(Tensor.scalar(value));
    }

    private String formula(Formula formula) {
        String sum = formula.constant() != 0 || formula.isConstant() ? integer(formula.constant()) : null;
        for (Formula.Term term : formula.terms()) {
            String product = term.coefficient() == 1 ? null : integer(term.coefficient());
            for (Atom factor : term.factors()) {
                product = product == null ? atom(factor) : out.node("Mul", product, atom(factor));
            }
            sum = sum == null ? product : out.node("Add", sum, Objects.requireNonNull(product));
        }
        return Objects.requireNonNull(sum);
    }

    private String atom(Atom atom) {
        String value = atoms.get(atom);
        if (value == null) {
            value = switch (atom) {
                case Atom.Symbol _ -> Objects.requireNonNull(sizes.get(atom));
                case Atom.Index(int number) ->
                    out.unsqueeze(
                            out.node("Range", integer(0), formula(domain.get(number)), integer(1)),
                            axes(index -> index != number));
                case Atom.Binary(Atom.Kind kind, Formula left, Formula right) ->
                    switch (kind) {
                        case QUOTIENT -> floorDivide(formula(left), formula(right.max(Formula.ONE)));
                        case REMAINDER -> out.node("Mod", formula(left), formula(right.max(Formula.ONE)));
                        case MINIMUM -> out.node("Min", formula(left), formula(right));
                        case MAXIMUM -> out.node("Max", formula(left), formula(right));
                    };
            };
            atoms.put(atom, value);
        }
        return value;
    }

    private String floorDivide(String left, String right) {
        return out.node("Div", out.node("Sub", left, out.node("Mod", left, right)), right);
    }

    private String expression(Expr part) throws Untranslatable {
        String value = parts.get(part);
        if (value == null) {
            value = switch (part) {
                case Expr.Literal(DataType type, long bits) -> {
                    Tensor scalar = Tensor.zeros(type);
                    Scalars.store(scalar.data(), type, 0, bits);
                    yield out.constant(scalar);
                }
                case Expr.Indexed(DataType type, Formula formula) -> out.cast(formula(formula), type);
                case Expr.Checked checked -> out.cast(expression(checked.subscript()), DataType.INT64);
                case Expr.Read read -> read(read);
                case Expr.Apply apply -> apply(apply);
            };
            parts.put(part, value);
        }
        return value;
    }

    private String read(Expr.Read read) throws Untranslatable {
        Node operand = operands.get(read.operand());
        List<Integer> order = new ArrayList<>();
        for (Expr subscript : read.subscripts()) {
            Formula formula = subscript.asFormula();
            if (formula != null
                    && formula.asAtom() instanceof Atom.Index(int number)
                    && !order.contains(number)
                    && domain.get(number).equals(operand.shape().get(order.size()))) {
                order.add(number);
            } else {
                return gather(read, operand);
            }
        }
        if (order.isEmpty()) {
            return tensor(operand);
        }
        long[] permutation = order.stream().sorted().mapToLong(order::indexOf).toArray();
        return out.unsqueeze(out.transpose(tensor(operand), permutation), axes(index -> !order.contains(index)));
    }

    private String gather(Expr.Read read, Node operand) throws Untranslatable {
        String flat = integer(0);
        for (int axis = 0; axis < read.subscripts().size(); axis++) {
            Formula extent = operand.shape().get(axis);
            String subscript = out.cast(expression(read.subscripts().get(axis)), DataType.INT64);
            String clamped = out.node("Min", out.node("Max", subscript, integer(0)), formula(extent.plus(-1)));
            flat = out.node("Add", out.node("Mul", flat, formula(extent)), clamped);
        }
        return out.node("Gather", out.reshape(tensor(operand), -1), flat);
    }

    private String apply(Expr.Apply apply) throws Untranslatable {
        String[] in = new String[apply.arguments().size()];
        for (int position = 0; position < in.length; position++) {
            in[position] = expression(apply.argument(position));
        }
        return switch (apply.operation()) {
            case Operator operator -> operator(operator, apply.type(), in);
            case MathFunction function -> function(function, apply.type(), in);
            case DotProduct product -> throw new Untranslatable(product.toString());
        };
    }

    private String operator(Operator operator, DataType type, String[] in) throws Untranslatable {
        boolean logical = type == DataType.BOOL;
        return switch (operator) {
            case ADD -> out.node("Add", in);
            case SUBTRACT -> out.node("Sub", in);
            case MULTIPLY -> out.node("Mul", in);
            case DIVIDE, TRUNCATE_DIVIDE -> out.node("Div", in);
            case NEGATE -> out.node("Neg", in);
            case MIN, LESSER -> out.node(logical ? "And" : "Min", in);
            case MAX, GREATER -> out.node(logical ? "Or" : "Max", in);
            case ABS, SQRT, FLOOR, CEIL, LESS, EQUAL -> out.node(capitalized(operator), in);
            case FMA -> out.node("Add", out.node("Mul", in[0], in[1]), in[2]);
            case TRUNCATE -> out.node("Mul", out.node("Sign", in), out.node("Floor", out.node("Abs", in)));
            case ROUND_EVEN -> out.node("Round", in);
            case FLOOR_DIVIDE -> floorDivide(in[0], in[1]);
            case FLOOR_MODULO -> out.node("Mod", in);
            case TRUNCATE_REMAINDER -> out.node("Mod", Map.of("fmod", 1), in);
            case LESS_EQUAL -> out.node("LessOrEqual", in);
            case NOT_EQUAL -> out.node("Not", out.node("Equal", in));
            case SELECT ->
                // ONNX Runtime has no Where of bools.
                logical
                        ? out.node("Or", out.node("And", in[0], in[1]), out.node("And", out.node("Not", in[0]), in[2]))
                        : out.node("Where", in);
            case CAST -> out.cast(in[0], type);
            case AND, OR, XOR, NOT -> {
                if (!logical) {
                    throw new Untranslatable("a bitwise " + operator);
                }
                yield out.node(capitalized(operator), in);
            }
            case SHIFT_LEFT, SHIFT_RIGHT, REINTERPRET -> throw new Untranslatable(operator.toString());
        };
    }

    private String function(MathFunction function, DataType type, String[] in) throws Untranslatable {
        return switch (function) {
            case ACOS, ACOSH, ASIN, ASINH, ATAN, ATANH, COS, COSH, ERF, EXP, LOG, POW, SIN, SINH, TAN, TANH ->
                out.node(capitalized(function), in);
            case FMAX -> out.node("Max", in);
            case FMIN -> out.node("Min", in);
            case FMOD -> out.node("Mod", Map.of("fmod", 1), in);
            case RSQRT -> out.node("Reciprocal", out.node("Sqrt", in));
            case EXP2 -> out.node("Pow", number(type, 2), in[0]);
            case EXP10 -> out.node("Pow", number(type, 10), in[0]);
            case EXPM1 -> out.node("Sub", out.node("Exp", in), number(type, 1));
            case LOG1P -> out.node("Log", out.node("Add", in[0], number(type, 1)));
            case LOG2 -> out.node("Div", out.node("Log", in), number(type, Math.log(2)));
            case LOG10 -> out.node("Div", out.node("Log", in), number(type, Math.log(10)));
            case ERFC -> out.node("Sub", number(type, 1), out.node("Erf", in));
            case NORMCDF -> {
                String erf = out.node("Erf", out.node("Mul", in[0], number(type, Math.sqrt(0.5))));
                yield out.node("Mul", out.node("Add", erf, number(type, 1)), number(type, 0.5));
            }
            default -> throw new Untranslatable("the function " + function);
        };
    }

    private String number(DataType type, double value) throws Untranslatable {
        return expression(Expr.number(type, value));
    }

    private static String capitalized(Object operation) {
        String name = operation.toString();
        return Character.toUpperCase(name.charAt(0)) + name.substring(1);
    }
}
