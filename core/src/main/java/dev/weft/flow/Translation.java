package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.flow.Statement.Branch;
import dev.weft.flow.Statement.Operation;
import dev.weft.graph.GraphSource;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.Support.Resolved;
import dev.weft.onnx.file.GraphProto;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.file.ValueInfo;
import dev.weft.onnx.lower.Signature;
import dev.weft.onnx.operators.Control;
import dev.weft.onnx.operators.Fragment;
import dev.weft.onnx.operators.Recurrent;
import dev.weft.onnx.operators.Streaming;
import dev.weft.proto.TensorProto;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Turns one ONNX graph into a block. Scopes end here: a name that another graph has used gets a suffix. */
final class Translation {
    private final OnnxSource source;

    /** For all the graphs of a model, how often each name has been asked for. */
    private final Map<String, Integer> uses;

    final Literals literals;
    private final FixedSequences sequences;

    private final Map<String, String> names = new HashMap<>();
    private final List<Statement> statements = new ArrayList<>();

    private Translation(OnnxSource source, Map<String, Integer> uses, Literals literals, FixedSequences sequences) {
        this.sequences = sequences;
        this.literals = literals;
        this.source = source;
        this.uses = uses;
    }

    /** The block captures the model's inputs, under their own names. */
    static Block of(OnnxSource source) {
        Translation translation = new Translation(source, new HashMap<>(), new Literals(source), new FixedSequences());
        for (GraphSource.Port input : source.inputs()) {
            translation.define(input.name());
        }
        translation.add(source.graph());
        List<String> results = new ArrayList<>();
        for (GraphSource.Port output : source.outputs()) {
            results.add(translation.nameOf(output.name()));
        }
        return translation.finish(results);
    }

    /** Starts a block within this one, which sees what that graph captures. */
    Translation nested(List<String> captures) {
        Translation inner = new Translation(source, uses, literals, sequences);
        for (String name : captures) {
            inner.names.put(name, nameOf(name));
        }
        return inner;
    }

    /** Names the graph's inputs, of which the node must give this many. */
    List<String> parameters(NodeProto node, GraphProto graph, int count) {
        if (graph.inputs().size() != count) {
            throw fault(
                    node,
                    "its subgraph must have " + count + " inputs, not "
                            + graph.inputs().size());
        }
        List<String> parameters = new ArrayList<>();
        for (ValueInfo input : graph.inputs()) {
            parameters.add(define(input.name()));
        }
        return parameters;
    }

    /** Adds the graph's statements, and gives its results. */
    List<String> inline(GraphProto graph) {
        add(graph);
        List<String> results = new ArrayList<>();
        for (ValueInfo output : graph.outputs()) {
            results.add(nameOf(output.name()));
        }
        return results;
    }

    Block finish(List<String> results) {
        return Block.of(sequences.prune(statements, results), results);
    }

    private void add(GraphProto graph) {
        for (TensorProto tensor : graph.initializers()) {
            names.computeIfAbsent(tensor.name(), name -> stored(tensor));
        }
        for (Resolved resolved : source.nodes(graph)) {
            NodeProto node = resolved.node();
            if (node.operator().equals("Identity")) {
                // This serves every kind of value.
                names.put(node.outputs().getFirst(), nameOf(node.inputs().getFirst()));
            } else {
                add(resolved, renamed(node));
            }
        }
    }

    private String stored(TensorProto tensor) {
        String name = fresh(tensor.name());
        add(new Statement.Stored(name, tensor));
        return name;
    }

    private void add(Resolved resolved, NodeProto node) {
        List<String> results = node.outputs();
        switch (resolved.operator()) {
            case Control.If -> branch(node);
            case Control.Loop -> {
                List<String> unrolled = new Unrolling(this, node).attempt();
                if (unrolled == null) {
                    new Loops(this, node).loop();
                } else {
                    results = unrolled;
                }
            }
            case Control.Scan -> new Loops(this, node).scan(resolved.opset());
            case Control.SequenceMap -> new Loops(this, node).sequenceMap();
            case Recurrent kind -> new Loops(this, node).recur(kind);
            case Streaming.LinearAttention -> new Loops(this, node).attend();
            default -> {
                List<String> joined = sequences.joinedBy(node);
                if (joined == null) {
                    add(new Operation(new Resolved(node, resolved.operator(), resolved.signature(), resolved.opset())));
                } else {
                    add(node, Fragment.JOIN, joined, results);
                }
            }
        }
        for (int position = 0; position < node.outputs().size(); position++) {
            names.put(resolved.node().outputs().get(position), results.get(position));
        }
    }

    private NodeProto renamed(NodeProto node) {
        List<String> inputs = new ArrayList<>();
        for (String input : node.inputs()) {
            inputs.add(nameOf(input));
        }
        List<String> outputs = new ArrayList<>();
        for (String output : node.outputs()) {
            outputs.add(output.isEmpty() ? "" : fresh(output));
        }
        return new NodeProto(node.origin(), node.domain(), inputs, outputs, node.attributes());
    }

    private void branch(NodeProto node) {
        add(new Branch(
                node.origin(),
                node.inputs().getFirst(),
                arm(node, "then_branch"),
                arm(node, "else_branch"),
                node.outputs()));
    }

    private Block arm(NodeProto node, String attribute) {
        GraphProto graph = node.graph(attribute);
        Translation inner = nested(graph.captures());
        inner.parameters(node, graph, 0);
        if (graph.outputs().size() != node.outputs().size()) {
            throw fault(
                    node,
                    "it has " + node.outputs().size() + " outputs, but its " + attribute + " has "
                            + graph.outputs().size());
        }
        return inner.finish(inner.inline(graph));
    }

    void add(Statement statement) {
        statements.add(statement);
        literals.note(statement);
        sequences.note(statement);
    }

    /** Takes over the statements of a block within this one. */
    void absorb(Translation inner) {
        statements.addAll(inner.statements);
    }

    /** Lets the graph's inputs be values that exist. */
    void bind(GraphProto graph, List<String> values) {
        for (int position = 0; position < values.size(); position++) {
            names.put(graph.inputs().get(position).name(), values.get(position));
        }
    }

    /** Whether copies of the graph would neither multiply within each other nor share their random numbers. */
    boolean isRepeatable(GraphProto graph) {
        for (Resolved resolved : source.nodes(graph)) {
            boolean loops = resolved.operator() instanceof Control control && control != Control.If;
            if (loops
                    || resolved.operator().isRandom()
                    || !resolved.node().subgraphs().stream().allMatch(this::isRepeatable)) {
                return false;
            }
        }
        return true;
    }

    /** Adds dense work that is part of a node, and sees its attributes. */
    void add(NodeProto owner, Fragment fragment, List<String> inputs, List<String> outputs) {
        NodeProto node = new NodeProto(owner.origin(), owner.domain(), inputs, outputs, owner.attributes());
        Signature signature = Objects.requireNonNull(Signature.parse(fragment.signatures(), 1));
        add(new Operation(new Resolved(node, fragment, signature, Fragment.OPSET)));
    }

    private String define(String name) {
        names.put(name, fresh(name));
        return nameOf(name);
    }

    private String nameOf(String name) {
        return name.isEmpty() ? "" : Objects.requireNonNull(names.get(name), name);
    }

    /** A name that no value has: the one wanted, if possible. */
    String fresh(String wanted) {
        String name = wanted;
        while (uses.putIfAbsent(name, 1) != null) {
            name = wanted + "#" + uses.merge(wanted, 1, Integer::sum);
        }
        return name;
    }

    static WeftException fault(NodeProto node, String problem) {
        return new WeftException(node.origin().describe(problem));
    }
}
