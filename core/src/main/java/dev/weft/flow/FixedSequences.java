package dev.weft.flow;

import dev.weft.flow.Statement.Operation;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.file.NodeProto;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Follows the sequences whose members are plain from the graph, so that joining them is dense work. Exporters build
 * shapes that way, which then fold into formulas of sizes.
 */
final class FixedSequences {
    /** Each insertion copies the list. */
    private static final int MOST_MEMBERS = 64;

    private final Map<String, List<String>> members = new HashMap<>();

    void note(Statement statement) {
        if (!(statement instanceof Operation(Resolved resolved))
                || statement.key().isEmpty()) {
            return;
        }
        List<String> reads = statement.reads();
        switch (resolved.operator().name()) {
            case "SequenceEmpty", "SequenceConstruct" -> members.put(statement.key(), reads);
            case "SequenceInsert" -> {
                List<String> before = members.get(reads.getFirst());
                if (reads.size() == 2 && before != null && before.size() < MOST_MEMBERS) {
                    List<String> longer = new ArrayList<>(before);
                    longer.add(reads.getLast());
                    members.put(statement.key(), longer);
                }
            }
            default -> {}
        }
    }

    /** The tensors that the node joins, if it is a ConcatFromSequence and they are known. */
    @Nullable
    List<String> joinedBy(NodeProto node) {
        return node.operator().equals("ConcatFromSequence")
                ? members.get(node.inputs().getFirst())
                : null;
    }

    /** Without the statements that build a sequence which, in the end, nothing reads. */
    List<Statement> prune(List<Statement> statements, List<String> results) {
        if (members.isEmpty()) {
            return statements;
        }
        Set<String> wanted = new HashSet<>(results);
        List<Statement> kept = new ArrayList<>();
        for (Statement statement : statements.reversed()) {
            if (wanted.contains(statement.key()) || !members.containsKey(statement.key())) {
                kept.add(statement);
                wanted.addAll(statement.reads());
            }
        }
        return kept.reversed();
    }
}
