package dev.weft.target.x86;

import dev.weft.kernel.Kernel;
import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import dev.weft.target.x86.Steps.Span;
import dev.weft.target.x86.Steps.Step;
import dev.weft.target.x86.assembler.Register;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the interval of each value. Constants have none, as they are immediates or lie in the constant pool.
 *
 * <p>An innermost loop gets an interval of its own, a copy, for each outer value or vector constant that it only reads.
 * So a value can be in a register in the loops that need it and on the stack through those that do not.
 */
final class Liveness {
    /** A constant gives way first: nothing need be stored, and most instructions read it from memory at no cost. */
    private static final double CONSTANT_WEIGHT = 0.25;

    private final InstructionSet set;
    private final List<Step> steps;
    private final BitSet variables = new BitSet();
    private final BitSet constants = new BitSet();
    private final BitSet clobbers = new BitSet();
    private final long[] constantBits;
    private final @Nullable Interval[] intervals;
    private final @Nullable Interval[] latestCopies;
    /** For a value computed straight into the variable that it is then assigned to, that variable. */
    private final @Nullable Value[] destinations;

    private final IdentityHashMap<Statement.Loop, List<Interval>> copies = new IdentityHashMap<>();
    private final List<Interval> all = new ArrayList<>();

    Liveness(Kernel kernel, InstructionSet set) {
        this.set = set;
        this.steps = Steps.of(kernel.body());
        this.constantBits = new long[kernel.valueCount()];
        this.intervals = new Interval[kernel.valueCount()];
        this.latestCopies = new Interval[kernel.valueCount()];
        this.destinations = new Value[kernel.valueCount()];
        coalesce(kernel.valueCount());
        for (int position = 0; position < steps.size(); position++) {
            visit(position, steps.get(position));
        }
    }

    /** In order of their starts. */
    List<Interval> all() {
        return all;
    }

    /** Null for a constant. */
    @Nullable
    Interval interval(Value value) {
        return intervals[value.id()];
    }

    boolean isConstant(Value value) {
        return constants.get(value.id());
    }

    long constantBits(Value value) {
        return constantBits[value.id()];
    }

    /** Empty unless the loop is innermost. */
    List<Interval> copies(Statement.Loop loop) {
        return copies.getOrDefault(loop, List.of());
    }

    boolean isInnermost(Statement.Loop loop) {
        return copies.containsKey(loop);
    }

    /** Whether a statement that takes all vector registers lies within the interval. */
    boolean crossesClobber(Interval interval) {
        int next = clobbers.nextSetBit(interval.start);
        return next >= 0 && next < interval.end;
    }

    /** In {@code t = f(v); ...; v := t}, t can live in v's place if t dies there and nothing between touches v. */
    private void coalesce(int valueCount) {
        int[] lastRead = new int[valueCount];
        for (int position = 0; position < steps.size(); position++) {
            Step step = steps.get(position);
            for (int i = step.reads().size() - 1; i >= 0; i--) {
                lastRead[step.reads().get(i).id()] = position;
            }
            if (step.statement() instanceof Statement.Assign assign) {
                variables.set(assign.variable().id());
            }
        }
        int[] written = new int[valueCount];
        int[] touched = new int[valueCount];
        Arrays.fill(touched, Integer.MAX_VALUE);
        for (int position = 0; position < steps.size(); position++) {
            Step step = steps.get(position);
            if (step.statement() instanceof Statement.Assign assign) {
                int source = assign.source().id();
                if (!variables.get(source)
                        && lastRead[source] == position
                        && steps.get(written[source]).block() == step.block()
                        && touched[assign.variable().id()] <= written[source]) {
                    destinations[source] = assign.variable();
                }
            }
            for (int i = step.reads().size() - 1; i >= 0; i--) {
                touched[step.reads().get(i).id()] = position;
            }
            Value result = step.result();
            if (result != null) {
                written[result.id()] = position;
                touched[result.id()] = position;
            }
        }
    }

    private void visit(int position, Step step) {
        clobbers.set(position, step.clobbersVectors());
        Span span = step.span();
        if (span != null && span.innermost && span.entry == position) {
            copies.put(span.loop, new ArrayList<>());
        }
        for (int i = 0; i < step.reads().size(); i++) {
            Value value = step.reads().get(i);
            if (!isConstant(value) || (set.kind(value) != Register.Kind.GENERAL && !step.takesImmediate(i))) {
                read(value, position, span);
            }
        }
        Value result = step.result();
        if (result == null || defineConstant(result, step.statement())) {
            return;
        }
        Value destination = destinations[result.id()];
        Interval interval = intervals[destination == null ? result.id() : destination.id()];
        if (interval == null) {
            interval = new Interval(result, position);
            interval.sources = step.reads();
            all.add(interval);
        }
        intervals[result.id()] = interval;
        touch(interval, position, span);
    }

    private boolean defineConstant(Value result, Statement statement) {
        if (variables.get(result.id())) {
            return false;
        }
        if (statement instanceof Statement.Constant constant) {
            constantBits[result.id()] = constant.bits();
        } else if (statement instanceof Statement.Broadcast broadcast && isConstant(broadcast.scalar())) {
            constantBits[result.id()] = constantBits(broadcast.scalar());
        } else {
            return false;
        }
        constants.set(result.id());
        return true;
    }

    private void read(Value value, int position, @Nullable Span span) {
        Interval interval = intervals[value.id()];
        if (interval == null && !isConstant(value)) {
            throw new IllegalStateException(value + " is read before it is defined");
        }
        if (span != null && span.innermost && isInvariant(value, interval, span)) {
            copy(value, interval, span).weight += span.frequency * (interval == null ? CONSTANT_WEIGHT : 1);
        } else if (interval != null) {
            touch(interval, position, span);
        }
    }

    private boolean isInvariant(Value value, @Nullable Interval interval, Span span) {
        // The step before the entry defines the loop's own counter.
        return interval == null
                || (interval.start < span.entry - 1 && !variables.get(value.id()) && destinations[value.id()] == null);
    }

    private Interval copy(Value value, @Nullable Interval original, Span span) {
        Interval copy = latestCopies[value.id()];
        if (copy == null || copy.start != span.entry) {
            copy = new Interval(value, span.entry);
            copy.end = span.exit;
            copy.original = original;
            latestCopies[value.id()] = copy;
            // Its loop began some steps ago.
            int place = all.size();
            while (place > 0 && all.get(place - 1).start > copy.start) {
                place--;
            }
            all.add(place, copy);
            copies(span.loop).add(copy);
            if (original != null) {
                touch(original, span.exit, span.outer);
            }
        }
        return copy;
    }

    /** A value from outside a loop lives to that loop's end, since the next pass needs it too. */
    private static void touch(Interval interval, int position, @Nullable Span span) {
        interval.weight += span == null ? 1 : span.frequency;
        interval.end = Math.max(interval.end, position);
        for (Span around = span; around != null && around.entry > interval.start; around = around.outer) {
            interval.end = Math.max(interval.end, around.exit);
        }
    }
}
