package dev.weft.text;

import dev.weft.Port;
import dev.weft.WeftException;
import dev.weft.tensor.DataType;
import dev.weft.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/** Knows what each of a model's inputs wants, by its name, and fills them for a batch. Padding goes on the right. */
final class Feed {
    private enum Role {
        IDS("input_ids|input_word_ids|input_tokens|token_ids|ids|tokens"),
        MASK("attention_masks?|input_masks?|attn_mask|mask"),
        TYPES("token_type_ids|token_types|segment_ids|input_type_ids|type_ids"),
        POSITIONS("position_ids|pos_ids|positions"),
        /** A decoder's cache, which stays empty. */
        PAST("past([._].*)?"),
        USE_CACHE("use_cache_branch");

        private final String spellings;

        Role(String spellings) {
            // TensorFlow's converters add the prefix and the suffix.
            this.spellings = "(serving_default_)?(" + spellings + ")(:0)?";
        }
    }

    /** A size that is free is 0 in the shape. */
    private record Input(String name, Role role, DataType type, List<Integer> shape) {}

    /** How many rows every batch must have, or 0 if any number will do. */
    final int fixedRows;

    /** The same for their length. */
    final int fixedLength;

    private final List<Input> inputs = new ArrayList<>();
    private final int padId;

    Feed(List<Port> ports, int padId) {
        this.padId = padId;
        int rows = 0;
        int length = 0;
        for (Port port : ports) {
            Input input = recognize(port, ports.size() == 1);
            inputs.add(input);
            if (input.role != Role.USE_CACHE) {
                rows = Math.max(rows, input.role == Role.PAST ? 0 : input.shape.get(0));
                length = Math.max(length, input.role == Role.PAST ? 0 : input.shape.get(1));
            }
        }
        this.fixedRows = rows;
        this.fixedLength = length;
        if (!has(Role.IDS)) {
            throw new WeftException("the model has no input for token ids, such as input_ids; it has "
                    + ports.stream().map(Port::name).toList());
        }
    }

    private static Input recognize(Port port, boolean alone) {
        Role role = roleOf(port, alone);
        DataType type = Objects.requireNonNullElse(port.type(), DataType.INT64);
        List<Integer> shape = Objects.requireNonNullElse(port.shape(), List.of("rows", "length")).stream()
                .map(size -> size.matches("\\d{1,9}") ? Integer.parseInt(size) : 0)
                .toList();
        boolean perToken = role != Role.PAST && role != Role.USE_CACHE;
        if (port.kind() != Port.Kind.TENSOR || type == DataType.STRING || (perToken && shape.size() != 2)) {
            throw new WeftException("input " + port.name() + " is " + type + Objects.toString(port.shape(), "")
                    + ", but a text model's must be numbers of shape [batch, length]");
        }
        return new Input(port.name(), role, type, shape);
    }

    private static Role roleOf(Port port, boolean alone) {
        for (Role role : Role.values()) {
            if (port.name().toLowerCase(Locale.ROOT).matches(role.spellings)) {
                return role;
            }
        }
        if (alone && (port.type() == DataType.INT64 || port.type() == DataType.INT32)) {
            return Role.IDS;
        }
        throw new WeftException("input " + port.name() + " cannot be made from text; a text model may have input_ids,"
                + " attention_mask, token_type_ids, position_ids and past_key_values");
    }

    private boolean has(Role role) {
        return inputs.stream().anyMatch(input -> input.role == role);
    }

    boolean hasMask() {
        return has(Role.MASK);
    }

    /** The model's inputs for rows that are padded to a length. */
    Map<String, Tensor> fill(List<Row> rows, int length) {
        Map<String, Tensor> tensors = new HashMap<>();
        for (Input input : inputs) {
            tensors.put(
                    input.name,
                    switch (input.role) {
                        case IDS, MASK, TYPES, POSITIONS -> perToken(input, rows, length);
                        case PAST -> emptyCache(input, rows.size());
                        case USE_CACHE ->
                            Tensor.zeros(
                                    input.type,
                                    input.shape.stream().mapToLong(_ -> 1).toArray());
                    });
        }
        return tensors;
    }

    private Tensor perToken(Input input, List<Row> rows, int length) {
        long[] values = new long[Math.multiplyExact(rows.size(), length)];
        for (int number = 0; number < rows.size(); number++) {
            Row row = rows.get(number);
            int start = number * length;
            int end = start + row.length();
            if (input.role == Role.IDS) {
                System.arraycopy(row.ids, 0, values, start, row.length());
                Arrays.fill(values, end, start + length, padId);
            } else if (input.role == Role.TYPES) {
                System.arraycopy(row.typeIds, 0, values, start, row.length());
            } else {
                for (int place = start; place < end; place++) {
                    values[place] = input.role == Role.MASK ? 1 : place - start;
                }
            }
        }
        Tensor tensor = Tensor.of(values, rows.size(), length);
        return input.type == DataType.INT64 ? tensor : tensor.to(input.type);
    }

    /** The first size that is free is the batch, and the other is the length of the past. */
    private Tensor emptyCache(Input input, int rows) {
        long[] shape = input.shape.stream().mapToLong(Integer::longValue).toArray();
        int batchAxis = input.shape.indexOf(0);
        if (batchAxis != input.shape.lastIndexOf(0)) {
            shape[batchAxis] = rows;
        }
        return Tensor.zeros(input.type, shape);
    }
}
