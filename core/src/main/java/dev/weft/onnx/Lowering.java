package dev.weft.onnx;

import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.TensorType;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.file.ModelFile;
import dev.weft.onnx.lower.Call;
import dev.weft.onnx.lower.Emitter;
import dev.weft.onnx.lower.Sizes;
import dev.weft.onnx.lower.Value;
import dev.weft.onnx.operators.HostOperator;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Nodes being lowered into one graph. */
public final class Lowering {
    /** Declares the inputs, lowers the nodes and names the outputs. */
    @FunctionalInterface
    public interface Script {
        void write(Lowering lowering) throws Underdetermined;
    }

    public final Emitter emitter;

    /** By the names that the nodes use. */
    public final Map<String, Value> values = new HashMap<>();

    private final GraphBuilder builder;
    private final Map<Atom, Formula> aliases;

    Lowering(GraphBuilder builder, ModelFile file, Map<Atom, Formula> aliases) {
        this.builder = builder;
        this.emitter = new Emitter(builder, file, aliases);
        this.aliases = aliases;
    }

    /**
     * Where an input's symbol meets another or a number, the script is run again with one spelling for both, in the
     * graph's inputs too. The caller must therefore match its tensors against the graph's inputs, not the ports.
     */
    static Lowering of(String name, ModelFile file, Script script) throws Underdetermined {
        Map<Atom, Formula> aliases = new HashMap<>();
        while (true) {
            int merged = aliases.size();
            Lowering lowering = new Lowering(new GraphBuilder(name), file, aliases);
            try {
                script.write(lowering);
            } catch (WeftException e) {
                if (lowering.emitter.sizes.hasGuessed()) {
                    throw new Underdetermined();
                }
                throw e;
            }
            if (aliases.size() == merged) {
                return lowering;
            }
        }
    }

    /** With the spelling that its symbols have ended up with. */
    public Formula resolve(Formula size) {
        return size.substitute(symbol -> Sizes.resolve(Formula.of(symbol), aliases));
    }

    /** Adds the next input of the graph. */
    public void input(String name, DataType type, List<Formula> declared) {
        List<Formula> shape = new ArrayList<>();
        for (Formula extent : declared) {
            shape.add(resolve(extent));
        }
        values.put(name, emitter.input(name, new TensorType(type, shape)));
    }

    /** From now on the value of that name has these elements. */
    public void pin(String name, List<Long> bits) {
        values.put(name, emitter.constant(value(name).logicalType(), bits));
    }

    /** As {@link #pin}, with formulas of sizes among the elements of a tensor of integers. */
    public void know(String name, List<Formula> elements) {
        if (Formula.allConstant(elements)) {
            pin(name, elements.stream().map(Formula::constant).toList());
            return;
        }
        TensorType type = value(name).type();
        List<Expr> known = new ArrayList<>();
        for (Formula element : elements) {
            known.add(Expr.of(type.element(), element));
        }
        values.put(name, emitter.known(type, known));
    }

    public Value value(String name) {
        return Objects.requireNonNull(values.get(name), name);
    }

    /** False if the node must run on the host for the types that it is given. */
    public boolean canLower(Resolved resolved) {
        if (!(resolved.operator() instanceof HostOperator host)) {
            return true;
        }
        boolean strings = false;
        for (String name : resolved.node().inputs()) {
            strings |= !name.isEmpty() && value(name).logical() == DataType.STRING;
        }
        return !host.runsOnHost(resolved.node(), strings);
    }

    public void lower(Resolved resolved) throws Underdetermined {
        lower(resolved, emitter, values);
    }

    /** Reads the node's inputs from those values, and adds its outputs to them. */
    static void lower(Resolved resolved, Emitter emitter, Map<String, Value> values) throws Underdetermined {
        Call call = new Call(emitter, resolved.node(), resolved.signature(), resolved.opset(), values);
        List<String> names = resolved.node().outputs();
        try {
            List<Value> results = resolved.operator().lower(call);
            for (int position = 0; position < names.size(); position++) {
                if (!names.get(position).isEmpty()) {
                    values.put(names.get(position), call.result(results.get(position)));
                }
            }
        } catch (ArithmeticException overflow) {
            throw call.fail("a size does not fit in 64 bits");
        }
    }

    /** Adds the next output of the graph. */
    public void output(String name) {
        emitter.output(name, value(name));
    }

    public Graph build() {
        return builder.build();
    }
}
