package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.blueprint.Blueprint;
import dev.weft.blueprint.BlueprintCodec;
import dev.weft.format.DataArea;
import dev.weft.format.Decoder;
import dev.weft.format.Encoder;
import dev.weft.format.ModuleReader;
import dev.weft.fuse.ProvedRoutine;
import dev.weft.fuse.Routine;
import dev.weft.threads.Workers;
import dev.weft.tune.SavedHint;
import dev.weft.vm.Executable;
import dev.weft.vm.PackedFunction;
import dev.weft.vm.internal.SaveableModule;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The import through which a program's bytecode finds its kernels. It saves their blueprint, never their code. */
public final class KernelModule extends SaveableModule {
    private static final String TYPE_KEY = "weft.Kernels";

    final Blueprint blueprint;

    private final Set<String> names = new HashSet<>(BytecodeGenerator.HELPERS);

    /** Empty if the compiler made the blueprint, and so vouches for its subscripts. */
    private final IdentityHashMap<Routine, ProvedRoutine> proofs = new IdentityHashMap<>();

    private final @Nullable DataArea data;
    private List<SavedHint> saved = List.of();
    private @Nullable Linkage linkage;
    private boolean ownsEngine;

    /** The service that reads one. */
    public static final class Reader implements ModuleReader {
        @Override
        public String typeKey() {
            return TYPE_KEY;
        }

        @Override
        public Object read(Decoder in) {
            WarmUp.overtake();
            KernelModule module = new KernelModule(BlueprintCodec.read(in), in.retainData());
            module.saved = SavedHint.read(in);
            for (Blueprint.Step step : module.blueprint.steps()) {
                module.prove(step);
            }
            return module;
        }
    }

    KernelModule(Blueprint blueprint, @Nullable DataArea data) {
        super(TYPE_KEY);
        this.blueprint = blueprint;
        this.data = data;
        for (Blueprint.Step launch : blueprint.launches()) {
            names.add(launch.name());
        }
    }

    /** The kernels of a compiled model. */
    static KernelModule of(Executable executable) {
        if (!executable.imports().isEmpty()
                && executable.imports().getFirst() instanceof KernelModule module
                && executable.hasFunction(BytecodeGenerator.MAIN)) {
            return module;
        }
        throw new WeftException("this executable is not a compiled model; run it on a VirtualMachine");
    }

    private void prove(Blueprint.Step step) {
        try {
            if (!proofs.containsKey(step.routine())) {
                proofs.put(
                        step.routine(),
                        new ProvedRoutine(
                                step.routine(),
                                blueprint.boundary().assumptions(),
                                step.origins().getFirst()));
            }
        } catch (WeftException | ArithmeticException fault) {
            throw Decoder.within(step.name().isEmpty() ? "a computed weight" : "kernel " + step.name(), fault);
        }
    }

    @Nullable
    ProvedRoutine proofOf(Blueprint.Step step) {
        return proofs.get(step.routine());
    }

    /** What is to be compiled for a step. */
    Routine routineOf(Blueprint.Step step) {
        ProvedRoutine proof = proofOf(step);
        return proof == null ? step.routine() : proof.routine();
    }

    /** Generates the code and packs the weights. A model does so again once it has been tuned. */
    synchronized Linkage link(Engine engine) {
        engine.tuned().adopt(saved);
        linkage = engine.link(this);
        return linkage;
    }

    /** A module that no model has linked gets an engine of its own, which is freed once both are garbage. */
    synchronized Linkage linkage() {
        if (linkage != null) {
            return linkage;
        }
        Engine engine = new Engine(Targets.AUTO, Workers.PROCESSORS);
        try {
            Linkage linked = link(engine);
            ownsEngine = true;
            return linked;
        } catch (RuntimeException failure) {
            engine.close();
            throw failure;
        }
    }

    @Override
    public void release() {
        Linkage linked;
        synchronized (this) {
            if (linkage != null && !ownsEngine) {
                return;
            }
            linked = linkage;
        }
        // Outside the lock, since this waits for runs.
        if (linked != null) {
            linked.engine().close();
        }
        closeFile();
    }

    void closeFile() {
        if (data != null) {
            data.close();
        }
    }

    @Override
    public @Nullable PackedFunction getFunction(String name) {
        return names.contains(name) ? linkage().functions().get(name) : null;
    }

    @Override
    public void save(Encoder out) {
        BlueprintCodec.write(out, blueprint);
        SavedHint.write(out, hintsToSave());
    }

    private synchronized List<SavedHint> hintsToSave() {
        return linkage == null ? saved : linkage.engine().tuned().toSave();
    }
}
