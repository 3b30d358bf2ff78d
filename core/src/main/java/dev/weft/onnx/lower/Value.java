package dev.weft.onnx.lower;

import dev.weft.graph.Expr;
import dev.weft.graph.Formula;
import dev.weft.graph.Node;
import dev.weft.graph.Op;
import dev.weft.graph.Origin;
import dev.weft.graph.TensorType;
import dev.weft.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A tensor during import. It is a node of the graph, or it is <em>known</em>: a short list of literals and formulas of
 * sizes, which gets a node only if something reads it at run time.
 *
 * <p>Operators compute in its {@link #element} type, which is arithmetic. Its {@link #logical} type is what ONNX calls
 * it, and differs for {@link NarrowTypes}. An operator's result takes the logical type of its first input with the same
 * element type, unless the operator gives one with {@link #as}.
 */
public final class Value {
    /** Room for a shape of any rank. */
    static final int MAXIMUM_KNOWN = 64;

    /** The bits, of a type that is only stored, that a value was decoded from. */
    record Encoded(DataType type, Value bits) {}

    private final TensorType type;
    private @Nullable DataType logical;
    private @Nullable Encoded encoded;
    final @Nullable List<Expr> elements;
    final @Nullable Origin origin;

    @Nullable
    Node node;

    Value(TensorType type, @Nullable Node node, @Nullable List<Expr> elements, @Nullable Origin origin) {
        this.type = type;
        this.node = node;
        this.elements = elements;
        this.origin = origin;
    }

    static Value of(Node node) {
        return new Value(node.type(), node, null, null);
    }

    /** The number of points in these extents if they are all numbers and it is within the limit, else -1. */
    static int count(List<Formula> extents, int limit) {
        long count = 1;
        for (Formula extent : extents) {
            if (!extent.isConstant() || extent.constant() > limit) {
                return -1;
            }
            count = Math.min(count * extent.constant(), limit + 1L);
        }
        return count > limit ? -1 : (int) count;
    }

    public TensorType type() {
        return type;
    }

    public DataType element() {
        return type.element();
    }

    public DataType logical() {
        return logical != null ? logical : element();
    }

    /** The same elements under a logical type whose carrier they are in. Nothing is rounded. */
    public Value as(DataType other) {
        if (NarrowTypes.carrier(other) != element()) {
            throw new IllegalStateException(type + " cannot carry " + other);
        }
        return other == logical ? this : with(other, encoded);
    }

    /** Whether it has this logical type and is known to need no rounding to it. */
    boolean isExactly(DataType other) {
        return logical() == other && encoded != null && encoded.type == other;
    }

    /** With the logical type that the operator's inputs imply, unless it has one. */
    Value typedBy(List<Value> inputs) {
        if (logical != null) {
            return this;
        }
        for (Value input : inputs) {
            if (input.element() == element()) {
                return as(input.logical());
            }
        }
        return as(element());
    }

    /** With the logical type of a value that has the same elements, and with those bits. */
    Value like(Value source, @Nullable Encoded bits) {
        return with(source.logical, bits);
    }

    Value with(@Nullable DataType otherLogical, @Nullable Encoded bits) {
        Value value = new Value(type, node, elements, origin);
        value.logical = otherLogical;
        value.encoded = bits;
        return value;
    }

    @Nullable
    Encoded encoded() {
        return encoded;
    }

    /** The bits of a weight that is kept as the file has it. Each reader decodes what it needs of them. */
    @Nullable
    Encoded storedWeight() {
        Node bits = encoded == null ? null : encoded.bits.node;
        return bits != null && bits.base().op() instanceof Op.Constant ? encoded : null;
    }

    /** As ONNX sees it, such as {@code float16[n,3]}. */
    public TensorType logicalType() {
        return new TensorType(logical(), shape());
    }

    public List<Formula> shape() {
        return type.shape();
    }

    public int rank() {
        return type.rank();
    }

    public Formula extent(int axis) {
        return type.extent(axis);
    }

    /** The elements of a known tensor of sizes or positions; otherwise null. */
    public @Nullable List<Formula> knownIntegers() {
        if (elements == null || (logical() != DataType.INT64 && logical() != DataType.INT32)) {
            return null;
        }
        List<Formula> formulas = new ArrayList<>();
        for (Expr element : elements) {
            formulas.add(Objects.requireNonNull(element.asFormula()));
        }
        return formulas;
    }

    /** What every element is, if that is known to be one thing. */
    public @Nullable Expr splat() {
        if (elements == null || elements.isEmpty()) {
            return null;
        }
        Expr first = elements.getFirst();
        for (Expr other : elements.subList(1, elements.size())) {
            if (!other.equals(first)) {
                return null;
            }
        }
        return first;
    }
}
