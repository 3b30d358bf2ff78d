package dev.weft.tc;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.graph.Graph;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Reducer;
import dev.weft.graph.TensorType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.TensorInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A def with the shapes of its inputs and the values of its pinned scalars put in. For one thread at a time. */
public final class Specialization {
    /**
     * All that a specialization depends on.
     *
     * @param values of the {@link Definition#pinnedInputs}, in their order
     */
    public record Signature(List<TensorInfo> inputs, List<Long> values) {
        public Signature {
            inputs = List.copyOf(inputs);
            values = List.copyOf(values);
        }

        /** Checks the number, types and ranks of the inputs. */
        public static Signature of(Definition definition, List<Tensor> inputs) {
            List<TensorInfo> infos = new ArrayList<>();
            for (Tensor input : inputs) {
                infos.add(input.info());
            }
            checkTypes(definition, types(infos));
            List<Long> values = new ArrayList<>();
            for (int position : definition.pinnedInputs()) {
                values.add(inputs.get(position).getLong(0));
            }
            return new Signature(infos, values);
        }
    }

    /** A result whose first write folds into the caller's buffer. */
    public record Continued(int output, Reducer reducer) {}

    /** The value of a size name, and the tensor that gave it. */
    private record Binding(Formula extent, String tensor) {}

    private final Definition definition;
    private final Sizes sizes;
    private final Map<String, Binding> bindings = new HashMap<>();
    private final List<List<Interval>> ranges = new ArrayList<>();

    /** Infers every range and shape. What does not fit is a {@link WeftException}. */
    public Specialization(Definition definition, Signature signature) {
        this(definition, types(signature.inputs()), signature.values());
    }

    private Specialization(Definition definition, List<TensorType> inputs, List<Long> values) {
        this.definition = definition;
        this.sizes = new Sizes(definition.origin());
        checkTypes(definition, inputs);
        List<Syntax.Declaration> parameters = definition.syntax().parameters();
        for (int position = 0; position < parameters.size(); position++) {
            sizes.define(parameters.get(position).name().text(), inputs.get(position));
            matchExtents(parameters.get(position));
        }
        List<Integer> pinned = definition.pinnedInputs();
        for (int position = 0; position < pinned.size(); position++) {
            String name = parameters.get(pinned.get(position)).name().text();
            sizes.pin(name, values.get(position));
            bindings.put(name, new Binding(Formula.of(values.get(position)), "the arguments"));
        }
        for (Statement statement : definition.statements()) {
            ranges.add(RangeInference.solve(statement, sizes));
            if (statement.earlier() == null) {
                sizes.define(statement.target().text(), shapeOfFirstWrite(statement, ranges.getLast()));
            }
        }
        for (Syntax.Declaration result : definition.syntax().results()) {
            matchExtents(result);
        }
    }

    /**
     * The graph for inputs whose extents may be formulas. It serves all sizes for which its assumptions hold.
     *
     * @param values of the {@link Definition#pinnedInputs}
     * @throws Underdetermined if a range can be found, or a fault in the sizes described, only from numbers
     */
    public static Graph graph(Definition definition, List<TensorType> inputs, List<Long> values)
            throws Underdetermined {
        try {
            return new Specialization(definition, inputs, values).graph();
        } catch (Sizes.NeedsNumbers e) {
            throw new Underdetermined();
        }
    }

    private static List<TensorType> types(List<TensorInfo> infos) {
        List<TensorType> types = new ArrayList<>();
        for (TensorInfo info : infos) {
            types.add(new TensorType(info.type(), Formula.listOf(info.shapeArray())));
        }
        return types;
    }

    private static void checkTypes(Definition definition, List<TensorType> inputs) {
        List<Syntax.Declaration> parameters = definition.syntax().parameters();
        if (inputs.size() != parameters.size()) {
            throw definition
                    .syntax()
                    .name()
                    .error(definition.name() + " takes " + Words.count(parameters.size(), "input") + ", but got "
                            + inputs.size());
        }
        for (int position = 0; position < inputs.size(); position++) {
            Syntax.Declaration parameter = parameters.get(position);
            TensorType input = inputs.get(position);
            int rank = parameter.dimensions().size();
            if (input.element() != parameter.type() || input.rank() != rank) {
                String wanted = input.element() != parameter.type() ? "be " + parameter.type() : "have rank " + rank;
                throw parameter
                        .name()
                        .error("input " + parameter.name().text() + " must " + wanted + ", but is " + input);
            }
        }
    }

    private void matchExtents(Syntax.Declaration declaration) {
        String tensor = declaration.name().text();
        for (int axis = 0; axis < declaration.dimensions().size(); axis++) {
            Token size = declaration.dimensions().get(axis);
            Formula extent = sizes.extent(tensor, axis);
            if (size.kind() == Token.Kind.INTEGER) {
                if (!sizes.assumeEqual(extent, Formula.of(Typing.integer(size)))) {
                    throw size.error(
                            "dimension " + axis + " of " + tensor + " must be " + size.text() + ", but is " + extent);
                }
                continue;
            }
            Binding bound = bindings.putIfAbsent(size.text(), new Binding(extent, tensor));
            if (bound != null && !sizes.assumeEqual(bound.extent(), extent)) {
                throw size.error("size " + size.text() + " is " + bound.extent() + " in " + bound.tensor() + ", but "
                        + extent + " in dimension " + axis + " of " + tensor);
            }
        }
    }

    private static TensorType shapeOfFirstWrite(Statement statement, List<Interval> ranges) {
        List<Formula> shape = new ArrayList<>();
        for (Interval range : ranges.subList(0, statement.rank())) {
            shape.add(range.end());
        }
        TensorType type = new TensorType(statement.value().type(), shape);
        try {
            if (Formula.allConstant(shape)) {
                info(type);
            }
        } catch (WeftException tooLarge) {
            throw statement.target().error(statement.target().text() + ": " + tooLarge.getMessage());
        }
        return type;
    }

    private static TensorInfo info(TensorType type) {
        return TensorInfo.of(type.element(), type.staticShape());
    }

    public List<TensorInfo> outputs() {
        List<TensorInfo> outputs = new ArrayList<>();
        for (Syntax.Declaration result : definition.syntax().results()) {
            outputs.add(info(sizes.type(result.name().text())));
        }
        return List.copyOf(outputs);
    }

    public List<Continued> continued() {
        List<Continued> continued = new ArrayList<>();
        List<Syntax.Declaration> results = definition.syntax().results();
        for (Statement statement : definition.statements()) {
            boolean fromCaller = statement.continues() && statement.earlier() == null;
            for (int output = 0; fromCaller && output < results.size(); output++) {
                if (results.get(output).name().text().equals(statement.target().text())) {
                    continued.add(new Continued(output, Objects.requireNonNull(statement.reducer())));
                }
            }
        }
        return continued;
    }

    /** The graph for a caller who gives no buffers: every first write starts from the identity. */
    public Graph graph() {
        return Lowering.lower(definition, sizes, ranges, List.of());
    }

    /** The graph that takes, after the def's inputs, the old contents of each {@link #continued} result. */
    public Graph continuingGraph() {
        List<String> names = new ArrayList<>();
        for (Continued result : continued()) {
            names.add(definition.outputs().get(result.output()).name());
        }
        return Lowering.lower(definition, sizes, ranges, names);
    }
}
