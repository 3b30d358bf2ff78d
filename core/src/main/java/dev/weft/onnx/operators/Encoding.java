package dev.weft.onnx.operators;

import dev.weft.WeftException;
import dev.weft.graph.Formula;
import dev.weft.interrupt.Interrupts;
import dev.weft.onnx.file.NodeProto;
import dev.weft.onnx.host.Guess;
import dev.weft.onnx.host.HostNode;
import dev.weft.onnx.ml.Attributes;
import dev.weft.onnx.ml.Lookup;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/** Operators that look each element up in a table of categories. */
enum Encoding implements HostOperator {
    CategoryMapper("1: X cats_int64s=ints cats_strings=strings default_int64=int default_string=string"),
    LabelEncoder("1: X classes_strings=strings default_int64=int default_string=string 2: " + Encoding.LISTS + " 4: "
            + Encoding.LISTS + " keys_tensor=tensor values_tensor=tensor default_tensor=tensor"),
    OneHotEncoder("1: X cats_int64s=ints cats_strings=strings zeros=int");

    private static final String LISTS = "X keys_floats=floats keys_int64s=ints keys_strings=strings"
            + " values_floats=floats values_int64s=ints values_strings=strings"
            + " default_float=float default_int64=int default_string=string";

    private final String signatures;

    Encoding(String signatures) {
        this.signatures = signatures;
    }

    @Override
    public String domain() {
        return MACHINE_LEARNING;
    }

    @Override
    public String signatures() {
        return signatures;
    }

    @Override
    public Body prepare(HostNode node) {
        if (this == OneHotEncoder) {
            return oneHot(node);
        }
        if (this == LabelEncoder && node.opset() > 1) {
            return mapping(node, Attributes.vector(node, "keys_"), Attributes.vector(node, "values_"));
        }
        Tensor strings = Attributes.vector(node, this == LabelEncoder ? "classes_strings" : "cats_strings");
        Tensor integers = this == LabelEncoder
                ? Tensor.of(LongStream.range(0, strings.elementCount()).toArray())
                : Attributes.vector(node, "cats_int64s");
        Body encode = mapping(node, strings, integers);
        Body decode = mapping(node, integers, strings);
        return call -> (call.tensor(0).type() == DataType.STRING ? encode : decode).run(call);
    }

    @Override
    public List<Guess> guess(NodeProto node, List<Guess> inputs) {
        Guess input = inputs.getFirst();
        if (this != OneHotEncoder) {
            DataType values = Attributes.type(node, "values_");
            DataType opposite = input.type() == DataType.STRING ? DataType.INT64 : DataType.STRING;
            return List.of(input.withType(values != null ? values : opposite));
        }
        if (input.shape() == null) {
            return List.of(input.withType(DataType.FLOAT32));
        }
        List<Formula> shape = new ArrayList<>(input.shape());
        shape.add(Formula.of(Attributes.length(node, "cats_")));
        return List.of(new Guess(DataType.FLOAT32, shape, null));
    }

    private static Body mapping(HostNode node, Tensor keys, Tensor values) {
        if (keys.elementCount() != values.elementCount()) {
            throw new WeftException(
                    "it has " + keys.elementCount() + " keys, but " + values.elementCount() + " values");
        }
        Lookup lookup = new Lookup(keys);
        Tensor fallback = fallback(node, values.type());
        return call -> {
            Tensor input = call.tensor(0);
            return List.of(Lookup.take(values, lookup.findAll(input), fallback, input.shape()));
        };
    }

    private static Tensor fallback(HostNode node, DataType type) {
        Tensor given = node.tensor("default_tensor");
        if (given != null) {
            if (given.type() != type || given.elementCount() != 1) {
                throw new WeftException("its default_tensor must be one " + type + ", but is " + given);
            }
            return given;
        }
        if (type == DataType.STRING) {
            return Tensor.of(new String[] {node.proto().text("default_string", "_Unused")});
        }
        return type.isFloat()
                ? Tensor.scalar(node.proto().number("default_float", -0f)).to(type)
                : Tensor.scalar(node.proto().integer("default_int64", -1)).to(type);
    }

    private static Body oneHot(HostNode node) {
        Tensor categories = Attributes.vector(node, "cats_");
        Lookup lookup = new Lookup(categories);
        boolean unknownIsZeros = node.proto().integer("zeros", 1) != 0;
        return call -> {
            Tensor input = call.tensor(0);
            int[] positions = lookup.findAll(input.type().isFloat() ? input.to(DataType.INT64) : input);
            long[] shape = Arrays.copyOf(input.shape(), input.rank() + 1);
            shape[input.rank()] = categories.elementCount();
            Tensor result = Tensor.zeros(DataType.FLOAT32, shape);
            for (int i = 0; i < positions.length; i++) {
                Interrupts.pace(i);
                if (positions[i] != Lookup.ABSENT) {
                    result.data().setAtIndex(ValueLayout.JAVA_FLOAT, i * categories.elementCount() + positions[i], 1);
                } else if (!unknownIsZeros) {
                    throw new WeftException("\"" + Lookup.element(input, i) + "\" is not one of its categories");
                }
            }
            return List.of(result);
        };
    }
}
