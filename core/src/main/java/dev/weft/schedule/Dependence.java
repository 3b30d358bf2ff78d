package dev.weft.schedule;

import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.kernel.Machine;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** What a nest's expression needs in order to be evaluated: which parts must wait for a guard, and whether it vectorises. */
final class Dependence {
    /** The computed parts, each after its children. An access's offset is not among them. */
    private final Set<Expr> parts = new LinkedHashSet<>();

    /** Conditional parts that hold something which could fail or stray when not chosen. */
    private final Set<Expr> delicate = new HashSet<>();

    private final Expr root;

    Dependence(Expr root) {
        this.root = root;
        collect(root);
        Set<Expr> unconditional = Expressions.unconditionalParts(root);
        for (Expr part : parts) {
            if (!unconditional.contains(part) && (isHazard(part) || anyIn(children(part), delicate))) {
                delicate.add(part);
            }
        }
    }

    Expr root() {
        return root;
    }

    int size() {
        return parts.size();
    }

    boolean needsGuard(Expr part) {
        return delicate.contains(part);
    }

    List<Access> accesses() {
        List<Access> accesses = new ArrayList<>();
        for (Expr part : parts) {
            Access access = Access.of(part);
            if (access != null) {
                accesses.add(access);
            }
        }
        return accesses;
    }

    /**
     * How many values of the index the machine can evaluate at once; 1 if it cannot vectorise this. A reduction's total
     * is taken to vary.
     *
     * @param widestBytes at least the size of the widest type, here and in whatever shares the loop
     */
    int lanes(int index, int widestBytes, Machine machine) {
        int lanes = machine.vectorBytes() / widestBytes;
        if (lanes < 2 || !machine.hasVector(root.type(), lanes) || !machine.hasVector(DataType.BOOL, lanes)) {
            return 1;
        }
        Set<Expr> varying = varying(index);
        Set<Expr> needScalarGuard = new HashSet<>();
        for (Expr part : parts) {
            if (varying.contains(part) && !hasVectorForm(part, index, lanes, varying, machine)) {
                return 1;
            }
            if (delicate.contains(part)
                    && ((isHazard(part) && !varying.contains(part)) || anyIn(children(part), needScalarGuard))) {
                needScalarGuard.add(part);
            }
            if (isSelect(part)
                    && varying.contains(children(part).getFirst())
                    && anyIn(children(part).subList(1, 3), needScalarGuard)) {
                return 1;
            }
        }
        return lanes;
    }

    /** The size of the widest type that varies with the index, and at least 4. */
    int widestBytes(int index) {
        int widest = Math.max(4, root.type().bytes());
        for (Expr part : varying(index)) {
            widest = Math.max(widest, part.type().bytes());
        }
        return widest;
    }

    private Set<Expr> varying(int index) {
        Set<Expr> varying = new HashSet<>();
        for (Expr part : parts) {
            Access access = Access.of(part);
            boolean itself = access != null
                    ? access.offset().uses(index)
                    : part instanceof Expr.Read
                            || (part instanceof Expr.Indexed indexed
                                    && indexed.formula().uses(index));
            if (itself || anyIn(children(part), varying)) {
                varying.add(part);
            }
        }
        return varying;
    }

    private static boolean hasVectorForm(Expr part, int index, int lanes, Set<Expr> varying, Machine machine) {
        DataType type = part.type();
        if (!machine.hasVector(type, lanes) || part instanceof Expr.Checked || Expressions.isUnsafeDivision(part)) {
            return false;
        }
        if (part instanceof Expr.Apply apply) {
            return apply.operation() instanceof Operator operator
                    && machine.hasVectorOperator(
                            operator, apply.arguments().getLast().type(), type);
        }
        if (part instanceof Expr.Indexed indexed) {
            Formula stride = indexed.formula().stride(index);
            return stride != null
                    && (type == DataType.INT32 || type == DataType.INT64)
                    && machine.hasVectorOperator(Operator.ADD, type, type)
                    && (stride.is(1) || machine.hasVectorOperator(Operator.MULTIPLY, type, type));
        }
        Access access = Access.of(part);
        return access == null || (access.offset().stride(index) != null && !varying.contains(access.gathered()));
    }

    private void collect(Expr expr) {
        if (!parts.contains(expr)) {
            for (Expr child : children(expr)) {
                collect(child);
            }
            parts.add(expr);
        }
    }

    private static List<Expr> children(Expr expr) {
        Access access = Access.of(expr);
        return access == null ? Expressions.children(expr) : List.of(access.gathered());
    }

    private static boolean isSelect(Expr expr) {
        return expr instanceof Expr.Apply apply && apply.operation() == Operator.SELECT;
    }

    private static boolean isHazard(Expr expr) {
        Access access = Access.of(expr);
        return access != null ? access.guarded() : expr instanceof Expr.Checked || Expressions.isUnsafeDivision(expr);
    }

    private static boolean anyIn(List<Expr> expressions, Set<Expr> set) {
        for (Expr expr : expressions) {
            if (set.contains(expr)) {
                return true;
            }
        }
        return false;
    }
}
