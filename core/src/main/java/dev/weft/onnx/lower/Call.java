package dev.weft.onnx.lower;

import dev.weft.WeftException;
import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.GraphSource.Underdetermined;
import dev.weft.graph.Operation;
import dev.weft.graph.Operator;
import dev.weft.graph.Primitive;
import dev.weft.graph.Scalars;
import dev.weft.graph.TensorType;
import dev.weft.memory.Budget;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.proto.TensorProto;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One node being lowered: its arguments, and the means to compute from them. An argument asked for by name may be an
 * input or an attribute, which hides most of what differs between an operator's versions.
 */
public final class Call {
    /** Chains of slices can double a size's formula at each step. Real ones have under a hundred factors. */
    private static final int MAXIMUM_SIZE_COMPLEXITY = 256;

    private static final int INPUTS_SHOWN = 4;

    private final Emitter emitter;
    private final NodeProto node;
    private final Signature signature;
    private final long opset;
    private final Map<String, Value> values;

    /** The call of the model's own node, if this one only serves its lowering. */
    private @Nullable Call outer;

    /** The node fits the signature, and the values include its inputs. */
    public Call(Emitter emitter, NodeProto node, Signature signature, long opset, Map<String, Value> values) {
        this.emitter = emitter;
        this.node = node;
        this.signature = signature;
        this.opset = opset;
        this.values = values;
        emitter.at(node.origin());
    }

    /** A call that is part of this one's lowering, and fails as this one does. */
    public Call nested(NodeProto inner, Signature innerSignature, long innerOpset, Map<String, Value> innerValues) {
        Call call = new Call(emitter, inner, innerSignature, innerOpset, innerValues);
        call.outer = this;
        return call;
    }

    /** The model's name for a value, if it is one of the inputs. */
    public @Nullable String nameOf(Value value) {
        for (String name : node.inputs()) {
            if (value.equals(values.get(name))) {
                return name;
            }
        }
        return null;
    }

    public NodeProto node() {
        return node;
    }

    public long opset() {
        return opset;
    }

    public Emitter emitter() {
        return emitter;
    }

    public Sizes sizes() {
        return emitter.sizes;
    }

    /** A required input. */
    public Value input(int position) {
        return Objects.requireNonNull(values.get(node.inputs().get(position)));
    }

    /** All inputs of an operator that has no optional ones. */
    public List<Value> inputs() {
        List<Value> inputs = new ArrayList<>();
        for (int position = 0; position < node.inputs().size(); position++) {
            inputs.add(input(position));
        }
        return inputs;
    }

    public boolean has(String name) {
        return hasInput(name) || node.attribute(name) != null;
    }

    private boolean hasInput(String name) {
        int position = signature.position(name);
        return position >= 0
                && position < node.inputs().size()
                && !node.inputs().get(position).isEmpty();
    }

    /** The input of this name, or else the attribute as a tensor. */
    public Value get(String name) {
        if (hasInput(name)) {
            return input(signature.position(name));
        }
        Attribute attribute = node.attribute(name);
        if (attribute == null) {
            throw fail(name + " is missing");
        }
        if (attribute.kind().equals("sparse_tensor")) {
            return emitter.constant(attribute.sparseTensors().getFirst());
        }
        if (attribute.kind().equals("tensor")) {
            return emitter.constant("", Objects.requireNonNull(attribute.tensor()));
        }
        if (attribute.kind().startsWith("string")) {
            List<String> texts = attribute.texts();
            return emitter.strings(attribute.kind().endsWith("s") ? Formula.listOf(texts.size()) : List.of(), texts);
        }
        DataType type = attribute.kind().startsWith("int") ? DataType.INT64 : DataType.FLOAT32;
        List<Long> bits = new ArrayList<>();
        if (type == DataType.INT64) {
            bits.addAll(attribute.integers());
        } else {
            for (float number : attribute.floats()) {
                bits.add(Scalars.fromDouble(type, number));
            }
        }
        List<Formula> shape = attribute.kind().endsWith("s") ? Formula.listOf(bits.size()) : List.of();
        return emitter.constant(new TensorType(type, shape), bits);
    }

    /** An argument of one element, with no axes. */
    public Value scalar(String name) {
        Value value = get(name);
        equate(value.type().elementCount(), Formula.ONE, "take " + name + " as one value");
        return reshape(value, List.of());
    }

    /** The elements of a value that is needed now: literals, or formulas of sizes. */
    public List<Expr> elements(Value value) throws Underdetermined {
        List<Expr> elements = value.elements;
        elements = elements != null ? elements : Demand.elements(emitter.node(value), emitter.inputs, emitter.sizes);
        if (elements == null) {
            throw fail("working out its shape or axes takes more than " + Demand.MAXIMUM_POINTS + " steps");
        }
        return elements;
    }

    /** An integer argument that is needed now, but may depend on sizes. */
    public List<Formula> formulas(String name) throws Underdetermined {
        Value value = get(name);
        // The first versions of Split and Tile gave their counts the type of the data.
        if (opset < 6 && value.element().isFloat()) {
            value = cast(value, DataType.INT64);
        }
        if (!value.element().isInteger() || !value.element().isSigned()) {
            throw fail(name + " must hold signed integers");
        }
        List<Formula> formulas = new ArrayList<>();
        for (Expr element : elements(value)) {
            formulas.add(Objects.requireNonNull(element.asFormula()));
        }
        return formulas;
    }

    /** An argument that lists sizes, none of which may be negative. */
    public List<Formula> extents(String name) throws Underdetermined {
        List<Formula> extents = formulas(name);
        for (Formula extent : extents) {
            if (!sizes().assumeAtMost(Formula.ZERO, extent)) {
                throw fail(name + " " + extents + " has a negative entry");
            }
        }
        return extents;
    }

    /** An integer argument that is needed now, as numbers. */
    public List<Long> integers(String name) throws Underdetermined {
        List<Long> integers = new ArrayList<>();
        for (Formula formula : formulas(name)) {
            if (!formula.isConstant()) {
                throw new Underdetermined();
            }
            integers.add(formula.constant());
        }
        return integers;
    }

    /** An argument that lists distinct axes, each made non-negative. */
    public List<Integer> axes(String name, int rank) throws Underdetermined {
        if (rank > TensorProto.MAX_RANK) {
            throw fail("its result has more than " + TensorProto.MAX_RANK + " axes");
        }
        List<Integer> axes = new ArrayList<>();
        for (long given : integers(name)) {
            int axis = axis(given, rank);
            if (axes.contains(axis)) {
                throw fail(name + " names axis " + axis + " twice");
            }
            axes.add(axis);
        }
        return axes;
    }

    /** A negative axis counts from the end. */
    public int axis(long axis, int rank) {
        if (axis < -rank || axis >= rank) {
            throw fail("axis " + axis + " is out of range for rank " + rank);
        }
        return (int) (axis < 0 ? axis + rank : axis);
    }

    /** Refuses a value that the operation is not defined on. */
    public Value require(Value value, Operation operation) {
        boolean valid = operation instanceof Operator operator
                ? operator.accepts(value.element())
                : value.element().isFloat();
        return operation == Operator.EQUAL ? value : require(value, valid);
    }

    /** Refuses a value for its element type unless that is valid. Strings are only moved and compared, so never. */
    public Value require(Value value, boolean valid) {
        if (!valid || value.logical() == DataType.STRING) {
            throw fail("it is not defined on " + value.logical());
        }
        return value;
    }

    public void requireSameType(Value a, Value b) {
        if (a.element() != b.element() || (a.logical() == DataType.STRING) != (b.logical() == DataType.STRING)) {
            throw fail("the types " + a.logical() + " and " + b.logical() + " must be the same");
        }
    }

    /**
     * The simpler of two sizes that must be equal.
     *
     * @param action what cannot be done otherwise, such as "broadcast"
     */
    public Formula equate(Formula left, Formula right, String action) {
        Formula size = sizes().equate(left, right);
        if (size == null) {
            throw fail("cannot " + action + ": " + left + " differs from " + right);
        }
        return size;
    }

    /** The shape that NumPy's broadcasting gives. A symbolic size is taken not to be the 1 that stretches. */
    public List<Formula> broadcast(List<Formula> left, List<Formula> right) {
        List<Formula> shape = new ArrayList<>();
        for (int fromEnd = Math.max(left.size(), right.size()); fromEnd > 0; fromEnd--) {
            Formula a = fromEnd <= left.size() ? left.get(left.size() - fromEnd) : Formula.ONE;
            Formula b = fromEnd <= right.size() ? right.get(right.size() - fromEnd) : Formula.ONE;
            shape.add(a.is(1) ? b : b.is(1) ? a : equate(a, b, "broadcast"));
        }
        return shape;
    }

    /** Starts a comprehension with this output shape. */
    public Step step(List<Formula> shape) {
        return new Step(this, emitter, checked(shape));
    }

    /** The primitive must accept the types. */
    public Value primitive(Primitive primitive, TensorType type, Value... operands) {
        return emitter.primitive(primitive, List.of(operands), type);
    }

    /** The element counts must be equal already. */
    public Value reshape(Value value, List<Formula> shape) {
        return emitter.reshape(value, checked(shape));
    }

    private List<Formula> checked(List<Formula> shape) {
        if (shape.size() > TensorProto.MAX_RANK) {
            throw fail("its result has more than " + TensorProto.MAX_RANK + " axes");
        }
        return shape;
    }

    /** An int64 tensor of sizes. */
    public Value known(List<Formula> shape, List<Formula> formulas) {
        List<Expr> elements = new ArrayList<>();
        for (Formula formula : formulas) {
            elements.add(Expr.of(formula));
        }
        return emitter.known(new TensorType(DataType.INT64, shape), elements);
    }

    /** An operation on two values of one type, broadcast together. */
    public Value apply(Operation operation, Value left, Value right) {
        requireSameType(require(left, operation), right);
        Step step = step(broadcast(left.shape(), right.shape()));
        return step.map(Expr.apply(operation, step.read(left), step.read(right)));
    }

    public Value apply(Operation operation, Value value) {
        Step step = step(require(value, operation).shape());
        return step.map(Expr.apply(operation, step.read(value)));
    }

    /** To an arithmetic type, this converts the carrier. To another it rounds, and gives the logical type. */
    public Value cast(Value value, DataType type) {
        if (value.element() == type || value.isExactly(type)) {
            return value;
        }
        Step step = step(value.shape());
        Value result = step.map(NarrowTypes.convert(step.read(value), type, true));
        return type.isArithmetic() ? result : result.as(type);
    }

    /** The same bits as another numeric type of the same width. */
    public Value reinterpret(Value value, DataType type) {
        Value bits = emitter.encode(value);
        DataType storage = NarrowTypes.storage(type);
        if (bits.element() != storage) {
            Step step = step(value.shape());
            bits = step.map(
                    type.bytes() >= 4
                            ? step.read(bits).reinterpret(storage)
                            : step.read(bits).cast(storage));
        }
        return emitter.decode(bits, type);
    }

    /** Refuses a result of absurd size, and asks for numbers where a formula has grown out of hand. */
    public Value result(Value value) throws Underdetermined {
        long bytes = value.element().bytes();
        for (Formula extent : value.shape()) {
            if (Sizes.complexity(extent) > MAXIMUM_SIZE_COMPLEXITY) {
                throw new Underdetermined();
            }
            bytes = Math.multiplyExact(bytes, extent.isConstant() ? Math.max(extent.constant(), 1) : 1);
        }
        // Fusion might spare the memory, but not the time.
        if (!value.shape().contains(Formula.ZERO) && !Budget.machineHas(bytes)) {
            throw fail("its result " + value.type() + " is larger than the machine's memory");
        }
        List<Value> inputs = new ArrayList<>();
        for (String name : node.inputs()) {
            Value input = values.get(name);
            if (input != null) {
                inputs.add(input);
            }
        }
        return value.typedBy(inputs);
    }

    /** An error that names the node and its inputs' types. */
    public WeftException fail(String problem) {
        if (outer != null) {
            return outer.fail(problem);
        }
        StringBuilder message = new StringBuilder(problem);
        int shown = 0;
        for (String name : node.inputs()) {
            Value value = values.get(name);
            if (value != null && shown < INPUTS_SHOWN) {
                message.append(shown++ == 0 ? "; given \"" : ", \"")
                        .append(name)
                        .append("\" ")
                        .append(value.logicalType());
            }
        }
        return new WeftException(node.origin().describe(message.toString()));
    }
}
