package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.fuse.Stage;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Expressions;
import dev.weft.graph.Formula;
import dev.weft.graph.MathFunction;
import dev.weft.kernel.Machine;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/** Chooses a routine's template, by structure alone. */
public final class Scheduler {
    private final Routine routine;
    private final List<Nest> nests;

    public Scheduler(Routine routine) {
        this.routine = routine;
        List<Nest> flat = Flattening.flatten(routine);
        this.nests = routine.passesLines() || routine.joinsPieces()
                ? flat
                : Coalescing.coalesce(flat, routine.rowAxes().getFirst().size());
    }

    /** Whether it uses a library function that has no expansion, and so needs a machine that calls Java. */
    public boolean needsJava() {
        return calls(_ -> true);
    }

    /** Whether any such function is left once those that have an expansion are expanded. */
    public boolean calls(Predicate<MathFunction> such) {
        for (Nest nest : nests) {
            for (Expr root : nest.expressions()) {
                for (Expr part : Expressions.parts(root)) {
                    if (part instanceof Expr.Apply apply
                            && apply.operation() instanceof MathFunction function
                            && such.test(function)) {
                        return true;
                    }
                }
            }
        }
        return false;
    }

    /** The number of threads may shape the tiles, but never changes a result. */
    public Plan schedule(Machine machine, ScheduleHints hints, int threads) {
        return schedule(loops(machine, hints, threads));
    }

    /** The parameters that its schedule under these hints asks for, each with the largest value that matters at these sizes. */
    public Map<Parameter, Long> choices(Machine machine, ScheduleHints hints, int threads, ToLongFunction<Atom> sizes) {
        Loops loops = loops(machine, hints, threads);
        schedule(loops);
        return largest(loops.choices, sizes);
    }

    static Map<Parameter, Long> largest(List<Map.Entry<Parameter, Formula>> asked, ToLongFunction<Atom> sizes) {
        Map<Parameter, Long> choices = new EnumMap<>(Parameter.class);
        for (Map.Entry<Parameter, Formula> choice : asked) {
            long largest = choice.getValue().hasIndex()
                    ? Long.MAX_VALUE
                    : choice.getValue().evaluate(sizes);
            choices.merge(choice.getKey(), Math.clamp(largest, 1, choice.getKey().largest), Math::max);
        }
        return choices;
    }

    private Loops loops(Machine machine, ScheduleHints hints, int threads) {
        return new Loops(
                machine,
                hints,
                threads,
                routine.slots().size(),
                routine.passesLines() || routine.joinsPieces() ? nests.size() : 1,
                routine.symbols());
    }

    private Plan schedule(Loops loops) {
        if (routine.passesLines()) {
            return LineTemplate.schedule(loops, nests, routine);
        }
        if (routine.joinsPieces()) {
            return PieceTemplate.schedule(loops, nests, routine);
        }
        return nests.size() > 1
                ? RowTemplate.schedule(loops, nests, routine)
                : scheduleAlone(loops, nests.getFirst(), routine.stages().getFirst(), routine);
    }

    static Plan scheduleAlone(Loops loops, Nest nest, Stage stage, Routine routine) {
        Plan swept = SweepTemplate.schedule(loops, nest, routine);
        if (swept != null) {
            return swept;
        }
        if (nest.isProduct() && RowTemplate.usesPanels(loops, nest)) {
            Plan plan = CodeTemplate.schedule(loops, nest, routine);
            plan = plan != null ? plan : WinogradTemplate.schedule(loops, nest, routine);
            plan = plan != null ? plan : DirectTemplate.schedule(loops, nest, stage, routine);
            plan = plan != null ? plan : StencilTemplate.schedule(loops, nest, stage, routine);
            plan = plan != null ? plan : DotTemplate.schedule(loops, nest, routine);
            return plan != null ? plan : PanelTemplate.schedule(loops, nest, routine);
        }
        Plan plan = nest.isProduct() ? null : StencilTemplate.schedule(loops, nest, stage, routine);
        return plan != null ? plan : RowTemplate.schedule(loops, List.of(nest), routine);
    }
}
