package dev.weft.schedule;

import dev.weft.fuse.Contraction;
import dev.weft.fuse.Routine;
import dev.weft.fuse.Softmax;
import dev.weft.fuse.Stage;
import dev.weft.graph.Bounds;
import dev.weft.graph.DotProduct;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.MathFunction;
import dev.weft.graph.Operator;
import dev.weft.graph.TensorType;
import dev.weft.math.MathExpansion;
import dev.weft.tensor.DataType;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * Turns a routine's stages into nests: subscripts become offsets, and library functions become primitives where they
 * can. The shared row axes get the first index numbers, the same in every nest.
 */
final class Flattening {
    /** Rows of a local tensor start on a cache line, if their elements have four bytes or more. */
    private static final int ROW_ALIGNMENT = 16;

    private final Routine routine;
    private final List<List<Formula>> strides = new ArrayList<>();
    private int nextIndex;

    private Flattening(Routine routine) {
        this.routine = routine;
        this.nextIndex = routine.rowAxes().getFirst().size();
        for (Routine.Slot slot : routine.slots()) {
            strides.add(strides(slot.type(), List.of()));
        }
        for (int position = 0; position < routine.stages().size(); position++) {
            int target = routine.stages().get(position).target();
            Routine.Slot slot = routine.slots().get(target);
            if (slot.role() == Routine.Role.LOCAL) {
                strides.set(target, strides(slot.type(), routine.rowAxes().get(position)));
            }
        }
    }

    static List<Nest> flatten(Routine routine) {
        Flattening flattening = new Flattening(routine);
        List<Nest> nests = new ArrayList<>();
        for (Stage stage : routine.stages()) {
            nests.add(flattening.nest(stage, routine.rowAxes().get(nests.size())));
        }
        return nests;
    }

    /** Row-major, but with the given axes outermost. */
    private static List<Formula> strides(TensorType type, List<Integer> rowAxes) {
        Formula[] strides = new Formula[type.rank()];
        Formula step = Formula.ONE;
        for (int axis = type.rank() - 1; axis >= 0; axis--) {
            if (!rowAxes.contains(axis)) {
                strides[axis] = step;
                step = step.times(type.extent(axis));
            }
        }
        if (!rowAxes.isEmpty() && !step.is(1)) {
            // One line more keeps rows whose length is a power of two out of each other's cache sets.
            step = step.dividedUp(ROW_ALIGNMENT).plus(1).times(ROW_ALIGNMENT);
        }
        for (int axis : rowAxes.reversed()) {
            strides[axis] = step;
            step = step.times(type.extent(axis));
        }
        return Arrays.asList(strides);
    }

    private Nest nest(Stage stage, List<Integer> rowAxes) {
        List<Formula> domain = stage.domain();
        List<Formula> indices = new ArrayList<>();
        List<Axis> outputs = new ArrayList<>();
        List<Axis> reduced = new ArrayList<>();
        for (int axis : rowAxes) {
            outputs.add(new Axis(outputs.size(), domain.get(axis)));
        }
        for (int axis = 0; axis < domain.size(); axis++) {
            boolean isOutput = axis < stage.shape().size();
            boolean onlyReduced = !isOutput && axis == domain.size() - 1 && reduced.isEmpty();
            if (rowAxes.contains(axis) || (domain.get(axis).is(1) && !onlyReduced)) {
                indices.add(rowAxes.contains(axis) ? Formula.index(rowAxes.indexOf(axis)) : Formula.ZERO);
            } else {
                indices.add(Formula.index(nextIndex));
                (isOutput ? outputs : reduced).add(new Axis(nextIndex++, domain.get(axis)));
            }
        }
        Stage.Reduction reduction = stage.reduction();
        Nest.Reduction flattened = null;
        if (reduction != null) {
            Contraction product = Contraction.of(stage, routine::isConstant);
            Expr term = product == null
                    ? flatten(reduction.term(), domain, indices)
                    : Expr.apply(
                            product.multiply(),
                            Expressions.rewrite(flatten(product.left(), domain, indices), this::asWord),
                            flatten(product.right(), domain, indices));
            flattened = new Nest.Reduction(reduced, reduction.reducer(), term, product != null);
        }
        Expr own = Expr.read(
                stage.result().type(),
                stage.target(),
                Formula.indices(stage.shape().size()));
        Access store = Objects.requireNonNull(Access.of(flatten(own, domain, indices)));
        Expr result = stage.result() instanceof Expr.Apply exp && Softmax.of(stage, routine) != null
                ? MathExpansion.expOfNonPositive(exp.argument(0))
                : stage.result();
        return new Nest(outputs, flattened, flatten(result, domain, indices), store, stage.division());
    }

    private Expr flatten(Expr expr, List<Formula> domain, List<Formula> indices) {
        Bounds bounds = new Bounds(domain, List.of());
        Expr flat = Expressions.rewrite(Expressions.rewrite(expr, MathExpansion::expandLogistic), part -> {
            if (part instanceof Expr.Read read && read.operand() != Stage.TOTAL) {
                return access(read, bounds).read();
            }
            if (part instanceof Expr.Apply apply && apply.operation() instanceof DotProduct) {
                return DotProduct.expand(apply.argument(0), apply.argument(1));
            }
            Expr expansion = part instanceof Expr.Apply apply && apply.operation() instanceof MathFunction function
                    ? MathExpansion.expand(function, apply.arguments())
                    : null;
            return expansion == null ? part : expansion;
        });
        return Expressions.withIndices(flat, indices);
    }

    /** One access for a word that is put together from four neighbouring bytes, where they are aligned. */
    private Expr asWord(Expr part) {
        if (!(part instanceof Expr.Apply apply && apply.operation() == Operator.OR)
                || ByteOrder.nativeOrder() != ByteOrder.LITTLE_ENDIAN) {
            return part;
        }
        List<Expr.Read> reads = Expressions.reads(part);
        Access first = reads.isEmpty() ? null : Access.of(reads.getFirst());
        Formula width = Formula.of(DotProduct.BYTES_PER_WORD);
        // The rows of a local tensor are moved later, by offsets that count its own elements.
        if (first == null
                || first.type() != DataType.UINT8
                || first.isGathered()
                || !first.offset().modulo(width).is(0)
                || routine.slots().get(first.buffer()).role() == Routine.Role.LOCAL) {
            return part;
        }
        Expr neighbours = DotProduct.word(place ->
                first.at(DataType.UINT8, first.offset().plus(place)).read().cast(DataType.INT32));
        return part.equals(neighbours)
                ? first.at(DataType.INT32, first.offset().dividedBy(width)).read()
                : part;
    }

    private Access access(Expr.Read read, Bounds bounds) {
        TensorType type = routine.slots().get(read.operand()).type();
        Formula offset = Formula.ZERO;
        Expr gathered = null;
        boolean guarded = false;
        for (int axis = 0; axis < type.rank(); axis++) {
            Formula stride = strides.get(read.operand()).get(axis);
            Expr subscript = read.subscripts().get(axis);
            Formula formula = subscript.asFormula();
            guarded |= formula == null || !bounds.isInRange(formula, type.extent(axis));
            if (formula != null) {
                offset = offset.plus(formula.times(stride));
            } else {
                Expr scaled = stride.is(1) ? subscript : subscript.times(Expr.of(stride));
                gathered = gathered == null ? scaled : gathered.plus(scaled);
            }
        }
        return new Access(
                read.type(), read.operand(), offset, gathered == null ? Expr.of(Formula.ZERO) : gathered, guarded);
    }
}
