package dev.weft.tune;

import dev.weft.fuse.Routine;
import dev.weft.fuse.Stage;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.UUID;

/**
 * What a tuning result is kept under. No name, place or literal value is part of it.
 *
 * @param form a digest of the types, the operations and which indices each subscript uses
 * @param sizes the extents of the tensors and reductions, with -1 for one that is symbolic
 */
public record KernelKey(String form, List<Long> sizes) {
    /** No extent of a nearby kernel differs by more than this factor. */
    private static final int NEARBY = 2;

    public KernelKey {
        sizes = List.copyOf(sizes);
    }

    /** Of one kernel, or of all that a def runs. */
    public static KernelKey of(List<Routine> routines) {
        StringBuilder form = new StringBuilder();
        List<Formula> extents = new ArrayList<>();
        for (Routine routine : routines) {
            form.append("routine ").append(routine.kind()).append(routine.rowAxes());
            for (Routine.Slot slot : routine.slots()) {
                form.append(List.of(
                        slot.role(), slot.type().element(), slot.type().shape().size()));
                extents.addAll(slot.type().shape());
            }
            for (Stage stage : routine.stages()) {
                form.append("stage ").append(stage.target());
                describe(stage.result(), form);
                Stage.Reduction reduction = stage.reduction();
                if (reduction != null) {
                    form.append(reduction.reducer()).append(reduction.extents().size());
                    describe(reduction.term(), form);
                    extents.addAll(reduction.extents());
                }
            }
        }
        return new KernelKey(
                UUID.nameUUIDFromBytes(form.toString().getBytes(StandardCharsets.UTF_8))
                        .toString()
                        .replace("-", ""),
                extents.stream()
                        .map(extent -> extent.isConstant() ? extent.constant() : -1)
                        .toList());
    }

    /** Lists each distinct part once, since as a tree a body may be exponentially large. */
    private static void describe(Expr root, StringBuilder form) {
        Map<Expr, Integer> numbers = new HashMap<>();
        Map<String, Integer> listed = new HashMap<>();
        for (Expr part : Expressions.parts(root)) {
            String line = part.type() + " " + label(part)
                    + Expressions.children(part).stream().map(numbers::get).toList();
            if (listed.putIfAbsent(line, listed.size()) == null) {
                form.append(line);
            }
            numbers.put(part, listed.get(line));
        }
    }

    private static String label(Expr part) {
        return switch (part) {
            case Expr.Literal _ -> "literal";
            case Expr.Checked _ -> "checked";
            case Expr.Read read -> "read " + read.operand();
            case Expr.Apply apply -> apply.operation().toString();
            case Expr.Indexed indexed -> {
                TreeSet<Integer> indices = new TreeSet<>();
                for (Atom variable : indexed.formula().variables()) {
                    if (variable instanceof Atom.Index(int number)) {
                        indices.add(number);
                    }
                }
                yield "indices " + indices;
            }
        };
    }

    public boolean isNear(KernelKey other) {
        return Double.isFinite(distanceTo(other));
    }

    /** 0 for an equal key, and infinite for one that is not nearby. */
    double distanceTo(KernelKey other) {
        if (!form.equals(other.form) || sizes.size() != other.sizes.size()) {
            return Double.POSITIVE_INFINITY;
        }
        double distance = 0;
        for (int position = 0; position < sizes.size(); position++) {
            long smaller = Math.min(sizes.get(position), other.sizes.get(position));
            long larger = Math.max(sizes.get(position), other.sizes.get(position));
            if (smaller != larger) {
                double ratio = (double) larger / smaller;
                distance += smaller > 0 && ratio <= NEARBY ? Math.log(ratio) : Double.POSITIVE_INFINITY;
            }
        }
        return distance;
    }
}
