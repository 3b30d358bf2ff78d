package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.format.ModuleReader;
import dev.weft.profile.ExecutionObserver;
import dev.weft.profile.Job;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Executable;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.ReportingFunction;
import dev.weft.vm.Tuple;
import dev.weft.vm.VmModule;
import dev.weft.vm.internal.SaveableModule;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A whole program as one function, for other bytecode to call. Its one import is that program's executable. */
public final class FunctionModule extends SaveableModule {
    private static final String TYPE_KEY = "weft.Function";

    private final String name;
    private @Nullable Program program;

    /** The service that reads one. */
    public static final class Reader implements ModuleReader {
        @Override
        public String typeKey() {
            return TYPE_KEY;
        }

        @Override
        public Object read(Decoder in) {
            return new FunctionModule(in.string(), null);
        }
    }

    private FunctionModule(String name, @Nullable Program program) {
        super(TYPE_KEY);
        this.name = name;
        this.program = program;
    }

    public static VmModule of(String name, Program program) {
        VmModule module = new FunctionModule(name, program);
        module.importModule(program.listing().executable());
        return module;
    }

    @Override
    public @Nullable PackedFunction getFunction(String wanted) {
        if (!wanted.equals(name)) {
            return null;
        }
        Program linked = program();
        return new ReportingFunction() {
            @Override
            public String backend() {
                return linked.target();
            }

            @Override
            public @Nullable Object call(@Nullable Object[] arguments) {
                return run(linked, arguments, List.of());
            }

            @Override
            public @Nullable Object call(@Nullable Object[] arguments, Job job) {
                LaunchTotals totals = new LaunchTotals();
                Object result = run(linked, arguments, List.of(totals));
                totals.reportTo(job);
                return result;
            }
        };
    }

    /** The names inside the program would otherwise hide the user's own. */
    @Override
    public boolean sharesImports() {
        return false;
    }

    private synchronized Program program() {
        if (program == null) {
            if (imports().isEmpty() || !(imports().getFirst() instanceof Executable executable)) {
                throw new WeftException("the module of " + name + " lacks its executable");
            }
            program = new Program(executable, null, null);
        }
        return program;
    }

    private @Nullable Object run(Program linked, @Nullable Object[] arguments, List<ExecutionObserver> observers) {
        int inputCount = linked.boundary().inputs().size();
        int total = inputCount + linked.boundary().outputs().size();
        if (arguments.length != inputCount && arguments.length != total) {
            throw new WeftException(name + " takes " + inputCount + " inputs, or " + total
                    + " tensors with its outputs, but got " + arguments.length);
        }
        List<Tensor> tensors = new ArrayList<>();
        for (int position = 0; position < arguments.length; position++) {
            tensors.add(HostArguments.tensor(name, arguments, position));
        }
        if (arguments.length > inputCount) {
            linked.runInto(tensors.subList(0, inputCount), tensors.subList(inputCount, total), observers);
            return null;
        }
        List<Tensor> results = linked.run(tensors, observers);
        return results.size() == 1 ? results.getFirst() : Tuple.of(results.toArray());
    }

    @Override
    public void save(Encoder out) {
        out.string(name);
    }
}
