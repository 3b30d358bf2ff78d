package dev.weft.runtime;

import dev.weft.fuse.Routine;
import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.primitive.PrimitiveKernel;
import dev.weft.profile.Span;
import dev.weft.schedule.Plan;
import dev.weft.schedule.ScheduleHints;
import dev.weft.schedule.Scheduler;
import dev.weft.target.CompiledKernel;
import dev.weft.target.Target;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A plan with its code for the processor, and the code of its packings. */
record HostCode(String target, Plan plan, CompiledKernel code, List<HostCode> packers) implements Binary {
    /** A routine with a function that the target lacks goes to the jvm target. */
    static HostCode compile(Routine routine, ScheduleHints hints, Target preferred, int threads) {
        Scheduler scheduler = new Scheduler(routine);
        Target target = targetFor(scheduler, preferred);
        return compile(scheduler.schedule(target, hints, threads), target);
    }

    static HostCode of(PrimitiveKernel primitive) {
        return new HostCode("java", primitive.plan(), primitive, List.of());
    }

    static Target targetFor(Scheduler scheduler, Target preferred) {
        return !preferred.callsJava() && scheduler.needsJava() ? Targets.named("jvm") : preferred;
    }

    private static HostCode compile(Plan plan, Target target) {
        return new HostCode(
                target.name(),
                plan,
                target.compile(plan.kernel()),
                plan.packings().stream()
                        .map(packing -> compile(packing.plan(), target))
                        .toList());
    }

    @Override
    public Runnable closer() {
        List<CompiledKernel> codes = new ArrayList<>(List.of(code));
        packers.forEach(packer -> codes.add(packer.code));
        return () -> codes.forEach(CompiledKernel::close);
    }

    /** Runs all tiles. The caller has checked that the buffers have the routine's sizes. */
    void run(MemorySegment[] buffers, Sizing sizing, Pool pool) {
        Storage scratch = pool.allocate(sizing.allScratchBytes());
        try {
            run(buffers, sizing, scratch.segment(), null);
        } finally {
            scratch.release();
        }
    }

    /** Given a name for them, it also returns the spans in which workers helped. */
    List<Span> run(MemorySegment[] buffers, Sizing sizing, MemorySegment scratch, @Nullable String spanName) {
        if (sizing.tileCount() == 0) {
            return List.of();
        }
        try {
            Task task = new Task(plan, code, sizing, buffers, scratch, spanName);
            task.run();
            return spanName == null ? List.of() : task.helperSpans();
        } finally {
            // Generated code has only addresses, and both the code and a user's tensors go with their objects.
            Reference.reachabilityFence(buffers);
            Reference.reachabilityFence(this);
        }
    }
}
