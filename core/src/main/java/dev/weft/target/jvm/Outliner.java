package dev.weft.target.jvm;

import dev.weft.kernel.Statement;
import dev.weft.kernel.Value;
import java.util.ArrayList;
import java.util.List;

/**
 * Cuts a kernel's body into methods that the JIT compiles well. It never compiles one of over 8,000 bytes, and C2 stops
 * inlining the Vector API long before that, after which every vector is boxed. So each loop becomes a method, and so
 * does each piece of a long straight run.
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

    /** The body as one method, for a caller who knows that it is small enough. */
    static List<List<Step>> whole(List<Statement> body) {
        return List.of(steps(body));
    }

    private static List<Step> steps(List<Statement> block) {
        List<Step> steps = new ArrayList<>();
        for (Statement statement : block) {
            if (statement instanceof Statement.Loop loop) {
                steps.add(new Step.Repeat(loop, steps(loop.body())));
            } else if (statement instanceof Statement.If branch) {
                steps.add(new Step.Branch(branch.condition(), steps(branch.body())));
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
                steps.add(outline(List.of(new Step.Repeat(loop, fit(loop.body())))));
            } else if (statement instanceof Statement.If branch) {
                steps.add(new Step.Branch(branch.condition(), fit(branch.body())));
            } else {
                steps.add(new Step.Plain(statement));
            }
        }
        while (weight(steps) > BUDGET) {
            steps = cut(steps);
        }
        return steps;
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
        if (step instanceof Step.Branch branch) {
            return 1 + weight(branch.body());
        }
        return step instanceof Step.Plain plain ? weight(plain.statement()) : 1;
    }

    /** Vector calls and memory accesses are short in bytecode, but large once the JIT has inlined them. */
    private static int weight(Statement statement) {
        if (statement instanceof Statement.Constant) {
            return 0;
        }
        if (statement instanceof Statement.Fold fold) {
            return 4 + fold.vector().lanes() / 2;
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
