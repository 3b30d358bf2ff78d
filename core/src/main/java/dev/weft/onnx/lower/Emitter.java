package dev.weft.onnx.lower;

import dev.weft.graph.Atom;
import dev.weft.graph.ConstantData;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Origin;
import dev.weft.graph.Scalars;
import dev.weft.graph.TensorType;
import dev.weft.onnx.file.ModelFile;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import dev.weft.tensor.TensorInfo;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Makes the {@link Value}s of one graph, and the nodes of those that need one. */
public final class Emitter {
    private record Literals(DataType type, List<Long> bits) implements ConstantData {
        @Override
        public void copyTo(MemorySegment destination) {
            for (int element = 0; element < bits.size(); element++) {
                Scalars.store(destination, type, element, bits.get(element));
            }
        }
    }

    public final Sizes sizes;
    final List<Node> inputs = new ArrayList<>();
    private final GraphBuilder builder;
    private final ModelFile file;
    private Origin origin = new Origin.OnnxNode("", "Constant", 0);

    /** The aliases gain each symbol that is found to equal another symbol or a number. */
    public Emitter(GraphBuilder builder, ModelFile file, Map<Atom, Formula> aliases) {
        this.builder = builder;
        this.file = file;
        this.sizes = new Sizes(builder, aliases);
    }

    /** Sets the origin of what follows. */
    void at(Origin next) {
        origin = next;
        builder.at(next);
    }

    public Value input(String name, TensorType type) {
        inputs.add(builder.input(name, type));
        return Value.of(inputs.getLast());
    }

    /** Float initialisers stay named constants however small they are, since training may change them. */
    public Value initializer(TensorProto tensor) {
        return tensor.info().type().isFloat() ? stored(tensor.name(), tensor) : constant(tensor.name(), tensor);
    }

    Value constant(String name, TensorProto tensor) {
        TensorInfo info = tensor.info();
        if (info.elementCount() > Value.MAXIMUM_KNOWN) {
            return stored(name, tensor);
        }
        MemorySegment data = MemorySegment.ofArray(new byte[(int) info.byteSize()]);
        file.data(tensor).copyTo(data);
        List<Long> bits = new ArrayList<>();
        for (long element = 0; element < data.byteSize() / info.type().bytes(); element++) {
            bits.add(Scalars.load(data, info.type(), element));
        }
        return constant(typeOf(info), bits);
    }

    /** A tensor with these elements, as {@link Scalars} holds them. */
    public Value constant(TensorType type, List<Long> bits) {
        if (bits.size() > Value.MAXIMUM_KNOWN) {
            return Value.of(builder.constant("", type, new Literals(type.element(), bits)));
        }
        List<Expr> elements = new ArrayList<>(bits.size());
        for (long value : bits) {
            elements.add(new Expr.Literal(type.element(), value));
        }
        return known(type, elements);
    }

    private Value stored(String name, TensorProto tensor) {
        return Value.of(builder.constant(name, typeOf(tensor.info()), file.data(tensor)));
    }

    private static TensorType typeOf(TensorInfo info) {
        return new TensorType(info.type(), Formula.listOf(info.shapeArray()));
    }

    Value known(TensorType type, List<Expr> elements) {
        return new Value(type, null, elements, origin);
    }

    Value reshape(Value source, List<Formula> shape) {
        if (source.shape().equals(shape)) {
            return source;
        }
        if (source.elements != null && Value.count(shape, Value.MAXIMUM_KNOWN) == source.elements.size()) {
            return known(new TensorType(source.element(), shape), source.elements);
        }
        return Value.of(builder.reshape(node(source), shape));
    }

    Value comprehension(List<Value> operands, List<Formula> shape, Op.Comprehension op) {
        List<Expr> elements = Folder.fold(sizes, operands, shape, op);
        if (elements != null) {
            return known(new TensorType(op.body().type(), shape), elements);
        }
        List<Node> nodes = new ArrayList<>(operands.size());
        for (Value operand : operands) {
            nodes.add(node(operand));
        }
        return Value.of(builder.comprehension(nodes, shape, op));
    }

    /** The value as a tensor of the graph. */
    public Node node(Value value) {
        if (value.node == null) {
            builder.at(Objects.requireNonNull(value.origin));
            value.node = materialize(value.type(), Objects.requireNonNull(value.elements));
            builder.at(origin);
        }
        return value.node;
    }

    private Node materialize(TensorType type, List<Expr> elements) {
        List<Long> bits = new ArrayList<>();
        for (Expr element : elements) {
            if (element instanceof Expr.Literal literal) {
                bits.add(literal.bits());
            }
        }
        if (bits.size() == elements.size()) {
            return builder.constant("", type, new Literals(type.element(), bits));
        }
        Formula flat = Formula.ZERO;
        for (int axis = 0; axis < type.rank(); axis++) {
            flat = flat.times(type.extent(axis)).plus(Formula.index(axis));
        }
        Expr body = elements.getLast();
        for (int element = elements.size() - 2; element >= 0; element--) {
            Expr reached = Expr.of(flat).lessThan(Expr.integer(DataType.INT64, element + 1L));
            body = Expr.select(reached, elements.get(element), body);
        }
        return builder.map(List.of(), type.shape(), body);
    }
}
