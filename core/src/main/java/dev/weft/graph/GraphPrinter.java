package dev.weft.graph;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** The text form of a graph: one line a node, with its origins as a comment. */
public final class GraphPrinter {
    private GraphPrinter() {}

    public static String print(Graph graph) {
        StringBuilder text = new StringBuilder("graph " + graph.name() + " {\n");
        Map<Node, String> names = names(graph);
        for (Assumption assumption : graph.assumptions()) {
            text.append("  assume " + assumption.left() + " == " + assumption.right() + "\n");
        }
        for (Node node : graph.nodes()) {
            List<String> operands = new ArrayList<>();
            for (Node operand : node.operands()) {
                operands.add(names.get(operand));
            }
            text.append("  " + names.get(node) + ": " + node.type() + " = " + definition(node, operands));
            text.append(comment(node.origins())).append('\n');
        }
        for (Graph.Output output : graph.outputs()) {
            text.append("  output " + quoted(output.name()) + " = " + names.get(output.node()) + "\n");
        }
        return text.append("}\n").toString();
    }

    public static Map<Node, String> names(Graph graph) {
        Map<Node, String> names = new HashMap<>();
        for (Node node : graph.nodes()) {
            names.put(node, "%" + names.size());
        }
        return names;
    }

    public static String comment(List<Origin> origins) {
        StringJoiner text = new StringJoiner(", ", "  # ", "").setEmptyValue("");
        for (Origin origin : origins) {
            text.add(oneLine(origin.toString()));
        }
        return text.toString();
    }

    private static String definition(Node node, List<String> operands) {
        return switch (node.op()) {
            case Op.Input input -> "input " + quoted(input.name());
            case Op.Constant constant -> "constant " + quoted(constant.name());
            case Op.Reshape _ -> "reshape " + operands.getFirst();
            case Op.Comprehension op -> print(op, node.type().rank(), operands);
            case Primitive primitive -> print(primitive, operands);
        };
    }

    public static String print(Primitive primitive, List<String> operands) {
        String settings = switch (primitive) {
            case Primitive.Scan scan ->
                scan.reducer() + (scan.exclusive() ? ", exclusive" : "") + (scan.reverse() ? ", reverse" : "");
            case Primitive.Scatter scatter -> scatter.reducer() == null ? "replace" : String.valueOf(scatter.reducer());
            case Primitive.Sort sort -> sort.descending() ? "descending" : "ascending";
            case Primitive.Random random ->
                (random.normal() ? "normal" : "uniform") + (random.seed() == null ? "" : ", seed " + random.seed());
        };
        return primitive.kind() + "<" + settings + ">(" + String.join(", ", operands) + ")";
    }

    public static String print(Op.Comprehension op, int rank, List<String> operands) {
        StringJoiner reduction = new StringJoiner(", ", op.reducer() + " over ", " of ").setEmptyValue("");
        for (int position = 0; position < op.reduced().size(); position++) {
            reduction.add("i" + (rank + position) + " < " + op.reduced().get(position));
        }
        return reduction + print(op.body(), operands);
    }

    /** Operations that are used twice are named in a where-clause, which keeps the text linear in size. */
    public static String print(Expr root, List<String> operands) {
        List<Expr> parts = Expressions.parts(root);
        Map<Expr, Integer> uses = new HashMap<>();
        for (Expr part : parts) {
            for (Expr child : Expressions.children(part)) {
                uses.merge(child, 1, Integer::sum);
            }
        }
        Map<Expr, String> texts = new HashMap<>();
        List<String> bindings = new ArrayList<>();
        for (Expr part : parts) {
            StringJoiner children = new StringJoiner(", ");
            for (Expr child : Expressions.children(part)) {
                children.add(texts.get(child));
            }
            String text = spell(part, children.toString(), operands);
            if (part instanceof Expr.Apply && uses.getOrDefault(part, 0) > 1) {
                String name = "t" + bindings.size();
                bindings.add(name + " = " + text);
                text = name;
            }
            texts.put(part, text);
        }
        return texts.get(root) + (bindings.isEmpty() ? "" : " where " + String.join(", ", bindings));
    }

    private static String spell(Expr expr, String children, List<String> operands) {
        return switch (expr) {
            case Expr.Literal literal -> Scalars.toString(literal.type(), literal.bits());
            case Expr.Indexed indexed -> indexed.formula().toString();
            case Expr.Read read ->
                (read.operand() >= 0 && read.operand() < operands.size()
                                ? operands.get(read.operand())
                                : "$" + read.operand())
                        + "[" + children + "]";
            case Expr.Checked checked -> "checked(" + children + " < " + checked.extent() + ")";
            case Expr.Apply apply -> {
                boolean converts = apply.operation() == Operator.CAST || apply.operation() == Operator.REINTERPRET;
                yield apply.operation() + (converts ? "<" + apply.type() + ">" : "") + "(" + children + ")";
            }
        };
    }

    private static String quoted(String name) {
        return '"' + oneLine(name.replace("\\", "\\\\").replace("\"", "\\\"")) + '"';
    }

    private static String oneLine(String text) {
        return text.replace("\n", "\\n").replace("\r", "\\r").replaceAll("\\p{Cc}", "?");
    }
}
