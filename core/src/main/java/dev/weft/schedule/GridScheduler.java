package dev.weft.schedule;

import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.kernel.GridMachine;
import dev.weft.kernel.Pointer;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/**
 * Chooses a routine's templates for a GPU, by structure alone. It takes every routine of stages that fusion makes: where
 * no template fits the whole, each stage is a pass, and local tensors lie in the scratch memory.
 */
public final class GridScheduler {
    private final Routine routine;

    public GridScheduler(Routine routine) {
        this.routine = routine;
    }

    public GridPlan schedule(GridMachine machine, ScheduleHints hints) {
        return scheduled(machine, hints).finish();
    }

    /** The parameters that its schedule under these hints asks for, each with the largest value that matters at these sizes. */
    public Map<Parameter, Long> choices(GridMachine machine, ScheduleHints hints, ToLongFunction<Atom> sizes) {
        return Scheduler.largest(scheduled(machine, hints).choices, sizes);
    }

    private Grid scheduled(GridMachine machine, ScheduleHints hints) {
        Grid grid = new Grid(routine, machine, hints);
        if (!GridChain.schedule(grid)) {
            scheduleStages(grid);
        }
        return grid;
    }

    /** A pass or two for each stage, but one for all the stages of attention. */
    static void scheduleStages(Grid grid) {
        Routine routine = grid.routine;
        Routine unchained = new Routine(
                routine.slots(),
                routine.stages(),
                Collections.nCopies(routine.stages().size(), List.of()));
        Map<Integer, Formula> starts = new HashMap<>();
        List<Nest> nests = Flattening.flatten(unchained);
        for (int position = 0; position < nests.size(); position++) {
            AttentionChain attention = GridAttention.at(grid, nests, position);
            position += attention == null ? 0 : AttentionChain.STAGES - 1;
            Nest nest = nests.get(position);
            Access store = nest.store();
            if (routine.slots().get(store.buffer()).role() == Routine.Role.LOCAL) {
                starts.put(store.buffer(), grid.scratch(store.type(), Nest.points(nest.outputs())));
            }
            if (attention != null) {
                GridAttention.schedule(grid, attention.with(part -> inScratch(part, starts)));
                continue;
            }
            Nest placed = starts.isEmpty() ? nest : inScratch(nest, starts);
            scheduleAlone(grid, Coalescing.coalesce(List.of(placed), 0).getFirst());
        }
    }

    private static Nest inScratch(Nest nest, Map<Integer, Formula> starts) {
        return nest.rewrite(part -> {
            Access access = Access.of(part);
            Formula start = access == null ? null : starts.get(access.buffer());
            return access == null || start == null
                    ? part
                    : access.in(Pointer.SCRATCH, access.offset().plus(start)).read();
        });
    }

    private static void scheduleAlone(Grid grid, Nest nest) {
        if (GridProduct.schedule(grid, nest)) {
            return;
        }
        if (nest.reduction() != null) {
            GridReduction.schedule(grid, nest);
        } else if (!GridTransposition.schedule(grid, nest)) {
            GridMap.schedule(grid, nest);
        }
    }
}
