package dev.weft.tc;

import dev.weft.WeftException;
import dev.weft.graph.Graph;
import dev.weft.graph.Reducer;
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
            checkTypes(definition, infos);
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
    private record Binding(long extent, String tensor) {}

    private final Definition definition;
    private final Sizes sizes = new Sizes();
    private final Map<String, Binding> bindings = new HashMap<>();
    private final List<List<Interval>> ranges = new ArrayList<>();
    private final List<TensorInfo> outputs = new ArrayList<>();

    /** Infers every range and shape. What does not fit is a {@link WeftException}. */
    public Specialization(Definition definition, Signature signature) {
        this.definition = definition;
        checkTypes(definition, signature.inputs());
        List<Syntax.Declaration> parameters = definition.syntax().parameters();
        for (int position = 0; position < parameters.size(); position++) {
            sizes.define(
                    parameters.get(position).name().text(), signature.inputs().get(position));
            matchExtents(parameters.get(position));
        }
        List<Integer> pinned = definition.pinnedInputs();
        for (int position = 0; position < pinned.size(); position++) {
            String name = parameters.get(pinned.get(position)).name().text();
            sizes.pin(name, signature.values().get(position));
            bindings.put(name, new Binding(signature.values().get(position), "the arguments"));
        }
        for (Statement statement : definition.statements()) {
            ranges.add(RangeInference.solve(statement, sizes));
            if (statement.earlier() == null) {
                sizes.define(statement.target().text(), shapeOfFirstWrite(statement, ranges.getLast()));
            }
        }
        for (Syntax.Declaration result : definition.syntax().results()) {
            matchExtents(result);
            outputs.add(sizes.info(result.name().text()));
        }
    }

    private static void checkTypes(Definition definition, List<TensorInfo> inputs) {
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
            TensorInfo input = inputs.get(position);
            int rank = parameter.dimensions().size();
            if (input.type() != parameter.type() || input.rank() != rank) {
                String wanted = input.type() != parameter.type() ? "be " + parameter.type() : "have rank " + rank;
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
            long extent = sizes.extent(tensor, axis);
            if (size.kind() == Token.Kind.INTEGER) {
                if (extent != Typing.integer(size)) {
                    throw size.error(
                            "dimension " + axis + " of " + tensor + " must be " + size.text() + ", but is " + extent);
                }
                continue;
            }
            Binding bound = bindings.putIfAbsent(size.text(), new Binding(extent, tensor));
            if (bound != null && bound.extent() != extent) {
                throw size.error("size " + size.text() + " is " + bound.extent() + " in " + bound.tensor() + ", but "
                        + extent + " in dimension " + axis + " of " + tensor);
            }
        }
    }

    private static TensorInfo shapeOfFirstWrite(Statement statement, List<Interval> ranges) {
        List<Long> shape = new ArrayList<>();
        for (Interval range : ranges.subList(0, statement.rank())) {
            shape.add(range.end());
        }
        try {
            return new TensorInfo(statement.value().type(), shape);
        } catch (WeftException tooLarge) {
            throw statement.target().error(statement.target().text() + ": " + tooLarge.getMessage());
        }
    }

    public List<TensorInfo> outputs() {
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
