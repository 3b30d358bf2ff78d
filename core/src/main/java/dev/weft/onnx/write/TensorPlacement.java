package dev.weft.onnx.write;

import static dev.weft.onnx.write.Messages.TENSOR_DATA_LOCATION;
import static dev.weft.onnx.write.Messages.TENSOR_EXTERNAL_DATA;
import static dev.weft.onnx.write.Messages.TENSOR_RAW_DATA;

import dev.weft.onnx.file.ModelFile;
import dev.weft.proto.ExternalData;
import dev.weft.proto.TensorProto;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Says where the elements of a written model's tensors go, wherever in the model those are. */
public final class TensorPlacement {
    /** The messages on the way to a tensor. */
    enum Holder {
        MODEL,
        FUNCTION,
        GRAPH,
        NODE,
        ATTRIBUTE,
        SPARSE,
        TENSOR;

        @Nullable
        Holder at(int field) {
            return switch (this) {
                case MODEL -> field == Messages.MODEL_FUNCTION ? FUNCTION : null;
                case FUNCTION -> field == 7 ? NODE : field == 11 ? ATTRIBUTE : null;
                case GRAPH -> field == 1 ? NODE : field == 5 ? TENSOR : field == 15 ? SPARSE : null;
                case NODE -> field == 5 ? ATTRIBUTE : null;
                case ATTRIBUTE ->
                    switch (field) {
                        case 5, 10 -> TENSOR;
                        case 6, 11 -> GRAPH;
                        case 22, 23 -> SPARSE;
                        default -> null;
                    };
                case SPARSE -> field == 1 || field == 2 ? TENSOR : null;
                case TENSOR -> null;
            };
        }
    }

    /** Smaller tensors may be shapes, which other tools want to find in the model itself. */
    private static final int SMALLEST_EXTERNAL_BYTES = 1024;

    /** Whose external data is moved; null to leave it. */
    private final @Nullable ModelFile file;

    private final @Nullable String location;
    private final Message data = new Message();

    private TensorPlacement(@Nullable ModelFile file, @Nullable String location) {
        this.file = file;
        this.location = location;
    }

    static TensorPlacement unchanged() {
        return new TensorPlacement(null, null);
    }

    /** All in the model, which then needs no other file. */
    public static TensorPlacement within(ModelFile file) {
        return new TensorPlacement(file, null);
    }

    /** The large ones in one file of that name, which the caller must fill with {@link #data}. */
    public static TensorPlacement beside(ModelFile file, String location) {
        return new TensorPlacement(file, location);
    }

    public Message data() {
        return data;
    }

    /** Copies a field of that kind of message. */
    void copy(Field field, Holder holder, Message into) throws IOException {
        Holder inner = field.delimited() ? holder.at(field.number()) : null;
        if (inner == null
                || file == null
                || (location == null && file.externalBytes().isEmpty())) {
            into.append(field.bytes());
        } else if (inner == Holder.TENSOR) {
            into.add(field.number(), tensor(field, file));
        } else {
            Message nested = new Message();
            for (Field part : field.fields()) {
                copy(part, inner, nested);
            }
            into.add(field.number(), nested);
        }
    }

    private Message tensor(Field tensor, ModelFile from) throws IOException {
        Message head = new Message();
        Message.Piece elements = null;
        for (Field field : tensor.fields()) {
            if (field.holds(TENSOR_RAW_DATA)) {
                elements = elements == null ? field.value() : elements;
            } else if (field.number() == TENSOR_DATA_LOCATION && field.integer() != 0) {
                ExternalData external = TensorProto.read(tensor.open()).externalData();
                if (external != null) {
                    elements = new Message.Range(
                            from.external(external.location()), external.offsetBytes(), external.lengthBytes());
                }
            } else if (field.number() != TENSOR_EXTERNAL_DATA) {
                head.append(field.bytes());
            }
        }
        return elements == null ? head : place(head, elements);
    }

    /** Completes a tensor. */
    Message place(Message head, Message.Piece elements) {
        if (location == null || elements.length() < SMALLEST_EXTERNAL_BYTES) {
            return head.add(TENSOR_RAW_DATA, new Message().append(elements));
        }
        List<String> keys = List.of("location", "offset", "length");
        List<String> values = List.of(location, Long.toString(data.length()), Long.toString(elements.length()));
        for (int entry = 0; entry < keys.size(); entry++) {
            head.add(TENSOR_EXTERNAL_DATA, new Message().add(1, keys.get(entry)).add(2, values.get(entry)));
        }
        data.append(elements);
        return head.add(TENSOR_DATA_LOCATION, 1);
    }
}
