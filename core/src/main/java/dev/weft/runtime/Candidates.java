package dev.weft.runtime;

import dev.weft.fuse.Fusion;
import dev.weft.fuse.Group;
import dev.weft.fuse.Routine;
import dev.weft.graph.Atom;
import dev.weft.graph.Graph;
import dev.weft.kernel.KernelPrinter;
import dev.weft.memory.Pool;
import dev.weft.memory.Slabs;
import dev.weft.optimize.Optimizer;
import dev.weft.schedule.GridScheduler;
import dev.weft.schedule.Parameter;
import dev.weft.schedule.ScheduleHints;
import dev.weft.schedule.Scheduler;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** Makes other versions of an engine's launches. They share the weights whose layout is the same. */
public final class Candidates implements AutoCloseable {
    private final Engine engine;
    private final Slabs resident;
    private final Pool temporaries;
    private final IdentityHashMap<KernelModule, Weights> weights = new IdentityHashMap<>();

    Candidates(Engine engine) {
        this.engine = engine;
        this.resident = engine.newSlabs();
        this.temporaries = new Pool(engine.working().budget());
    }

    /** What a graph runs without hints. */
    public static List<Routine> routinesOf(Graph graph) {
        return Fusion.fuse(Optimizer.optimize(graph, true), true).stream()
                .map(Group::routine)
                .toList();
    }

    /** What the routines' templates declare, each with the largest value that makes a difference. */
    public static Map<Parameter, Long> choices(Engine engine, List<Routine> routines, ToLongFunction<Atom> sizes) {
        Map<Parameter, Long> choices = new EnumMap<>(Parameter.class);
        for (Routine routine : routines) {
            if (routine.primitive() == null) {
                Map<Parameter, Long> usual = choices(engine, routine, ScheduleHints.DEFAULT, sizes);
                List<Map<Parameter, Long>> all = new ArrayList<>(List.of(usual));
                // With a switch off another template takes over, which has parameters of its own.
                usual.keySet().stream()
                        .filter(Parameter::isSwitch)
                        .map(feature -> ScheduleHints.DEFAULT.with(feature, Parameter.OFF))
                        .forEach(hints -> all.add(choices(engine, routine, hints, sizes)));
                all.forEach(
                        found -> found.forEach((parameter, largest) -> choices.merge(parameter, largest, Math::max)));
            }
        }
        return choices;
    }

    private static Map<Parameter, Long> choices(
            Engine engine, Routine routine, ScheduleHints hints, ToLongFunction<Atom> sizes) {
        if (engine.isOnGpu() && !DeviceCode.needsHost(engine.targetName(), routine)) {
            return new GridScheduler(routine).choices(engine.machine(engine.targetName()), hints, sizes);
        }
        Scheduler scheduler = new Scheduler(routine);
        return scheduler.choices(HostCode.targetFor(scheduler, engine.target()), hints, engine.threads(), sizes);
    }

    /** Whether any of the routines becomes JVM bytecode. */
    public static boolean hasBytecode(Engine engine, List<Routine> routines) {
        return (!engine.isOnGpu() && engine.target().callsJava())
                || routines.stream()
                        .anyMatch(routine -> routine.primitive() == null && new Scheduler(routine).needsJava());
    }

    /** Equal for two programs with the same kernels. */
    public static Object codeOf(Program program) {
        if (program.engine.isOnGpu()) {
            return program.listing().describe("kernels", program.engine);
        }
        return program.listing().kernels().values().stream()
                .map(KernelPrinter::print)
                .toList();
    }

    /** The caller frees it. */
    Binary compile(Launch launch, ScheduleHints hints) {
        return engine.compile(launch.module.routineOf(launch.step), hints);
    }

    /** For one thread at a time, since it may pack weights. */
    Launch bind(Launch launch, Binary binary) {
        return launch.with(
                binary,
                weights.computeIfAbsent(launch.module, module -> engine.weights(module, resident, temporaries)));
    }

    @Override
    public void close() {
        resident.close();
        temporaries.close();
    }
}
