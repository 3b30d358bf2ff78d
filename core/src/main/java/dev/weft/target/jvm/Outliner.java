package dev.weft.target.jvm;

import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.List;

/**
 * Cuts a kernel's body into methods that the JIT compiles well. It never compiles one of over 8,000 bytes, and C2 stops
 * inlining the Vector API long before that, after which every vector is boxed. So a nest of loops stays whole only
 * while it is small. Otherwise each loop becomes a method, and so does each piece of a long straight run.
 */
final class Outliner {
    /** The weight of one method. A scalar operator weighs 1 and takes under 70 bytes with all its operands shared. */
    private static final int BUDGET = 110;

    private final List<List<Step>> methods = new ArrayList<>();

    private Outliner() {}

    /** The methods' bodies. The last is the entry. */
    static List<List<Step>> split(List<Statement> body) {
        Outliner outliner = new Outliner();
        outliner.outline(outliner.fit(body));
        return outliner.methods;
    }

    /** The block uncut, for a caller who knows that it is small enough. */
    static List<Step> whole(List<Statement> block) {
        List<Step> steps = new ArrayList<>();
        for (Statement statement : block) {
            if (statement instanceof Statement.Loop loop) {
                steps.add(new Step.Repeat(loop, whole(loop.body())));
            } else if (statement instanceof Statement.If branch) {
                steps.add(new Step.Branch(branch.condition(), whole(branch.body())));
            } else {
                steps.add(new Step.Plain(statement));
            }
        }
        return steps;
    }

    /** Steps for a block that together are within the budget. */
    private List<Step> fit(List<Statement> block) {
        List<Step> steps = new ArrayList<>();
        for (Statement statement : block) {
            if (statement instanceof Statement.Loop loop) {
                steps.add(new Step.Repeat(loop, fit(loop.body())));
            } else if (statement instanceof Statement.If branch) {
                steps.add(new Step.Branch(branch.condition(), fit(branch.body())));
            } else {
                steps.add(new Step.Plain(statement));
            }
        }
        // A method that calls others keeps shared values in the frame, which is no place for a loop's.
        if (weight(steps) > BUDGET || calls(steps)) {
            steps = withoutLoops(steps);
        }
        while (weight(steps) > BUDGET) {
            steps = cut(steps);
        }
        return steps;
    }

    private List<Step> withoutLoops(List<Step> steps) {
        List<Step> result = new ArrayList<>();
        for (Step step : steps) {
            if (step instanceof Step.Branch branch) {
                result.add(new Step.Branch(branch.condition(), withoutLoops(branch.body())));
            } else {
                result.add(step instanceof Step.Repeat ? outline(List.of(step)) : step);
            }
        }
        return result;
    }

    private static boolean calls(List<Step> steps) {
        for (Step step : steps) {
            if (step instanceof Step.Invoke || calls(inside(step))) {
                return true;
            }
        }
        return false;
    }

    private static List<Step> inside(Step step) {
        return switch (step) {
            case Step.Repeat repeat -> repeat.body();
            case Step.Branch branch -> branch.body();
            case Step.Plain _, Step.Slice _, Step.Invoke _ -> List.of();
        };
    }

    private List<Step> cut(List<Step> steps) {
        List<Step> calls = new ArrayList<>();
        int start = 0;
        int weight = 0;
        for (int position = 0; position < steps.size(); position++) {
            int next = weight(steps.get(position));
            if (weight > 0 && weight + next > BUDGET) {
                calls.add(outline(steps.subList(start, position)));
                start = position;
                weight = 0;
            }
            weight += next;
        }
        calls.add(outline(steps.subList(start, steps.size())));
        return calls;
    }

    private Step outline(List<Step> steps) {
        methods.add(steps);
        return new Step.Invoke(methods.size() - 1);
    }

    private static int weight(List<Step> steps) {
        int weight = 0;
        for (Step step : steps) {
            weight += weight(step);
        }
        return weight;
    }

    private static int weight(Step step) {
        return step instanceof Step.Plain plain ? weight(plain.statement()) : 1 + weight(inside(step));
    }

    /** Vector calls and memory accesses are short in bytecode, but large once the JIT has inlined them. */
    private static int weight(Statement statement) {
        if (statement instanceof Statement.Constant) {
            return 0;
        }
        if (statement instanceof Statement.Assign) {
            return 1;
        }
        if (statement instanceof Statement.Fold fold) {
            return 4 + fold.vector().lanes() / 2;
        }
        if (statement instanceof Statement.Load load
                && load.mask() != null
                && load.result().isVector()) {
            return 8;
        }
        int weight = Operands.address(statement) != null || statement instanceof Statement.TileProduct ? 3 : 1;
        for (Value value : Operands.of(statement)) {
            if (value.isVector()) {
                return weight + 1;
            }
        }
        return weight;
    }
}
