package dev.weft.vm;

import dev.weft.WeftException;
import dev.weft.profile.DeviceId;
import dev.weft.profile.Metric;
import dev.weft.profile.Profiler;
import dev.weft.profile.ProfilingObserver;
import dev.weft.profile.Report;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A VM that can also report where one run's time goes. Its ordinary calls record nothing and cost nothing more. */
public final class ProfilingVirtualMachine extends VirtualMachine {
    ProfilingVirtualMachine(Executable executable) {
        super(executable);
    }

    /** Adds the control function {@code profile}. */
    @Override
    public @Nullable PackedFunction getFunction(String name) {
        return name.equals("profile")
                ? ControlFunctions.query(name, 1, Integer.MAX_VALUE, in -> profile(in.string(0), in.from(1)))
                : super.getFunction(name);
    }

    /** Profiles with the {@linkplain ProfileSettings#defaults default settings}. */
    public Report profile(String function, @Nullable Object... arguments) {
        return profile(ProfileSettings.defaults(), function, arguments);
    }

    /**
     * Warms a function up, and then measures one run, with a row for each call that has a tensor among its arguments.
     *
     * @param arguments not kept; none means those of {@link #setInput}
     * @throws WeftException if there are both arguments and stored inputs
     */
    public Report profile(ProfileSettings settings, String function, @Nullable Object... arguments) {
        BytecodeFunction callee = bytecode(function);
        if (arguments.length > 0 && stateful.hasInputs(function)) {
            throw new WeftException(
                    "function " + function + " has inputs from setInput (set_input), so profile takes no arguments");
        }
        @Nullable
        Object[] inputs =
                arguments.length == 0 && callee.info().argumentCount() > 0 ? stateful.inputs(function) : arguments;
        for (int run = 0; run < settings.warmUpRuns; run++) {
            Invocation.run(this, List.of(), callee, inputs);
        }
        Profiler profiler =
                new Profiler(List.of(DeviceId.CPU), settings.collectors, Map.of("Executor", new Metric.Text("VM")));
        ProfilingObserver observer = new ProfilingObserver(profiler, settings.showAllocations);
        profiler.start();
        try {
            Invocation.run(this, List.of(observer), callee, inputs);
        } finally {
            profiler.stop();
        }
        return profiler.report();
    }
}
