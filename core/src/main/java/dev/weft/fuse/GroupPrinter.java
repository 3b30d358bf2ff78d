package dev.weft.fuse;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphPrinter;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Primitive;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The text form of a fused graph. Tensors have the names that they have in the optimised graph. */
public final class GroupPrinter {
    private GroupPrinter() {}

    public static String print(Graph graph, List<Group> groups) {
        Map<Node, String> names = GraphPrinter.names(graph);
        StringBuilder text = new StringBuilder();
        for (Group group : groups) {
            List<String> operands = new ArrayList<>();
            for (Node node : group.nodes()) {
                operands.add(names.get(node));
            }
            operands.add("total");
            text.append(group.constant() ? "group at load {" : "group {").append(GraphPrinter.comment(group.origins()));
            for (int position = 0; position < group.routine().stages().size(); position++) {
                appendStage(text, group.routine(), position, operands);
            }
            Primitive primitive = group.routine().primitive();
            if (primitive != null) {
                int result = group.routine().resultSlot();
                text.append("\n  " + operands.get(result) + ": "
                        + group.nodes().get(result).type() + " = ");
                text.append(GraphPrinter.print(primitive, operands.subList(0, result)));
            }
            text.append("\n}\n");
        }
        return text.toString();
    }

    private static void appendStage(StringBuilder text, Routine routine, int position, List<String> operands) {
        Stage stage = routine.stages().get(position);
        Routine.Slot slot = routine.slots().get(stage.target());
        List<Integer> rows = routine.rowAxes().get(position);
        text.append("\n  " + (slot.role() == Routine.Role.LOCAL ? "local " : "") + operands.get(stage.target()));
        text.append(": " + slot.type() + (rows.isEmpty() ? "" : " by rows " + rows));
        Expr result = Expressions.withOperands(stage.result(), at -> at == Stage.TOTAL ? operands.size() - 1 : at);
        text.append(" = " + GraphPrinter.print(result, operands));
        Stage.Reduction reduction = stage.reduction();
        if (reduction != null) {
            Op.Comprehension total = new Op.Comprehension(reduction.extents(), reduction.reducer(), reduction.term());
            text.append(
                    "\n    total[] = " + GraphPrinter.print(total, stage.shape().size(), operands));
        }
    }
}
