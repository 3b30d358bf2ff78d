package dev.weft.tc;

import dev.weft.graph.Formula;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Finds the range of each index of one statement. Every subscript must lie within its dimension; round by round, those
 * with one unresolved index are solved for it. The affine ones that are left over are then checked.
 */
final class RangeInference {
    /** Indices are int32, and so is the end of a range. */
    private static final Interval INDEX_VALUES = new Interval(Integer.MIN_VALUE, Integer.MAX_VALUE - 1);

    /**
     * That one subscript of a read lies in {@code [0, extent)}.
     *
     * @param loops the indices of which an empty one makes the condition void
     */
    private record Condition(Term read, int axis, Formula extent, boolean unconditional, long loops) {
        Term subscript() {
            return read.argument(axis);
        }

        Interval allowed() {
            return new Interval(Formula.ZERO, extent.plus(-1));
        }

        String dimension() {
            return "dimension " + axis + " of " + read.token().text();
        }
    }

    private final Statement statement;
    private final Sizes sizes;
    private final List<Interval> ranges;
    private final Subscripts subscripts;
    private final List<Condition> conditions = new ArrayList<>();
    private long unresolved;

    private RangeInference(Statement statement, Sizes sizes) {
        this.statement = statement;
        this.sizes = sizes;
        this.ranges = new ArrayList<>(Collections.nCopies(statement.indices().size(), Interval.of(0)));
        this.subscripts = new Subscripts(sizes, ranges);
    }

    /** The range of each index, by number. An empty one has {@code first == end()}. */
    static List<Interval> solve(Statement statement, Sizes sizes) {
        try {
            return new RangeInference(statement, sizes).solve();
        } catch (ArithmeticException overflow) {
            Token target = statement.target();
            throw target.error("the subscripts in this write to " + target.text() + " are too large for 64 bits");
        }
    }

    private List<Interval> solve() {
        unresolved = statement.outputIndices() | statement.reductionIndices();
        collect(statement.value(), unresolved);
        if (statement.earlier() != null) {
            collect(statement.earlier(), statement.outputIndices());
        }
        for (Term exists : statement.exists()) {
            collect(exists, exists.indices());
            unresolved |= exists.indices();
        }
        for (Map.Entry<Integer, Statement.Range> range : statement.ranges().entrySet()) {
            fix(range.getKey(), range.getValue());
        }
        while (unresolved != 0) {
            runRound();
        }
        checkLeftOver();
        return List.copyOf(ranges);
    }

    private void collect(Term root, long loops) {
        Guards guards = new Guards(root);
        for (Term part : root.parts()) {
            if (part.form() instanceof Term.Read(String tensor)) {
                for (int axis = 0; axis < part.arguments().size(); axis++) {
                    if (!subscripts.readsData(part.argument(axis))) {
                        Formula extent = sizes.extent(tensor, axis);
                        conditions.add(new Condition(part, axis, extent, guards.isUnconditional(part), loops));
                    }
                }
            }
        }
    }

    private void fix(int index, Statement.Range clause) {
        Token name = clause.index();
        Formula low = bound(clause.low(), name);
        Formula high = bound(clause.high(), name);
        String range = "the range " + low + ":" + high + " of " + name.text();
        if (!sizes.assumeAtMost(low, high)) {
            throw name.error(range + " ends before it starts");
        }
        if (index < statement.rank() && !sizes.assumeAtMost(Formula.ZERO, low)) {
            throw name.error(range + " starts below 0, but " + name.text() + " is an output index");
        }
        resolve(index, new Interval(low, high.plus(-1)));
    }

    private Formula bound(Term bound, Token index) {
        Formula value = sizes.formula(bound);
        if (value == null) {
            throw bound.token().error("integer division by zero in the range of " + index.text());
        }
        Interval allowed = new Interval(bound.type() == DataType.UINT64 ? 0 : Integer.MIN_VALUE, Integer.MAX_VALUE);
        if (!sizes.contains(allowed, new Interval(value, value))) {
            throw index.error("the range of " + index.text() + " does not fit int32");
        }
        return value;
    }

    private void runRound() {
        Map<Integer, Interval> found = new TreeMap<>();
        long fromEmptyTensor = 0;
        for (Condition condition : conditions) {
            Subscripts.Solution solution = subscripts.solve(condition.subscript(), condition.allowed(), unresolved);
            if (solution != null) {
                Interval range = solution.range();
                found.put(solution.index(), range.intersect(found.getOrDefault(solution.index(), range)));
                fromEmptyTensor |= condition.extent().is(0) ? 1L << solution.index() : 0;
            }
        }
        if (found.isEmpty()) {
            Token first = statement.first(unresolved);
            throw first.error("cannot infer the range of " + statement.names(unresolved)
                    + "; add a clause such as 'where " + first.text() + " in 0:N'");
        }
        for (Map.Entry<Integer, Interval> entry : found.entrySet()) {
            int index = entry.getKey();
            Interval range = entry.getValue();
            Token name = statement.indices().get(index);
            if (index < statement.rank()) {
                // A formula needs no such floor, since its range is assumed not to be empty.
                Formula last = range.last().isConstant() ? range.last().max(Formula.of(-1)) : range.last();
                range = new Interval(range.first().max(Formula.ZERO), last);
            }
            if (range.isEmpty() && (fromEmptyTensor & 1L << index) == 0) {
                throw name.error("the inferred range of " + name.text() + " is empty: no value keeps "
                        + tensorsReadWith(index) + " in bounds");
            }
            range = range.isEmpty() ? new Interval(range.high() + 1, range.high()) : range;
            if (!sizes.contains(INDEX_VALUES, range)) {
                throw name.error("the inferred range " + range + " of " + name.text() + " does not fit int32");
            }
            resolve(index, range);
        }
    }

    private String tensorsReadWith(int index) {
        List<String> names = new ArrayList<>();
        for (Condition condition : conditions) {
            String tensor = condition.read().token().text();
            String described = tensor + " (" + sizes.type(tensor) + ")";
            if ((condition.subscript().indices() & 1L << index) != 0 && !names.contains(described)) {
                names.add(described);
            }
        }
        return String.join(" and ", names);
    }

    private void resolve(int index, Interval range) {
        if (!range.isEmpty() && !sizes.assumeAtMost(range.first(), range.last())) {
            throw new Sizes.NeedsNumbers();
        }
        ranges.set(index, range);
        unresolved &= ~(1L << index);
    }

    /** Conditions that gave a range hold by construction, so checking them as well costs nothing but time. */
    private void checkLeftOver() {
        long empty = 0;
        for (int index = 0; index < ranges.size(); index++) {
            empty |= ranges.get(index).isEmpty() ? 1L << index : 0;
        }
        for (Condition condition : conditions) {
            if (condition.unconditional()
                    && (condition.loops() & empty) == 0
                    && subscripts.isAffine(condition.subscript())) {
                Interval span = subscripts.span(condition.subscript());
                if (!sizes.contains(condition.allowed(), span)) {
                    long indices = condition.subscript().indices();
                    throw condition
                            .read()
                            .token()
                            .error("the subscript" + (indices == 0 ? "" : " over " + statement.names(indices))
                                    + " reaches " + (span.low() < 0 ? span.first() : span.last())
                                    + ", which is out of bounds for " + condition.dimension() + ", whose extent is "
                                    + condition.extent());
                }
            }
        }
    }
}
