package dev.weft.onnx.ml;

import dev.weft.WeftException;
import dev.weft.onnx.file.Attribute;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.HostNode;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads the attributes of which an operator has one for each element type, such as keys_floats and keys_strings. */
public final class Attributes {
    private Attributes() {}

    /** The one attribute with this prefix that has elements, or else one that is empty, or else null. */
    public static @Nullable Attribute find(NodeProto node, String prefix) {
        Attribute found = null;
        for (Attribute attribute : node.attributes()) {
            if (!attribute.name().startsWith(prefix)) {
                continue;
            }
            if (found != null && !isEmpty(found) && !isEmpty(attribute)) {
                throw new WeftException("it has both " + found.name() + " and " + attribute.name());
            }
            found = found == null || isEmpty(found) ? attribute : found;
        }
        return found;
    }

    private static boolean isEmpty(Attribute attribute) {
        return attribute.integers().isEmpty()
                && attribute.floats().isEmpty()
                && attribute.texts().isEmpty()
                && attribute.tensors().isEmpty();
    }

    /** The element type of what {@link #vector} gives, or null if there is no such attribute. */
    public static @Nullable DataType type(NodeProto node, String prefix) {
        Attribute attribute = find(node, prefix);
        return attribute == null
                ? null
                : switch (attribute.kind()) {
                    case "int", "ints" -> DataType.INT64;
                    case "float", "floats" -> DataType.FLOAT32;
                    case "string", "strings" -> DataType.STRING;
                    default -> attribute.tensors().getFirst().info().type();
                };
    }

    /** How many entries the list with this prefix has. */
    public static int length(NodeProto node, String prefix) {
        Attribute list = find(node, prefix);
        return list == null
                ? 0
                : list.integers().size() + list.floats().size() + list.texts().size();
    }

    /** The elements of the attribute with this prefix, which must exist. */
    public static Tensor vector(HostNode node, String prefix) {
        Attribute attribute = find(node.proto(), prefix);
        if (attribute == null) {
            throw new WeftException("it has no attribute whose name starts with " + prefix);
        }
        return switch (attribute.kind()) {
            case "int", "ints" -> Tensor.of(longs(attribute.integers()));
            case "float", "floats" -> Tensor.of(floats(attribute.floats()));
            case "string", "strings" -> Tensor.of(attribute.texts().toArray(new String[0]));
            default -> {
                Tensor tensor = Objects.requireNonNull(node.tensor(attribute.name()));
                yield tensor.reshape(tensor.elementCount());
            }
        };
    }

    /** The numbers of a list or of its twin that ends in _as_tensor; none if it has neither. */
    static double[] numbers(HostNode node, String name) {
        return find(node.proto(), name) == null
                ? new double[0]
                : vector(node, name).toDoubleArray();
    }

    static long[] longs(List<Long> list) {
        long[] values = new long[list.size()];
        Arrays.setAll(values, list::get);
        return values;
    }

    static float[] floats(List<Float> list) {
        float[] values = new float[list.size()];
        for (int i = 0; i < values.length; i++) {
            values[i] = list.get(i);
        }
        return values;
    }

    /** The constant that a string attribute names. */
    public static <E extends Enum<E>> E choice(NodeProto node, String name, E absent) {
        String text = node.text(name, absent.name());
        for (E constant : absent.getDeclaringClass().getEnumConstants()) {
            if (constant.name().equals(text)) {
                return constant;
            }
        }
        throw new WeftException("its " + name + " \"" + text + "\" is none of "
                + Arrays.toString(absent.getDeclaringClass().getEnumConstants()));
    }

    /** The constant that a number stands for. */
    static <E> E coded(String name, long code, E[] constants) {
        return constants[position(name, code, constants.length)];
    }

    static void requireLength(String name, long length, long wanted) {
        if (length != wanted) {
            throw new WeftException("its " + name + " has " + length + " entries, but must have " + wanted);
        }
    }

    /** A position among so many. */
    static int position(String name, long value, int count) {
        if (value < 0 || value >= count) {
            throw new WeftException("its " + name + " has " + value + ", which is outside [0, " + count + ")");
        }
        return (int) value;
    }
}
