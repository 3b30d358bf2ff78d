package dev.weft.train;

import dev.weft.WeftException;
import dev.weft.graph.Atom;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Port;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.TensorType;
import dev.weft.onnx.ImportOptions;
import dev.weft.onnx.write.FunctionWriter;
import dev.weft.tc.Definition;
import dev.weft.tc.Specialization;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/**
 * Writes a def as a node of a type of its own. Weft is given the def as that operator. For everyone else the model
 * defines the type too, as a function of standard operators.
 */
final class ComprehensionLayer implements Consumer<LayerWriter> {
    private static final String DOMAIN = "dev.weft";
    private static final Pattern NOT_ALPHANUMERIC = Pattern.compile("[^A-Za-z0-9]");

    private final String source;
    private final Definition definition;

    ComprehensionLayer(String source) {
        List<Definition> definitions = Definition.parseAll("comprehension", source);
        if (definitions.size() != 1) {
            throw new WeftException("a layer's source must hold one def, not " + definitions.size());
        }
        this.source = source;
        this.definition = definitions.getFirst();
        List<Port> inputs = definition.inputs();
        if (inputs.isEmpty()
                || definition.outputs().size() != 1
                || definition.outputs().getFirst().type() != DataType.FLOAT32
                || !definition.pinnedInputs().isEmpty()
                || inputs.stream().skip(1).anyMatch(parameter -> parameter.type() != DataType.FLOAT32)) {
            throw new WeftException(definition
                    .origin()
                    .describe("a layer takes its input and then float parameters, and has one float result"));
        }
    }

    @Override
    public void accept(LayerWriter out) {
        Port input = definition.inputs().getFirst();
        List<Formula> declared = Objects.requireNonNull(input.shape());
        out.requireRank(declared.size(), declared.size(), "the axes " + declared + ", of which the first is the batch");
        DataType type = Objects.requireNonNull(input.type());
        List<String> arguments = new ArrayList<>(List.of(out.as(out.flow(), type)));
        List<TensorType> types = new ArrayList<>(List.of(new TensorType(type, out.shape())));
        for (Port parameter : definition.inputs().subList(1, definition.inputs().size())) {
            long[] shape = Objects.requireNonNull(parameter.shape()).stream()
                    .mapToLong(extent -> size(out, parameter, extent, declared))
                    .toArray();
            arguments.add(out.weight(parameter.name(), Initializer.fanInUniform(), shape));
            types.add(new TensorType(DataType.FLOAT32, Formula.listOf(shape)));
        }
        Graph graph;
        try {
            graph = Specialization.graph(definition, types, List.of());
        } catch (Underdetermined _) {
            throw out.fail("the def does not fit, or its ranges cannot be found while a size is open");
        } catch (WeftException misfit) {
            throw out.fail(String.valueOf(misfit.getMessage()));
        }
        ImportOptions.Operator operator = new ImportOptions.Operator(DOMAIN, operatorType(out), source);
        Assembly assembly = out.assembly;
        assembly.operators.add(operator);
        assembly.edit.use(DOMAIN);
        try {
            assembly.edit.function(FunctionWriter.function(DOMAIN, operator.type(), source, graph, assembly.opset));
        } catch (FunctionWriter.Untranslatable e) {
            assembly.obstacles.add("layer \"" + out.name + "\": ONNX has no operator for " + e.getMessage());
        }
        out.result(
                out.nodes.node(operator.name(), arguments.toArray(String[]::new)),
                graph.outputs().getFirst().node().shape());
    }

    /** A function is written for its sizes, so each layer has its own. */
    private static String operatorType(LayerWriter out) {
        return NOT_ALPHANUMERIC
                .matcher(out.name)
                .replaceAll(match -> "_" + match.group().codePointAt(0) + "_");
    }

    private static long size(LayerWriter out, Port parameter, Formula extent, List<Formula> declared) {
        if (!(extent.asAtom() instanceof Atom.Symbol)) {
            return extent.constant();
        }
        if (!declared.contains(extent)) {
            throw out.fail(
                    "the size " + extent + " of " + parameter.name() + " must be a number or a size of the input");
        }
        return out.size(declared.indexOf(extent));
    }
}
