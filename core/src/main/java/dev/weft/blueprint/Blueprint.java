package dev.weft.blueprint;

import dev.weft.fuse.Routine;
import dev.weft.graph.ConstantData;
import dev.weft.graph.Formula;
import dev.weft.graph.Origin;
import dev.weft.schedule.ScheduleHints;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;

/**
 * All that a program's bytecode calls. Equal routines are one object.
 *
 * @param heap what each slot of the shape heap holds, starting with the boundary's symbols
 * @param constants each after those that it is computed from
 * @param results the constants that the bytecode copies into outputs
 */
public record Blueprint(
        Boundary boundary,
        ScheduleHints hints,
        List<Formula> heap,
        List<Constant> constants,
        List<Step> launches,
        List<Integer> results) {
    /**
     * A routine with its constants.
     *
     * @param name under which the bytecode launches it; empty if it runs at load
     * @param constants for each of the routine's constant slots, a position in the blueprint's constants
     */
    public record Step(String name, Routine routine, List<Origin> origins, SortedMap<Integer, Integer> constants) {}

    public sealed interface Constant {
        long byteSize();
    }

    /** A weight, in plain layout. */
    public record Stored(long byteSize, ConstantData data) implements Constant {}

    /** The one output of a step that runs at load. */
    public record Computed(Step step) implements Constant {
        public int outputSlot() {
            return step.routine().resultSlot();
        }

        @Override
        public long byteSize() {
            return step.routine().slots().get(outputSlot()).type().byteSize().constant();
        }
    }

    /** Those that run at load, and then the launches. */
    public List<Step> steps() {
        List<Step> steps = new ArrayList<>();
        for (Constant constant : constants) {
            if (constant instanceof Computed computed) {
                steps.add(computed.step());
            }
        }
        steps.addAll(launches);
        return steps;
    }
}
