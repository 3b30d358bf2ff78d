package dev.weft.fuse;

import dev.weft.graph.Atom;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.Operator;
import dev.weft.graph.TensorType;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * What one run of a routine must do, whatever its schedule.
 *
 * @param operations arithmetic on floats: a multiply-add is two, and a library function one. Products of bytes
 *     count too.
 * @param byteOperations those of the operations that are multiplications and additions of bytes
 * @param contractionOperations the multiplications and additions in contractions, of any type
 * @param weightBytes of constants read, each element once
 * @param tensorBytes of other tensors read or written, each element once; local ones are not counted
 */
public record Workload(
        long operations, long byteOperations, long contractionOperations, long weightBytes, long tensorBytes) {
    public static Workload of(Routine routine, ToLongFunction<Atom> sizes) {
        // In doubles, since a count that saturates is better than a profile that fails.
        double operations = 0;
        double byteOperations = 0;
        double[] touched = new double[routine.slots().size()];
        if (routine.primitive() != null) {
            Arrays.fill(touched, Double.POSITIVE_INFINITY);
        }
        for (Stage stage : routine.stages()) {
            double elements = points(stage.shape(), sizes);
            Stage.Reduction reduction = stage.reduction();
            for (Expr part : Expressions.parts(stage.result())) {
                operations += elements * operations(part);
            }
            if (reduction != null
                    && reduction.term() instanceof Expr.Apply dot
                    && dot.operation() instanceof DotProduct) {
                byteOperations += points(stage.domain(), sizes) * 2 * DotProduct.BYTES_PER_WORD;
            } else if (reduction != null) {
                int combining = reduction.term().type().isFloat() ? 1 : 0;
                operations += points(stage.domain(), sizes) * combining;
                // A side of a product, such as a weight that is decoded, need not be computed again for every row.
                for (Expr part : Expressions.parts(reduction.term())) {
                    operations += operations(part) == 0 ? 0 : places(part, stage.domain(), sizes) * operations(part);
                }
            }
            touched[stage.target()] += elements;
            for (Expr.Read read : stage.reads()) {
                touched[read.operand()] += places(read, stage.domain(), sizes);
            }
        }
        double weightBytes = 0;
        double tensorBytes = 0;
        for (int slot = 0; slot < touched.length; slot++) {
            TensorType type = routine.slots().get(slot).type();
            double bytes = Math.min(touched[slot], points(type.shape(), sizes))
                    * type.element().bytes();
            if (routine.isConstant(slot)) {
                weightBytes += bytes;
            } else if (routine.slots().get(slot).role() != Routine.Role.LOCAL) {
                tensorBytes += bytes;
            }
        }
        return new Workload(
                (long) (operations + byteOperations),
                (long) byteOperations,
                routine.contractionOperations().evaluate(sizes),
                (long) weightBytes,
                (long) tensorBytes);
    }

    public long bytes() {
        return weightBytes + tensorBytes;
    }

    /** Without those of its arguments. */
    private static int operations(Expr part) {
        if (part instanceof Expr.Apply apply && apply.type().isFloat()) {
            boolean moves = apply.operation() == Operator.SELECT
                    || apply.operation() == Operator.CAST
                    || apply.operation() == Operator.REINTERPRET;
            return moves ? 0 : apply.operation() == Operator.FMA ? 2 : 1;
        }
        return 0;
    }

    /** At most how many values an expression has, so that a gather counts its rows and not the whole table. */
    private static double places(Expr part, List<Formula> domain, ToLongFunction<Atom> sizes) {
        double places = 1;
        for (int index = 0; index < domain.size(); index++) {
            places *= Expressions.uses(part, index) ? (double) domain.get(index).evaluate(sizes) : 1;
        }
        return places;
    }

    private static double points(List<Formula> extents, ToLongFunction<Atom> sizes) {
        double points = 1;
        for (Formula extent : extents) {
            points *= (double) extent.evaluate(sizes);
        }
        return points;
    }
}
