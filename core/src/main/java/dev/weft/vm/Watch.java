package dev.weft.vm;

import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.profile.Subgraph;
import dev.weft.vm.VirtualMachine.BytecodeFunction;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Tells the observers and the instrument of one invocation what it does. An invocation with neither has no watch.
 * Whoever was told of a begin is told of its end, whether the run or a hook throws.
 */
final class Watch {
    private final VirtualMachine vm;
    private final ExecutionObserver[] observers;
    private final @Nullable Instrument instrument;
    private @Nullable Level innermost;

    /** What is open in one frame. The counts say how many observers have seen the begin. */
    private static final class Level {
        final @Nullable Level caller;
        final Subgraph subgraph;
        int subgraphCount;

        @Nullable
        Job job;

        int jobCount;
        int callee;

        Level(@Nullable Level caller, Subgraph subgraph) {
            this.caller = caller;
            this.subgraph = subgraph;
        }
    }

    Watch(VirtualMachine vm, List<ExecutionObserver> observers, @Nullable Instrument instrument) {
        this.vm = vm;
        this.observers = observers.toArray(new ExecutionObserver[0]);
        this.instrument = instrument;
    }

    void enter(BytecodeFunction function) {
        Level level = new Level(
                innermost,
                new Subgraph(vm.session(), function.index(), function.info().name()));
        innermost = level;
        for (ExecutionObserver observer : observers) {
            observer.handleSubgraphBegin(level.subgraph);
            level.subgraphCount++;
        }
    }

    /** Gives null if the call is to be skipped. */
    @Nullable
    Job beginCall(int index, int callee, @Nullable Object[] arguments) {
        Level level = Objects.requireNonNull(innermost);
        PackedFunction function = vm.functions[callee];
        String name = vm.executable().functionTable().get(callee).name();
        // The callee owns the array and may change it.
        List<@Nullable Object> shown =
                Collections.<@Nullable Object>unmodifiableList(Arrays.<@Nullable Object>asList(arguments.clone()));
        if (instrument != null && instrument.onCall(function, name, true, null, shown) == Instrument.Action.SKIP_RUN) {
            return null;
        }
        Job job = new Job(level.subgraph, index, name, backendOf(function), shown);
        level.job = job;
        level.callee = callee;
        for (ExecutionObserver observer : observers) {
            observer.handleJobBegin(job);
            level.jobCount++;
        }
        return job;
    }

    void endCall(@Nullable Object result) {
        Level level = Objects.requireNonNull(innermost);
        Job job = Objects.requireNonNull(level.job);
        rethrow(endJob(level, null));
        if (instrument != null) {
            instrument.onCall(vm.functions[level.callee], job.name(), false, result, job.arguments());
        }
    }

    /** Ends the innermost function, and the call that entered it if there was one. */
    void leave(@Nullable Object result) {
        rethrow(endSubgraph(Objects.requireNonNull(innermost), null));
        if (innermost != null) {
            endCall(result);
        }
    }

    /** Ends all that is open, from the inside out. What the hooks throw meanwhile is suppressed by the failure. */
    void unwind(Throwable failure) {
        for (Level level = innermost; level != null; level = innermost) {
            endSubgraph(level, endJob(level, failure));
        }
    }

    private @Nullable Throwable endJob(Level level, @Nullable Throwable earlier) {
        Throwable failure = earlier;
        Job job = level.job;
        for (int i = 0; job != null && i < level.jobCount; i++) {
            try {
                observers[i].handleJobEnd(job);
            } catch (RuntimeException | Error thrown) {
                failure = joined(failure, thrown);
            }
        }
        level.job = null;
        level.jobCount = 0;
        return failure;
    }

    private @Nullable Throwable endSubgraph(Level level, @Nullable Throwable earlier) {
        Throwable failure = earlier;
        innermost = level.caller;
        for (int i = 0; i < level.subgraphCount; i++) {
            try {
                observers[i].handleSubgraphEnd(level.subgraph);
            } catch (RuntimeException | Error thrown) {
                failure = joined(failure, thrown);
            }
        }
        return failure;
    }

    @SuppressWarnings("ReferenceEquality") // An exception cannot suppress itself.
    private static Throwable joined(@Nullable Throwable first, Throwable next) {
        if (first != null && first != next) {
            first.addSuppressed(next);
        }
        return first == null ? next : first;
    }

    private static void rethrow(@Nullable Throwable failure) {
        if (failure instanceof RuntimeException exception) {
            throw exception;
        } else if (failure instanceof Error error) {
            throw error;
        }
    }

    private static String backendOf(PackedFunction function) {
        if (function instanceof ReportingFunction reporting) {
            return reporting.backend();
        }
        return function instanceof Builtin || function instanceof BytecodeFunction ? "vm" : "java";
    }
}
