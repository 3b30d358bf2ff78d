package dev.weft.runtime;

import dev.weft.WeftException;
import dev.weft.blueprint.Boundary;
import dev.weft.graph.Assumption;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource;
import dev.weft.vm.Executable;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** A saved executable as a model. It has the one program that was saved, and no graph to build another from. */
public final class SavedSource implements GraphSource {
    private final String file;
    private final Executable executable;
    private final KernelModule kernels;
    private final Boundary boundary;

    /** The file is what errors call it. */
    public SavedSource(String file, Executable executable) {
        this.file = file;
        this.executable = executable;
        try {
            this.kernels = KernelModule.of(executable);
        } catch (WeftException failure) {
            throw new WeftException(file + ": " + failure.getMessage(), failure);
        }
        this.boundary = kernels.blueprint.boundary();
    }

    Program link(Engine engine) {
        try {
            kernels.link(engine);
            return new Program(executable, null, null);
        } catch (WeftException failure) {
            throw new WeftException(file + ": " + failure.getMessage(), failure);
        }
    }

    @Override
    public List<Port> inputs() {
        return boundary.inputs();
    }

    @Override
    public List<Port> outputs() {
        return boundary.outputs();
    }

    @Override
    public Map<String, Integer> operatorCounts() {
        return boundary.operatorCounts();
    }

    @Override
    public Graph build(Pinning pinning) {
        StringJoiner sizes = new StringJoiner(", ");
        for (int position = 0; position < inputs().size(); position++) {
            sizes.add(
                    inputs().get(position).name() + " " + boundary.inputTypes().get(position));
        }
        for (Assumption assumption : boundary.assumptions()) {
            sizes.add(assumption.left() + " = " + assumption.right());
        }
        throw new WeftException(
                file + " was saved for other sizes (" + sizes + "); compile its source for these inputs");
    }

    @Override
    public void close() {
        kernels.closeFile();
    }
}
