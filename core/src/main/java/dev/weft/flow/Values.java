package dev.weft.flow;

import dev.weft.WeftException;
import dev.weft.graph.GraphSource.Port;
import dev.weft.memory.Budget;
import dev.weft.memory.Pool;
import dev.weft.memory.Storage;
import dev.weft.onnx.OnnxSource;
import dev.weft.onnx.file.ValueInfo;
import dev.weft.onnx.file.ValueType;
import dev.weft.onnx.host.HostCall;
import dev.weft.onnx.host.MapRows;
import dev.weft.proto.ElementTypes;
import dev.weft.runtime.Signature;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import dev.weft.tensor.internal.TensorAccess;
import dev.weft.vm.Tuple;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Converts between a caller's values and a procedure's, in which an optional is just its value or null. */
public final class Values {
    private final OnnxSource source;
    private final Signature signature;
    private final Map<String, ValueType> inputTypes = new HashMap<>();

    Values(OnnxSource source) {
        this.source = source;
        this.signature = new Signature(source.inputs());
        for (ValueInfo input : source.graph().inputs()) {
            inputTypes.put(input.name(), input.type());
        }
    }

    /** An output for a caller who takes only tensors. ZipMap's is its matrix. */
    public static Tensor asTensor(String name, Object output) {
        if (output instanceof MapRows rows) {
            return rows.matrix();
        }
        if (output instanceof Tensor tensor) {
            return tensor;
        }
        throw new WeftException("output " + name + " is not a tensor; use Model.runValues");
    }

    /** In the order of the ports, each checked against its declaration. */
    @Nullable
    Object[] arguments(Map<String, ?> inputs) {
        signature.checkNames(inputs);
        @Nullable Object[] arguments = new Object[inputTypes.size()];
        for (int position = 0; position < arguments.length; position++) {
            Port port = source.inputs().get(position);
            ValueType type = Objects.requireNonNull(inputTypes.get(port.name()));
            arguments[position] = argument(port, type, inputs.get(port.name()), false);
        }
        return arguments;
    }

    private static @Nullable Object argument(Port port, ValueType type, @Nullable Object value, boolean isElement) {
        if (type instanceof ValueType.OptionalOf(ValueType element)) {
            Object content = value instanceof Optional<?> optional ? optional.orElse(null) : value;
            return content == null ? null : argument(port, element, content, isElement);
        }
        if (type instanceof ValueType.TensorOf && value instanceof Tensor tensor) {
            // One shape is declared for all of a sequence's elements, and often fits only the first.
            Signature.check(isElement ? new Port(port.name(), port.type(), null) : port, tensor);
            return tensor;
        }
        if (type instanceof ValueType.SequenceOf(ValueType element) && value instanceof List<?> given) {
            List<@Nullable Object> sequence = new ArrayList<>();
            for (Object item : given) {
                sequence.add(argument(port, element, item, true));
            }
            return sequence;
        }
        if (type instanceof ValueType.MapOf map && value instanceof Map<?, ?> given) {
            return entries(port, ElementTypes.dataType(map.keyType()) == DataType.STRING, given);
        }
        throw new WeftException((isElement ? "an element of input " : "input ") + port.name() + " must be a "
                + type.kind() + ", but is " + (value == null ? "null" : HostCall.describe(value)));
    }

    private static Map<Object, Object> entries(Port port, boolean byName, Map<?, ?> given) {
        Map<Object, Object> entries = new LinkedHashMap<>();
        given.forEach((key, value) -> {
            boolean isWhole = key instanceof Long || key instanceof Integer;
            boolean holdsText = port.type() == DataType.STRING;
            if (!(byName ? key instanceof String : isWhole)
                    || !(holdsText ? value instanceof String : value instanceof Number)) {
                throw new WeftException("input " + port.name() + " must map " + (byName ? "strings" : "integers")
                        + " to " + (holdsText ? "strings" : "numbers") + ", but maps " + key + " to " + value);
            }
            entries.put(key instanceof Integer number ? Long.valueOf(number) : key, value);
        });
        return entries;
    }

    /** The outputs as the caller may keep and change them: no tensor shares memory with an input or with another. */
    List<Object> results(Tuple tuple, @Nullable Object[] arguments, Pool pool) {
        Budget budget = pool.budget();
        // A sequence may hold one tensor many times, and each becomes a copy.
        long bytes = 0;
        for (int position = 0; budget.isCapped() && position < tuple.size(); position++) {
            bytes += bytesOf(tuple.get(position));
        }
        budget.take(bytes);
        try {
            return ownResults(tuple, arguments, pool);
        } finally {
            budget.giveBack(bytes);
        }
    }

    private static long bytesOf(@Nullable Object value) {
        return switch (value) {
            case Tensor tensor when tensor.type() != DataType.STRING -> tensor.byteSize();
            case MapRows rows -> rows.matrix().byteSize();
            case List<?> sequence ->
                sequence.stream().mapToLong(Values::bytesOf).sum();
            case null, default -> 0;
        };
    }

    private List<Object> ownResults(Tuple tuple, @Nullable Object[] arguments, Pool pool) {
        Set<Storage> taken = Collections.newSetFromMap(new IdentityHashMap<>());
        for (Object argument : arguments) {
            claim(argument, taken);
        }
        List<Object> results = new ArrayList<>();
        for (Port port : source.outputs()) {
            Object value = tuple.get(results.size());
            Object own = value == null ? null : own(value, taken, pool);
            results.add(own == null || port.kind().equals("optional") ? Optional.ofNullable(own) : own);
        }
        return results;
    }

    private static void claim(@Nullable Object value, Set<Storage> taken) {
        if (value instanceof Tensor tensor) {
            taken.add(TensorAccess.storageOf(tensor));
        } else if (value instanceof List<?> sequence) {
            sequence.forEach(element -> claim(element, taken));
        }
    }

    private static Object own(Object value, Set<Storage> taken, Pool pool) {
        if (value instanceof MapRows rows) {
            return new MapRows(rows.keys(), (Tensor) own(rows.matrix(), taken, pool));
        }
        if (value instanceof List<?> sequence) {
            return sequence.stream().map(element -> own(element, taken, pool)).toList();
        }
        return value instanceof Tensor tensor
                        && tensor.type() != DataType.STRING
                        && (TensorAccess.storageOf(tensor).isReadOnly() || !taken.add(TensorAccess.storageOf(tensor)))
                ? TensorAccess.copy(tensor, pool)
                : value;
    }
}
