package dev.weft.onnx.lower;

import dev.weft.graph.Atom;
import dev.weft.graph.ConstantData;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphBuilder;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Operator;
import dev.weft.graph.Origin;
import dev.weft.graph.Primitive;
import dev.weft.graph.Scalars;
import dev.weft.graph.TensorType;
import dev.weft.onnx.file.ModelFile;
import dev.weft.onnx.file.SparseTensor;
import dev.weft.proto.Packing;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import dev.weft.tensor.TensorInfo;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Makes the {@link Value}s of one graph, and the nodes of those that need one. */
public final class Emitter {
    private record Literals(DataType type, List<Long> bits) implements ConstantData {
        @Override
        public void copyTo(MemorySegment destination) {
            for (int element = 0; element < bits.size(); element++) {
                Scalars.store(destination, type, element, bits.get(element));
            }
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Literals that && type == that.type && bits.equals(that.bits);
        }

        @Override
        public int hashCode() {
            return Objects.hash(type, bits);
        }
    }

    /** A narrow constant that is widened to its carrier as it is read. */
    private record Widened(TensorInfo info, ConstantData stored) implements ConstantData {
        @Override
        public void copyTo(MemorySegment destination) {
            destination.copyFrom(Packing.unpack(info, stored::copyTo)
                    .to(NarrowTypes.carrier(info.type()))
                    .data());
        }
    }

    /** From this many elements on a narrow float weight stays narrow. Biases and scales are read too often for that. */
    private static final int SMALLEST_KEPT_NARROW = 1 << 14;

    public final Sizes sizes;
    final List<Node> inputs = new ArrayList<>();
    private final GraphBuilder builder;
    private final ModelFile file;
    private final Map<String, Long> stringNumbers = new LinkedHashMap<>();
    private Origin origin = new Origin.OnnxNode("", "Constant", 0);

    /** The aliases gain each symbol that is found to equal another symbol or a number. */
    public Emitter(GraphBuilder builder, ModelFile file, Map<Atom, Formula> aliases) {
        this.builder = builder;
        this.file = file;
        this.sizes = new Sizes(builder, aliases);
        builder.at(origin);
    }

    /** Sets the origin of what follows. */
    public void at(Origin next) {
        origin = next;
        builder.at(next);
    }

    /** An input of the graph. Strings are given as their int32 numbers, which continue those of {@link #strings}. */
    public Value input(String name, TensorType type) {
        inputs.add(builder.input(name, storage(type), declared(type.element())));
        return decode(Value.of(inputs.getLast()), type.element());
    }

    /** A node that was made elsewhere, with the elements of that type in its carrier or else as their bits. */
    public Value given(Node node, DataType logical) {
        Value value = Value.of(node);
        return node.type().element() == NarrowTypes.carrier(logical) ? value.as(logical) : decode(value, logical);
    }

    /** Makes a value an output of the graph, of its logical type. Strings leave as their numbers. */
    public void output(String name, Value value) {
        builder.output(name, node(encode(value)), declared(value.logical()));
    }

    private static DataType declared(DataType logical) {
        return logical == DataType.STRING ? NarrowTypes.storage(logical) : logical;
    }

    /** The distinct strings in the constants so far. In the graph each is its position in this list. */
    public List<String> strings() {
        return List.copyOf(stringNumbers.keySet());
    }

    /** A tensor with these strings. */
    public Value strings(List<Formula> shape, List<String> elements) {
        List<Long> numbers = new ArrayList<>(elements.size());
        for (String element : elements) {
            stringNumbers.putIfAbsent(element, (long) stringNumbers.size());
            numbers.add(stringNumbers.get(element));
        }
        return constant(new TensorType(DataType.STRING, shape), numbers);
    }

    /** Float initialisers stay named constants however small they are, since training may change them. */
    public Value initializer(TensorProto tensor) {
        return tensor.info().type().isFloat() ? stored(tensor.name(), tensor) : constant(tensor.name(), tensor);
    }

    Value constant(String name, TensorProto tensor) {
        TensorInfo info = tensor.info();
        if (info.type() == DataType.STRING) {
            return strings(typeOf(info).shape(), List.of(tensor.strings().toStringArray()));
        }
        if (info.elementCount() > Value.MAXIMUM_KNOWN) {
            return stored(name, tensor);
        }
        List<Long> bits = new ArrayList<>();
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment data = Packing.unpack(info, file.data(tensor)::copyTo, arena);
            for (long element = 0; element < info.elementCount(); element++) {
                bits.add(Scalars.load(data, info.type(), element));
            }
        }
        return constant(typeOf(info), bits);
    }

    Value constant(SparseTensor tensor) {
        TensorType type = typeOf(tensor.info());
        return decode(Value.of(builder.constant("", storage(type), file.data(tensor))), type.element());
    }

    /** A tensor with these elements, as {@link Scalars#load} gives them. */
    public Value constant(TensorType type, List<Long> bits) {
        TensorType storage = storage(type);
        if (bits.size() > Value.MAXIMUM_KNOWN) {
            return decode(
                    Value.of(builder.constant("", storage, new Literals(storage.element(), bits))), type.element());
        }
        List<Expr> elements = new ArrayList<>(bits.size());
        for (long value : bits) {
            elements.add(new Expr.Literal(storage.element(), value));
        }
        return decode(known(storage, elements), type.element());
    }

    private Value stored(String name, TensorProto tensor) {
        TensorInfo info = tensor.info();
        TensorType type = typeOf(info);
        ConstantData data = file.data(tensor);
        if (info.type().isFloat() && !info.type().isArithmetic() && info.elementCount() < SMALLEST_KEPT_NARROW) {
            TensorType wide = new TensorType(NarrowTypes.carrier(info.type()), type.shape());
            return Value.of(builder.constant(name, wide, new Widened(info, data)))
                    .as(info.type());
        }
        if (!Packing.isPacked(info.type())) {
            return decode(Value.of(builder.constant(name, storage(type), data)), info.type());
        }
        Node packed =
                builder.constant(name, new TensorType(DataType.UINT8, Formula.listOf(Packing.byteSize(info))), data);
        Formula perByte = Formula.of(Byte.SIZE / info.type().bits());
        Formula flat = type.flatIndex();
        Expr shift =
                Expr.of(DataType.INT32, flat.modulo(perByte).times(info.type().bits()));
        Expr shared =
                Expr.read(DataType.UINT8, 0, List.of(flat.dividedBy(perByte))).cast(DataType.INT32);
        Expr code = Expr.apply(Operator.SHIFT_RIGHT, shared, shift);
        return Value.of(builder.map(List.of(packed), type.shape(), NarrowTypes.decode(code, info.type())))
                .as(info.type());
    }

    /** The values that these bits, of the type's storage, stand for. */
    Value decode(Value bits, DataType type) {
        if (type.isArithmetic() || type == DataType.STRING) {
            return bits.as(type);
        }
        Value values = map(bits, NarrowTypes.decode(element(bits), type));
        return values.with(type, new Value.Encoded(type, bits));
    }

    /** The bits of a value in its logical type. */
    Value encode(Value value) {
        Value.Encoded encoded = value.encoded();
        if (value.logical().isArithmetic() || value.logical() == DataType.STRING) {
            return value;
        }
        // The unused bits of a caller's bytes may hold anything, and are not passed on.
        return encoded != null && encoded.type() == value.logical() && !Packing.isPacked(encoded.type())
                ? encoded.bits()
                : map(value, NarrowTypes.encode(element(value), value.logical()));
    }

    private static Expr element(Value value) {
        return Expr.read(value.element(), 0, Formula.indices(value.rank()));
    }

    private Value map(Value value, Expr body) {
        return comprehension(List.of(value), value.shape(), new Op.Comprehension(List.of(), null, body));
    }

    private static TensorType typeOf(TensorInfo info) {
        return new TensorType(info.type(), Formula.listOf(info.shapeArray()));
    }

    private static TensorType storage(TensorType type) {
        return new TensorType(NarrowTypes.storage(type.element()), type.shape());
    }

    /** A tensor of literals and formulas of sizes. */
    public Value known(TensorType type, List<Expr> elements) {
        return new Value(type, null, elements, origin);
    }

    Value reshape(Value source, List<Formula> shape) {
        if (source.shape().equals(shape)) {
            return source;
        }
        Value.Encoded encoded = source.encoded();
        Value reshaped = source.elements != null && Value.count(shape, Value.MAXIMUM_KNOWN) == source.elements.size()
                ? known(new TensorType(source.element(), shape), source.elements)
                : Value.of(builder.reshape(node(source), shape));
        return reshaped.like(
                source, encoded == null ? null : new Value.Encoded(encoded.type(), reshape(encoded.bits(), shape)));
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

    Value primitive(Primitive primitive, List<Value> operands, TensorType type) {
        List<Node> nodes = new ArrayList<>(operands.size());
        for (Value operand : operands) {
            nodes.add(node(operand));
        }
        return Value.of(builder.primitive(primitive, nodes, type));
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
        Formula flat = type.flatIndex();
        Expr body = elements.getLast();
        for (int element = elements.size() - 2; element >= 0; element--) {
            Expr reached = Expr.of(flat).lessThan(Expr.integer(DataType.INT64, element + 1L));
            body = Expr.select(reached, elements.get(element), body);
        }
        return builder.map(List.of(), type.shape(), body);
    }
}
