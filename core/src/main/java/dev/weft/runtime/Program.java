package dev.weft.runtime;

import dev.weft.profile.ShapeStrings;
import dev.weft.profile.ExecutionObserver;
import dev.weft.WeftException;
import dev.weft.graph.Graph;
import dev.weft.tensor.Tensor;
import dev.weft.vm.Tuple;
import dev.weft.vm.VirtualMachine;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.Lock;

/** One compiled graph. Any number of threads may run it at once, until its engine closes. */
public final class Program {
    private final Engine engine;
    private final Listing listing;
    private final VirtualMachine machine;

    Program(Engine engine, Listing listing, VirtualMachine machine) {
        this.engine = engine;
        this.listing = listing;
        this.machine = machine;
    }

    public Listing listing() {
        return listing;
    }

    /** New tensors, which belong to the caller. */
    public List<Tensor> run(List<Tensor> inputs) {
        return run(inputs, List.of());
    }

    /** The observers watch this call alone, and are first told of any loading and compiling that is news to them. */
    public List<Tensor> run(List<Tensor> inputs, List<ExecutionObserver> observers) {
        for (int position = 0; position < observers.size(); position++) {
            engine.timeline().tell(observers.get(position));
        }
        Tuple results = invoke(BytecodeGenerator.MAIN, inputs, observers);
        List<Tensor> outputs = new ArrayList<>(results.size());
        for (int position = 0; position < results.size(); position++) {
            outputs.add((Tensor) Objects.requireNonNull(results.get(position)));
        }
        return outputs;
    }

    /** Fills the caller's outputs, which may overlap neither an input nor each other. */
    public void runInto(List<Tensor> inputs, List<Tensor> outputs) {
        Graph graph = listing.source();
        if (inputs.size() != graph.inputs().size()
                || outputs.size() != graph.outputs().size()) {
            throw new WeftException(graph.name() + " has " + graph.inputs().size() + " inputs and "
                    + graph.outputs().size() + " outputs, but was given " + inputs.size() + " and " + outputs.size());
        }
        List<Tensor> arguments = new ArrayList<>(inputs);
        for (Tensor output : outputs) {
            String name = graph.outputs().get(arguments.size() - inputs.size()).name();
            if (output.data().isReadOnly()) {
                throw new WeftException("output " + name + " is read-only");
            }
            for (int position = 0; position < arguments.size(); position++) {
                if (output.data()
                        .asOverlappingSlice(arguments.get(position).data())
                        .isPresent()) {
                    throw new WeftException("output " + name + " overlaps "
                            + (position < inputs.size() ? "input " + graph.inputName(position) : "an earlier output"));
                }
            }
            arguments.add(output);
        }
        invoke(BytecodeGenerator.MAIN_INTO, arguments, List.of());
    }

    private Tuple invoke(String function, List<Tensor> arguments, List<ExecutionObserver> observers) {
        FlightEvents.Run event = FlightEvents.possible() ? new FlightEvents.Run() : null;
        Lock use = engine.enter();
        try {
            if (event != null) {
                event.begin();
            }
            Object results = machine.invoke(observers, function, arguments.toArray());
            if (event != null && event.shouldCommit()) {
                event.graph = listing.source().name();
                event.shapes = ShapeStrings.of(arguments);
                event.commit();
            }
            return (Tuple) Objects.requireNonNull(results);
        } catch (ArithmeticException overflow) {
            throw tooLarge(listing.source(), overflow);
        } finally {
            use.unlock();
        }
    }

    static WeftException tooLarge(Graph graph, ArithmeticException overflow) {
        return new WeftException(graph.name() + ": the size of a tensor or a loop does not fit in 64 bits", overflow);
    }
}
