package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.format.ModuleReader;
import dev.weft.graph.GraphSource;
import dev.weft.io.ByteSource;
import dev.weft.onnx.ImportOptions;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.file.ExternalFiles;
import dev.weft.onnx.file.ModelFile;
import dev.weft.runtime.Engine;
import dev.weft.runtime.Targets;
import dev.weft.tune.SavedHint;
import dev.weft.vm.Argument;
import dev.weft.vm.Executable;
import dev.weft.vm.ExecutableBuilder;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.Tuple;
import dev.weft.vm.internal.NestedFunction;
import dev.weft.vm.internal.SaveableModule;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A procedure as the import of an executable. Any region may have to be compiled again, for a new rank or value, so what
 * it saves is the ONNX model with its external data, and loading makes the procedure anew.
 */
public final class ProcedureModule extends SaveableModule {
    public static final String TYPE_KEY = "weft.Procedure";
    private static final String RUN = "weft.run_procedure";

    private final OnnxSource source;
    private final boolean isLoaded;
    private final List<SavedHint> saved;
    private @Nullable Procedure procedure;
    private @Nullable Engine ownEngine;

    /** The service that reads one. */
    public static final class Reader implements ModuleReader {
        @Override
        public String typeKey() {
            return TYPE_KEY;
        }

        @Override
        public Object read(Decoder in) {
            List<String> outputs = new ArrayList<>();
            for (int left = in.count(); left > 0; left--) {
                outputs.add(in.string());
            }
            List<ImportOptions.Operator> operators = new ArrayList<>();
            for (int left = in.count(); left > 0; left--) {
                operators.add(new ImportOptions.Operator(in.string(), in.string(), in.string()));
            }
            ByteSource model = in.bytes(in.string());
            List<ByteSource> files = new ArrayList<>();
            Map<String, ByteSource> byLocation = new HashMap<>();
            for (int left = in.count(); left > 0; left--) {
                String location = in.string();
                int number = in.integer("a file's number", 0, files.size());
                if (number == files.size()) {
                    files.add(in.bytes(location));
                }
                byLocation.put(location, files.get(number));
            }
            ExternalFiles data = location -> {
                ByteSource file = byLocation.get(location);
                if (file == null) {
                    throw new IOException("it was not saved with the model");
                }
                return file;
            };
            List<SavedHint> saved = SavedHint.read(in);
            return new ProcedureModule(
                    OnnxSource.open(ModelFile.open(model, data), new ImportOptions(outputs, operators)), null, saved);
        }
    }

    private ProcedureModule(OnnxSource source, @Nullable Procedure procedure, List<SavedHint> saved) {
        super(TYPE_KEY);
        this.saved = saved;
        this.source = source;
        this.procedure = procedure;
        this.isLoaded = procedure == null;
    }

    /** Its function {@code main} takes the inputs and returns a tuple of the outputs, as a graph's does. */
    static Executable executable(OnnxSource source, Procedure procedure, List<SavedHint> saved) {
        ExecutableBuilder builder = new ExecutableBuilder();
        List<String> names = new ArrayList<>();
        List<Argument> arguments = new ArrayList<>();
        for (GraphSource.Port input : source.inputs()) {
            arguments.add(builder.r(names.size()));
            names.add(input.name());
        }
        builder.beginFunction(ProcedureGenerator.MAIN, names.size(), names);
        builder.emitRet(builder.call(RUN, arguments));
        builder.endFunction();
        Executable executable = builder.get();
        executable.importModule(new ProcedureModule(source, procedure, saved));
        return executable;
    }

    /** The model in an executable that was saved from a procedure, whose hints go to the engine; null for any other. */
    public static @Nullable OnnxSource sourceOf(Executable executable, Engine engine) {
        if (executable.imports().isEmpty() || !(executable.imports().getFirst() instanceof ProcedureModule module)) {
            return null;
        }
        engine.tuned().adopt(module.saved);
        return module.source;
    }

    @Override
    public void save(Encoder out) {
        ImportOptions options = source.options();
        out.number(options.outputs().size());
        options.outputs().forEach(out::string);
        out.number(options.operators().size());
        for (ImportOptions.Operator operator : options.operators()) {
            List.of(operator.domain(), operator.type(), operator.source()).forEach(out::string);
        }
        out.string(source.file().shortName());
        out.bytes(source.file().bytes());
        out.number(source.file().externalBytes().size());
        IdentityHashMap<ByteSource, Integer> numbers = new IdentityHashMap<>();
        source.file().externalBytes().forEach((location, file) -> {
            Integer earlier = numbers.putIfAbsent(file, numbers.size());
            out.string(location);
            out.number(earlier != null ? earlier : numbers.size() - 1);
            if (earlier == null) {
                out.bytes(file);
            }
        });
        SavedHint.write(out, saved);
    }

    @Override
    public @Nullable PackedFunction getFunction(String name) {
        if (!name.equals(RUN)) {
            return null;
        }
        Procedure linked = procedure();
        NestedFunction run = (arguments, caller) -> {
            List<GraphSource.Port> ports = source.inputs();
            if (arguments.length != ports.size()) {
                throw new WeftException(RUN + " takes " + ports.size() + " inputs, but got " + arguments.length);
            }
            Map<String, @Nullable Object> inputs = new HashMap<>();
            ports.forEach(port -> inputs.put(port.name(), arguments[inputs.size()]));
            return Tuple.of(linked.run(inputs, caller.observers()).toArray());
        };
        return run;
    }

    /** A module that no model has compiled gets an engine of its own, which is freed once both are garbage. */
    private synchronized Procedure procedure() {
        if (procedure == null) {
            if (ownEngine == null) {
                ownEngine = new Engine(Targets.AUTO, Runtime.getRuntime().availableProcessors());
            }
            ownEngine.tuned().adopt(saved);
            procedure = new Procedure(source, ownEngine);
        }
        return procedure;
    }

    @Override
    public void release() {
        Engine engine;
        synchronized (this) {
            engine = ownEngine;
        }
        // Outside the lock, since this waits for runs.
        if (engine != null) {
            engine.close();
        }
        if (isLoaded) {
            source.close();
        }
    }
}
